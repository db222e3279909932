"""The fractions of a hard replicate's work that go to the proof, the bound and the heuristics."""

from dataclasses import dataclass
from typing import NamedTuple


class Shares(NamedTuple):
    """Fractions of the work."""

    proof: float
    bound: float
    heuristics: float


# While a proof is likely, the bound only estimates its cost. Its share grows as a power of the
# budget's used fraction, so that a proof that does not finish still leaves a useful bound. It grows
# sooner while the work so far exceeds the proof's estimate, which is then too low.
_INITIAL_BOUND_SHARE, _FINAL_BOUND_SHARE = 0.01, 0.4
_BOUND_EXPONENT, _UNDERESTIMATE_EXPONENT = 4, 1
# The bound starts after this work or this fraction of the budget; most searches end sooner.
_BOUND_START_WORK, _BOUND_START_FRACTION = 20_000_000, 0.02
# A good incumbent saves most when it comes early, so the heuristics' share starts at this value
# and falls as a power of the work beyond `_HEURISTIC_DECAY_WORK`.
_MAX_HEURISTIC_SHARE, _HEURISTIC_DECAY_WORK, _HEURISTIC_DECAY = 0.08, 10_000_000, 0.3
# Cones evaluate so many rules that they need little help from the heuristics.
_HEURISTIC_SHARE_WITH_CONES = 0.01
_PROOF_UNLIKELY = Shares(0.05, 0.6, 0.35)
_INCUMBENT_STALLED = Shares(0.03, 0.92, 0.05)
_ONLY_TIES_REMAIN = Shares(1.0, 0.0, 0.0)
# A proof is likely if its estimated work is below this multiple of the work so far, and fits in
# the part of the budget that the other strategies have not used.
_MAX_PROOF_TO_WORK_RATIO = 50
# The incumbent has stalled after this multiple of the work that found it, plus about 2 s.
_STALL_RATIO, _MIN_STALL_WORK = 3, 2 * 10**9


@dataclass
class SharePolicy:
    """The progress on one replicate, and the shares that follow from it."""

    uses_cones: bool
    work: int
    auxiliary_work: int = 0  # the part of `work` outside the proof
    improvement_work: int = 0  # `work` when the incumbent last improved
    budget_fraction: float = 0.0

    @property
    def total_work(self) -> float:
        """The work at which the nearer of the two limits is expected."""
        return self.work / max(self.budget_fraction, 1e-9)

    def select_shares(self, proof_work: float, *, is_bound_tight: bool) -> Shares:
        """`proof_work` is the estimated work of the whole proof."""
        if is_bound_tight:
            return _ONLY_TIES_REMAIN
        available_work = self.total_work - self.auxiliary_work
        if proof_work < min(_MAX_PROOF_TO_WORK_RATIO * self.work, available_work):
            return self._select_shares_for_proof(is_underestimated=proof_work < self.work)
        is_stalled = self.work > _STALL_RATIO * self.improvement_work + _MIN_STALL_WORK
        return _INCUMBENT_STALLED if is_stalled else _PROOF_UNLIKELY

    def _select_shares_for_proof(self, *, is_underestimated: bool) -> Shares:
        has_bound = self.work > _BOUND_START_WORK or self.budget_fraction > _BOUND_START_FRACTION
        ramp = self.budget_fraction ** (
            _UNDERESTIMATE_EXPONENT if is_underestimated else _BOUND_EXPONENT
        )
        bound = has_bound * (_INITIAL_BOUND_SHARE + _FINAL_BOUND_SHARE * ramp)
        decay = max(self.work / _HEURISTIC_DECAY_WORK, 1.0) ** _HEURISTIC_DECAY
        heuristics = (
            _HEURISTIC_SHARE_WITH_CONES if self.uses_cones else _MAX_HEURISTIC_SHARE / decay
        )
        return Shares(1 - bound - heuristics, bound, heuristics)
