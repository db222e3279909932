import pickle
from itertools import cycle

import numpy as np
import polars as pl
import pytest
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from separatrix import FisherLDF, HardMarginSVM, NotSeparableError, load_dataset
from separatrix.methods.registry import METHODS
from tests.estimators.factory import create_estimator

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


EXPECTED_FAILURES = {
    "mt": {
        f"check_sample_weight_equivalence_on_{kind}_data": "the check's unit space is singular"
        for kind in ("dense", "sparse")
    }
    | {"check_dtype_object": "in scikit-learn 1.7 its reference class has too few cases"},
}


# The other keys of these classes differ only in a parameter's value. `hsvm` has tests of its own.
@pytest.mark.parametrize(
    "key", {spec.estimator: key for key, spec in METHODS.items() if key != "hsvm"}.values()
)
def test_check_estimator(key):
    check_estimator(create_estimator(key), expected_failed_checks=EXPECTED_FAILURES.get(key))


class SeparatedSVM(HardMarginSVM):
    """Makes overlapping data separable, by relabeling the cases as Fisher's rule ranks them."""

    def fit(self, X, y, sample_weight=None):
        try:
            return super().fit(X, y, sample_weight)
        except NotSeparableError:
            x = X.toarray() if hasattr(X, "toarray") else np.asarray(X, dtype=float)
            fisher = FisherLDF().fit(x, np.asarray(y).ravel())
            if len(fisher.classes_) > 2:
                return super().fit(X, fisher.predict(x), sample_weight)
            # The small slope breaks the tie where Fisher's scores are constant.
            scores = fisher.decision_function(x) + 1e-6 * x.sum(axis=1)
            positive = scores > scores.mean()
            return super().fit(X, fisher.classes_[positive.astype(int)], sample_weight)


def test_hard_margin_fails_only_the_checks_whose_data_overlap():
    for result in check_estimator(HardMarginSVM(), on_fail=None):
        error = result["exception"]
        if result["status"] == "failed":
            causes = (error, error.__cause__, error.__context__)
            assert any(isinstance(cause, NotSeparableError) for cause in causes), result


def test_hard_margin_passes_every_check_on_separable_data():
    expected = {"check_class_weight_classifiers": "no weight moves a hard margin"}
    check_estimator(SeparatedSVM(), expected_failed_checks=expected)


@pytest.mark.parametrize(("key", "library"), list(zip(METHODS, cycle(["pandas", "polars"]))))
def test_pipeline_and_pickle(key, library):
    X, y = load_dataset("banknote")
    expected = create_estimator(key).fit(StandardScaler().fit_transform(X), y.to_numpy())
    if library == "polars":
        X, y = pl.DataFrame(X.to_dict("list")), pl.Series(y.tolist())
    pipeline = make_pipeline(StandardScaler(), create_estimator(key)).set_output(transform=library)
    restored = pickle.loads(pickle.dumps(pipeline.fit(X, y)))
    assert restored[-1].feature_names_in_.tolist() == list(X.columns)
    assert restored[-1].n_errors_ == expected.n_errors_
    assert restored.predict(X).tolist() == expected.predict(restored[0].transform(X)).tolist()


@pytest.mark.parametrize(
    ("key", "grid", "library"),
    [
        ("svm1", {"C": [1e-5, 1]}, "pandas"),
        ("logit", {"cutoff": [1e-12, "min_errors"]}, "polars"),
        ("rip", {"class_weight": [None, "balanced"]}, "pandas"),
        ("rda", {"pooling": [0, 1], "priors": ["equal", [1e-30, 1]]}, "polars"),
    ],
)
def test_grid_search(key, grid, library):
    X, y = load_dataset("iris")
    if library == "polars":
        X, y = pl.DataFrame(X.to_dict("list")), pl.Series(y.tolist())
    search = GridSearchCV(create_estimator(key), grid, cv=3, error_score="raise").fit(X, y)
    assert search.best_score_ > 0.9
    assert search.best_score_ == cross_val_score(clone(search.best_estimator_), X, y, cv=3).mean()


def test_sparse_output_of_an_encoder():
    X, y = load_dataset("iris")
    encoder = make_column_transformer((OneHotEncoder(), ["Petal.Width"]), sparse_threshold=1)
    assert make_pipeline(encoder, create_estimator("logistic")).fit(X, y).score(X, y) == 0.94
