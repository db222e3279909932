"""Every option that a message, a note or the manual names exists, and every suggestion runs."""

import ast
import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import typer

import separatrix
from separatrix.cli.main import app
from separatrix.option_names import get_flag
from tests.support import TESTS_DIRECTORY

FLAG_PATTERN = r"(?<![\w-])--[a-z][a-z-]*"
OPTIONS = {
    flag: parameter
    for command in typer.main.get_command(app).commands.values()
    for parameter in command.params
    for flag in parameter.opts
    if flag.startswith("--")
}
GLOBAL_FLAGS = {"--help", "--help-all", "--version"}
# Every summary ends by naming these, and other tests run them.
FOOTER_FLAGS = {"--details", "--out"}
QUICK_STUDY = "--methods fisher --folds 3"
SAMPLE_VALUES = {"DIR": "results", "COL": "y", "N": "1"}


def find_flags_in_source(path):
    source = path.read_text(encoding="utf-8")
    if "--" not in source and "format_option" not in source:
        return
    for node in ast.walk(ast.parse(source)):
        match node:
            case ast.Constant(str(text)) if "var(--" not in text:
                yield from re.findall(FLAG_PATTERN, text)
            case ast.Call(ast.Name("format_option"), [ast.Constant(parameter), *_]):
                yield get_flag(parameter)


def find_suggestions(text):
    """Yield the arguments for each `--flag` or `--flag value` in `text`."""
    text = " ".join(text.split())
    for flag, value in re.findall(rf"({FLAG_PATTERN})(?= ('[^']*'|[^\s(]+)|)", text):
        if OPTIONS[flag].is_flag:
            yield (flag,)
            continue
        value = shlex.split(value.rstrip(".,;)"))[0] if value else ""
        # A flag that is followed by prose or by nothing is only being named.
        if value not in {"", "to", "and", "or", "must", "sets", "takes", "is", "for", "may"}:
            yield flag, SAMPLE_VALUES.get(value, value)


@pytest.fixture
def data_files(command):
    rng = np.random.default_rng(0)
    y = np.arange(60) % 2
    table = pd.DataFrame({"a": rng.normal(100, 9, 60).round(1) + 9 * y, "b": rng.normal(size=60)})
    table["y"] = np.where(y, "left", "right")
    wide = pd.DataFrame(rng.normal(size=(24, 40))).add_prefix("g").assign(y=y[:24])
    tables = {
        "plain": table,
        "wide": wide,
        "very_wide": pd.DataFrame(rng.normal(size=(24, 300))).add_prefix("g").assign(y=y[:24]),
        "three_classes": table.assign(y=np.array(["p", "q r", "s"])[np.arange(60) % 3]),
        "missing_code": table.assign(a=table.a.mask(table.index < 4, 9999)),
        "incomplete": table.assign(a=table.a.mask(table.index < 20)),
        "subjects": table.assign(patient_id=np.arange(60) // 3 + 1000),
        "counts": table.assign(b=np.where(table.index < 9, "none", np.arange(60) % 5 + 1)),
        "rare": table.assign(y=np.where(table.index < 8, "yes", "no")),
    }
    for name, content in tables.items():
        content.to_csv(f"{name}.csv", index=False, sep="\t")


def test_flags_in_the_source_exist():
    sources = Path(separatrix.__file__).parent.rglob("*.py")
    flags = {flag for path in sources for flag in find_flags_in_source(path)}
    assert "--max-size" in flags
    assert flags - GLOBAL_FLAGS <= set(OPTIONS)


def test_manual_lists_exactly_the_commands_flags():
    manual = (TESTS_DIRECTORY.parent / "docs" / "commands.md").read_text(encoding="utf-8")
    assert set(re.findall(FLAG_PATTERN, manual)) - GLOBAL_FLAGS == set(OPTIONS)


@pytest.mark.parametrize(
    ("command_line", "expected_flag"),
    [
        (f"compare wide.csv {QUICK_STUDY} --subsets all", "--max-size"),
        (f"compare wide.csv {QUICK_STUDY} --subsets all --max-size 2", "--max-size"),
        (f"compare very_wide.csv {QUICK_STUDY} --subsets all --max-size 2", "--subsets"),
        (f"compare wide.csv {QUICK_STUDY} --effort 0.001 --details", "--effort"),
        ("compare plain.csv --methods fisher --folds 20000", "--folds"),
        (f"compare rare.csv {QUICK_STUDY} --criterion errors", "--criterion"),
        (f"compare incomplete.csv {QUICK_STUDY}", "--impute"),
        (f"compare subjects.csv {QUICK_STUDY}", "--group"),
        ("fit plain.csv --method fisher", "--positive"),
        ("simulate three_classes.csv --methods fisher --replications 5 --target y", "--classes"),
        ("fit missing_code.csv --method fisher", "--missing"),
        ("fit counts.csv --method fisher", "--missing"),
        ("simulate --methods fisher --replications 1", "--replications"),
    ],
)
def test_suggested_options_run(command, data_files, monkeypatch, command_line, expected_flag):
    monkeypatch.setattr("separatrix.limits.MAX_SUBSETS", 100)
    run = command(command_line)
    text = run.get_error_message() if run.status else f"{run.err} {run.out}"
    suggestions = {s for s in find_suggestions(text) if s[0] not in FOOTER_FLAGS}
    assert expected_flag in {suggestion[0] for suggestion in suggestions}, run.err
    for suggestion in suggestions:
        rerun = command(command_line, *suggestion, "--json")
        assert rerun.status == 0, (suggestion, rerun.err)


def test_suggested_output_options_run(command, saved_study, omit_figures):
    for command_line in (
        "separability iris --max-size 1 --out results",
        f"compare exam {QUICK_STUDY} --max-size 1 --out results",
    ):
        (suggestion,) = find_suggestions(command(command_line).get_error_message())
        assert command(command_line, *suggestion).status == 0


def test_separability_advice_gives_chance_error_on_random_labels(command, data_files):
    notes = command("separability very_wide.csv --max-size 1 --json").json()["notes"]
    (advice,) = (note for note in notes if "Run compare" in note)
    (suggestion,) = find_suggestions(advice)
    study = command("compare very_wide.csv --methods fisher --folds 30 --json", *suggestion).json()
    assert study["overall"]["error"] > 0.3 and not study["beats_guessing"]
