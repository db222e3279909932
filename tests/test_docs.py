"""The examples in the manual and in the docstrings run, and the manual's links resolve."""

import doctest
import re
import shlex
import shutil
from pathlib import Path

import pytest

import separatrix
from separatrix.cli.main import run_command
from tools.make_api_reference import build_page

ROOT = Path(__file__).parent.parent
PAGES = [*sorted(ROOT.glob("*.md")), *sorted((ROOT / "docs").glob("*.md"))]


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run(page, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "docs", tmp_path / "docs")
    monkeypatch.chdir(tmp_path)
    namespace = {}
    blocks = re.findall(r"^```(\w+)\n(.*?)^```", page.read_text(encoding="utf-8"), re.M | re.S)
    for language, code in blocks:
        if language == "python":
            exec(compile(code, page.name, "exec"), namespace)
        elif language == "sh":
            for line in code.replace("\\\n", " ").splitlines():
                if line.startswith("separatrix "):
                    assert run_command(shlex.split(line, comments=True)[1:]) == 0, line


@pytest.mark.parametrize("name", separatrix.__all__)
def test_docstring_examples_match_their_output(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    public = getattr(separatrix, name)
    examples = doctest.DocTestParser().get_doctest(public.__doc__, {name: public}, name, None, 0)
    assert examples.examples, f"{name} has no example"
    assert doctest.DocTestRunner(optionflags=doctest.NORMALIZE_WHITESPACE).run(examples).failed == 0


def find_anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.M)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_resolve(page):
    for path, anchor in re.findall(
        r"\]\(([^):#]*)(?:#([^)]*))?\)", page.read_text(encoding="utf-8")
    ):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in find_anchors(target), f"{path}#{anchor}"


def test_api_reference_is_current():
    assert (ROOT / "docs" / "api.md").read_text(encoding="utf-8") == build_page(), (
        "Run make api-reference."
    )
