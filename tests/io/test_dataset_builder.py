import pytest

from separatrix import InputError
from separatrix.dataset import Variable
from separatrix.io.files import read_file_dataset
from tests.io.tables import ROW_COUNT, SIZE, STATUS, repeat_values, replace_sizes


def test_text_column_is_one_variable_of_indicators(read_columns):
    dataset = read_columns(
        {"site": repeat_values("south", "North", "east", " north", "North", "east")}
    )
    assert dataset.variables[1] == Variable("site", ("east", "North", "south"))
    assert dataset.X[:4, 1:].tolist() == [[0, 1], [1, 0], [0, 0], [1, 0]]
    assert dataset.get_column_indices((1,)).tolist() == [1, 2]


@pytest.mark.parametrize(
    "levels",
    [("AA", "Aa", "aa"), ("mild", "None", "severe"), ("+", "++", "-"), ("18-25", "<18", ">25")],
)
def test_levels_resembling_numbers_or_missing_tokens_are_kept(read_columns, levels):
    assert read_columns({"kind": repeat_values(*levels)}).variables[1].levels == levels


def test_categorical_option_encodes_numbers_as_levels(read_columns):
    dataset = read_columns({"stage": repeat_values(1, "2.0", 2, "3a")}, categorical="Stage")
    assert dataset.variables[1].levels == ("1", "2", "3a")


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("", [i * i for i in range(ROW_COUNT)]),
        ("n", range(1, ROW_COUNT + 1)),
        ("within", [*range(12), *range(12)]),
        ("shuffled", [1000 + 7 * i % ROW_COUNT for i in range(ROW_COUNT)]),
        ("chart", [1000 + i**3 for i in range(ROW_COUNT)]),
        ("PatientID", repeat_values(907, 13, 5561)),
        ("PID", [7919 * i % 100_003 for i in range(ROW_COUNT)]),
        ("Sample code number", [7919 * i % 100_003 for i in range(ROW_COUNT)]),
        ("subject", [i // 3 for i in range(ROW_COUNT)]),
        ("mouse", [f"m{i // 3}" for i in range(ROW_COUNT)]),
        ("name", [f"person {i}" for i in range(ROW_COUNT)]),
        ("seen", [f"{i + 1}/01/2024" for i in range(ROW_COUNT)]),
        ("seen", repeat_values("3 Jan 2024", "5 Feb 2024", "7 May 2024")),
        ("Visit date", repeat_values(45294, 45299, 45310)),
        ("seen", repeat_values(45294, 45299, 45310)),
        ("remark", ["late", *[""] * (ROW_COUNT - 1)]),
        ("checked", ["yes"] * ROW_COUNT),
        ("blank", [""] * ROW_COUNT),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_non_predictor_column_is_excluded_with_note(read_columns, name, values):
    dataset = read_columns({name: values})
    assert dataset.terms == ("size",)
    assert len(dataset.X) == ROW_COUNT
    assert f"'{name or 'column 3'}'" in dataset.notes[0]


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("Number", repeat_values(3, 5, 4, 7)),
        ("paid", repeat_values(10, 25, 40)),
        ("PID", repeat_values(0, 6, 3, 1, 5)),
        ("ID (mm)", repeat_values(1.5, 2.25, 3)),
        ("platelets", [7919 * i % 100_003 for i in range(ROW_COUNT)]),
        ("constant", [4] * ROW_COUNT),
        ("dose", range(10, 10 + 5 * ROW_COUNT, 5)),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_measurement_resembling_identifier_is_kept(read_columns, name, values):
    assert read_columns({name: values}).terms == ("size", name)


def test_features_override_defaults_and_keep_column_order(read_columns):
    columns = {"n": range(ROW_COUNT), "Weight, kg": SIZE, "body_fat": SIZE}
    assert read_columns(columns, features="Body fat, weight, kg,N").terms == tuple(columns)
    assert read_columns(columns, exclude=["SIZE", "body_fat"]).terms == ("Weight, kg",)


def test_only_predictor_may_be_sequential(write_file):
    rows = "".join(f"{i},{'ab'[i > 3]}\n" for i in range(8))
    assert read_file_dataset(write_file("dose,y\n" + rows)).terms == ("dose",)
    for name in ("id", "No.", ""):
        with pytest.raises(InputError, match=r"No column is left.*row numbers or IDs"):
            read_file_dataset(write_file(f"{name},y\n" + rows))


def test_repeated_column_names_are_made_unique(write_file):
    assert read_file_dataset(write_file("x,x,y\n1.5,2,a\n3,4.5,b\n5,6,a\n")).terms == ("x", "x.2")


@pytest.mark.parametrize(
    "cell", ["<0.5", "12,3.4", "5,1", "about 5", "inf", "1e999", "5 kg", "1_0"]
)
@pytest.mark.parametrize("row", [2, 25])
def test_invalid_numeric_cell_is_reported_with_row(read_columns, cell, row):
    with pytest.raises(InputError, match=rf"Column 'size'.* in row {row}\."):
        read_columns(replace_sizes(**{f"row{row}": cell}))


@pytest.mark.parametrize(
    "values", [repeat_values("<0.5", "<0.5", "<1", ">90", 3.2), [f"{value} kg" for value in SIZE]]
)
def test_mostly_annotated_numbers_are_rejected(read_columns, values):
    with pytest.raises(InputError, match="Column 'dose' should hold finite numbers"):
        read_columns({"dose": values})
    assert read_columns({"dose": values}, exclude="dose").terms == ("size",)


def test_incomplete_rows_are_dropped_once(read_columns):
    missing_cells = replace_sizes(
        row2="", row3="NA", row4=".", row5="?", row6="#N/A", row7="-", row8=" n/A"
    )
    dataset = read_columns(missing_cells | {"status": ["sick", "", *STATUS[2:-1], "NA"]})
    assert dataset.row_ids.tolist() == list(range(9, 25))
    assert dataset.X[:, 0].tolist() == SIZE[7:-1]
    assert dataset.notes[0] == "Left out 2 rows with no 'status'."
    assert "Dropped 6 rows of 22 with missing values in 'size' (6)" in dataset.notes[1]
    assert (dataset.dropped_row_count, dataset.missing_counts) == (6, (("size", 6),))


def test_missing_values_that_empty_a_class_are_rejected(read_columns):
    with pytest.raises(InputError, match=r"'late' \(12\).*No case of class 'sick'"):
        read_columns({"late": [""] * 12 + SIZE[:12]})


def test_missing_code_applies_to_named_column_only(read_columns):
    columns = replace_sizes(row3=0) | {"births": repeat_values(0, 1, 2)}
    assert len(read_columns(columns, missing="Size=0").X) == ROW_COUNT - 1
    with pytest.raises(InputError, match="Did you mean 'size'"):
        read_columns(columns, missing="siz=0")


@pytest.mark.parametrize(("delimiter", "cell"), [(";", "1.234"), (";", "1,234"), (",", "1,234")])
def test_ambiguous_number_requires_decimal_option(read_columns, delimiter, cell):
    columns = {"size": repeat_values(cell, 987, 5)}
    with pytest.raises(InputError, match=rf"'{cell}' in row 2 of column 'size'.*decimal='point'"):
        read_columns(columns, delimiter)
    values = {
        separator: read_columns(columns, delimiter, decimal=separator).X[0, 0] for separator in ".,"
    }
    assert values == {separator: 1.234 if separator in cell else 1234 for separator in ".,"}


def test_other_columns_resolve_ambiguous_number_with_note(read_columns):
    dataset = read_columns({"income": repeat_values("1,234", 987, 5)})
    assert dataset.X[0, 1] == 1234
    assert "Read '1,234' in row 2 of column 'income' as 1234" in dataset.notes[0]
    with pytest.raises(InputError, match="could be 1234 or"):
        read_columns(replace_sizes(row5="1,234"))


def test_percentage_is_parsed_as_fraction(read_columns):
    assert read_columns({"share": repeat_values("12%", "0.5 %", "7%")}).X[:3, 1].tolist() == [
        0.12,
        0.005,
        0.07,
    ]


def test_default_target_is_only_binary_column(read_columns):
    assert read_columns().target == "status"
    with pytest.raises(InputError, match=r"'status' \(sick and well\) and 'sex'.*with target"):
        read_columns({"sex": repeat_values("f", "m")})
    for options in ({"target": " STATUS"}, {"positive": "Sick"}, {"exclude": "sex"}):
        assert read_columns({"sex": repeat_values("f", "m")}, **options).target == "status"


@pytest.mark.parametrize("option", ["target", "features", "exclude", "group", "categorical"])
def test_unknown_column_error_suggests_name(read_columns, option):
    with pytest.raises(InputError, match=r"no column 'sise'\. Did you mean 'size'"):
        read_columns(**{option: "sise"})


@pytest.mark.parametrize("target", [None, "status"])
def test_class_count_other_than_two_is_rejected(read_columns, target):
    with pytest.raises(InputError, match="only one class, 'well'"):
        read_columns({"status": ["well"] * ROW_COUNT}, target=target)
    with pytest.raises(
        InputError, match=r"'wel' \(row 25\).*classes=\['sick', 'well'\].*positive='well'"
    ):
        read_columns({"status": [*STATUS[:-1], "wel"]}, target=target)


def test_classes_and_positive_select_two_classes(read_columns):
    three_classes = {"status": repeat_values("a", "b", "c")}
    pair = read_columns(three_classes, classes="c,A")
    assert (pair.classes, pair.signs[:2].tolist(), len(pair.signs)) == (("c", "a"), [1, -1], 16)
    assert read_columns(three_classes, classes="c,a", positive="c").classes == ("a", "c")
    rest = read_columns(three_classes, positive="b")
    assert (rest.classes, rest.signs[:3].tolist()) == (("not b", "b"), [-1, 1, -1])
    for options in ({"classes": "a"}, {"classes": "a,d"}, {"classes": "a,b", "positive": "c"}):
        with pytest.raises(InputError, match="class"):
            read_columns(three_classes, target="status", **options)


def test_numeric_classes_sort_as_numbers(read_columns):
    assert read_columns({"status": repeat_values(10, "2.0", 2)}).classes == (2, 10)
    assert read_columns({"status": repeat_values(10, 2)}, positive="2.0").classes == (10, 2)


def test_id_option_names_cases_as_written(read_columns):
    tags = [f"{7 * i % ROW_COUNT:03}" for i in range(ROW_COUNT)]
    dataset = read_columns(replace_sizes(row2="") | {"tag": tags}, id="tag")
    assert (dataset.terms, dataset.case_ids.tolist()) == (("size",), tags[1:])


def test_excluded_rows_are_counted_by_reason(read_columns):
    columns = {"status": repeat_values("a", "b", "c", ""), "n": [0, *repeat_values(1, 2, 3)[1:]]}
    dataset = read_columns(columns, classes="a,b", weights="n")
    assert dataset.excluded_row_counts == (
        ("with no 'status'", 6),
        ("of other classes", 6),
        ("with no positive weight", 1),
    )
