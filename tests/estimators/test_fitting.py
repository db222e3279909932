import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_iris
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.exceptions import ConvergenceWarning, NotFittedError

import separatrix
from separatrix import InputError, NotSeparableError, load_dataset
from separatrix.methods.registry import METHODS
from tests.degenerate_tables import make_degenerate_table
from tests.estimators.factory import create_estimator, for_each_key
from tests.support import assert_close, load_arrays, load_frame

# Mahalanobis-Taguchi models one class alone.
DISCRIMINANT_KEYS = [key for key in METHODS if key != "mt"]
for_each_discriminant = pytest.mark.parametrize("key", DISCRIMINANT_KEYS)
MULTICLASS_KEYS = [key for key, method in METHODS.items() if method.supports_multiclass]
# Some of these tables make a class singular, which `fit` reports.
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@for_each_key
def test_estimator_matches_fit_batch(key):
    X, y = load_dataset("banknote")
    x, signs = load_arrays("banknote")
    batch, fitted = (
        METHODS[key].fit_batch(x, (signs > 0).astype(int), np.ones((1, len(x)))),
        create_estimator(key).fit(X, y),
    )
    assert fitted.classes_.tolist() == ["counterfeit", "genuine"]
    assert_close(fitted.decision_function(X), batch.compute_scores(x)[0], 1e-12)
    assert fitted.n_errors_ == batch.find_errors(x, signs).sum()
    assert fitted.n_on_boundary_ == fitted.on_boundary(X).sum()
    assert fitted.summary().model.method == key
    assert len(fitted.summary().misclassified) == (fitted.predict(X) != y).sum()
    assert hasattr(fitted, "coef_") == METHODS[key].capabilities.is_linear
    if METHODS[key].capabilities.is_linear:
        assert (fitted.coef_.shape, fitted.intercept_.shape) == ((1, 6), (1,))


@for_each_discriminant
@pytest.mark.parametrize("shape", ["constant and collinear", "wide"])
def test_degenerate_columns_fit(key, shape):
    x, y = make_degenerate_table("decimals", 0, row_count=12, column_count=40)
    if shape != "wide":
        x, y = load_arrays("banknote", ["Bottom", "Diagonal"])
        x = np.c_[x, x.sum(axis=1), np.full(len(y), 0.3)]
    fitted = create_estimator(key).fit(x, y)
    assert np.isfinite(fitted.decision_function(x)).all()
    # IP-OLDF may leave any number of cases on its hyperplane, and its objective omits them.
    assert getattr(fitted, "objective_", fitted.n_errors_) <= len(y) / 4


@pytest.mark.parametrize("key", [key for key in DISCRIMINANT_KEYS if not key.startswith("svm")])
def test_column_constant_within_classes_separates(key):
    x, y = load_arrays("pima")
    fitted = create_estimator(key).fit(np.c_[x, np.where(y > 0, 0.3, 0.4)], y)
    assert getattr(fitted, "objective_", fitted.n_errors_) == 0


def test_boundary_case_counts_in_n_errors_and_is_predicted_positive():
    x = [[0], [1], [1], [2]]
    fitted = separatrix.FisherLDF().fit(x, list("aabb"))
    assert (fitted.n_errors_, fitted.n_on_boundary_) == (2, 2)
    assert fitted.predict(x).tolist() == list("abbb")
    assert fitted.predict_proba(x)[1].tolist() == [0.5, 0.5]
    assert fitted.summary().misclassified["row"].tolist() == [1]


def test_refit_resets_fitted_attributes():
    fitted = separatrix.FisherLDF()
    with pytest.raises(NotFittedError):
        _ = fitted.n_errors_
    assert fitted.fit(*load_dataset("iris")).n_errors_ == 3
    assert fitted.fit(*load_arrays("banknote")).n_errors_ == 1
    assert not hasattr(fitted, "feature_names_in_")


def test_fit_copies_its_inputs():
    x, y = load_arrays("iris_vv")
    weights = np.ones(len(y))
    fitted = separatrix.FisherLDF().fit(x, y, weights)
    x[:], y[:], weights[:] = 0, 1, 5
    assert fitted.n_errors_ == 3


@pytest.mark.parametrize("key", ["fisher", "qdf", "rda", "mahalanobis"])
def test_three_classes(key):
    x, y = load_iris(return_X_y=True)
    fitted = create_estimator(key).fit(x, y)
    assert fitted.decision_function(x).shape == (150, 3)
    assert (fitted.predict_proba(x).argmax(axis=1) == fitted.predict(x)).all()
    assert fitted.n_errors_ == (fitted.predict(x) != y).sum() <= 5
    assert METHODS[key].title in str(fitted.summary())


def test_three_class_fisher_equals_scikit_learn():
    x, y = load_iris(return_X_y=True)
    priors = [0.2, 0.3, 0.5]
    fitted = separatrix.FisherLDF(priors=priors).fit(x, y)
    peer = LinearDiscriminantAnalysis(priors=priors).fit(x, y)
    assert (fitted.predict(x) == peer.predict(x)).all()
    assert_close(x @ fitted.coef_.T + fitted.intercept_, fitted.decision_function(x))


def test_robust_fisher_lists_injected_outliers():
    X, y = load_dataset("iris")
    X.iloc[[7, 70], 0] *= 10
    fitted = separatrix.RobustFisherLDF().fit(X, y)
    assert {7, 70} <= set(fitted.outliers_)
    assert set(np.argsort(fitted.distances_)[-2:]) == {7, 70}
    assert not fitted.support_[[7, 70]].any()


def test_not_separable_error_has_an_inseparable_subset():
    X, y = load_dataset("iris")
    with pytest.raises(NotSeparableError) as caught:
        separatrix.HardMarginSVM().fit(X, y)
    cases = list(caught.value.cases)
    assert 2 <= len(cases) <= X.shape[1] + 2
    assert all(str(case) in str(caught.value) for case in cases)
    assert separatrix.RevisedIPOLDF().fit(X.iloc[cases], y.iloc[cases]).n_errors_ == 1


def test_stopped_search_warns_and_reports_a_bound():
    with pytest.warns(ConvergenceWarning, match="at least"):
        fitted = create_estimator("rip", max_work=1_000_000).fit(*load_frame("pima_full"))
    assert not fitted.proven_
    assert fitted.lower_bound_ < fitted.objective_ == fitted.n_errors_


@pytest.mark.parametrize("key", ["rip", "iplp"])
@pytest.mark.parametrize("class_weight", ["balanced", {"Yes": 2.5}])
def test_class_weights_are_case_weights(key, class_weight):
    X, y = load_frame("pima", ["glu", "bmi"])
    factors = {"No": 100 / 132, "Yes": 100 / 68} if class_weight == "balanced" else class_weight
    weights = y.map(factors).fillna(1).to_numpy()
    by_class = create_estimator(key, class_weight=class_weight).fit(X, y)
    assert by_class.proven_
    assert by_class.objective_ == pytest.approx(create_estimator(key).fit(X, y, weights).objective_)
    assert by_class.objective_ == pytest.approx(by_class.n_errors_)
    assert by_class.n_errors_ == pytest.approx(weights @ (by_class.predict(X) != y))


@pytest.mark.parametrize(
    ("class_weight", "message"),
    [
        ("equal", "must be 'balanced'"),
        ({"yes": 2}, "has the key 'yes', but the classes are 'No' and 'Yes'"),
        ({"Yes": -1}, "positive numbers, got -1 for the class 'Yes'"),
    ],
)
def test_invalid_class_weight_is_rejected(class_weight, message):
    with pytest.raises(InputError, match=message):
        create_estimator("rip", class_weight=class_weight).fit(*load_frame("pima"))


def build_frame(value):
    return pd.DataFrame({"age": [1.0, 2, 3, 4], "dose": [1, 2, value, 5]})


@pytest.mark.parametrize("key", ["rip", "fisher", "additive", "points"])
@pytest.mark.parametrize(
    ("X", "y", "weights", "message"),
    [
        (build_frame(np.nan), [0, 0, 1, 1], None, "'dose' has NaN .* row 2"),
        (build_frame(np.inf), [0, 0, 1, 1], None, "'dose' has infinity in row 2"),
        (build_frame(np.nan).to_numpy(), [0, 0, 1, 1], None, "'x1' has NaN .* row 2"),
        (build_frame(3), [0, None, 1, 1], None, "y has NaN .* row 1"),
        (build_frame(3), ["a"] * 4, None, "only one class, 'a'"),
        (build_frame(3), [0, 1], None, "X has 4 rows, but y has 2"),
        (build_frame(3)[:0], [], None, "X is empty"),
        (np.empty((0, 2)), [], None, "X is empty"),
        (build_frame(3), [0, 0, 1, 1], [1, 1, -1, 1], "negative, NaN or infinite in row 2"),
        (build_frame(3), [0, 0, 1, 1], [1, 1, 0, 0], "class '1' has zero weight"),
    ],
)
def test_invalid_input_is_rejected(key, X, y, weights, message):
    with pytest.raises(InputError, match=message):
        create_estimator(key).fit(X, y, weights)


@pytest.mark.parametrize("key", [key for key in METHODS if key not in MULTICLASS_KEYS])
def test_binary_method_rejects_three_classes(key):
    with pytest.raises(InputError, match=r"3 classes \('a', 'b' and 'c'\)"):
        create_estimator(key).fit(build_frame(3), list("abcc"))


def test_frame_columns_are_matched_by_name():
    X, y = load_dataset("iris")
    fitted = separatrix.FisherLDF().fit(X, y)
    shuffled = X[X.columns[::-1]].assign(note="seen")
    assert fitted.decision_function(shuffled).tolist() == fitted.decision_function(X).tolist()
    with pytest.raises(InputError, match=r"needs 'Petal\.Width'"):
        fitted.predict(X.drop(columns="Petal.Width"))


def test_text_columns_are_encoded():
    X, y = load_frame("pima", ["glu", "age"])
    text_frame = X.assign(age=np.where(X["age"] > 30, "old", "young"))
    fitted = separatrix.LogisticLDF().fit(text_frame, y)
    encoded_fit = separatrix.LogisticLDF().fit(X.assign(age=1.0 * (X["age"] > 30)), y)
    assert_close(np.abs(fitted.coef_), np.abs(encoded_fit.coef_))
    assert fitted.terms_ == tuple(fitted.inference()["term"][1:])
    with pytest.raises(InputError, match="'teen' is an unseen category"):
        fitted.predict(text_frame.assign(age="teen"))
    with pytest.raises(InputError, match="must be a frame"):
        fitted.predict(X.to_numpy())


@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf])
@pytest.mark.parametrize("column", [0, 1], ids=["used column", "unused column"])
def test_a_nonfinite_value_in_the_last_row_of_a_long_array_is_rejected(value, column):
    X, y = np.random.default_rng(0).normal(size=(20_001, 2)), np.arange(20_001) % 2
    X[:, 1] *= column == 0
    fitted = separatrix.FisherLDF().fit(X, y)
    assert fitted.coef_.all() == (column == 0)
    X[-1, column] = value
    for call in (
        fitted.predict,
        fitted.decision_function,
        lambda X: separatrix.FisherLDF().fit(X, y),
    ):
        with pytest.raises(InputError, match=f"'x{column}' has .* row 20,?000"):
            call(X)
