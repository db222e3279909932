"""Score cards in a study."""

import numpy as np
import pytest

from separatrix import PointsScore, compare, load_model, load_study
from tests.study.helpers import assert_same_study, draw_gaussian_classes
from tests.support import assert_close


@pytest.mark.usefixtures("omit_figures")
def test_study_keeps_the_card_and_what_it_costs(tmp_path):
    X, y = draw_gaussian_classes(300, [1.5, 1.5, 1.5, 0])
    card = PointsScore(max_items=1, criterion="errors")
    study = compare(X, y, [card, "additive"], folds=10, checkpoint=tmp_path)
    assert (study.overall["method"], study.card["n_terms"]) == ("additive", 1)
    assert 0 < study.card_cost["low"] < study.card_cost["high"]
    assert study.card_cost["difference"] == pytest.approx(
        study.card["loss"] - study.overall["loss"]
    )
    assert study.card_model.card_.equals(card.fit(X, y).card_)
    assert len(study.card_model.feature_names_in_) == 1
    study.save(tmp_path)
    assert_same_study(load_study(tmp_path), study)
    risks = load_model(tmp_path / "card-model.json").predict_proba(X)
    assert_close(risks, card.predict_proba(X))


def test_items_are_selected_in_each_fold():
    X, y = draw_gaussian_classes(80, np.zeros(20))
    study = compare(X, y, "points", folds=15, effort=0.05, force_in="v7")
    assert study.card["n_errors"] < 0.25 * 80
    assert study.card["error_low"] < 0.5 < study.card["error_high"]
    assert "v7" in study.card_model.feature_names_in_
    assert "subset" not in study.plan_note


def test_card_with_named_items_runs_once_among_all_subsets():
    X, y = draw_gaussian_classes(60, [1, 1, 0])
    study = compare(X, y, [PointsScore(cuts=["v0>0.5", "v1>0.5"]), "fisher"], "all", folds=3)
    assert (len(study.errors), study.card["size"]) == (1 + 7, 3)
