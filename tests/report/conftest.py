import numpy as np
import pandas as pd
import pytest

from separatrix import compare, load_dataset
from tests.support import load_frame


@pytest.fixture
def skip_plots(monkeypatch):
    """Render pages with empty figures, since drawing takes nearly all of a page's time."""
    monkeypatch.setattr("separatrix.report.plots.svg.render_svg", lambda figure: b"")


@pytest.fixture(scope="session")
def banknote_study():
    return compare(*load_dataset("banknote"), methods=["rip", "fisher", "ridge"], folds=10)


@pytest.fixture(scope="session")
def banknote_page(banknote_study):
    return banknote_study.to_html()


@pytest.fixture(scope="session")
def pima():
    X, y = load_frame("pima")
    return X, (y == y.max()).map({True: "Yes", False: "No"})


@pytest.fixture(scope="session")
def pima_study(pima):
    return compare(
        *pima,
        methods=["additive", "lasso", "logit", "hsvm"],
        subsets=["glu+age", "glu+bmi+ped"],
        folds=10,
    )


@pytest.fixture(scope="session")
def markup_data():
    """Names and labels that mean something to HTML, a terminal, Matplotlib or a spreadsheet."""
    rng = np.random.default_rng(0)
    positive = np.arange(60) % 2 == 0
    names = ["<script>alert(1)</script>", "[red]$x_$\x1b[2J", "身長（cm）" * 6]  # noqa: RUF001
    X = pd.DataFrame(rng.normal(size=(60, 3)) + 2 * positive[:, None], columns=names)
    return X, np.where(positive, "合格 $_^$", "_<img src=x onerror=alert(1)>[/]")


@pytest.fixture(scope="session")
def markup_study(markup_data):
    return compare(
        *markup_data, methods=["fisher", "qdf"], subsets=[list(markup_data[0])], folds=10
    )


@pytest.fixture(scope="session")
def markup_page(markup_study):
    return markup_study.to_html()
