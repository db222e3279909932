"""The short and the full help pages."""

import re

import pytest
import typer

from separatrix.cli.help import GETTING_STARTED, HELP_PAGES
from separatrix.cli.main import app
from separatrix.methods.registry import METHODS

COMMANDS = typer.main.get_command(app).commands


def find_listed_flags(page):
    return set(re.findall(r"^  (--[a-z-]+)", page, re.MULTILINE))


@pytest.mark.parametrize("name", COMMANDS)
def test_help_lists_at_most_five_options_and_help_all_lists_every_one(command, name):
    short, full = command(name, "--help"), command(name, "--help-all")
    flags = {parameter.opts[0] for parameter in COMMANDS[name].params}
    assert short.status == full.status == 0
    assert find_listed_flags(full.out) == {flag for flag in flags if flag.startswith("--")}
    assert len(find_listed_flags(short.out)) <= 5
    assert short.out == full.out or f"separatrix {name} --help-all" in short.out
    assert max(map(len, full.out.splitlines())) <= 80


@pytest.mark.parametrize("name", ["fit", "compare", "simulate"])
def test_help_all_lists_the_methods(command, name):
    page = command(name, "--help-all").out
    assert all(re.search(rf"^  {key} +\w", page, re.MULTILINE) for key in METHODS)


def test_top_level_help_starts_with_an_example_and_lists_the_commands(command):
    page = command("--help").out
    assert page.index("separatrix compare banknote") < page.index("Commands:")
    assert all(f"\n  {name} " in page for name in COMMANDS)
    assert command("--help-all").out == page


def test_examples_are_valid_command_lines():
    examples = [f"{name} {e}" for name, page in HELP_PAGES.items() for e in page.examples]
    for name, *arguments in map(str.split, [*examples, *GETTING_STARTED]):
        assert COMMANDS[name].make_context(name, arguments).args == []
