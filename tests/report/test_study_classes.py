"""The documents of a study of three or more classes, and of a study with a score card."""

import re
from io import BytesIO

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

from separatrix import (
    QDF,
    InputError,
    SparseAdditiveClassifier,
    compare,
    describe,
    load_dataset,
    plot_boundary,
    plot_roc,
)
from separatrix.report.documents.additive import build_class_curve_blocks
from separatrix.report.documents.rule_multiclass import get_components
from tests.report.helpers import get_blocks, render_screen, render_unwrapped


@pytest.fixture(scope="module")
def penguins():
    X, y = load_dataset("penguins")
    return X[["bill_length_mm", "bill_depth_mm"]], y


@pytest.fixture(scope="module")
def penguin_study(penguins):
    return compare(*penguins, methods=["fisher"], subsets=[list(penguins[0])], folds=10)


def test_screen_has_both_errors_and_each_recall(penguin_study):
    best, text = penguin_study.overall, render_screen(penguin_study)
    assert len(str(penguin_study).splitlines()) <= 26
    for label, name in [("Balanced error", "balanced_error"), ("Error", "error")]:
        value, low, high = (f"{best[name + suffix]:.1%}" for suffix in ("", "_low", "_high"))
        assert f"{label} {value} ({low} to {high})" in text
    for label, (recall, low, _) in penguin_study.recalls.iterrows():
        assert f'Recall ("{label}") {recall:.1%} ({low:.1%} to' in text


def test_printed_functions_give_the_predicted_classes(penguin_study, penguins):
    X, lines = penguins[0], penguin_study.to_text(details=True).split("wins.")[0].splitlines()
    rows = [line.split()[1:] for line in lines if line.startswith((*X, "(intercept)"))]
    scores = np.c_[X, np.ones(len(X))] @ np.array(rows, dtype=float)
    classes = np.array(next(line for line in lines if line.startswith("Term")).split()[1:])
    assert list(classes[scores.argmax(axis=1)]) == list(penguin_study.model.predict(X))


def test_confusion_matrix_agrees_in_the_workbook_and_the_plot(penguin_study):
    shares = penguin_study.confusion_matrix
    expected = shares.div(shares.sum(axis=1), axis=0).to_numpy()
    sheets = pd.read_excel(
        BytesIO(penguin_study.to_xlsx()), None, header=3, index_col=0, engine="openpyxl"
    )
    recalls, matrix = (sheet for name, sheet in sheets.items() if name.endswith("Each class"))
    np.testing.assert_allclose(matrix.replace("<0.1%", 0).astype(float), expected, atol=6e-4)
    precisions = np.diag(shares) / shares.sum()
    np.testing.assert_allclose(recalls["PPV"], precisions, atol=6e-4)
    get_blocks(penguin_study, "Each class")[2].draw(ax := Figure().add_subplot())
    np.testing.assert_allclose(ax.images[0].get_array(), 100 * expected)


def test_combined_exact_rule_is_never_called_proven(penguins):
    X, y = penguins[0][::6], penguins[1][::6]
    study = compare(X, y, methods=["rip"], subsets=[list(X)], folds=4)
    page = re.sub(r"base64,[^\"]+", "", study.to_html())
    assert "proven" not in page + render_unwrapped(study) + study._repr_html_()
    assert "in 3 classes" in page and "For rip, a rule was fitted to each pair of classes" in page
    assert not re.search(r"\bnan\b|AUC|Sensitivity", page)


def test_fifty_classes_fit_one_screen_and_details_list_them_all():
    rng, y = np.random.default_rng(0), np.arange(500) % 50
    X = 3 * rng.normal(size=(50, 3))[y] + rng.normal(size=(500, 3))
    study = compare(X, y, methods=["fisher"], subsets=["x0+x1+x2"], folds=4)
    assert len(str(study).splitlines()) <= 24 and "50 classes of 10" in render_screen(study)
    assert f'Recall ("{study.recalls["recall"].idxmin()}")' in str(study)
    assert get_blocks(study, "Each class")[0].count_shown_rows(20) == 50


def test_class_curves_are_the_terms_of_each_class(penguins):
    X, y = penguins
    model = SparseAdditiveClassifier().fit(X[["bill_length_mm"]], y).model_
    components = get_components(model)
    _, figure = build_class_curve_blocks(components, None)
    figure.draw(ax := Figure().add_subplot())
    for component, line in zip(components, ax.lines, strict=True):
        scores = component.classifier.compute_scores(line.get_xdata()[:, None])[0]
        np.testing.assert_allclose(line.get_ydata(), scores - scores[0], atol=1e-9)


def test_screen_leads_with_the_card_and_states_its_cost(pima):
    study = compare(*pima, methods=["points", "additive"], folds=4, max_work=10**6)
    best, card, text = study.overall, study.card, render_screen(study)
    assert best["method"] == "additive" and "score =" not in text
    for condition, points in study.card_model.card_[["condition", "points"]].to_numpy():
        assert f"{condition} {points} " in text
    assert f"Balanced error {card['loss']:.1%} ({card['loss_low']:.1%} to" in text
    cost = round(100 * card["loss"], 1) - round(100 * best["loss"], 1)
    assert f"{best['loss']:.1%}, so the card costs about {cost:.1f} percentage points" in text
    assert "another card may fit" in text and "proven" not in render_unwrapped(study)
    low, high = 100 * study.card_cost[["low", "high"]]
    assert f"(95% interval {low:z.1f} to {high:z.1f})" in render_unwrapped(study)


def test_card_that_is_the_best_rule_is_printed_once_with_its_proof(pima):
    X, y = pima
    study = compare(X[["glu"]], y, methods=["points"], folds=4)
    assert study.card["proven"] and "A score card on glu tells" in str(study)
    text = render_unwrapped(study)
    assert text.count("Add the points") == text.count("It is proven that no card") == 1


def test_boundary_plot_takes_three_classes_and_roc_does_not(penguin_study, penguins):
    for result in (penguin_study, QDF().fit(*penguins), describe(*penguins)):
        ax = plot_boundary(result, ax=Figure().add_subplot())
        assert [len(points.get_offsets()) for points in ax.collections[:3]] == [151, 68, 123]
        with pytest.raises(InputError, match="needs two classes, got 3"):
            plot_roc(result)
