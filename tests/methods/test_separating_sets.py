"""The finder's certificates of separation never contradict the exact search."""

import numpy as np
import pytest

from separatrix.io.inputs import build_dataset
from separatrix.methods import separating_sets
from separatrix.methods.hard_margin import is_separable

GENERATORS = {
    "normal": lambda rng, shape: rng.normal(size=shape),
    "lattice": lambda rng, shape: 0.1 * rng.integers(0, 3, size=shape),
    "offset": lambda rng, shape: 1e9 + 0.1 * rng.integers(0, 4, size=shape),
    "p-values": lambda rng, shape: 10.0 ** -rng.integers(0, 40, size=shape),
}


@pytest.mark.parametrize("kind", GENERATORS)
def test_certificates_agree_with_the_exact_search(kind, monkeypatch):
    rng, fallback_calls = np.random.default_rng(0), []

    def record_fallback(*arguments):
        fallback_calls.append(arguments)
        return is_separable(*arguments)

    monkeypatch.setattr(separating_sets, "is_separable", record_fallback)
    dataset = build_dataset(GENERATORS[kind](rng, (9, 30)), np.arange(9) % 2, False)
    finder, verdicts = separating_sets.SeparatingSetFinder(dataset), []
    for _ in range(40):
        subset = rng.choice(30, size=rng.integers(2, 6), replace=False)
        (expected,) = is_separable(dataset.X[:, subset], dataset.signs, np.ones((1, 9)))
        assert finder.is_separating(subset) == expected
        verdicts.append(expected)
    assert 0 < sum(verdicts) < 40
    assert (kind == "normal") == (not fallback_calls)
