import numpy as np

from separatrix.methods.exact import fit_rip
from separatrix.solvers.exact import batch_search, scheduler, worker
from separatrix.solvers.exact.presolve import scaling


def fit_one(X, signs, weights=None, fit_function=fit_rip, **params):
    """Fit a batch of one replicate."""
    weights = np.ones(len(signs)) if weights is None else np.asarray(weights, float)
    return fit_function(np.array(X, float), np.array(signs, float), weights[None], **params)


def assert_proven(batch, X, signs, expected_errors):
    assert batch.proven[0]
    assert batch.objective[0] == batch.lower_bound[0] == expected_errors
    assert batch.find_errors(X, signs).sum() == expected_errors
    assert batch.compute_scores(X).all()


def force_cones(monkeypatch, uses_cones):
    settings = dict.fromkeys(range(2, 7), (1, 3)) if uses_cones else {}
    monkeypatch.setattr(worker, "_CONE_SETTINGS", settings)
    monkeypatch.setattr(scaling, "_DEGENERACY_BASE", 1)


def force_fractional_packing(monkeypatch):
    """Send every replicate to the scheduler, which restarts it at once."""
    force_cones(monkeypatch, False)
    monkeypatch.setattr(batch_search, "_select_stage_limit", lambda *_, **__: 1)
    monkeypatch.setattr(scheduler, "_MIN_FRACTIONAL_WORK", 0)
    monkeypatch.setattr(worker, "_MAX_EXTREME_FRACTION", 1)
