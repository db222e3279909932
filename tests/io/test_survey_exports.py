import numpy as np
import pytest

from separatrix import read_table
from separatrix.io.files import read_file_dataset
from tests.io.tables import ROW_COUNT, SIZE, STATUS, join_notes, repeat_values

ANSWERS = repeat_values("1,2", 3, "2,3", 1, "1,3")


@pytest.mark.parametrize(
    "answers", [ANSWERS, repeat_values("1,2", 2), repeat_values("1,2,3", 2, 1)]
)
def test_select_all_answers_are_categories(read_columns, answers):
    dataset = read_columns({"symptoms": answers}, target="status")
    assert set(dataset.variables[1].levels) == set(map(str, answers))
    assert dataset.X[:, 0].tolist() == SIZE


def test_select_all_answers_without_other_decimals(read_columns):
    columns = {"size": repeat_values(4, 6, 2), "symptoms": ANSWERS}
    assert read_columns(columns).variables[1].levels == ("1", "1,2", "1,3", "2,3", "3")
    assert read_columns(columns, decimal="comma").X[:2, 1].tolist() == [1.2, 3]


def test_half_steps_with_decimal_commas_are_numbers(read_columns):
    assert read_columns({"size": repeat_values("1,5", 2, "2,5", 3)}).X[:2, 0].tolist() == [1.5, 2]


@pytest.mark.parametrize(
    ("header", "expected"),
    [
        (
            "ID,Age?,Rate each,,Ill?\n,Open-Ended Response,Sleep,Pain,Response",
            ["ID", "Age?", "Sleep", "Pain", "Ill?"],
        ),
        (
            "Before,,After,,Ill?\nSleep,Pain,Sleep,Pain,",
            ["Before Sleep", "Before Pain", "After Sleep", "After Pain", "Ill?"],
        ),
        ("ID,A,B,C,Ill?\n,,,,Response", ["ID", "A", "B", "C", "Ill?"]),
    ],
)
def test_two_row_header_keeps_questions(write_file, header, expected):
    body = "".join(f"\n{i + 1000},{20 + i % 7},{i % 5},{i % 3},{STATUS[i]}" for i in range(24))
    table = read_table(write_file(header + body))
    assert (list(table), len(table)) == (expected, ROW_COUNT)


@pytest.mark.parametrize("header_row", [None, 1])
def test_survey_subheaders_and_metadata_are_excluded(write_file, header_row):
    names = ["Progress", "Duration (in seconds)", "LocationLatitude", "ResponseId", "Q1", "Q2"]
    lines = [
        ",".join(names),
        "Progress,Duration (in seconds),Location Latitude,Response ID,Your size?,Are you ill?",
        ",".join(f'"{{""ImportId"":""{name}""}}"' for name in names),
        *(f"100,{90 + i * i},{40 + SIZE[-i]:.4f},R_{i}x,{SIZE[i]},{STATUS[i]}" for i in range(24)),
    ]
    dataset = read_file_dataset(write_file("\n".join(lines)), header_row=header_row)
    assert (dataset.terms, dataset.X[:, 0].tolist()) == (("Q1",), SIZE)


def test_metadata_names_are_predictors_outside_survey_exports(read_columns):
    columns = {"duration": SIZE[::-1], "latitude": SIZE[1:] + SIZE[:1], "respondent_id": range(24)}
    assert read_columns(columns).terms == ("size", "duration", "latitude")


@pytest.mark.parametrize(("name", "minimum"), [("contact", 4_000_000_000), ("Home phone", 20_000)])
def test_phone_numbers_are_excluded(read_columns, name, minimum):
    numbers = np.random.default_rng(0).integers(minimum, 2 * minimum, ROW_COUNT)
    assert read_columns({name: numbers}).terms == ("size",)


def test_missing_values_are_judged_on_rows_with_a_class(write_file):
    lines = ["record_id,redcap_repeat_instrument,redcap_repeat_instance,size,status,pulse"]
    for i in range(ROW_COUNT):
        lines.append(f"{i + 1},,,{SIZE[i]},{STATUS[i]},")
        lines += [f"{i + 1},visit,{visit},,,{60 + i % 9 + visit}" for visit in (1, 2, 3)]
    dataset = read_file_dataset(write_file("\n".join(lines)), target="status")
    assert (dataset.terms, dataset.X[:, 0].tolist(), dataset.groups) == (("size",), SIZE, None)


@pytest.mark.parametrize("spelling", ["north.", "North,", "'north", "north;"])
def test_stray_punctuation_is_merged_with_note(read_columns, spelling):
    dataset = read_columns({"site": [spelling, *repeat_values("north", "south", "east")[1:]]})
    assert dataset.variables[1].levels == ("east", "north", "south")
    assert repr(spelling) in join_notes(dataset)


def test_one_case_level_with_other_punctuation_gets_note(read_columns):
    dataset = read_columns({"grade": ["A*", *repeat_values("A", "B", "C")[1:]]})
    assert dataset.variables[1].levels == ("A", "A*", "B", "C")
    assert "'A*' in column 'grade' occurs only in row 2" in join_notes(dataset)
