"""Standard errors and intervals of logistic regression, against R and statsmodels."""

from dataclasses import replace

import numpy as np
import pytest
import statsmodels.api as sm
from scipy.stats import t

from separatrix.fitting.logistic_inference import compute_logistic_inference
from separatrix.io.inputs import build_dataset
from tests.support import assert_close, load_frame, load_reference

LOGISTIC = load_reference("logistic")["datasets"]
FIRTH = load_reference("firth")["datasets"]


def load_named_dataset(name, **extra_columns):
    table, labels = load_frame(name)
    return build_dataset(table.assign(**extra_columns), labels == LOGISTIC[name]["positive_class"])


@pytest.mark.parametrize("name", [name for name in LOGISTIC if LOGISTIC[name]["mle_exists"]])
def test_statistics_match_glm(name):
    result, expected = compute_logistic_inference(load_named_dataset(name)), LOGISTIC[name]
    assert result.separation == "none"
    assert_close(result.table["estimate"], expected["coef"])
    assert_close(result.table["se"], expected["se"])
    assert_close(
        [result.log_likelihood, result.deviance, result.aic],
        [expected["loglik"], expected["deviance"], expected["aic"]],
    )


@pytest.mark.parametrize("name", FIRTH)
def test_firth_standard_errors_match_brglm2(name):
    result = compute_logistic_inference(load_named_dataset(name), firth=True)
    assert_close(result.table["se"], FIRTH[name]["se"])
    assert result.infinite == ()
    assert (result.separation == "none") == LOGISTIC[name]["mle_exists"]


def test_weighted_tests_and_intervals_match_statsmodels():
    pima = load_named_dataset("pima")
    weights = np.random.default_rng(0).integers(0, 4, len(pima.signs))
    rows = np.repeat(pima.row_ids, weights)
    peer = sm.Logit(pima.signs[rows] > 0, sm.add_constant(pima.X[rows])).fit(disp=False)
    result = compute_logistic_inference(replace(pima, sample_weight=weights.astype(float)))
    assert_close(result.table["p_value"], peer.pvalues)
    assert_close(result.table[["ci_low", "ci_high"]], peer.conf_int())
    assert_close(result.table[["odds_low", "odds_high"]], np.exp(peer.conf_int()))
    assert_close(result.null_deviance, -2 * peer.llnull, 1e-6)


def test_subject_groups_give_the_cluster_robust_intervals_of_statsmodels():
    rng, subjects = np.random.default_rng(0), np.repeat(np.arange(30), 8)
    X = 5 + rng.normal(size=(30, 2))[subjects] + 0.3 * rng.normal(size=(240, 2))
    y = (subjects % 2 == 0) ^ (rng.random(240) < 0.1)
    result = compute_logistic_inference(build_dataset(X, y, subjects))
    options = {"groups": subjects, "use_correction": False}
    peer = sm.Logit(y, sm.add_constant(X)).fit(disp=False, cov_type="cluster", cov_kwds=options)
    se = peer.bse * np.sqrt(30 / 29)
    assert_close(result.table["se"], se)
    assert_close(result.table["ci_high"], peer.params + t.ppf(0.975, 29) * se)
    assert_close(result.table["p_value"], 2 * t.sf(np.abs(peer.params / se), 29))
    assert "30 subjects" in result.notes[0]


def test_quasi_separation_leaves_intervals_for_the_finite_terms_only():
    endometrial = load_named_dataset("endometrial")
    result = compute_logistic_inference(endometrial)
    table = result.table.set_index("term")
    assert (result.separation, result.infinite) == ("quasi-complete", ("NV",))
    assert result.separated_rows.tolist() == np.flatnonzero(endometrial.X[:, 0]).tolist()
    assert table.loc["NV", "estimate"] == np.inf
    assert table.loc["NV", ["se", "p_value", "ci_low", "ci_high"]].isna().all()
    assert_close(table["se"].drop("NV"), np.delete(LOGISTIC["endometrial"]["se"], 1), 1e-6)


def test_separated_reference_level_makes_the_intercept_infinite_too():
    result = compute_logistic_inference(
        load_named_dataset("endometrial", NV=lambda table: 1 - table["NV"])
    )
    assert result.infinite == ("(intercept)", "NV")
    assert result.table["estimate"][:2].tolist() == [np.inf, -np.inf]


def test_complete_separation_has_no_interval():
    result = compute_logistic_inference(load_named_dataset("banknote"))
    assert (result.separation, result.deviance) == ("complete", 0)
    assert np.isinf(result.table["estimate"]).all()
    assert result.table["ci_low"].isna().all()


def test_collinear_column_is_aliased():
    result = compute_logistic_inference(
        load_named_dataset("pima", total=lambda table: table["glu"] + table["bmi"])
    )
    assert (result.aliased, result.infinite) == (("total",), ())
    assert_close(result.table["se"][:-1], LOGISTIC["pima"]["se"])
    assert result.table.iloc[-1].drop("term").isna().all()
    assert_close(result.aic, LOGISTIC["pima"]["aic"])


def test_wide_firth_has_estimates_but_no_intervals():
    X = np.random.default_rng(0).normal(size=(8, 20))
    table = compute_logistic_inference(build_dataset(X, np.arange(8) % 2), firth=True).table
    assert np.isfinite(table["estimate"]).all()
    assert table["se"].isna().all()
