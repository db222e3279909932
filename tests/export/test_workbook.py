"""The workbook's formulas, calculated by LibreOffice."""

import datetime
import subprocess

import openpyxl
import pandas as pd
import pytest

import separatrix as sx
from separatrix.export import workbook
from separatrix.export.export import write_export
from tests.export.conftest import get_shown_score
from tests.programs import find_libreoffice

FIRST_CASE_ROW = 4
# Spellings that a list of choices cannot produce, for the additive model's category.
TYPED_LEVELS = [" +VE ", "aa", "ab", "*", "n/a"]


def enter_cases(path, cases):
    book = openpyxl.load_workbook(path)
    sheet = book["Cases"]
    for header in sheet[FIRST_CASE_ROW - 1]:
        for row, value in enumerate(cases.get(header.value, ()), FIRST_CASE_ROW):
            cell = sheet.cell(row, header.column, None if pd.isna(value) else value)
            if isinstance(value, str):
                cell.data_type = "s"
    book.save(path)


@pytest.fixture(scope="module")
def calculated(scenarios, tmp_path_factory):
    """Each scenario's results, as one dictionary per row of the sheet Cases."""
    program, directory = find_libreoffice(), tmp_path_factory.mktemp("workbooks")
    additive = scenarios["additive"]
    typed_cases = additive.cases[-len(TYPED_LEVELS) :].assign(test=TYPED_LEVELS)
    scenarios["typed"] = type(additive)(additive.model, typed_cases)
    paths = {name: directory / f"{index}.xlsx" for index, name in enumerate(scenarios)}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(workbook, "_MAX_CASE_COUNT", 19)
        for name, path in paths.items():
            write_export(scenarios[name].model, path)
            enter_cases(path, scenarios[name].cases)
    profile = f"-env:UserInstallation={(directory / 'profile').as_uri()}"
    options = ["--headless", "--convert-to", "xlsx", "--outdir", directory / "calculated"]
    subprocess.run([program, profile, *options, *paths.values()], check=True, timeout=180)
    results = {}
    for name, path in paths.items():
        sheet = openpyxl.load_workbook(directory / "calculated" / path.name, data_only=True)[
            "Cases"
        ]
        header, *rows = sheet.iter_rows(min_row=FIRST_CASE_ROW - 1, values_only=True)
        results[name] = [dict(zip(header, row, strict=True)) for row in rows]
    return results


def extract_result(row):
    score = get_shown_score(row)
    if score in (None, ""):
        assert row["predicted"] in (None, "")
        return None
    risks = [value for name, value in row.items() if name.startswith("risk")]
    return str(row["predicted"]), score, risks


def test_workbook_matches_predict(scenarios, calculated, scenario_name):
    scenario = scenarios[scenario_name]
    results = list(map(extract_result, calculated[scenario_name]))
    scenario.assert_matches_predict(results[: len(scenario.cases)])
    assert not any(results[len(scenario.cases) :])


def test_typed_levels_match_predict(scenarios, calculated):
    results = list(map(extract_result, calculated["typed"][: len(TYPED_LEVELS)]))
    scenarios["typed"].assert_matches_predict(results)
    assert [result is not None for result in results] == [True, False, False, False, True]


def test_note_names_variable_and_cause(calculated):
    notes = [row["note"] for row in calculated["logistic"]]
    assert notes[:3] == ["age is missing.", "age is missing.", "age is not a number."]
    assert notes[3] == "age looks like a missing-value code."
    assert notes[4] == "age is outside the training range."
    assert notes[6].endswith("> is not above 0.")
    assert not notes[5] and not notes[-1]
    assert calculated["additive"][0]["note"] == "age was imputed."


def test_user_text_is_in_no_formula(scenarios, tmp_path, monkeypatch):
    monkeypatch.setattr(workbook, "_MAX_CASE_COUNT", 1)
    write_export(scenarios["additive"].model, path := tmp_path / "model.xlsx")
    cells = [cell for sheet in openpyxl.load_workbook(path) for row in sheet for cell in row]
    assert {cell.data_type for cell in cells if "alert" in str(cell.value)} == {"s"}


def test_workbook_with_entered_cases_is_not_overwritten(scenarios, tmp_path, monkeypatch):
    monkeypatch.setattr(workbook, "_MAX_CASE_COUNT", 1)
    model, path = scenarios["boundary"].model, tmp_path / "model.xlsx"
    write_export(model, path)
    write_export(model, path)
    book = openpyxl.load_workbook(path)
    book["Cases"]["B4"] = 1.5
    # Timestamps have a resolution of one second.
    book.properties.created -= datetime.timedelta(seconds=1)
    book.save(path)
    with pytest.raises(sx.InputError, match="not overwritten"):
        write_export(model, path)


def test_oversized_model_is_rejected(tmp_path):
    rule = sx.linear_rule({f"x{index}": 1.0 for index in range(4000)}, 0.0, (0, 1))
    with pytest.raises(sx.InputError, match=r"a sheet allows 16,384.*\.html"):
        write_export(rule.model_, tmp_path / "model.xlsx")
    assert not list(tmp_path.iterdir())
