import time

import pytest

from separatrix.cli import progress
from separatrix.cli.progress import StatusLine, run_with_status
from separatrix.parallel.progress import Progress


def test_status_line_formats_counts_and_remaining_time():
    status = StatusLine("Starting")
    status.show_progress(Progress(0, 2020, seconds_left=1200))
    assert status.text == "0 of 2,020 steps done"
    status.show_progress(Progress(10, 2020))
    assert status.text == "10 of 2,020 steps done"
    status.show_progress(Progress(20, 2020, seconds_left=1200))
    assert status.text == "20 of 2,020 steps done, about 20 minutes left"
    status.show_progress(Progress(2020, 2020, seconds_left=0))
    assert status.text == "Summarizing"


def test_status_line_prints_each_note_once(capsys):
    status = StatusLine("Starting", unit="rules")
    for done in (2, 3):
        status.show_progress(Progress(done, 4, resumed=2, notes=("A note.",)))
    assert capsys.readouterr().err == "A note.\nResuming: 2 of 4 rules are done.\n"


@pytest.mark.parametrize("is_terminal", [True, False])
def test_status_is_displayed_on_standard_error(monkeypatch, capsys, is_terminal):
    monkeypatch.setattr(progress, "_BAR_DELAY_SECONDS", 0)
    monkeypatch.setattr(progress, "_FIRST_LOG_INTERVAL_SECONDS", 0.01)
    monkeypatch.setattr("sys.stderr.isatty", lambda: is_terminal)
    monkeypatch.setenv("TERM", "xterm")
    status = StatusLine("3 of 4 [rules]", fraction=0.75)
    assert run_with_status(lambda: time.sleep(0.4) or "result", status) == "result"
    stdout, stderr = capsys.readouterr()
    assert "3 of 4 [rules]" in stderr and not stdout
