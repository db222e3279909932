"""Score cards: large proofs, and a small budget against imodels' `FastRiskScoreClassifier`.

The peer minimizes the log loss and predicts at a risk of 0.5. For the balanced error it is also
cut at the prevalence, which is the threshold for that criterion.
"""

import warnings
from collections.abc import Iterable, Iterator
from statistics import geometric_mean

import numpy as np
import pandas as pd
from imodels import FastRiskScoreClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import balanced_accuracy_score

from benchmarks.default_rule_samples import HELD_OUT_POPULATIONS, Sample, SampleKey, draw_sample
from benchmarks.populations import POPULATIONS
from benchmarks.score_cards_proofs import build_item_matrix
from benchmarks.timing import Result, Settings, measure_seconds, measure_warm_seconds
from separatrix import PointsScore

SAMPLE_SIZE, SAMPLE_COUNT = 1_500, 5
SMALL_WORK, MEDIUM_WORK = 1_000_000, 20_000_000
# (population, case count, item count)
LARGE_PROOFS = (("housing", 1_000, 50), ("bfi", 1_500, 100))


def run_large_proofs(settings: Settings) -> Iterator[Result]:
    for name, case_count, item_count in LARGE_PROOFS[: 1 if settings.quick else None]:
        sample = draw_sample(SampleKey(name, case_count, settings.seed))
        X, y = build_item_matrix(sample.X)[:, :item_count], sample.y
        card = PointsScore(cuts=None, max_work=1).fit(X, y).set_params(max_work=10**12, n_jobs=2)
        seconds = measure_seconds(lambda card=card, X=X, y=y: card.fit(X, y))
        note = f"{card.n_errors_} errors, proven: {card.proven_}; two threads"
        yield Result(
            "card proof", f"{name} {len(X)} x {X.shape[1]}", "estimator", seconds, note=note
        )


def measure_sample(sample: Sample, is_timed: bool) -> dict[str, float]:
    """Return both sides' training errors and balanced test errors, and optionally their times."""
    X, y, X_test, y_test = sample
    card, peer = PointsScore(max_work=SMALL_WORK).fit(X, y), FastRiskScoreClassifier().fit(X, y)
    balanced_card = PointsScore(criterion="balanced", max_work=MEDIUM_WORK).fit(X, y)
    risks = peer.predict_proba(X_test)[:, 1]
    predictions = {
        "balanced": balanced_card.predict(X_test),
        "peer_balanced": risks >= y.mean(),
        "peer_balanced_at_half": risks > 0.5,
    }
    measures = {
        name: 100 * (1 - balanced_accuracy_score(y_test, predicted))
        for name, predicted in predictions.items()
    }
    measures |= {"errors": card.n_errors_, "peer_errors": np.sum(peer.predict(X) != y)}
    if is_timed:
        measures["seconds"] = measure_warm_seconds(lambda: card.fit(X, y), 0.1)
        measures["peer_seconds"] = measure_warm_seconds(lambda: peer.fit(X, y), 0.1)
    return measures


def summarize_samples(label: str, table: pd.DataFrame) -> Result:
    means = table.mean()
    note = (
        f"training errors {means.errors:.1f} against {means.peer_errors:.1f}, more in "
        f"{(table.errors > table.peer_errors).sum()} of {len(table)}; balanced test error "
        f"{means.balanced:.2f} against {means.peer_balanced:.2f} "
        f"({means.peer_balanced_at_half:.2f} at a risk of 0.5)"
    )
    seconds, peer_seconds = (geometric_mean(table[n].dropna()) for n in ("seconds", "peer_seconds"))
    return Result("card", label, "estimator", seconds, {"imodels": peer_seconds}, note)


def compare_with_imodels(label: str, names: Iterable[str], seeds: range) -> Iterator[Result]:
    tables = []
    for name in names:
        samples = [draw_sample(SampleKey(name, SAMPLE_SIZE, seed)) for seed in seeds]
        tables.append(pd.DataFrame([measure_sample(s, s is samples[0]) for s in samples]))
        yield summarize_samples(f"{name} {SAMPLE_SIZE} x {samples[0].X.shape[1]}", tables[-1])
    yield summarize_samples(f"mean of {len(tables)} {label}", pd.concat(tables))


def run_suite(settings: Settings) -> Iterator[Result]:
    seeds = range(settings.seed, settings.seed + (1 if settings.quick else SAMPLE_COUNT))
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        yield from run_large_proofs(settings)
        yield from compare_with_imodels("populations", POPULATIONS, seeds)
        yield from compare_with_imodels("held-out populations", HELD_OUT_POPULATIONS, seeds)
