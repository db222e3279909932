"""The tables, plots and text that a report supplies for a manuscript."""

import re
from dataclasses import replace
from io import BytesIO

import numpy as np
import openpyxl
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.calibration import calibration_curve

from separatrix import InputError, compare, load_dataset
from separatrix.fitting.fit import fit_dataset
from separatrix.io.inputs import build_dataset
from separatrix.methods.registry import METHODS
from separatrix.metrics.risk_groups import group_by_risk
from tests.report.helpers import fit_method, get_blocks, render_unwrapped


@pytest.fixture(scope="module")
def study(pima):
    return compare(*pima, methods=["logit", "svm1"], subsets=["glu+age"], log=["glu"], folds=30)


def get_characteristics(result):
    return {label: cells for label, *cells in get_blocks(result, "The cases")[1].format_rows(99)}


def test_characteristics_match_pandas(pima, study):
    X, y = pima
    rows, glucose = get_characteristics(study), X["glu"].groupby(y)
    assert rows["glu, mean (SD)"][:2] == [
        f"{mean:.1f} ({sd:.1f})" for mean, sd in zip(glucose.mean(), glucose.std(), strict=True)
    ]
    median, first, third = np.quantile(X["age"], [0.5, 0.25, 0.75], method="averaged_inverted_cdf")
    assert rows["age, median (quartiles)"][2] == f"{median:g} ({first:g} to {third:g})"


def test_frequency_weights_give_the_characteristics_of_repeated_rows(pima):
    X, y = pima[0].assign(site=np.resize(["a", "b", "c"], 200)), pima[1]
    weights = 1 + np.arange(200) % 4
    weighted = fit_dataset(build_dataset(X, y, sample_weight=weights), METHODS["fisher"])
    rows = X.index.repeat(weights)
    repeated = fit_dataset(build_dataset(X.loc[rows], y.loc[rows], groups=False), METHODS["fisher"])
    assert get_characteristics(weighted) == get_characteristics(repeated)
    count = weights[::3].sum()
    assert get_characteristics(weighted)['site is "a", n (%)'][2] == f"{count} ({count / 500:.1%})"


def test_characteristics_of_a_tiny_class_are_suppressed():
    X = np.random.default_rng(0).normal(size=(30, 1))
    (cells,) = get_characteristics(fit_method("fisher", X, np.arange(30) < 4)).values()
    assert cells[:2] == ["-", "-"] and cells[2] != "-"


def test_flow_accounts_for_every_row():
    dataset = replace(
        build_dataset(*load_dataset("iris")),
        excluded_row_counts=(("of other classes", 50),),
        dropped_row_count=7,
    )
    table = get_blocks(fit_dataset(dataset, METHODS["fisher"]), "The cases")[0]
    assert table.format_rows(4) == [
        ("Rows read", "157"),
        ("Left out: rows of other classes", "50"),
        ("Left out: rows with missing values", "7"),
        ("Rows analyzed", "100"),
    ]


def test_calibration_groups_match_scikit_learn():
    rng = np.random.default_rng(0)
    risks = rng.uniform(size=500)
    y = (rng.uniform(size=500) < risks).astype(int)
    *_, mean_risks, rates = group_by_risk(risks, y, np.ones(500))
    expected = calibration_curve(y, risks, n_bins=10, strategy="quantile")
    np.testing.assert_allclose([rates, mean_risks], expected)


def test_printed_risk_formula_gives_predict_proba(pima, study):
    text = get_blocks(study, "Risks")[0].text
    slope, sign, intercept = re.search(r"z = (\S+) \* score ([+-]) (\S+)\. ", text).groups()
    risks = expit(float(slope) * study.model.decision_function(pima[0]) + float(sign + intercept))
    np.testing.assert_allclose(risks, study.model.predict_proba(pima[0])[:, 1], atol=1e-3)


def test_stability_separates_boundary_cases_from_mislabeled_ones():
    x = np.linspace(-1, 1, 101)
    y = (x > 0) ^ np.isin(np.arange(101), [3, 97])
    study = compare(x[:, None], y, methods=["fisher"], folds=40)
    table, unstable, misclassified = get_blocks(study, "Stability")
    unstable_rows = [*map(int, re.findall(r"\d+", unstable.blocks[0].text))][1:]
    assert unstable_rows and all(abs(row - 50) <= 5 for row in unstable_rows)
    assert re.search(r" 3(,| and).* 97\.", misclassified.blocks[0].text)
    assert sum(column.values[-1] for column in table.columns[1:]) == 101


def test_methods_paragraph_describes_the_run_and_cites_its_references(study):
    texts = [block.text for block in get_blocks(study, "Methods, for a manuscript")]
    paragraph, references = " ".join(texts[:3]), texts[3:]
    for phrase in ("200 cases", "logarithm of glu", "(svm1)", "balanced error", "copied 30 times"):
        assert phrase in paragraph
    assert not re.search("stepwise|subjects|[Mm]issing|additive", paragraph)
    citations = re.findall(r"\((\w+)[^()]* (\d{4})\)", paragraph)
    assert sorted(citations) == [re.match(r"(\w+).*?\((\d{4})", r).groups() for r in references]


def test_workbook_has_the_printed_tables_as_numbers(study):
    workbook = openpyxl.load_workbook(BytesIO(study.to_xlsx()))
    assert [row[0] for row in workbook["Contents"].values][4:] == workbook.sheetnames[1:]
    sheet = next(sheet for sheet in workbook if sheet["A1"].value == "Errors by method")
    rows = {row[0].value: row for row in sheet.iter_rows(min_row=5)}
    cell = rows[study.overall["method"]][1]
    assert (cell.value, cell.number_format) == (round(study.overall["loss"], 3), "0.0%")


def test_workbook_keeps_user_text_as_text_and_omits_case_values():
    names = ["=1+1", "http://example.invalid", "007", "a\x01b"]
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(40, 4)).round(7), columns=names)
    result = fit_method("logit", X, np.where(X["007"] + X["=1+1"] > 0.5, "@yes", "=no")[::-1])
    workbook = openpyxl.load_workbook(BytesIO(result.to_xlsx()))
    cells = [cell for sheet in workbook for row in sheet.iter_rows() for cell in row]
    assert not any(cell.data_type == "f" or cell.hyperlink for cell in cells)
    values = {cell.value for cell in cells}
    assert {"=1+1", "007", "=no", r"a\x01b"} <= values and not values & {*X.to_numpy().ravel()}


def test_save_tables_overwrites_only_its_own_workbook(study, tmp_path):
    for _ in range(2):
        study.save_tables(tmp_path / "tables.xlsx")
    openpyxl.Workbook().save(tmp_path / "other.xlsx")
    with pytest.raises(InputError, match="not overwritten"):
        study.save_tables(tmp_path / "other.xlsx")


def test_case_ids_accompany_row_numbers():
    dataset = build_dataset(*load_dataset("iris"))
    dataset = replace(dataset, case_ids=np.array([f"P{index:03}" for index in range(100)]))
    result = fit_dataset(dataset, METHODS["fisher"])
    assert "20 P020 versicolor" in render_unwrapped(result)
    assert "20 (P020), 33 (P033) and 83 (P083)" in get_blocks(result, "Misclassified cases")[0].text
