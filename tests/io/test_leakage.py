import numpy as np
import pandas as pd
import pytest

from separatrix import load_dataset, read_table
from separatrix.io.files import read_file_dataset
from separatrix.io.inputs import build_dataset
from tests.io.tables import ROW_COUNT, SIZE, STATUS, join_notes, repeat_values

SUBJECTS = [i // 3 for i in range(ROW_COUNT)]


def assert_same_partition(actual, expected):
    assert (
        pd.factorize(np.array(actual))[0].tolist() == pd.factorize(np.array(expected))[0].tolist()
    )


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("patient_id", [1000 + subject for subject in SUBJECTS]),
        ("Subject", SUBJECTS),
        ("ID", [f"P-{subject}" for subject in SUBJECTS]),
        ("cage", [f"c{subject}" for subject in SUBJECTS]),
        ("patient_id", [("1.1", "1.10", "1.2", "1.20")[subject // 2] for subject in SUBJECTS]),
    ],
)
def test_repeated_identifier_is_default_group(read_columns, name, values):
    columns = {name: values, "visit_id": repeat_values(*range(12))}
    if name in ("ID", "cage"):
        columns["visit_id"] = repeat_values(1, 2, 3)
    for options in ({}, {"exclude": name}, {"features": "size"}, {"group": name}):
        dataset = read_columns(columns, target="status", **options)
        assert dataset.terms == ("size",)
        assert_same_partition(dataset.groups, values)
    assert read_columns(columns, target="status", group="none").groups is None


@pytest.mark.parametrize(
    "identifiers", [("ann", "Bo", "bo", "cy"), (2**60, 2**60 + 1, 2**60 + 1, 2**60 + 2)]
)
def test_group_option_numbers_subjects(read_columns, identifiers):
    dataset = read_columns({"who": repeat_values(*identifiers)}, group="who")
    assert (dataset.terms, dataset.groups[:5].tolist()) == (("size",), [0, 1, 1, 2, 0])


def test_read_table_keeps_fractional_identifiers_distinct(write_columns):
    table = read_table(write_columns({"patient_id": repeat_values("1.1", "1.10")}))
    assert table["patient_id"][:2].tolist() == ["1.1", "1.10"]


def test_row_without_default_identifier_is_its_own_subject(read_columns):
    dataset = read_columns({"patient_id": ["", "", *SUBJECTS[2:]]})
    assert_same_partition(dataset.groups, [-1, -2, *SUBJECTS[2:]])


@pytest.mark.parametrize("values", [range(ROW_COUNT), repeat_values(1, 2, 3)])
def test_unique_or_coarse_identifier_is_no_group(read_columns, values):
    assert read_columns({"site_id": values}).groups is None


def test_repeated_identifier_in_frame_is_default_group():
    X = pd.DataFrame({"patient_id": SUBJECTS, "size": SIZE})
    dataset = build_dataset(X, STATUS)
    assert (dataset.terms, dataset.groups.tolist()) == (("size",), SUBJECTS)
    assert build_dataset(X, STATUS, groups=False).groups is None


@pytest.mark.parametrize("copy_count", [1, 10, 60])
def test_copied_rows_share_a_group(copy_count):
    X = np.random.default_rng(0).normal(size=(60, 5)).round(2)
    rows = np.r_[np.arange(60), np.arange(copy_count)]
    assert_same_partition(build_dataset(X[rows], rows % 2).groups, rows)
    assert build_dataset(X[rows], rows % 2, groups=False).groups is None


def test_coarse_table_appended_to_itself_is_grouped(write_file):
    X, y = load_dataset("iris")
    text = pd.concat([X.assign(y=y)] * 2).to_csv(index=False)
    groups = read_file_dataset(write_file(text)).groups
    assert groups[:100].tolist() == groups[100:].tolist()
    assert len(set(groups)) == len(X.drop_duplicates())


def test_frequency_table_is_not_grouped():
    X = np.random.default_rng(0).normal(size=(12, 4)).repeat(2, axis=0)
    assert (
        build_dataset(X, repeat_values(0, 1), sample_weight=repeat_values(3, 8, 5)).groups is None
    )


def test_copy_under_another_identifier_joins_both_subjects():
    X = np.random.default_rng(0).normal(size=(ROW_COUNT, 4))
    X[-1] = X[0]
    dataset = build_dataset(pd.DataFrame(X).assign(patient_id=SUBJECTS), STATUS)
    assert_same_partition(dataset.groups, [subject % 7 for subject in SUBJECTS])


@pytest.mark.parametrize("seed", range(30))
def test_chance_duplicates_are_not_grouped(seed):
    rng = np.random.default_rng(seed)
    row_count, column_count = rng.choice([30, 200, 2000]), rng.choice([1, 2, 4, 9])
    values = rng.normal(size=(row_count, column_count))
    values += rng.choice([0, 1, 3]) * rng.normal(size=(row_count, 1))
    X = (values * rng.choice([0.5, 2, 10])).round()
    X = np.maximum(X, 0) if seed % 3 == 0 else X
    if seed % 2:
        X = np.c_[X, X[:, 0] / (50 + X[:, -1])]
    assert build_dataset(X, np.arange(row_count) % 2).groups is None


@pytest.mark.parametrize(
    "copy", [[0] * 12 + [1] * 12, ["ja"] * 12 + ["nein"] * 12, ["", *[7] * 11, *[2] * 12]]
)
def test_class_copy_is_excluded_unless_named(read_columns, copy):
    dataset = read_columns({"outcome": copy}, target="status")
    assert dataset.terms == ("size",)
    assert "Left out 'outcome': a copy of the class" in join_notes(dataset)
    dataset = read_columns({"outcome": copy}, target="status", features="outcome")
    assert "read directly from 'outcome" in join_notes(dataset)


def test_copy_of_three_class_target_is_excluded(read_columns):
    columns = {"status": repeat_values("a", "b", "c"), "kind": repeat_values(1, 2, 3)}
    assert read_columns(columns, target="status", positive="a").terms == ("size",)


def test_column_that_is_zero_in_one_class_gets_same_note_in_python(read_columns):
    days = [*range(3, 39, 3), *[0] * 12]
    from_file = read_columns({"days": days})
    assert "In every case of class 'well', 'days' is 0." in from_file.notes[0]
    assert (
        build_dataset(pd.DataFrame({"size": SIZE, "days": days}), STATUS).notes == from_file.notes
    )


def test_rare_value_in_one_class_gets_no_note(read_columns):
    assert read_columns({"days": [3, 8, *[0] * 22]}).notes == ()
