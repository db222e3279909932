"""Reusing a fit that several methods of a study repeat on the same columns and replicates.

`iplp` starts from the rule of `lp`, and `lp` and `logistic` both give a separable replicate its
maximum-margin rule. Outside `share_fits`, nothing is stored.
"""

from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import wraps
from typing import Any, TypeVar, cast

from separatrix.arrays import FloatArray

FitCache = deque[tuple[tuple, Any]]
_FitFunction = TypeVar("_FitFunction", bound=Callable[..., Any])

# A study runs one subset's methods in sequence, so a fit is reused soon or never.
_MAX_CACHED_FITS = 32
# A key holds a copy of `X` and of the weights, which must together have at most this many cells.
_MAX_KEY_CELLS = 2**16

_active_cache: ContextVar[FitCache | None] = ContextVar("fit_cache", default=None)


def create_fit_cache() -> FitCache:
    """Return an empty cache, which threads may share."""
    return deque(maxlen=_MAX_CACHED_FITS)


@contextmanager
def share_fits(cache: FitCache) -> Iterator[None]:
    """Let the `shareable` functions that this thread calls use `cache`."""
    token = _active_cache.set(cache)
    try:
        yield
    finally:
        _active_cache.reset(token)


def shareable(fit: _FitFunction) -> _FitFunction:
    """Decorate a deterministic fit function. `context` must not affect its result."""

    @wraps(fit)
    def fit_or_reuse(
        X: FloatArray, signs: FloatArray, weights: FloatArray, context: Any = None, **params: Any
    ) -> Any:
        cache = _active_cache.get()
        if cache is None or X.size + weights.size > _MAX_KEY_CELLS:
            return fit(X, signs, weights, context=context, **params)
        key = fit.__name__, params, X.tobytes(), signs.tobytes(), weights.tobytes()
        # The copy is atomic, and another thread may append during the loop.
        for cached_key, batch in cache.copy():
            if cached_key == key:
                return batch
        batch = fit(X, signs, weights, context=context, **params)
        cache.append((key, batch))
        return batch

    return cast(_FitFunction, fit_or_reuse)
