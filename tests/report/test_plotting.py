import io

import numpy as np
import pytest
from matplotlib.figure import Figure
from sklearn.metrics import roc_auc_score

from separatrix import QDF, FisherLDF, InputError, compare, describe, load_dataset, simulate
from separatrix.report import plotting as plots
from separatrix.report.plots.style import format_labels
from tests.support import load_frame


@pytest.fixture
def ax():
    return Figure().add_subplot()


@pytest.fixture(scope="module")
def study():
    return compare(*load_dataset("iris"), methods=["fisher", "qdf"], folds=10)


def test_errors_are_drawn_with_their_intervals(study, ax):
    assert plots.plot_errors(study, ax) is ax
    rows = study.recommended.copy()
    rows.loc[study.overall.name] = study.overall
    rows = 100 * rows[["error", "error_low", "error_high"]].to_numpy()
    np.testing.assert_allclose(ax.lines[0].get_xdata(), rows[:, 0])
    np.testing.assert_allclose(np.array(ax.collections[0].get_segments())[..., 0], rows[:, 1:])


def test_heat_map_cells_match_subset_markers(study, ax):
    plots.plot_subsets(study, ax)
    names = [label.get_text() for label in ax.get_yticklabels()]
    dots = [line.get_xdata() for line in ax.lines if line.get_marker() == "o"]
    errors = study.errors.set_index(["method", "features"])["error"]
    for column, cells in enumerate(ax.collections[0].get_array().T):
        subset = "+".join(
            n for n, columns in zip(names[2:], dots, strict=True) if column in columns
        )
        assert cells.tolist() == pytest.approx([100 * errors[key, subset] for key in names[:2]])


def test_coefficient_plot_omits_intercept(study, ax):
    plots.plot_coefficients(study, "fisher", ["Sepal.Width", "Petal.Width"], ax)
    assert [label.get_text() for label in ax.get_yticklabels()] == ["Petal.Width", "Sepal.Width"]


def test_roc_area_matches_scikit_learn_with_ties_and_weights(ax):
    X, y = load_frame("pima", ["npreg"])
    weights = np.arange(len(y)) % 3
    rule = FisherLDF().fit(X, y, sample_weight=weights)
    area = roc_auc_score(y, rule.decision_function(X), sample_weight=weights)
    assert (
        plots.plot_roc(rule, ax).get_legend().get_texts()[0].get_text()
        == f"AUC on these cases {area:.3f}"
    )


def test_histogram_counts_all_cases_and_splits_at_zero(ax):
    result = describe(*load_dataset("iris"))
    negative, positive = (bars.get_data() for bars in plots.plot_scores(result, ax).patches)
    assert negative.values.sum() == positive.values.sum() == 50
    wrong = negative.values[negative.edges[:-1] >= 0], positive.values[positive.edges[1:] <= 0]
    assert [side.sum() for side in wrong] == [2, 1]


def test_boundary_contour_has_zero_score(ax):
    X, y = load_frame("iris_vv", ["Sepal.Width", "Petal.Width"])
    rule = QDF().fit(X.to_numpy(), y)
    line = plots.plot_boundary(rule, ax=ax).collections[-1].get_paths()[0].vertices
    assert len(line) > 10 and np.abs(rule.decision_function(line)).max() < 0.05


@pytest.mark.parametrize("name", ["$x_$", r"\$\alpha$", "_hidden"])
def test_labels_are_not_parsed_as_mathtext(name, ax):
    X, y = load_frame("iris_vv", ["Sepal.Width"])
    plots.plot_boundary(
        FisherLDF().fit(X.set_axis([name], axis=1), y.replace("virginica", name)), ax=ax
    )
    ax.figure.savefig(io.BytesIO(), format="png")
    assert name in [text.get_text().replace(r"\$", "$") for text in ax.get_legend().get_texts()]


def test_simulation_plot_shows_optimal_accuracy(ax):
    plots.plot_errors(simulate(["fisher"], replications=10), ax)
    assert ax.lines[-1].get_xdata()[0] == pytest.approx(89.07, abs=0.01)


def test_invalid_plot_arguments_raise_input_error(study, ax):
    rule = FisherLDF().fit(*load_dataset("iris"))
    for draw, message in [
        (lambda: plots.plot_subsets(rule, ax), "result of compare"),
        (lambda: plots.plot_roc([1, 2], ax), "fitted separatrix estimator"),
        (lambda: plots.plot_coefficients(study, "qdf", ax=ax), "no linear rule"),
        (lambda: plots.plot_coefficients(study, "rip", ax=ax), "fisher and qdf"),
        (lambda: plots.plot_boundary(rule, ["Petal.Wdth"], ax), "Did you mean 'Petal.Width'"),
    ]:
        with pytest.raises(InputError, match=message):
            draw()


@pytest.mark.parametrize("seed", range(10))
def test_shortened_labels_stay_distinct(seed):
    rng = np.random.default_rng(seed)
    words = np.resize(["How", "satisfied", "were", "you", "with", "the", "care"], 30)
    names = {" ".join(np.insert(words, rng.integers(30, size=2), "not")) for _ in range(24)}
    labels = format_labels(names, width=24, max_lines=2)
    assert len(set(labels)) == len(names)
    assert np.median([label.count("\n") + 1 for label in labels]) <= 6


def test_two_binary_predictors_are_plotted_as_counts(ax):
    X = np.random.default_rng(0).integers(2, size=(200, 2))
    y = (X.sum(axis=1) > 0) ^ (np.arange(200) % 10 == 0)
    plots.plot_boundary(FisherLDF().fit(X, y), ax=ax)
    _, expected = np.unique(np.c_[y, X], axis=0, return_counts=True)
    assert [int(text.get_text()) for text in ax.texts] == expected.tolist()
    assert ax.get_legend().get_texts()[-1].get_text() == "boundary (score 0)"


def test_heat_map_key_has_ticks_at_both_ends(study, ax):
    mesh = plots.plot_subsets(study, ax).collections[0]
    positions = mesh.norm(mesh.colorbar.get_ticks())
    np.testing.assert_allclose(positions, [0, 0.25, 0.5, 0.75, 1], atol=1e-9)
