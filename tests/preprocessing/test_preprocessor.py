import numpy as np
import pytest
from sklearn.utils.estimator_checks import check_estimator

import separatrix as sx
from tests.support import assert_close, load_frame


@pytest.fixture
def patients():
    X, y = load_frame("pima", ["glu", "bmi"])
    return X.assign(site=np.resize(["north", "south", "south", "east"], len(y))), y


def test_impute_equals_filling_with_median_and_mode(patients, tmp_path):
    X, y = patients
    X = X.assign(glu=X.glu.mask(X.index % 8 == 1), site=X.site.mask(X.index % 7 == 0))
    filled = X.fillna({"glu": X.glu.median(), "site": "south"})
    expected = sx.FisherLDF().fit(filled, y)
    sx.save_model(sx.FisherLDF(impute=True).fit(X, y), tmp_path / "model.json")
    loaded = sx.load_model(tmp_path / "model.json")
    assert_close(loaded.decision_function(X), expected.decision_function(filled))
    # A variable that was complete in training is imputed in new cases too.
    median_bmi = X.bmi.quantile(0.5, interpolation="lower")
    assert_close(
        loaded.decision_function(X.assign(bmi=np.nan)),
        expected.decision_function(filled.assign(bmi=median_bmi)),
    )


def test_imputation_counts_weights_and_ignores_the_class():
    X = np.array([[1.0], [2], [3], [np.nan], [100]])
    for y in ([0, 0, 1, 1, 1], [1, 0, 1, 0, 1]):
        fitted = sx.FisherLDF(impute=True).fit(X, y, [1, 1, 5, 1, 0])
        assert fitted.decision_function([[np.nan]]) == fitted.decision_function([[3]])


def test_impute_passes_scikit_learn_checks():
    check_estimator(sx.FisherLDF(impute=True), on_skip=None)


def test_impute_rejects_an_empty_column(patients):
    X, y = patients
    with pytest.raises(sx.InputError, match="'glu' has no value"):
        sx.FisherLDF(impute=True).fit(X.assign(glu=np.nan), y)


def test_log_applies_to_training_and_new_cases(patients):
    X, y = patients
    logged = X.assign(glu=np.log(X.glu))
    fitted = sx.LogisticLDF(log=["glu"]).fit(X, y)
    assert fitted.terms_[:2] == ("log(glu)", "bmi")
    assert_close(fitted.predict_proba(X), sx.LogisticLDF().fit(logged, y).predict_proba(logged))
    with pytest.raises(sx.InputError, match=r"row 1 \(glu is not above 0"):
        fitted.predict(X[:2].assign(glu=[100, 0]))


def test_log_rejects_nonpositive_values_in_an_array():
    fitted = sx.FisherLDF(log="x0").fit([[1], [2], [3], [4]], [0, 0, 1, 1])
    with pytest.raises(sx.InputError, match="x0 is not above 0"):
        fitted.predict([[-1]])


@pytest.mark.parametrize(
    ("log", "message"),
    [("gluc", "Did you mean 'glu'"), ("site", "'site' is a category"), ("glu,bmi", "in row 3")],
)
def test_invalid_log_is_rejected(patients, log, message):
    X, y = patients
    X.loc[3, "bmi"] = 0
    with pytest.raises(sx.InputError, match=message):
        sx.FisherLDF(log=log).fit(X, y)


def test_reference_level_changes_terms_and_not_risks(patients):
    X, y = patients
    fitted = sx.LogisticLDF(reference={"site": "south"}).fit(X, y)
    assert fitted.terms_[2:] == ("site=east", "site=north")
    assert_close(fitted.predict_proba(X), sx.LogisticLDF().fit(X, y).predict_proba(X))
