"""The sparse additive rule: its fit, its printed form and its saved form."""

import math
import re

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize
from scipy.special import expit

from separatrix import InputError, load_model, save_model
from separatrix.estimators.additive import SparseAdditiveClassifier
from separatrix.methods.additive import fit_additive
from separatrix.methods.batch import FitStatus
from separatrix.preprocessing.terms import evaluate_terms
from separatrix.preprocessing.terms_dictionary import build_candidate_terms
from separatrix.report.document import Figure
from separatrix.report.documents.additive import (
    build_curve_blocks,
    build_rule_blocks,
    explain_notation,
)


def generate_table(row_count=600, seed=0):
    """The log odds have a V shape, a logarithm, a step, a category and a product."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "age": rng.integers(20, 90, row_count),
            "income": rng.lognormal(3, 1.2, row_count).round(1) - 3,
            "dose": rng.normal(size=row_count).round(2),
            "smoker": rng.integers(0, 2, row_count),
            "site": rng.choice(["east", "north", "west"], row_count),
        }
    )
    log_odds = abs(X.age - 55) / 8 - np.log(X.income + 4) + 2 * (X.dose > 0) + (X.site == "west")
    log_odds += X.smoker * (X.age - 55) / 12 - 2
    return X, (log_odds + rng.logistic(size=row_count) > 0).to_numpy(int)


def generate_arrays(row_count=600):
    X, y = generate_table(row_count)
    return X.drop(columns="site").to_numpy(float).copy(), 2.0 * y - 1


def evaluate_text(term, case):
    """Evaluate a printed term as a reader would."""
    expression = re.sub(r"\[site(?:=| is \")(\w+)\"?\]", r"(site == '\1')", term)
    functions = {"log": lambda x: math.log(x) if x >= 1 else -math.log(2 - x)}
    return eval(expression.replace("[", "(").replace("]", ")"), functions, case)


def test_scores_match_a_general_optimizer_on_the_documented_objective():
    X, signs = generate_arrays(200)
    y, terms = signs > 0, build_candidate_terms(X, np.ones(200))
    values = evaluate_terms(terms, X)
    design = (values.T - values.mean(axis=1)) / values.std(axis=1)
    factors = np.array([{"linear": 0.3, "hinge": 0.8, "step": 1.5}[term.kind] for term in terms])
    l1 = np.sqrt(200 * y.var()) * (factors + 0.5)

    def evaluate_objective(parameters):
        positive, negative = parameters[1:].reshape(2, -1)
        coef = positive - negative
        log_odds = parameters[0] + design @ coef
        residuals = expit(log_odds) - y
        gradient = residuals @ design + 6 / 1.5**2 * coef
        loss = np.logaddexp(0, -signs * log_odds).sum() + 3 / 1.5**2 * coef @ coef
        gradients = np.r_[residuals.sum(), l1 + gradient, l1 - gradient]
        return loss + l1 @ (positive + negative), gradients

    bounds = [(None, None)] + [(0, None)] * (2 * len(terms))
    optimum = minimize(evaluate_objective, np.zeros(len(bounds)), jac=True, bounds=bounds).x
    expected = optimum[0] + design @ np.subtract(*optimum[1:].reshape(2, -1))
    actual = fit_additive(X, signs, np.ones((1, 200)), sparsity=0.5).compute_scores(X)[0]
    assert np.std(actual - expected) < 0.025 < 0.05 * expected.std()
    assert actual.mean() == pytest.approx(expected.mean(), abs=0.006)


def test_products_and_sparsity_have_their_effects():
    X, y = generate_table(6000)
    losses, term_counts = {}, {}
    for name, params in {
        "default": {},
        "products": {"interactions": True},
        "sparse": {"sparsity": 3},
    }.items():
        rule = SparseAdditiveClassifier(**params).fit(X[:1000], y[:1000])
        losses[name] = np.logaddexp(0, (1 - 2 * y) * rule.decision_function(X))[1000:].mean()
        term_counts[name] = len(rule.terms_)
    assert losses["products"] < losses["default"] < losses["sparse"]
    assert term_counts["sparse"] < 0.6 * term_counts["default"]


@pytest.mark.parametrize("criterion", [None, "balanced", "sensitivity=0.9"])
def test_printed_rule_gives_the_scores_of_new_cases(criterion):
    rule = SparseAdditiveClassifier(interactions=True, criterion=criterion).fit(*generate_table())
    new_cases, _ = generate_table(40, seed=1)
    new_cases.loc[:1, "income"] = -500, 1e12
    table = build_rule_blocks(rule.model_)[0]
    printed_terms = [(term, float(text)) for _, term, text in table.format_rows(1)]
    frame_terms = [*zip(rule.terms_.term, rule.terms_.coefficient, strict=True)]
    for terms in (printed_terms, [*frame_terms, ("1", rule.intercept_[0])]):
        scores = [
            sum(coefficient * evaluate_text(term, case) for term, coefficient in terms)
            for case in new_cases.to_dict("records")
        ]
        np.testing.assert_allclose(scores, rule.decision_function(new_cases), atol=1e-9)
    assert max(len(text) for *_, text in table.format_rows(1)) <= 9
    assert {term.kind for term in rule.model_.classifier.terms} == {
        "linear",
        "hinge",
        "step",
        "product",
    }


@pytest.mark.parametrize("seed", range(3))
def test_rounding_the_threshold_keeps_the_constraint(seed):
    X, y = generate_table(2000, seed)
    predicted = SparseAdditiveClassifier(criterion="sensitivity=0.9").fit(X, y).predict(X)
    assert 0.9 <= predicted[y == 1].mean() < 0.91


def test_criterion_moves_the_decision_and_not_the_risk():
    X, y = generate_table()
    plain, balanced = (SparseAdditiveClassifier(criterion=c).fit(X, y) for c in (None, "balanced"))
    np.testing.assert_allclose(balanced.predict_proba(X), plain.predict_proba(X))
    shifts = plain.decision_function(X) - balanced.decision_function(X)
    np.testing.assert_allclose(shifts, round(np.log(y.mean() / (1 - y.mean())), 2))


def test_saved_rule_is_the_fitted_rule(tmp_path):
    X, y = generate_table()
    rule = SparseAdditiveClassifier(interactions=True, criterion="balanced").fit(X, y)
    save_model(rule, tmp_path / "model.json")
    loaded = load_model(tmp_path / "model.json")
    pd.testing.assert_frame_equal(loaded.terms_, rule.terms_)
    np.testing.assert_array_equal(loaded.predict_proba(X), rule.predict_proba(X))


def test_lookup_tables_sum_to_the_score():
    X, y = generate_table()
    rule = SparseAdditiveClassifier().fit(X, y)
    blocks = build_curve_blocks(rule.model_, rule.summary().cases.dataset)
    tables = {table.columns[0].title: table.format_rows(1) for table in blocks[-1].blocks}
    assert set(tables) == set(rule.terms_.variable) == set(X) - {"smoker"}
    assert sum(isinstance(block, Figure) for block in blocks) == len(tables)
    assert any(label.startswith("just over") for label, _ in tables["dose"])
    for index in range(max(map(len, tables.values()))):
        case, total = {"smoker": 0}, rule.intercept_[0]
        for name, rows in tables.items():
            label, points = rows[index % len(rows)]
            value = label.removeprefix("just over ")
            case[name] = value if name == "site" else float(value) + 1e-9 * (value != label)
            total += float(points)
        assert total == pytest.approx(rule.decision_function(pd.DataFrame([case]))[0], abs=0.025)


def test_lookup_tables_without_cases_have_every_knot():
    rule = SparseAdditiveClassifier().fit(*generate_table())
    tables = {t.columns[0].title: t for t in build_curve_blocks(rule.model_, None)[-1].blocks}
    knots = {t.knot for t in rule.model_.classifier.terms if t.column == 0 and t.kind != "linear"}
    assert knots and {f"{knot:g}" for knot in knots} <= set(tables["age"].columns[0].values)


def test_negative_logarithm_is_explained_only_for_a_variable_with_negative_values():
    X, y = generate_table()
    for shift, expected in ((0, True), (3, False)):
        model = SparseAdditiveClassifier().fit(X.assign(income=X.income + shift), y).model_
        assert any("negative" in sentence for sentence in explain_notation(model)) == expected


@pytest.mark.parametrize("unit", [1e-200, 1e-6, 1e200])
def test_rule_and_tables_do_not_depend_on_units(unit):
    X, y = generate_table()
    X = X[["dose", "income"]] * np.pi
    expected = SparseAdditiveClassifier().fit(X, y).decision_function(X)
    rule = SparseAdditiveClassifier().fit(X * unit, y)
    np.testing.assert_allclose(rule.decision_function(X * unit), expected, atol=1e-9)
    tables = build_curve_blocks(rule.model_, rule.summary().cases.dataset)[-1].blocks
    assert [5 < table.row_count < 30 for table in tables] == [True, True]


def test_frequency_weights_equal_repeated_rows():
    X, y = generate_table(150)
    weights = np.random.default_rng(0).integers(0, 4, 150)
    rows = np.repeat(np.arange(150), weights)
    weighted = SparseAdditiveClassifier(interactions=True).fit(X, y, sample_weight=weights)
    repeated = SparseAdditiveClassifier(interactions=True).fit(X.iloc[rows], y[rows])
    pd.testing.assert_frame_equal(weighted.terms_, repeated.terms_)


def test_a_replicate_ignores_the_classes_of_its_out_of_bag_cases():
    X, signs = generate_arrays(200)
    weights = np.vstack([np.ones(200), np.random.default_rng(0).poisson(1, 200)])
    first, second = (
        fit_additive(X, s, weights).compute_scores(X)
        for s in (signs, np.where(weights[1] == 0, -signs, signs))
    )
    np.testing.assert_allclose(first[1], second[1], atol=0.015)
    assert np.abs(first[0] - second[0]).max() > 0.5


def test_first_replicate_is_the_single_fit():
    X, signs = generate_arrays()
    weights = np.vstack([np.ones(600), np.arange(600) % 3, signs > 0])
    batch, single = fit_additive(X, signs, weights), fit_additive(X, signs, weights[:1])
    assert batch.take([0]).terms == single.terms
    np.testing.assert_array_equal(batch.take([0]).coef, single.coef)
    assert batch.status.tolist() == [FitStatus.FITTED, FitStatus.FITTED, FitStatus.ONE_CLASS]


def test_a_forced_column_stays_in_the_rule():
    X, signs = generate_arrays()
    batch = fit_additive(X, signs, np.ones((1, 600)), sparsity=100, forced_columns=(3,))
    assert [(term.column, term.kind) for term in batch.terms] == [(3, "linear")]


def test_a_rule_without_terms_predicts_the_prevalence():
    X, y = generate_table()
    rule = SparseAdditiveClassifier(sparsity=100).fit(X, y)
    assert rule.terms_.empty
    np.testing.assert_allclose(rule.predict_proba(X)[:, 1], y.mean(), atol=0.002)
    assert build_rule_blocks(rule.model_)[0].row_count == 1
    assert build_curve_blocks(rule.model_, None) == []


def test_terms_of_three_classes_are_those_of_each_class_against_the_rest():
    X, y = generate_table()
    labels = np.where(X.dose > 1, "c", np.array(["b", "a"])[y])
    terms = SparseAdditiveClassifier().fit(X, labels).terms_
    assert terms["class"].unique().tolist() == ["a", "b", "c"]
    actual = terms[terms["class"] == "b"].drop(columns="class").reset_index(drop=True)
    pd.testing.assert_frame_equal(actual, SparseAdditiveClassifier().fit(X, labels == "b").terms_)


def test_wide_table_keeps_every_column_as_a_candidate():
    X, y = np.random.default_rng(0).normal(size=(60, 2000)), np.arange(60) % 2
    X[:, -1] += 3 * y
    terms = SparseAdditiveClassifier().fit(X, y).model_.classifier
    assert terms.terms[terms.coef[0].argmax()].column == 1999
    assert len(terms.terms) < 60


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"sparsity": -1}, "sparsity must be a number >= 0, got -1"),
        ({"sparsity": "high"}, "sparsity must be a number"),
        ({"interactions": "no"}, "interactions must be True or False"),
        ({"interactions": True}, "1,830 products of 61 columns"),
    ],
)
def test_invalid_parameters_are_rejected(params, message):
    with pytest.raises(InputError, match=message):
        SparseAdditiveClassifier(**params).fit(np.eye(61), np.arange(61) % 2)
