import json
import shutil
from typing import NamedTuple

import pytest

from separatrix.cli.main import run_command


class CommandResult(NamedTuple):
    status: int
    out: str
    err: str

    def json(self):
        assert self.status == 0, self.err
        return json.loads(
            self.out, parse_constant=lambda constant: pytest.fail(f"{constant} in JSON")
        )

    def get_error_message(self):
        """Assert that the command rejected its input, and return the message."""
        assert (self.status, self.out) == (2, "")
        (message,) = (line for line in self.err.splitlines() if line.startswith("Error: "))
        return message


@pytest.fixture
def command(capsys, tmp_path, monkeypatch):
    """Run `separatrix COMMAND_LINE ARGUMENTS...` in this process, in an empty directory."""
    monkeypatch.chdir(tmp_path)

    def invoke_command(command_line, *arguments):
        return CommandResult(
            run_command([*command_line.split(), *map(str, arguments)]), *capsys.readouterr()
        )

    return invoke_command


@pytest.fixture
def omit_figures(monkeypatch):
    """Skip the drawing, which is most of a report's cost."""
    monkeypatch.setattr("separatrix.report.plots.svg.render_svg", lambda figure: b"")


@pytest.fixture(scope="session")
def original_study(tmp_path_factory):
    directory = tmp_path_factory.mktemp("study")
    command_line = "compare iris --methods fisher --max-size 1 --folds 20 --out"
    assert run_command([*command_line.split(), str(directory)]) == 0
    return directory


@pytest.fixture
def saved_study(original_study, tmp_path):
    """Put a copy of a small study of `iris` in the directory `results`."""
    shutil.copytree(original_study, tmp_path / "results")
