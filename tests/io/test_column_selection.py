"""Ranges and patterns of columns, classes from a condition, and transposed files."""

import numpy as np
import pandas as pd
import pytest

from separatrix import InputError, load_dataset, read_dataset
from separatrix.io.files import read_file_dataset
from separatrix.io.inputs import build_dataset
from tests.io.tables import SIZE, repeat_values

QUESTIONS = dict.fromkeys(["Q1", "Q2 [a]", "Q10", "Q11", "a:b"], SIZE)
TOTALS = repeat_values(31, 28, 27.5, 12, "")


@pytest.mark.parametrize(
    ("features", "expected"),
    [
        ("Q1:Q10", ("Q1", "Q2 [a]", "Q10")),
        ("q11:Q10,size", ("size", "Q10", "Q11")),
        ("size:Q1", ("size", "Q1")),
        ("q1*", ("Q1", "Q10", "Q11")),
        ("Q1?,*[a]", ("Q2 [a]", "Q10", "Q11")),
        ("a:b", ("a:b",)),
        ("Q11:a:b", ("Q11", "a:b")),
    ],
)
def test_features_take_ranges_and_patterns(read_columns, features, expected):
    assert read_columns(QUESTIONS, target="status", features=features).terms == expected


def test_exclude_takes_patterns(read_columns):
    assert read_columns(QUESTIONS, exclude="Q*").terms == ("size", "a:b")


@pytest.mark.parametrize(
    ("features", "message"),
    [("Z*", "no column 'Z"), ("Q1:Q99", "no column 'Q1:Q99'"), ("stat*", "only the class column")],
)
def test_range_or_pattern_without_predictor_is_rejected(read_columns, features, message):
    with pytest.raises(InputError, match=message):
        read_columns(QUESTIONS, target="status", features=features)


@pytest.mark.parametrize(
    ("positive", "classes", "expected"),
    [
        (">=28", ("<28", ">=28"), [1, 1, 0, 0]),
        ("> 28.0", ("<=28", ">28"), [1, 0, 0, 0]),
        ("≤27,5", (">27.5", "<=27.5"), [0, 0, 1, 1]),
        ("<27.5", (">=27.5", "<27.5"), [0, 0, 0, 1]),
    ],
)
def test_condition_defines_classes(read_columns, positive, classes, expected):
    from_file = read_columns({"total": TOTALS}, target="total", positive=positive)
    from_arrays = build_dataset(SIZE[:4], TOTALS[:4], positive=positive)
    for dataset in (from_file, from_arrays):
        assert (dataset.classes, dataset.y[:4].tolist()) == (classes, expected)
    assert from_file.row_count == 20


def test_label_that_resembles_a_condition_is_a_label(read_columns):
    dataset = read_columns({"status": repeat_values("<=50", ">50")}, positive="<=50")
    assert dataset.classes == (">50", "<=50")


@pytest.mark.parametrize(
    ("totals", "options", "message"),
    [
        (TOTALS, {"positive": ">=28"}, "Name its column"),
        (TOTALS, {"target": "total", "positive": ">99"}, "ranges from 12 to 31"),
        ([999, *TOTALS[1:]], {"target": "total", "positive": ">=28"}, "missing='total=999'"),
        (["absent", *TOTALS[1:]], {"target": "total", "positive": ">=28"}, "'absent' in row 2"),
    ],
)
def test_invalid_condition_is_rejected(read_columns, totals, options, message):
    with pytest.raises(InputError, match=message):
        read_columns({"total": totals}, **options)


@pytest.mark.parametrize("form", ["csv", "R", "classes in header", "xlsx", "parquet"])
def test_transposed_file_equals_original(tmp_path, form):
    X, y = load_dataset("iris")
    table = X.assign(Species=y).rename(index=lambda index: f"S{index}").T
    path = tmp_path / f"data.{form if form in ('xlsx', 'parquet') else 'csv'}"
    if form == "xlsx":
        table.to_excel(path)
    elif form == "parquet":
        table.astype(str).rename_axis("gene").to_parquet(path)
    elif form == "classes in header":
        path.write_text("Expression levels\n\n" + X.set_axis(y).T.to_csv(sep=";", decimal=","))
    else:
        table.to_csv(path, sep="\t" if form == "R" else ",", index_label=form != "R" and "gene")
    actual_X, actual_y = read_dataset(path, transpose=True)
    pd.testing.assert_frame_equal(actual_X.reset_index(drop=True), X)
    np.testing.assert_array_equal(actual_y, y)
    assert read_file_dataset(path, transpose=True).row_ids[0] == 2


def test_file_with_variables_in_rows_gets_advice_to_transpose(tmp_path):
    X, y = load_dataset("banknote")
    table = X.assign(Status=y).rename(index=lambda index: f"S{index}").T
    table = pd.concat([table[-1:], table[:-1], (table[:-1] + 1).add_suffix("2", axis=0)])
    table.to_csv(path := tmp_path / "data.csv", index_label="gene")
    with pytest.raises(InputError, match="give transpose=True"):
        read_dataset(path)
    notes = read_dataset(path, transpose=True)[0].attrs["notes"]
    assert "Left out 'gene': the top row, which names the cases." in notes


@pytest.mark.parametrize(
    ("options", "classes", "expected"),
    [
        ({}, ("a", "b", "c", "d"), [3, 0, 2, 1]),
        ({"classes": "d,c,a"}, ("d", "c", "a"), [0, 2, 1, 0]),
        ({"classes": "d,c,a", "positive": "c"}, ("not c", "c"), [0, 0, 1, 0]),
    ],
)
def test_more_than_two_classes(read_columns, options, classes, expected):
    dataset = read_columns({"status": repeat_values(*"dacb")}, allow_multiclass=True, **options)
    assert (dataset.classes, dataset.y[:4].tolist()) == (classes, expected)


def test_read_dataset_passes_three_classes_to_functions(write_columns):
    X, y = read_dataset(write_columns({"status": repeat_values(*"cab")}))
    assert build_dataset(X, y, allow_multiclass=True).y[:3].tolist() == [2, 0, 1]
    one_against_rest = build_dataset(X, y, positive="a")
    assert (one_against_rest.classes, one_against_rest.y[:3].tolist()) == (
        ("not a", "a"),
        [0, 1, 0],
    )


@pytest.mark.parametrize(
    ("status", "message"),
    [
        (
            ["wel", *repeat_values("sick", "well")[1:]],
            r"'wel' \(row 2\).*classes=\['sick', 'well'\]",
        ),
        (repeat_values(1.5, 2.5, 4), "some with fractions.*positive='>=2.5'"),
    ],
)
def test_typo_or_measurement_is_not_taken_for_classes(read_columns, status, message):
    with pytest.raises(InputError, match=message):
        read_columns({"status": status}, target="status", allow_multiclass=True)


@pytest.mark.parametrize(
    ("status", "target", "classes", "terms"),
    [
        (repeat_values("good"), "status", ("good", "abnormal"), ("size",)),
        (SIZE[::-1], None, ("normal", "abnormal"), ("size", "status")),
        (repeat_values(1, 2), "none", ("normal", "abnormal"), ("size", "status")),
    ],
)
def test_table_of_reference_cases_only(read_columns, status, target, classes, terms):
    dataset = read_columns({"status": status}, target=target, allow_one_class=True)
    assert (dataset.classes, dataset.terms, dataset.y.tolist()) == (classes, terms, [0] * 24)


def test_one_class_analysis_uses_existing_class_column(read_columns):
    dataset = read_columns(allow_one_class=True)
    assert (dataset.classes, dataset.y.sum()) == (("well", "sick"), 12)
    assert "target='none'" in dataset.notes[0]
