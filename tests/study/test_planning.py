import numpy as np
import pandas as pd
import pytest

from separatrix import compare, load_dataset
from separatrix.io.inputs import build_dataset
from separatrix.methods.registry import METHODS, PAPER_METHODS
from separatrix.study.config import StudyOptions
from separatrix.study.planning import plan_study
from tests.study.helpers import draw_gaussian_classes
from tests.support import load_frame


def build_plan(X, y, **options):
    return plan_study(build_dataset(X, y), StudyOptions(**options))


def get_subset_sizes(plan, method):
    method_index = plan.config.methods.index(method)
    subsets = plan.config.subsets
    return [len(subsets[c.subset_index]) for c in plan.candidates if c.method_index == method_index]


@pytest.mark.parametrize("folds", [5, 100, 1000])
@pytest.mark.parametrize(("name", "subset_count"), [("banknote", 63), ("iris", 15), ("exam", 15)])
def test_bundled_data_get_every_subset_with_a_margin(name, subset_count, folds):
    plan = build_plan(*load_dataset(name), folds=folds, effort=0.9)
    for method in PAPER_METHODS:
        assert len(get_subset_sizes(plan, method)) == subset_count
    assert (plan.omission_note, plan.config.method_folds) == ("", ())


def test_overlapping_classes_are_screened_and_the_note_says_so():
    X, y = load_frame("pima_full")
    plan = build_plan(X, y)
    assert plan.config.strategy == "stepwise"
    for method in plan.config.methods:
        assert get_subset_sizes(plan, method)[-1] == 8
    assert "of the 255 subsets" in plan.omission_note
    assert "effort=10 does more, and subsets='all' omits nothing." in plan.omission_note
    larger_plan = build_plan(X, y, effort=10)
    assert len(larger_plan.candidates) > len(plan.candidates)
    assert larger_plan.config.max_work > plan.config.max_work
    assert len(get_subset_sizes(build_plan(X, y, subsets="all"), "rip")) == 255


def test_few_subsets_are_still_screened_if_the_exact_search_cannot_finish():
    X, y = draw_gaussian_classes(400, np.full(5, 0.2))
    assert build_plan(X, y, methods="rip").config.strategy == "stepwise"
    assert build_plan(X, y, methods="fisher").config.strategy == "all"


def test_explicit_max_work_changes_the_limit_and_not_the_candidates():
    X, y = load_frame("pima_full")
    plan = build_plan(X, y, max_work=10**10)
    assert plan.candidates == build_plan(X, y).candidates
    assert plan.methods[0].params["max_work"] == plan.config.max_work == 10**10


@pytest.mark.parametrize(
    ("shape", "level_count"), [((200, 5000), 0), ((5000, 30), 0), ((2000, 29), 300)]
)
def test_large_tables_keep_every_paper_method_and_the_rule_on_all_variables(shape, level_count):
    X, y = draw_gaussian_classes(shape[0], np.r_[0.8, 0.5, np.zeros(shape[1] - 2)], 0.3)
    if level_count:
        X["site"] = pd.Categorical(np.random.default_rng(0).integers(0, level_count, len(y)))
    plan = build_plan(X, y)
    assert get_subset_sizes(plan, "additive") == [X.shape[1]]
    assert all(get_subset_sizes(plan, method) for method in PAPER_METHODS)
    assert "subsets='all'" not in plan.omission_note
    estimated_work = sum(
        (plan.config.get_fold_count(method_index) + 1)
        * plan.methods[method_index].estimate_work(
            len(y),
            len(plan.config.subsets[subset_index])
            + level_count * (subset_index not in plan.path_indices),
        )
        for method_index, subset_index in plan.candidates
    )
    assert estimated_work < 1.5e10


def test_many_weak_predictors_are_used_together():
    X, y = draw_gaussian_classes(400, np.full(40, 0.4))
    study = compare(X, y, "fisher", folds=20)
    assert study.overall["size"] == 40
    assert study.overall["error"] < 0.16


@pytest.mark.parametrize("options", [{}, {"paper": True}])
def test_max_size_on_wide_data_gives_a_stepwise_path(options):
    X, y = draw_gaussian_classes(60, np.r_[3, np.zeros(1999)])
    study = compare(X, y, max_size=2, folds=5, **options)
    assert (study.config.strategy, study.errors["size"].max()) == ("stepwise", 2)
    assert study.overall["features"].startswith("v0")


def test_paper_option_gives_eight_methods_with_their_own_thresholds():
    plan = build_plan(*load_dataset("exam"), paper=True)
    assert (plan.config.methods, str(plan.config.criterion)) == (PAPER_METHODS, "errors")
    assert (plan.fit_criterion, len(plan.candidates)) == (None, 8 * 15)
    wide_plan = build_plan(*draw_gaussian_classes(50, np.ones(12)), paper=True)
    assert get_subset_sizes(wide_plan, "rip") == list(range(1, 11))


def test_very_wide_rule_lists_only_its_largest_coefficients():
    X, y = draw_gaussian_classes(40, np.r_[np.zeros(599), 3])
    terms = compare(X, y, "ridge", folds=5).coefficients["term"]
    assert (len(terms), list(terms[-2:])) == (101, ["v599", "(intercept)"])


@pytest.mark.parametrize("key", METHODS)
def test_work_model_covers_every_method_and_grows_with_the_table(key):
    estimate_work = METHODS[key].estimate_work
    assert 0 < estimate_work(200, 2) < estimate_work(200, 20) < estimate_work(2000, 20)
