"""The checker alone, on certificates that were written by hand."""

import ast
import sys
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
from scipy.optimize import linprog

from separatrix.proof import checker
from separatrix.proof.checker import Case, ProofError, check_certificate, compute_digest

# The classes alternate along a line, so two of the five cases must be errors.
CASES = [Case([0.1 * x], bool(x % 2)) for x in range(5)]
STEPS = [["branch", 3], ["bound", [0], [2]], ["bound", [1, 2], [2, 2]]]


def build_certificate(cases=CASES, **changes):
    return {
        "data_sha256": compute_digest(cases),
        "class_costs": [1, 1],
        "minimum": 2,
        "intercept": -1.0,
        "coefficients": [0.0],
        "share_scale": 2,
        "conflicts": [[1, 2, 5], [1, 2, 3], [3, 4, 5], [1, -3, 5]],
        "steps": STEPS,
    } | changes


@pytest.mark.parametrize(
    "steps",
    [
        STEPS,
        [
            *(["branch", 3], ["branch", 1], ["bound", [], []], ["branch", 5], ["bound", [], []]),
            *(["infeasible", 3], STEPS[2]),
        ],
        [
            *(["branch", 3], ["branch", 1], ["bound", [], []], ["error", 5, 3], ["bound", [], []]),
            STEPS[2],
        ],
    ],
)
def test_valid_trees_are_accepted(steps):
    assert check_certificate(build_certificate(steps=steps), CASES) == 2


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"minimum": 1}, "rule: its errors weigh 2, not 1"),
        ({"minimum": 3, "intercept": 1.0}, "step 1: its bound is below"),
        ({"minimum": 5, "intercept": 0.0}, "step 1: its bound is below"),
        ({"class_costs": [1, 0]}, "class_costs"),
        ({"coefficients": []}, "one coefficient per column"),
        ({"share_scale": -1}, "share_scale"),
        ({"share_scale": 1}, "step 1: the shares of a point's conflicts exceed"),
        ({"conflicts": [[1, 2, 4]]}, "conflict 0: a linear rule satisfies"),
        ({"conflicts": [[1, 2]]}, "conflict 0: a linear rule satisfies"),
        ({"conflicts": [[]]}, "conflict 0: it names no point"),
        ({"conflicts": [[1, 2, 7]]}, "conflict 0: it names no point"),
        ({"steps": []}, "end before the tree"),
        ({"steps": STEPS[:2]}, "end before the tree"),
        ({"steps": [*STEPS, STEPS[2]]}, "step 3: it follows the end"),
        ({"steps": [STEPS[2]]}, "step 0: the shares"),
        ({"steps": [STEPS[0], STEPS[0]]}, "step 1: no free point"),
        ({"steps": [STEPS[0], STEPS[2]]}, "step 1: conflict 1 does not apply"),
        ({"steps": [["bound", [3], [2]]]}, "step 0: conflict 3 does not apply"),
        ({"steps": [*STEPS[:2], ["bound", [3], [2]]]}, "step 2: conflict 3 does not apply"),
        ({"steps": [["bound", [0, 0], [9, -7]]]}, "step 0: a share is not"),
        ({"steps": [["bound", [0], [2, 2]]]}, "step 0: it is not a branch"),
        ({"steps": [["error", 1, 0]]}, "step 0: its conflict does not imply"),
        ({"steps": [["infeasible", 0]]}, "step 0: its conflict has a free point"),
        ({"steps": [["infeasible", -1]]}, "step 0: it names a conflict that does not exist"),
    ],
)
def test_each_invalid_part_is_named(changes, message):
    with pytest.raises(ProofError, match=message):
        check_certificate(build_certificate(**changes), CASES)


def test_values_are_read_as_15_digit_decimals():
    cases = [Case([0.1 + 0.2], True, 0.5), Case([0.3], False, 2), Case([0.3], True, 0)]
    changes = {"class_costs": [1, "3/2"], "minimum": "3/4", "conflicts": []}
    certificate = build_certificate(cases, steps=[["bound", [], []]], **changes)
    assert check_certificate(certificate, cases) == Fraction(3, 4)


def test_conflict_check_never_accepts_a_separable_set():
    rng, accepted_count = np.random.default_rng(0), 0
    for _ in range(200):
        vectors = rng.integers(-2, 3, (rng.integers(2, 5), 3))
        count = len(vectors)
        is_conflict = (
            linprog(np.zeros(3), -vectors, -np.ones(count), bounds=(None, None)).status == 2
        )
        try:
            checker._check_conflict(range(count), dict(enumerate(vectors.tolist())), "")
        except ProofError:
            assert not is_conflict or np.linalg.matrix_rank(vectors) < count - 1
        else:
            assert is_conflict
            accepted_count += 1
    assert accepted_count > 5


def test_checker_imports_only_the_standard_library():
    nodes = list(ast.walk(ast.parse(Path(checker.__file__).read_text())))
    modules = [node.module for node in nodes if isinstance(node, ast.ImportFrom)]
    modules += [name.name for node in nodes if isinstance(node, ast.Import) for name in node.names]
    assert {module.split(".")[0] for module in modules} <= sys.stdlib_module_names
