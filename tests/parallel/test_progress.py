from types import SimpleNamespace

import pytest

from separatrix.parallel import progress
from separatrix.parallel.progress import ProgressTracker


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(now=0.0, monotonic=lambda: clock.now)
    monkeypatch.setattr(progress, "time", clock)
    return clock


def test_estimate_excludes_the_first_task(clock):
    reports = []
    tracker = ProgressTracker(2020, reports.append)
    for clock.now in (500.0, 506.0):
        tracker.advance(10)
    assert (reports[0].done, reports[0].seconds_left) == (0, None)
    assert (reports[-1].done, reports[-1].seconds_left) == (20, 1200)


def test_reports_are_throttled_except_the_first_and_last(clock):
    reports = []
    tracker = ProgressTracker(100, reports.append, resumed=40)
    for _ in range(60):
        tracker.advance()
    assert [(report.done, report.resumed) for report in reports] == [(40, 40), (100, 40)]


def test_estimate_uses_the_callers_work_ratio(clock):
    reports = []
    tracker = ProgressTracker(5, reports.append, estimate_remaining_ratio=lambda: 3.0)
    clock.now = 2.0
    tracker.report()
    assert reports[-1].seconds_left == 6.0
