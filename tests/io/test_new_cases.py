import numpy as np
import pandas as pd
import pytest

from separatrix import InputError
from separatrix.dataset import Variable
from separatrix.io.formats.options import ReadOptions
from separatrix.io.inputs import build_dataset
from separatrix.io.new_cases import encode_frame_cases, encode_table_cases
from separatrix.io.tables import open_table
from tests.io.tables import repeat_values

SMOKE = Variable(
    "smoke", ("never", "NA", "now"), value_labels=(("1", "never"), ("2", "NA"), ("3", "now"))
)
NUMERIC = (Variable("age"), Variable("bili"))
BODY = "B,50,0.1\nC,70,1.5\nD,61,0.4\n"


@pytest.fixture
def encode_text(write_file):
    def encode_text(variables, text, allow_missing=False, **options):
        table = open_table(write_file(text), ReadOptions(**options), variables)
        return encode_table_cases(variables, table, allow_missing)

    return encode_text


@pytest.mark.parametrize("cells", [("1", "3.0", "2"), ("never", "Now", "NA")])
def test_new_cases_may_hold_codes_or_labels(encode_text, cells):
    cases = encode_text([SMOKE], "x,smoke\n" + "".join(f"1.5,{cell}\n" for cell in cells))
    assert (cases.X.tolist(), cases.problems) == ([[0, 0], [0, 1], [1, 0]], {})


def test_labeled_scale_may_hold_labels(encode_text):
    variable = Variable("agree", value_labels=(("1", "no"), ("2", "partly"), ("3", "yes")))
    assert encode_text([variable], "x,agree\n1.5,yes\n2.5,No\n").X.tolist() == [[3], [1]]


def test_numeric_labels_are_distinguished_from_codes():
    variable = Variable("n", ("0", "1", "2"), value_labels=(("1", "0"), ("2", "1"), ("3", "2")))
    for cells in ([0, 1, 2], [1, 2, 3]):
        cases = encode_frame_cases([variable], pd.DataFrame({"n": cells}))
        assert cases.X.tolist() == [[0, 0], [1, 0], [0, 1]]
    with pytest.raises(InputError, match="codes or its value labels"):
        encode_frame_cases([variable], pd.DataFrame({"n": [1, 2]}))


@pytest.mark.parametrize("options", [{"decimal": "comma"}, {}])
def test_model_remembers_decimal_separator(read_columns, encode_text, options):
    columns = {"size": repeat_values("1,5", "2,25", 3), "income": repeat_values("6.425", 987, 5)}
    variables = read_columns(columns, ";", **options).variables
    assert encode_text(variables, "size,income\n2,6.425\n").X.tolist() == [[2, 6425]]
    assert encode_text(variables, "size,income\n2.5,6.425\n").X.tolist() == [[2.5, 6.425]]


def test_bare_percentage_is_not_scored(read_columns, encode_text):
    variables = read_columns({"share": repeat_values("55%", "40%", "7%")}).variables
    cases = encode_text(variables, "size,share\n5.5,55\n5.5,0.4\n")
    assert list(cases.problems) == [0]
    assert "percent sign" in cases.problems[0]


@pytest.mark.parametrize("header_row", [None, 1])
def test_first_case_of_only_text_is_kept(encode_text, header_row):
    cases = encode_text(NUMERIC, "name,age,bili\nA,unknown,pending\n" + BODY, header_row=header_row)
    assert (len(cases.X), list(cases.problems)) == (4, [0])


@pytest.mark.parametrize("units", [",years,mg/dl", ",-,-"])
def test_unit_row_is_skipped(encode_text, units):
    cases = encode_text(NUMERIC, f"name,age,bili\n{units}\n{BODY}")
    assert (cases.X[:, 0].tolist(), cases.problems) == ([50, 70, 61], {})


def test_escaped_formula_matches_its_level(encode_text):
    variables = [Variable("-log p"), Variable("test", ("+ve", "-ve"))]
    cases = encode_text(variables, "'-log p,test,predicted\n1.5,'-ve,'+ve\n2.5,'+ve,'-ve\n")
    assert cases.X.tolist() == [[1.5, 1], [2.5, 0]]


def test_probable_missing_code_is_not_scored(encode_text):
    text = "name,age,bili\n" + BODY + "E,999,0.3\n"
    assert list(encode_text(NUMERIC, text).problems) == [3]
    assert encode_text(NUMERIC, text, not_missing="age=999").X[3, 0] == 999


def test_allow_missing_leaves_nan_only_for_missing_cells(encode_text):
    variables = [Variable("age"), Variable("site", ("a", "b", "c"))]
    cases = encode_text(variables, "age,site\n50,b\n,b\n60,\n61,z\nold,a\n", allow_missing=True)
    np.testing.assert_array_equal(cases.X[:3], [[50, 1, 0], [np.nan, 1, 0], [60, np.nan, np.nan]])
    assert list(cases.problems) == [3, 4]


def test_declared_level_without_training_case_is_scored_as_reference():
    X = pd.DataFrame({"site": pd.Categorical(list("bcbca"), list("acb"))})
    dataset = build_dataset(X[:4], [0, 0, 1, 1])
    assert dataset.terms == ("site=b",)
    cases = encode_frame_cases(dataset.variables, X)
    assert (cases.X[:, 0].tolist(), cases.problems) == ([1, 0, 1, 0, 0], {})


def test_integer_column_names_are_matched_by_name():
    X = pd.DataFrame([[1.5, 7], [2.5, 9]])
    variables = build_dataset(X, [0, 1]).variables
    assert encode_frame_cases(variables, X[[1, 0]]).X.tolist() == X.to_numpy().tolist()


def test_genotypes_match_by_letter_case(encode_text):
    variable = Variable("gene", ("AA", "Aa", "aa", "failed"))
    cases = encode_text([variable], "x,gene\n1.5,aa\n2.5,FAILED\n3.5,aA\n")
    assert (cases.X[:2].tolist(), list(cases.problems)) == ([[0, 1, 0], [0, 0, 1]], [2])
