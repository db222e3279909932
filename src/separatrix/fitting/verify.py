"""`verify`: checking a proof file against its data."""

from fractions import Fraction
from typing import Any

import msgspec

from separatrix.dataset import Dataset
from separatrix.exceptions import InputError
from separatrix.fitting.proof_file import ProofV1, build_cases, read_proof
from separatrix.io.atomic import PathLike
from separatrix.io.inputs import build_dataset
from separatrix.messages import format_list, quote_value
from separatrix.preprocessing.preprocessor import apply_log
from separatrix.proof.checker import ProofError, check_certificate


def verify(path: PathLike, X: Any, y: Any, sample_weight: Any = None) -> float:
    """Check a proof file in exact arithmetic, and return the minimum that it proves.

    The check reads each value as its decimal of 15 significant digits, and uses no solver.

    Parameters
    ----------
    path : str or path
        A file from `RevisedIPOLDF(proof=path)` or `separatrix fit --proof`.
    X, y : array-like
        The predictors and classes of that fit, with the rows in the same order.
    sample_weight : array-like, optional
        The frequency weights of that fit. Its class costs are in the file.

    Returns
    -------
    int or float
        The least weight of errors that any linear rule has on these cases.

    Raises
    ------
    InputError
        If the proof is damaged, is for other data, or is wrong. The message names the step.

    Examples
    --------
    >>> from tempfile import TemporaryDirectory
    >>> from separatrix import RevisedIPOLDF, load_dataset, verify
    >>> X, y = load_dataset("iris")
    >>> with TemporaryDirectory() as directory:
    ...     rule = RevisedIPOLDF(proof=f"{directory}/proof.json").fit(X, y)
    ...     verify(f"{directory}/proof.json", X, y)
    1
    """
    proof = read_proof(path)
    dataset = build_dataset(
        X,
        y,
        groups=False,
        sample_weight=sample_weight,
        reference=proof.reference or None,
        impute=proof.impute,
    )
    return verify_dataset(proof, dataset)


def verify_dataset(proof: ProofV1, dataset: Dataset) -> float:
    """Return the proven minimum, after arranging the columns and classes as in the proof."""
    dataset = apply_log(dataset, proof.log or None)
    X = dataset.X
    if sorted(dataset.terms) == sorted(proof.terms):
        X = X[:, [dataset.terms.index(term) for term in proof.terms]]
    elif len(dataset.terms) != len(proof.terms):
        raise InputError(
            f"The proof is for the columns {format_list(map(quote_value, proof.terms), limit=15)}, "
            f"but the data has {format_list(map(quote_value, dataset.terms), limit=15)}."
        )
    labels = list(map(str, dataset.classes))
    positive_index = labels.index(proof.classes[1]) if proof.classes[1] in labels else 1
    cases = build_cases(X, dataset.y == positive_index, dataset.weights)
    try:
        minimum: Fraction = check_certificate(msgspec.structs.asdict(proof), cases)
    except ProofError as error:
        raise InputError(f"The proof fails at {error}.") from error
    return minimum.numerator if minimum.denominator == 1 else float(minimum)
