import pickle

import numpy as np
import pytest

import separatrix as sx
from tests.estimators.factory import create_estimator, for_each_key


@for_each_key
def test_pickle_holds_no_training_case(key):
    X = np.random.default_rng(0).normal(size=(5000, 2))
    y = X[:, 0] > 0
    X[:, 0] += y
    fitted = create_estimator(key).fit(X, y)
    content = pickle.dumps(fitted)
    assert len(content) < 7000
    restored = pickle.loads(content)
    assert restored.n_errors_ == fitted.n_errors_
    assert (restored.decision_function(X) == fitted.decision_function(X)).all()
    assert restored.summary().cases is None and fitted.summary().cases is not None


def test_unpickled_inference_names_the_cause():
    fitted = sx.LogisticLDF().fit(*sx.load_dataset("iris"))
    with pytest.raises(sx.InputError, match="a pickle does not hold"):
        pickle.loads(pickle.dumps(fitted)).inference()
    assert len(fitted.inference()) == 5
