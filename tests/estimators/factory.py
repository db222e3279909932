"""An estimator for each method's key."""

import pytest

import separatrix
from separatrix.methods.registry import METHODS

MAX_WORK = 20_000_000
for_each_key = pytest.mark.parametrize("key", METHODS)


def create_estimator(key, **params):
    method = METHODS[key]
    limits = {"max_work": MAX_WORK} if method.default_max_work else {}
    return getattr(separatrix, method.estimator)(**{**method.params, **limits, **params})
