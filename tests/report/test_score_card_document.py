"""The document of a score card."""

import json

import numpy as np
import pytest

from separatrix.dataset import Dataset, Variable
from separatrix.fitting.fit import summarize_training
from separatrix.preprocessing.items import Item
from tests.model.cards import build_card_model
from tests.report.helpers import extract_plot_texts, render_unwrapped

VARIABLES = (Variable("age"), Variable("site", ("east", "north", "<b>")))
POINTS_BY_ITEM = {Item((0,), ">=", 60): 3, Item((1, 2), "==", 0): 1, Item((2,), "!=", 0): 2}


def summarize_card(points_by_item=POINTS_BY_ITEM, min_total=4, **arguments):
    """The totals of the default card are 0, 1, 1, 4, 4 and 5."""
    X = np.array([[20, 1, 0], [59, 0, 0], [30, 0, 0], [60, 0, 0], [70, 0, 0], [80, 0, 1.0]])
    dataset = Dataset(
        X=X,
        y=np.array([0, 0, 1, 0, 1, 1]),
        classes=("well", "ill"),
        variables=VARIABLES,
        row_ids=np.arange(6),
        sample_weight=np.array([1, 2, 1, 1, 3, 1.0]),
    )
    model = build_card_model(VARIABLES, points_by_item, min_total, **arguments)
    return summarize_training(model, dataset)


def test_default_summary_leads_with_the_card_and_fits_one_screen():
    lines = str(summarize_card()).splitlines()
    assert len(lines) <= 24 and max(map(len, lines)) <= 80
    text = " ".join(" ".join(lines).split())
    assert text.index('A total of 4 or more means "ill"') < text.index("misclassifies 2 of 9")
    assert "age >= 60 3 site = east 1 site = <b> 2" in text
    # A total of 6 would need two sites. The risks are expit((total - 4) / 2 +- 1.96 * 0.2).
    assert "Total 0 1 2 3 4 5 -" in text and "Risk (%) 12 18 27 38 50 62 Lower" in text
    assert "This minimum is proven: no card" in text


def test_details_have_the_interval_and_the_weighted_counts():
    text = render_unwrapped(summarize_card())
    assert "4 ill 50.0% 40.3% to 59.7% 4 3 5 ill" in text and "1 well 18.2%" in text
    assert "do not allow for the search" in text


def test_stopped_search_gives_the_bound_and_no_proof():
    text = " ".join(str(summarize_card(proven=False)).split())
    assert "proven" not in text and "has an error count below 3" in text


def test_json_has_the_card():
    content = json.loads(summarize_card().to_json())
    assert content["card"][0] == {"variable": "age", "condition": "age >= 60", "points": 3}
    assert (content["threshold"], content["proven"], content["lower_bound"]) == (4, True, 7)
    expected = {"total": 4, "risk": 0.5, "low": 0.4032, "high": 0.5968}
    assert content["risk_table"][4] == pytest.approx(expected, abs=1e-4)


def test_report_plots_totals_and_escapes_levels():
    page = summarize_card().to_html()
    assert sum("Total points" in text for text in extract_plot_texts(page)) == 2
    assert "site = &lt;b&gt;" in page and "site = <b>" not in page


def test_selected_totals_include_the_threshold():
    text = " ".join(str(summarize_card({Item((0,), "value"): 1}, 61)).split())
    assert "Add each value times its points" in text and "Selected totals 5 13 21" in text
    assert " 61 " in text.partition("Selected totals")[2]


def test_card_without_items_names_its_only_class():
    assert 'classifies every case as "well"' in render_unwrapped(summarize_card({}, 1))
