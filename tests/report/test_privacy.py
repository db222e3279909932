"""By default a report identifies cases by row number and holds none of their values."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

from separatrix import describe
from separatrix.fitting.fit import fit_dataset
from separatrix.fitting.result import ScoredCases
from separatrix.io.inputs import build_dataset
from separatrix.io.notes import ShareableNote
from separatrix.methods.registry import METHODS
from separatrix.report.plots.binning import compute_bin_edges
from separatrix.report.plots.boundary import draw_binned_counts
from separatrix.report.plots.scores import draw_histogram
from tests.report.helpers import extract_plot_texts, fit_method


@pytest.fixture(scope="module")
def patients():
    rng = np.random.default_rng(0)
    y = np.arange(80) % 2
    values = (rng.normal(size=(80, 2)) + y[:, None]) * [9, 0.8] + [60, 5]
    return pd.DataFrame(values.round(6), columns=["age", "glucose"]), y


def extract_geometry(draw, *arguments):
    """Return the axis limits and the coordinates of the markers and bars that `draw` creates."""
    ax = Figure().add_subplot()
    draw(ax, *arguments)
    markers = [points.get_offsets().tolist() for points in ax.collections[:2]]
    bars = [[part.tolist() for part in patch.get_data()[:2]] for patch in ax.patches]
    return ax.get_xlim(), ax.get_ylim(), markers, bars


@pytest.mark.parametrize("analyze", [describe, lambda X, y: fit_method("logit", X, y)])
def test_page_has_case_values_only_on_request(patients, analyze):
    X, y = patients
    result, values = analyze(X, y), [str(value) for value in X.to_numpy().ravel()]
    page = result.to_html()
    text = re.sub(r"base64,[^\"]+", "", page) + "".join(extract_plot_texts(page))
    assert not [value for value in values if value in text]
    assert ">Score</th>" not in page
    assert re.search(r"cases wrong, in positions \(from 0\) \d+, \d+", page)
    page_with_cases = result.to_html(include_cases=True)
    assert any(value in page_with_cases for value in values)


def test_plot_geometry_does_not_depend_on_exact_values(patients):
    X, y = patients
    result = fit_method("fisher", X, y)
    perturbed = X * (1 + 1e-7)
    dataset, classifier = build_dataset(perturbed, y), result.model.classifier
    cases = ScoredCases.from_model(result.model, dataset)
    geometries = [
        extract_geometry(draw_binned_counts, each, classifier, [0, 1])
        for each in (result.cases, cases)
    ]
    assert geometries[0] == geometries[1]
    assert extract_geometry(draw_histogram, result.cases) == extract_geometry(draw_histogram, cases)


def test_bins_do_not_identify_the_values_of_a_discrete_variable():
    edges = compute_bin_edges(np.arange(1.0, 7), 1, 6, max_count=10)
    assert edges.tolist() == [0, 2, 4, 6, 8]


@pytest.mark.usefixtures("skip_plots")
def test_page_omits_notes_that_quote_cells_by_default(patients):
    note = "Column glucose has 999.123 in row 7."
    dataset = replace(
        build_dataset(*patients), notes=(note, ShareableNote("Excluded the column id."))
    )
    result = fit_dataset(dataset, METHODS["fisher"])
    page = result.to_html()
    assert "999.123" not in page and "omits 1 note" in page and "Excluded the column id." in page
    assert note in result.to_html(include_cases=True) and note in str(result)
