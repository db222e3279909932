import itertools
import json
import threading
import time
from concurrent.futures import CancelledError

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import linprog
from scipy.spatial import ConvexHull
from sklearn.datasets import load_iris

from separatrix import InputError, separability
from separatrix.io.inputs import build_dataset
from separatrix.methods.separating_sets import SeparatingSetFinder
from separatrix.separation.permutations import permute_labels
from separatrix.separation.separability import run_separability
from separatrix.separation.smallest_set import _screen_pairs, search_smallest_set
from separatrix.separation.subset_search import search_subset
from tests.support import load_frame


def is_separable_by_highs(X, y):
    signs = np.where(y == max(y), 1, -1)[:, None]
    constraints = -signs * np.column_stack([X, np.ones(len(X))])
    costs = np.zeros(constraints.shape[1])
    return linprog(costs, constraints, -np.ones(len(X)), bounds=(None, None)).status == 0


def generate_wide_data(row_count=20, column_count=50):
    y = np.arange(row_count) % 2
    X = np.random.default_rng(0).normal(size=(row_count, column_count))
    X[:, 7] += 8 * y
    return pd.DataFrame(X).add_prefix("g"), y


def test_banknote_searches_no_superset_of_the_separating_pair(monkeypatch):
    searched = []

    def record_search(dataset, max_work, context, subset):
        searched.append(subset)
        return search_subset(dataset, max_work, context, subset)

    monkeypatch.setattr("separatrix.separation.subset_search.search_subset", record_search)
    result = separability(*load_frame("banknote"))
    table = result.table.set_index("features")
    assert len(searched) == 63 - 15
    assert table.proven.all()
    assert [mnm == 0 for mnm in table.mnm] == [
        "Bottom" in f and "Diagonal" in f for f in table.index
    ]
    assert table.mnm["Diagonal"] == 2
    assert result.minimal == [("Bottom", "Diagonal")]
    assert (result.separable, result.minimal_complete, result.witness) == (True, True, ())
    assert "Bottom" in repr(result)


def test_witnesses_are_small_and_prove_the_overlap():
    X, y = load_frame("iris_vv")
    result = separability(X, y)
    assert (result.separable, result.minimal) == (False, [])
    assert result.table.mnm.iloc[-1] == 1
    proofs = [*zip(result.table.features, result.table.witness, strict=True)]
    for features, rows in [*proofs, ("+".join(X), result.witness)]:
        names = features.split("+")
        assert 2 <= len(rows) <= len(names) + 2
        assert not is_separable_by_highs(X.loc[list(rows), names], y[list(rows)])


@pytest.mark.parametrize(
    ("subsets", "row_count"), [("stepwise", 6), (2, 21), (["Top+Bottom+Diagonal+Left", "Left"], 2)]
)
def test_minimal_subsets_are_minimal_under_any_strategy(subsets, row_count):
    result = separability(*load_frame("banknote"), subsets)
    assert len(result.table) == row_count
    assert result.minimal == [("Bottom", "Diagonal")]
    assert not result.minimal_complete


def test_work_limit_gives_monotone_bounds_on_the_minimum():
    X, y = load_frame("pima", ["npreg", "glu", "bp", "bmi"])
    exact, stopped = separability(X, y).table, separability(X, y, max_work=20_000)
    table = stopped.table
    assert exact.proven.all()
    assert "reached its work limit" in stopped.notes[0]
    assert ((table.lower_bound <= exact.mnm) & (exact.mnm <= table.mnm)).all()
    assert table.mnm.iloc[-1] == table.mnm.min()


def test_wide_data_is_split_into_irreducible_sets_until_the_rest_overlaps():
    X, y = generate_wide_data()
    result = separability(X, y)
    assert result.disjoint[0] == ("g7",)
    assert sorted(
        [*(name for names in result.disjoint for name in names), *result.overlapping]
    ) == sorted(X)
    for names in result.disjoint[1:]:
        assert is_separable_by_highs(X[list(names)], y)
        assert not any(
            is_separable_by_highs(X[list(names)].drop(columns=name), y) for name in names
        )
    assert not is_separable_by_highs(X[list(result.overlapping)], y)
    assert min(result.shuffled_sizes) > 1
    text = " ".join(repr(result).split())
    assert "even random labels separate" in text and "with subsets='separating'" in text
    assert len(repr(result).splitlines()) <= 24


def test_wide_sets_do_not_depend_on_units_or_threads_and_include_all_indicators():
    X, y = generate_wide_data(column_count=30)
    X["site"] = np.array(list("abcd"))[np.arange(len(y)) % 4]
    result = separability(X, y, n_jobs=1)
    assert ("site",) in result.disjoint
    rescaled = separability(X.assign(g3=X.g3 * 1e-6, g4=X.g4 + 1e4), y, n_jobs=2)
    assert (rescaled.disjoint, rescaled.shuffled_sizes) == (result.disjoint, result.shuffled_sizes)


def test_note_when_no_permutation_separates():
    result = separability(*generate_wide_data(100, 16))
    assert result.disjoint == (("g7",),)
    assert set(result.shuffled_sizes) == {None}
    assert "None of 20 shuffles" in result.notes[-1]


def test_progress_reaches_its_total():
    reports = []
    run_separability(build_dataset(*generate_wide_data(10, 16)), progress=reports.append)
    counts = [report.done for report in reports]
    assert counts == sorted(counts) and counts[-1] == reports[-1].total


def test_all_subsets_of_wide_data_are_rejected():
    with pytest.raises(InputError, match="stepwise"):
        separability(*generate_wide_data(), "all")


def test_keyboard_interrupt_cancels_running_searches(monkeypatch):
    cancelled = threading.Event()

    def search_until_cancelled(dataset, max_work, context, subset):
        try:
            for _ in range(500):
                context.check_cancelled()
                time.sleep(0.01)
        except CancelledError:
            cancelled.set()

    def raise_interrupt(progress):
        if next(calls):
            raise KeyboardInterrupt

    calls = itertools.count()
    monkeypatch.setattr("separatrix.separation.subset_search.search_subset", search_until_cancelled)
    with pytest.raises(KeyboardInterrupt):
        run_separability(build_dataset(*load_frame("iris_vv")), progress=raise_interrupt)
    assert cancelled.wait(5)


@pytest.mark.parametrize("scale", [1, 0.25])
def test_frequency_weights_equal_repeated_rows(scale):
    X, y = load_frame("iris_vv")
    weights = np.random.default_rng(0).integers(1, 4, len(y))
    rows = np.repeat(np.arange(len(y)), weights)
    expected = run_separability(build_dataset(X.iloc[rows], y.iloc[rows])).table
    table = separability(X, y, sample_weight=weights * scale).table
    assert table.proven.all()
    assert table.mnm.tolist() == (expected.mnm * scale).tolist()


def test_label_permutations_respect_subjects():
    X, _ = generate_wide_data(36, 8)
    groups = np.arange(36) % 12
    y = np.where(groups < 10, groups % 2, np.arange(36) < 12).astype(int)
    permuted = permute_labels(build_dataset(X, y, groups), np.random.default_rng(0))
    positive_counts = np.bincount(groups, permuted)
    assert sorted(positive_counts[:10]) == [0] * 5 + [3] * 5
    assert positive_counts[10:].tolist() == [1, 1]
    assert (permuted != y)[groups < 10].any()


def test_positive_class_changes_no_count():
    X, y = load_frame("iris_vv")
    result = separability(X, y, positive="versicolor")
    assert result.dataset.classes[-1] == "versicolor"
    assert result.table.mnm.equals(separability(X, y).table.mnm)


def test_rules_separate_with_the_stated_margin():
    X, y = load_frame("banknote", ["Bottom", "Diagonal"])
    (rule,) = separability(X, y).rules.itertuples()
    values = X[list(rule.coefficients)]
    scores = values @ pd.Series(rule.coefficients) + rule.intercept
    assert ((scores > 0) == (y == "genuine")).all()
    # The widest margin is half the distance between the classes' convex hulls.
    standardized = ((values - values.mean()) / values.std(ddof=0)).to_numpy()
    differences = standardized[y == "genuine", None] - standardized[y != "genuine"]
    hull = ConvexHull(differences.reshape(-1, 2))
    assert rule.margin == pytest.approx(hull.equations[:, -1].max() / 2)


@pytest.mark.parametrize("seed", range(2))
def test_pair_screening_keeps_every_separating_pair(seed, monkeypatch):
    monkeypatch.setattr("separatrix.separation.smallest_set._MAX_UNSCREENED_PAIRS", 0)
    rng = np.random.default_rng(seed)
    X, y = rng.integers(0, 4 + 30 * (seed % 2), size=(8, 11)) * 0.1, np.arange(8) % 2
    finder = SeparatingSetFinder(build_dataset(X, y, False))
    pairs = set(itertools.combinations(range(11), 2))
    kept = set(_screen_pairs(finder))
    assert kept < pairs
    assert not any(is_separable_by_highs(X[:, pair], y) for pair in pairs - kept)


def test_smallest_set_is_found_and_proven_within_the_budget():
    rng = np.random.default_rng(0)
    y = np.arange(40) % 2
    X = pd.DataFrame(rng.normal(size=(40, 80))).add_prefix("g")
    X["g79"] = X["g5"] + 0.01 * y
    finder = SeparatingSetFinder(build_dataset(X, y))
    assert search_smallest_set(finder, 5, 10**9, lambda: None) == ((5, 79), 2)
    assert search_smallest_set(finder, 5, 10**5, lambda: None) == (None, 2)
    result = separability(X, y, "stepwise", max_size=1)
    assert (result.minimal[0], result.min_size_bound) == (("g5", "g79"), 2)
    assert "No smaller set" in " ".join(repr(result).split())
    without_pair = SeparatingSetFinder(build_dataset(X.drop(columns="g79"), y))
    assert search_smallest_set(without_pair, 5, 10**8, lambda: None) == (None, 3)


def test_three_classes_are_analyzed_in_pairs():
    X, y = load_iris(return_X_y=True, as_frame=True)
    result = separability(X, y)
    assert result.pairs.separable.tolist() == [True, True, False]
    assert result.pairs.mnm.tolist() == [0, 0, 1] and result.pairs.proven.all()
    expected = separability(X[y > 0], y[y > 0]).table
    assert result.table[result.table.negative == 1].mnm.tolist() == expected.mnm.tolist()
    assert min(result.pair_results[1, 2].witness) >= 50
    assert "2 of the 3 pairs" in repr(result) and "2 of the 3 pairs" in result.to_html()
    assert len(json.loads(result.to_json())["pairs"]) == 3
