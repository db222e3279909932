"""`describe`, against R, SciPy and statsmodels, and on degenerate data."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.stats import f_oneway, ttest_rel

from separatrix import InputError, describe
from separatrix.descriptive.subject_tests import adjust_means_test
from separatrix.methods.least_squares import fit_regression
from tests.support import assert_close, load_arrays, load_frame, load_reference

LDA, TESTS, REGRESSION = (
    load_reference(name)["datasets"] for name in ("lda", "tests", "regression")
)


def load_reference_data(name):
    return load_arrays(name, LDA[name]["variables"], LDA[name]["positive_class"])


def get_field_values(statistics):
    return list(vars(statistics).values())


def make_repeated_measures(rng, subject_count=30, visit_count=5):
    """Return noise predictors that are nearly constant within each subject."""
    subjects = np.repeat(np.arange(subject_count), visit_count)
    X = rng.normal(size=(subject_count, 3))[subjects] + 0.2 * rng.normal(size=(len(subjects), 3))
    return X, subjects


@pytest.mark.parametrize("name", TESTS)
def test_statistics_and_coefficients_match_r(name):
    result, expected = describe(*load_reference_data(name)), TESTS[name]
    test, box = result.test, result.box_m
    actual = [test.wilks_lambda, test.f, test.df1, test.df2, test.p_value]
    np.testing.assert_allclose(actual, list(expected["wilks"].values()), rtol=1e-7)
    actual = [box.m, box.chi2, box.df1, box.chi2_p_value, box.f, box.df2, box.p_value]
    np.testing.assert_allclose(actual, list(expected["box_m"].values()), rtol=1e-7)
    assert_close(test.hotelling_t2, expected["hotelling_T2"])
    assert_close(test.mahalanobis_d2, expected["mahalanobis_D2"])
    assert_close(test.canonical_correlation, expected["canonical_correlation"])
    slopes = result.coefficients[:-1]
    assert_close(slopes.raw, expected["canonical_coef"])
    assert_close(slopes.standardised, expected["standardized_coef"])
    assert_close(slopes.structure, expected["structure_within"])
    assert_close(slopes.structure_total, expected["structure_total"])


@pytest.mark.parametrize("name", REGRESSION)
def test_regression_matches_r(name):
    result, expected = describe(*load_reference_data(name)), REGRESSION[name]
    actual = result.regression[["estimate", "se", "t", "p_value", "low", "high"]]
    columns = [expected[key] for key in ("coef", "se", "t", "p", "ci95")]
    assert_close(np.roll(actual, 1, axis=0), np.column_stack(columns))
    assert_close(result.r_squared, expected["r_squared"])


@pytest.mark.parametrize("priors", ["equal", "proportional"])
@pytest.mark.parametrize("name", LDA)
def test_classification_tables_match_mass(name, priors):
    result, expected = describe(*load_reference_data(name), priors), LDA[name][f"{priors}_priors"]
    tables = {"misclassified": result.resubstitution, "loo_misclassified": result.leave_one_out}
    for key, table in tables.items():
        counts = [expected[key][part] for part in ("in_negative", "in_positive", "total")]
        assert table.counts.loc["misclassified"].tolist() == counts
    functions = result.coefficients
    assert_close(functions.fisher, [*expected["coef"], expected["intercept"]])
    assert_close(functions.function_positive - functions.function_negative, functions.fisher)


def test_class_statistics_and_centroids_match_numpy():
    X, signs = load_reference_data("pima")
    result, samples = describe(X, signs), (X[signs < 0], X[signs > 0], X)
    table = result.variables
    assert_close(table[["f", "p_value"]].T, f_oneway(*samples[:2]))
    means = [sample.mean(axis=0) for sample in samples]
    assert_close(table[["mean_negative", "mean_positive", "mean"]].T, means)
    sds = [sample.std(axis=0, ddof=1) for sample in samples]
    assert_close(table[["sd_negative", "sd_positive", "sd"]].T, sds)
    *slopes, intercept = result.coefficients.raw
    assert_close(result.groups.centroid, [mean @ slopes + intercept for mean in means[:2]])


def test_positive_class_orients_the_tables_and_priors_follow_labels():
    X, y = load_frame("pima")
    default = describe(X, y, [0.9, 0.1])
    for priors in ([0.9, 0.1], {"Yes": 0.1, "No": 0.9}, pd.Series({"Yes": 1, "No": 9})):
        flipped = describe(X, y, priors, positive="No")
        assert flipped.groups["class"].tolist() == ["Yes", "No"]
        assert_close(flipped.groups["prior"], [0.1, 0.9])
        assert_close(flipped.coefficients.fisher, -default.coefficients.fisher)
        assert flipped.leave_one_out.n_errors == default.leave_one_out.n_errors


def test_frequency_weights_equal_repeated_rows():
    X, signs = load_reference_data("pima")
    counts = np.random.default_rng(0).integers(0, 4, len(X))
    weighted = describe(X, signs, "proportional", sample_weight=counts)
    repeated = describe(
        X.repeat(counts, axis=0), signs.repeat(counts), "proportional", groups=False
    )
    for name in ("groups", "variables", "coefficients", "regression"):
        pd.testing.assert_frame_equal(getattr(weighted, name), getattr(repeated, name))
    assert_close(get_field_values(weighted.test), get_field_values(repeated.test))
    assert_close(weighted.box_m.m, repeated.box_m.m)
    assert_close(weighted.resubstitution.cells, repeated.resubstitution.cells)
    assert_close(weighted.leave_one_out.cells, repeated.leave_one_out.cells)


def test_weights_below_one_are_relative():
    X, signs = load_reference_data("hemophilia")
    result = describe(X, signs, sample_weight=np.full(len(X), 1e-19))
    assert_close(get_field_values(result.test), get_field_values(describe(X, signs).test))
    assert "scaled to average 1" in result.notes[0]


def test_subjects_of_one_class_are_tested_by_their_means():
    X, subjects = make_repeated_measures(np.random.default_rng(0))
    result = describe(X, subjects < 8, groups=subjects)
    expected = describe(X.reshape(30, 5, 3).mean(axis=1), np.arange(30) < 8)
    for name in ("hotelling_t2", "f", "df1", "df2", "p_value", "chi2"):
        assert_close(getattr(result.test, name), getattr(expected.test, name))
    assert_close(result.variables[["f", "p_value"]], expected.variables[["f", "p_value"]])
    assert (result.box_m, result.leave_one_out_method) == (None, "leave-one-subject-out")
    assert "30 subjects" in " ".join(repr(result).split())


def test_matched_pairs_give_the_paired_t_statistic():
    X, subjects = make_repeated_measures(np.random.default_rng(0), visit_count=2)
    result = describe(X, np.arange(60) % 2, groups=subjects)
    assert_close(result.variables.f, ttest_rel(X[::2], X[1::2]).statistic ** 2 * 28 / 29)


def test_false_positive_rate_with_subjects_in_both_classes():
    rng, p_values = np.random.default_rng(0), []
    X, subjects = make_repeated_measures(rng)
    template = describe(X, subjects % 2, groups=subjects)
    for _ in range(100):
        X, _ = make_repeated_measures(rng)
        y = (subjects % 2) ^ (rng.random(len(X)) < 0.1)
        dataset = replace(template.dataset, X=X, y=y)
        p_values.append(adjust_means_test(template.test, dataset, np.arange(3)).p_value)
    assert np.mean(np.less(p_values, 0.05)) <= 0.1
    assert 0.35 < np.mean(p_values) < 0.65


def test_clustered_regression_matches_statsmodels():
    X, subjects = make_repeated_measures(np.random.default_rng(0))
    signs = np.where(subjects % 3, 1.0, -1.0)
    peer = sm.OLS(signs, sm.add_constant(X + 5, prepend=False))
    peer = peer.fit(cov_type="cluster", cov_kwds={"groups": subjects}, use_t=True)
    table = describe(X + 5, signs, groups=subjects).regression
    assert_close(table[["se", "p_value"]].T, [peer.bse, peer.pvalues])
    assert_close(table[["low", "high"]], peer.conf_int())


def test_too_few_subjects_give_no_test():
    X, subjects = make_repeated_measures(np.random.default_rng(0), subject_count=4)
    result = describe(X, subjects % 2, groups=subjects)
    assert result.test is None
    assert "more subjects" in result.notes[-1]


def test_weighted_regressions_equal_those_of_repeated_rows():
    X, signs = load_reference_data("hemophilia")
    weights = np.random.default_rng(0).poisson(1, (3, len(X)))
    intervals = np.transpose(fit_regression(X, signs, 1.0 * weights).compute_intervals())
    for replicate_index, counts in enumerate(weights):
        peer = sm.OLS(signs.repeat(counts), sm.add_constant(X.repeat(counts, axis=0))).fit()
        assert_close(intervals[:, replicate_index], peer.conf_int())


def test_inestimable_regression_coefficients_are_nan():
    X, signs = load_reference_data("hemophilia")
    weights = np.ones((1, len(X)))
    padded = fit_regression(np.column_stack([X, 2 * X[:, 1], np.ones(len(X))]), signs, weights)
    assert np.isnan(padded.coef[0, 2:]).all()
    assert_close(padded.se[0, :2], fit_regression(X, signs, weights).se[0, :2])


def test_constant_and_collinear_columns_are_named_and_omitted():
    X, y = load_frame("banknote")
    expected, padded = describe(X, y), describe(X.assign(same=0.1, both=X.Top + X.Bottom), y)
    assert_close(get_field_values(padded.test), get_field_values(expected.test))
    assert_close(padded.box_m.m, expected.box_m.m)
    assert "constant: same" in padded.notes[0]
    assert "earlier columns: both" in padded.notes[1]
    assert padded.coefficients.raw[6:8].isna().all()
    assert "same" in repr(padded)


def test_rounded_mean_of_other_columns_fails_the_tolerance_test():
    X, y = load_frame("pima")
    result = describe(X.assign(mean=((X.glu + X.bp + X.bmi) / 3).round(1)), y)
    assert_close(result.coefficients.standardised[:7], describe(X, y).coefficients.standardised[:7])
    assert "tolerance below 0.001" in result.notes[0]


def test_column_that_lowers_an_earlier_tolerance_too_far_is_omitted():
    first, second, noise = np.random.default_rng(0).normal(size=(3, 200))
    # The last column's own tolerance is about 0.01, and it would leave the first's near 0.0001.
    X = np.column_stack([first, first + 0.1 * second, second + 0.1 * noise])
    assert describe(X, np.arange(200) % 2).coefficients.raw[:3].isna().tolist() == [0, 0, 1]


def test_column_constant_in_one_class_omits_only_box_m():
    result = describe(*load_frame("ionosphere"))
    assert result.box_m is None
    assert result.test.df1 == 33
    assert "Box's M" in repr(result)


@pytest.mark.parametrize("glucose_coefficient", [0, 1])
def test_direction_constant_within_each_class_separates_perfectly(glucose_coefficient):
    X, y = load_frame("pima")
    result = describe(X.assign(leak=(y == "Yes") * 3.0 + glucose_coefficient * X.glu), y)
    test = result.test
    assert (test.wilks_lambda, test.mahalanobis_d2, test.p_value) == (0, np.inf, 0)
    assert result.leave_one_out.n_errors == 0
    assert "separate perfectly" in " ".join(repr(result).split())


def test_leave_one_out_exposes_overfitting_on_wide_noise():
    result = describe(np.random.default_rng(0).normal(size=(40, 300)), np.arange(40) % 2)
    assert result.test is None
    assert result.resubstitution.n_errors == 0
    assert result.leave_one_out.n_errors > 10
    assert "too many" in " ".join(repr(result).split())


def test_tiny_tied_samples_raise_no_floating_point_errors():
    rng = np.random.default_rng(0)
    for _ in range(40):
        row_count, column_count = rng.integers(2, 9), rng.integers(1, 5)
        X = rng.integers(0, 3, (row_count, column_count)).astype(float)
        X[:2, 0] = 0, 1
        with np.errstate(all="raise", under="ignore"):
            result = describe(X, np.arange(row_count) < rng.integers(1, row_count))
        assert result.leave_one_out.n == row_count
        assert result.test is None or 0 <= result.test.p_value <= 1


def test_all_constant_columns_are_rejected():
    with pytest.raises(InputError, match="constant"):
        describe(np.ones((6, 2)), [0, 1] * 3)
