"""Writing and reading proof files. docs/proof-files.md defines the format."""

from collections.abc import Iterable, Mapping
from fractions import Fraction
from typing import Annotated, Any

import msgspec
import numpy as np

from separatrix.criteria import Criterion
from separatrix.dataset import Dataset
from separatrix.exceptions import InputError
from separatrix.io.atomic import PathLike, check_output, write_text
from separatrix.methods.batch import ExactBatch
from separatrix.methods.parameters import DEFAULT_FIT_WORK
from separatrix.methods.spec import MethodSpec
from separatrix.model.fitted_model import FittedModel
from separatrix.option_names import format_option
from separatrix.parallel.context import ExecutionContext
from separatrix.persistence.versioning import FileFormat
from separatrix.proof.checker import (
    Case,
    compute_digest,
    compute_integer_weights,
    compute_loss,
    round_decimal,
)

# The search adds weights as floats, which is exact below this total.
_MAX_TOTAL_WEIGHT = 2**52
# The checker converts every cell to a Python integer, at a few microseconds each.
MAX_PROOF_CELLS = 2_000_000

Rational = int | Annotated[str, msgspec.Meta(pattern=r"^[0-9]{1,400}/[1-9][0-9]{0,400}$")]


class ProofV1(msgspec.Struct, kw_only=True):
    """The frozen schema. The fields before `data_sha256` only say how to prepare the data."""

    target: str
    classes: tuple[str, str]
    variables: list[str]
    terms: list[str]
    named: bool
    log: list[str]
    reference: dict[str, str]
    impute: bool
    read_options: dict[str, str | int | bool] | None
    data_sha256: str
    class_costs: tuple[Rational, Rational]
    minimum: Rational
    intercept: float
    coefficients: list[float]
    share_scale: int
    conflicts: list[list[int]]
    steps: list[list[str | int | list[int]]]


PROOF_FORMAT = FileFormat("proof", {1: ProofV1})


def check_proof_request(
    path: PathLike, dataset: Dataset, method: MethodSpec, inputs: Iterable[PathLike] = ()
) -> None:
    """Reject, before the search, a fit for which no proof file can be written."""
    option = format_option("proof")
    if len(dataset.classes) != 2:
        raise InputError(f"{option} needs two classes, got {len(dataset.classes)}.")
    criterion = method.bind_classes(dataset.classes).resolve_criterion(None, dataset.class_totals)
    if criterion and criterion.is_constrained:
        raise InputError(f"{option} covers errors, balanced errors and costs, not {criterion}.")
    if dataset.X.size > MAX_PROOF_CELLS:
        raise InputError(
            f"{option} takes at most {MAX_PROOF_CELLS:,} cells, got {dataset.X.size:,}."
        )
    check_output(path, PROOF_FORMAT.signature, inputs)


def write_proof(
    path: PathLike,
    dataset: Dataset,
    model: FittedModel,
    context: ExecutionContext | None = None,
    read_options: Mapping[str, Any] | None = None,
    inputs: Iterable[PathLike] = (),
) -> None:
    """Certify the minimum of a `rip` model that was fitted to `dataset`.

    `read_options` are the command's options that gave the dataset, which `verify` then repeats.
    """
    from separatrix.methods.exact_proof import build_certificate

    classifier = model.classifier
    assert isinstance(classifier, ExactBatch)
    if not classifier.proven[0]:
        raise InputError(
            f"The search did not finish, so there is no proof to write to {path}. Raise "
            f"{format_option('time_limit')} or {format_option('max_work')}."
        )
    all_cases = build_cases(dataset.X, dataset.y == 1, dataset.weights)
    cases = [case for case in all_cases if case.weight > 0]
    class_costs = _compute_exact_costs(model.criterion or Criterion(), cases)
    weights, unit = compute_integer_weights(cases, class_costs)
    if sum(weights) >= _MAX_TOTAL_WEIGHT:
        raise InputError(
            f"{format_option('proof')} needs weights and costs that are multiples of one unit, "
            "with fewer than 2**52 units in all. Round them to fewer digits."
        )
    intercept, coefficients = float(classifier.intercept[0]), classifier.coef[0].tolist()
    loss = compute_loss(cases, weights, intercept, coefficients)
    is_present = dataset.weights > 0
    tree = build_certificate(
        dataset.X[is_present],
        dataset.signs[is_present],
        np.array(weights, dtype=np.float64),
        loss,
        np.array([*coefficients, intercept]),
        max_work=model.options.get("max_work", DEFAULT_FIT_WORK),
        time_limit=model.options.get("time_limit"),
        context=context or ExecutionContext(),
    )
    variables = dataset.variables
    document = ProofV1(
        target=dataset.target,
        classes=(str(dataset.classes[0]), str(dataset.classes[1])),
        variables=[variable.name for variable in variables],
        terms=list(dataset.terms),
        named=model.preprocessor.has_names,
        log=[variable.name for variable in variables if variable.is_log],
        reference={variable.name: variable.levels[0] for variable in variables if variable.levels},
        impute=model.preprocessor.imputes,
        read_options=None if read_options is None else dict(read_options),
        data_sha256=compute_digest(all_cases),
        class_costs=(_encode_rational(class_costs[0]), _encode_rational(class_costs[1])),
        minimum=_encode_rational(loss * unit),
        intercept=intercept,
        coefficients=coefficients,
        **tree,
    )
    write_text(path, _format_proof(document), PROOF_FORMAT.signature, inputs)


def read_proof(path: PathLike) -> ProofV1:
    with PROOF_FORMAT.read(path) as document:
        return document


def build_cases(X: np.ndarray, is_positive: np.ndarray, weights: np.ndarray) -> list[Case]:
    return list(map(Case, X.tolist(), is_positive.tolist(), weights.tolist()))


def _compute_exact_costs(criterion: Criterion, cases: list[Case]) -> list[Fraction]:
    if criterion.kind != "balanced":
        return [round_decimal(cost) for cost in criterion.costs or (1, 1)]
    totals = [Fraction(0), Fraction(0)]
    for case in cases:
        totals[case.is_positive] += round_decimal(case.weight)
    return [sum(totals) / (2 * total) for total in totals]


def _encode_rational(value: Fraction) -> int | str:
    return value.numerator if value.denominator == 1 else str(value)


def _format_proof(document: ProofV1) -> str:
    """Return JSON with one line per field. Indenting the tree would triple the file's size."""
    content = PROOF_FORMAT.build_header(ProofV1) | msgspec.structs.asdict(document)
    lines = (f'"{name}": {msgspec.json.encode(value).decode()}' for name, value in content.items())
    return "{\n" + ",\n".join(lines) + "\n}\n"
