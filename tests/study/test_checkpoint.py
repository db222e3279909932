import signal
import sqlite3
import subprocess
import sys

import pytest
from sklearn.svm import SVC

from separatrix import InputError, compare
from separatrix.parallel import progress as progress_module
from separatrix.study import checkpoint
from tests.study.helpers import assert_same_study
from tests.support import TESTS_DIRECTORY, load_frame

SETTINGS = {"methods": "fisher,lp,hsvm", "subsets": 2, "folds": 5}
TASK_COUNT = 3 * 21

SELF_KILLING_SCRIPT = f"""
import os, signal, sys
from separatrix import compare
from separatrix.parallel import progress as progress_module
from separatrix.study import checkpoint
from tests.support import load_frame

def kill_process(progress):
    if progress.done >= 40:
        os.kill(os.getpid(), signal.SIGKILL)

checkpoint._COMMIT_INTERVAL_SECONDS = progress_module._REPORT_INTERVAL_SECONDS = 0
compare(*load_frame("banknote"), **{SETTINGS}, checkpoint=sys.argv[1], progress=kill_process)
"""


@pytest.fixture(scope="module")
def expected_study():
    return compare(*load_frame("banknote"), **SETTINGS)


def resume_study(directory, data=None, **changes):
    """Return the study and the number of tasks loaded from the checkpoint."""
    reports = []
    options = SETTINGS | changes
    study = compare(
        *data or load_frame("banknote"), **options, checkpoint=directory, progress=reports.append
    )
    return study, reports[-1].resumed


def test_resumes_after_ctrl_c(tmp_path, expected_study, monkeypatch):
    def raise_interrupt(progress):
        if progress.done == 50:
            raise KeyboardInterrupt

    monkeypatch.setattr(progress_module, "_REPORT_INTERVAL_SECONDS", 0)
    with pytest.raises(KeyboardInterrupt):
        compare(*load_frame("banknote"), **SETTINGS, checkpoint=tmp_path, progress=raise_interrupt)
    study, resumed = resume_study(tmp_path)
    assert resumed == 50
    assert_same_study(study, expected_study)


def test_resumes_after_kill_9(tmp_path, expected_study):
    killed = subprocess.run(
        [sys.executable, "-c", SELF_KILLING_SCRIPT, tmp_path], cwd=TESTS_DIRECTORY.parent
    )
    assert killed.returncode == -signal.SIGKILL
    study, resumed = resume_study(tmp_path)
    assert resumed == 40
    assert_same_study(study, expected_study)


def test_resumes_after_a_full_disk(tmp_path, expected_study, monkeypatch):
    connect = sqlite3.connect

    def connect_to_small_disk(path):
        database = connect(path)
        database.execute("PRAGMA max_page_count = 12")
        return database

    with monkeypatch.context() as patch:
        patch.setattr(checkpoint, "_COMMIT_INTERVAL_SECONDS", 0)
        patch.setattr(sqlite3, "connect", connect_to_small_disk)
        with pytest.raises(InputError, match=r"disk is full.*resume"):
            resume_study(tmp_path)
    study, resumed = resume_study(tmp_path)
    assert 0 < resumed < TASK_COUNT
    assert_same_study(study, expected_study)


def test_other_data_or_settings_are_never_reused(tmp_path):
    X, y = load_frame("iris_vv")
    base = {"methods": "fisher", "subsets": 1}
    resume_study(tmp_path, (X, y), **base)
    edited = X.copy()
    edited.iloc[7, 1] += 0.1
    assert resume_study(tmp_path, (edited, y), **base)[1] == 0
    assert resume_study(tmp_path, (X, y[::-1].to_numpy()), **base)[1] == 0
    for change in ({"random_state": 1}, {"folds": 11}, {"max_work": 9}, {"groups": X.index // 2}):
        assert resume_study(tmp_path, (X, y), **base, **change)[1] == 0
    assert resume_study(tmp_path, (X, y), **base, n_jobs=1)[1] == 4


def test_classifier_parameters_are_part_of_the_key(tmp_path):
    resumed = [resume_study(tmp_path, methods=SVC(C=C), subsets=["Top"])[1] for C in (1, 2, 1)]
    assert resumed == [0, 0, 1]


@pytest.mark.parametrize("damage", ["truncated", "overwritten", "one value"])
def test_damaged_checkpoint_is_computed_again(tmp_path, expected_study, damage):
    resume_study(tmp_path)
    (path,) = tmp_path.iterdir()
    content = bytearray(path.read_bytes())
    content[content.rindex(b"NUMPY") + 130] ^= 1
    path.write_bytes({"truncated": content[:9000], "overwritten": b"?" * 900}.get(damage, content))
    study, resumed = resume_study(tmp_path)
    assert resumed < TASK_COUNT
    assert_same_study(study, expected_study)


@pytest.mark.usefixtures("omit_figures")
def test_planned_study_resumes(tmp_path, monkeypatch):
    def raise_interrupt(progress):
        if progress.done >= progress.total // 2 > 0:
            raise KeyboardInterrupt

    X, y = load_frame("wdbc")
    data = X.iloc[::6, :12], y[::6]
    options = {"methods": "auto", "subsets": "auto", "effort": 0.1}
    monkeypatch.setattr(progress_module, "_REPORT_INTERVAL_SECONDS", 0)
    with pytest.raises(KeyboardInterrupt):
        compare(*data, **SETTINGS | options, checkpoint=tmp_path, progress=raise_interrupt)
    study, resumed = resume_study(tmp_path, data, **options)
    assert resumed > 0 and study.plan_note
    assert_same_study(study, compare(*data, **SETTINGS | options))
    study.save(tmp_path)
    assert not list(tmp_path.glob("*.sqlite"))
