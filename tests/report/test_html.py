import re
import warnings

import numpy as np
import pytest

from separatrix import InputError, compare
from tests.report.helpers import (
    extract_plot_texts,
    fit_method,
)


def test_page_is_small_and_self_contained(banknote_page):
    assert len(banknote_page.encode()) < 3_000_000
    addresses = re.findall(r'(?:src|href)="([^"]{1,5})', banknote_page)
    assert addresses and all(address.startswith(("data:", "#")) for address in addresses)
    assert "url(" not in banknote_page and "@import" not in banknote_page


def test_page_sections_are_in_order(banknote_page):
    parts = [
        "score =",
        "Error on new cases",
        "The groups separate",
        *(f"<h2>{title}" for title in ("Errors by method", "Choice of variables", "Coefficients")),
        *(f"<h2>{title}" for title in ("Misclassified cases", "Joint probabilities")),
        "Seed",
        "numba",
    ]
    offsets = [banknote_page.index(part) for part in parts]
    assert offsets == sorted(offsets)
    plots = "".join(extract_plot_texts(banknote_page))
    for axis in ("Error on new cases", "Subsets of", "Standardized", "Score", "AUC", "genuine"):
        assert axis in plots


def test_user_text_is_escaped_in_pages_plots_and_notebooks(markup_study, markup_page):
    for html in (markup_page, markup_study._repr_html_()):
        assert "<script>alert" not in html and "<img src=x" not in html and "\x1b" not in html
        assert "&lt;script&gt;alert(1)&lt;/script&gt;" in html
    plots = "".join(extract_plot_texts(markup_page))
    assert "合格 $_^$" in plots and "[red]$x_$" in plots and "_<img src=x" in plots


def test_notebook_fragment_has_no_script_or_global_style(banknote_study):
    fragment = banknote_study._repr_html_()
    assert "<script" not in fragment and "mathjax_ignore" in fragment
    summary, details = fragment.split("<details>")
    assert "score =" in summary and "Errors by method" in details and "Errors by" not in summary
    selectors = re.findall(r"^([^{/\n]+) \{", fragment, re.M)
    assert selectors and all(
        s.strip().startswith(".separatrix") for s in ",".join(selectors).split(",")
    )


def test_page_of_many_cases_is_small_and_lists_every_misclassified_row():
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=20_000)
    result = fit_method("fisher", rng.normal(size=(len(y), 3)) + y[:, None], y)
    page = result.to_html(include_cases=True)
    assert len(page) < 600_000
    assert "more rows" in page and "A random 1,500 cases are drawn" in page
    listed = re.search(r"All [\d,]+ rows</summary>\s*<p[^>]*>(.*?)</p>", result.to_html())[1]
    assert list(map(int, listed.split(", "))) == result.misclassified["row"].tolist()


@pytest.mark.parametrize("include_cases", [False, True])
@pytest.mark.parametrize(
    "x",
    [[[1.0]] * 4, [[0, 5], [1, 5], [2, 5], [1e15, 5]], [[1e-200], [2e-200], [3e-200], [4e-200]]],
)
def test_degenerate_rules_are_plotted_without_warnings(x, include_cases):
    result = fit_method("rip", np.array(x, float), [0, 0, 1, 1])
    with warnings.catch_warnings(action="error"):
        assert len(extract_plot_texts(result.to_html(include_cases))) == 3


def test_save_report_overwrites_only_reports(tmp_path):
    result = fit_method("fisher", [[0], [1], [2], [3]], [0, 0, 1, 1]).joint_table
    for _ in range(2):
        result.save_report(tmp_path / "report.html")
    (user_file := tmp_path / "user_file.html").write_text("<p>mine</p>")
    with pytest.raises(InputError, match="not overwritten"):
        result.save_report(user_file)
    assert user_file.read_text() == "<p>mine</p>"


@pytest.mark.usefixtures("skip_plots")
def test_long_subset_labels_are_truncated():
    X = np.random.default_rng(0).normal(size=(20, 500))
    study = compare(X, np.arange(20) % 2, ["fisher"], [[f"x{j}" for j in range(500)]], folds=2)
    assert len(str(study).splitlines()) < 100 and len(study.to_html()) < 1_000_000
