import re

import numpy as np
import pytest

from separatrix import InputError
from tests.io.tables import ROW_COUNT, SIZE, join_notes, repeat_values, replace_sizes


@pytest.mark.parametrize("code", [999999, 99, -9, -999, 999.9])
def test_undeclared_missing_code_is_rejected_with_working_advice(read_columns, code):
    columns = replace_sizes(row4=code, row9=code) | {"age": repeat_values(35, 99, 71, 54)}
    with pytest.raises(InputError, match=rf"{code} in 'size' \(rows 4 and 9\)") as error:
        read_columns(columns)
    advice = dict(re.findall(r"(\w*missing)='(.*?)'", str(error.value)))
    assert read_columns(columns, missing=advice["missing"]).row_count == ROW_COUNT - 2
    assert read_columns(columns, not_missing=advice["not_missing"]).X[2, 0] == code


@pytest.mark.parametrize(
    ("values", "advice"),
    [
        (repeat_values(1, 4, 9, 2, 5, 3), "x=9"),
        (repeat_values(60, 400, 999, 120), "x=999"),
        (repeat_values(1, 2, 3, 88, 99, 2), "x=88,x=99"),
    ],
)
def test_frequent_codes_are_rejected_together(read_columns, values, advice):
    with pytest.raises(InputError, match=f"missing='{advice}'"):
        read_columns({"x": values})


def test_single_extreme_count_gets_note_only(read_columns):
    dataset = read_columns({"visits": [99, *repeat_values(0, 1, 3, 20, 2)[1:]]})
    assert dataset.X[0, 1] == 99
    assert "missing='visits=99'" in join_notes(dataset)


def test_ordinary_99_gets_no_note(read_columns):
    assert read_columns({"age": repeat_values(35, 99, 71, 54)}).notes == ()


@pytest.mark.parametrize("missing", ["x, kg=0", ["x, kg=0"], {"x, kg": 0}, {"x, kg": [0, 7]}])
def test_missing_option_forms(read_columns, missing):
    assert read_columns({"x, kg": repeat_values(0, 1.5, 2, 3)}, missing=missing).row_count == 18


def test_none_among_counts_is_rejected(read_columns):
    columns = {"falls": repeat_values("none", 1, 2, 3)}
    with pytest.raises(InputError, match=r"'falls'.*'none' in row 2.*missing='falls=none'"):
        read_columns(columns)
    assert read_columns(columns, missing="falls=none").row_count == 18
    assert read_columns(columns, categorical="falls").variables[1].levels == ("1", "2", "3", "none")


@pytest.mark.parametrize(
    "columns", [replace_sizes(row3="none"), {"falls": ["None", *repeat_values(0, 1, 2)[1:]]}]
)
def test_none_that_cannot_mean_zero_is_missing(read_columns, columns):
    assert read_columns(columns).row_count == ROW_COUNT - 1


def test_genotypes_stay_distinct_beside_other_levels(read_columns):
    dataset = read_columns({"gene": ["failed", "Failed", *repeat_values("AA", "Aa", "aa")[2:]]})
    assert dataset.variables[1].levels == ("AA", "Aa", "aa", "failed")


def test_short_labels_are_still_case_insensitive(read_columns):
    dataset = read_columns({"sex": repeat_values("F", "M", "F", "f", "m", "M")}, target="status")
    assert dataset.variables[1].levels == ("F", "M")


@pytest.mark.parametrize("cells", [("55%", 55, "40%"), ("0.5%", 0.7, "0.4%"), ("120%", 95, "80%")])
def test_percentages_on_two_scales_are_rejected(read_columns, cells):
    with pytest.raises(InputError, match=rf"'share'.*'{cells[1]}' in row 3.*percent sign"):
        read_columns({"share": repeat_values(*cells)})


def test_fraction_beside_percentages_is_accepted(read_columns):
    dataset = read_columns({"share": repeat_values("55%", 0.4, 0, "7%")})
    assert dataset.X[:4, 1].tolist() == [0.55, 0.4, 0, 0.07]


@pytest.mark.parametrize("name", ["age", "Alter"])
def test_distinct_consecutive_ages_are_not_an_identifier(read_columns, name):
    ages = np.random.default_rng(0).permutation(np.arange(41, 41 + ROW_COUNT))
    assert read_columns({name: ages}).terms == ("size", name)


def test_shuffled_numbers_assigned_by_class_are_an_identifier(read_columns):
    order = np.random.default_rng(0).permutation(12)
    assert read_columns({"tag": [*order + 101, *order + 113]}).terms == ("size",)


@pytest.mark.parametrize("subsets", [["size+CD4+"], ["size", "CD4+"], [("size", "CD4+")]])
def test_subsets_restrict_missing_values_to_their_columns(read_columns, subsets):
    columns = {"CD4+": SIZE[::-1], "unused": repeat_values(1.5, "", 2.5, 3.5)}
    dataset = read_columns(columns, subsets=subsets)
    assert (dataset.row_count, dataset.terms) == (ROW_COUNT, ("size", "CD4+"))


def test_impute_keeps_incomplete_rows(read_columns):
    columns = {"size": repeat_values(1.5, "", 2.5, 9.5), "site": repeat_values("n", "s", "s", "")}
    dataset = read_columns(columns, target="status", impute=True)
    assert dataset.X[:4].tolist() == [[1.5, 0], [2.5, 1], [2.5, 1], [9.5, 1]]
    assert (dataset.row_count, dataset.dropped_row_count) == (ROW_COUNT, 0)


@pytest.mark.parametrize("reference", ["Site=North", {"site": "north"}, ["site=north"]])
def test_reference_sets_first_level(read_columns, reference):
    dataset = read_columns({"site": repeat_values("east", "north", "west")}, reference=reference)
    assert dataset.terms[1:] == ("site=east", "site=west")
    assert dataset.X[:3, 1:].tolist() == [[1, 0], [0, 0], [0, 1]]


@pytest.mark.parametrize(
    ("reference", "message"),
    [("north", "COLUMN=LEVEL"), ("size=5", "not a categorical"), ("site=up", "levels of 'site'")],
)
def test_invalid_reference_is_rejected(read_columns, reference, message):
    with pytest.raises(InputError, match=message):
        read_columns({"site": repeat_values("east", "north", "west")}, reference=reference)


@pytest.mark.parametrize(("cell", "message"), [(-1, "negative in row 2"), ("many", "in row 2")])
def test_invalid_weight_is_rejected(read_columns, cell, message):
    with pytest.raises(InputError, match=message):
        read_columns({"n": [cell, *repeat_values(1, 2, 3)[1:]]}, weights="n")


@pytest.mark.parametrize(
    ("negative", "positive"),
    [
        ("control", "case"),
        ("Controls", "asthma"),
        ("survived", "Died"),
        ("no", "yes"),
        ("non-smoker", "smoker"),
        ("no relapse", "Relapse"),
        ("not cured", "cured"),
        ("well", "unwell"),
        ("normal", "abnormal"),
        ("good", "bad"),
        ("discharged", "died"),
        ("legitimate", "fraud"),
        ("nonspam", "spam"),
        (0, 1),
    ],
)
def test_usual_label_pair_decides_positive_class(read_columns, negative, positive):
    dataset = read_columns({"status": repeat_values(positive, negative)})
    assert (dataset.classes, dataset.y[0], dataset.notes) == ((negative, positive), 1, ())


@pytest.mark.parametrize("cell", ["(1.5)", "1.5-"])
def test_accounting_negative_is_rejected_with_advice(read_columns, cell):
    with pytest.raises(InputError, match=r"in row 2.*minus sign in front"):
        read_columns({"change": [cell, *repeat_values(1.5, 2.5)[1:]]})


def test_other_label_pair_gets_note(read_columns):
    columns = {"status": repeat_values("red", "blue")}
    assert "Took 'red' as the positive class; positive='blue'" in read_columns(columns).notes[0]
    assert read_columns(columns, positive="red").notes == ()
