import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse

from separatrix import InputError
from separatrix.io.files import read_dataset, read_file_dataset
from separatrix.io.inputs import build_dataset

X = np.array([[1.0, 5.0], [2.0, 7.0], [4.0, 6.0], [3.0, 9.0]])
Y = ["b", "a", "a", "b"]
COLUMNS = {"size": [1.5, 2, 4, 3], "old": [True, False, True, True], "site": list("nsen")}


@pytest.mark.parametrize(
    "convert", [np.ndarray.tolist, np.asfortranarray, sparse.csr_array, pd.DataFrame, pl.DataFrame]
)
@pytest.mark.parametrize(
    "labels", [list, np.array, pd.Series, pd.Categorical, pd.DataFrame, pl.Series]
)
def test_all_containers_give_same_dataset(convert, labels):
    dataset = build_dataset(convert(X.astype(int)), labels(Y))
    np.testing.assert_array_equal(dataset.X, X, strict=True)
    assert dataset.X.flags.c_contiguous
    assert (dataset.classes, dataset.signs.tolist()) == (("a", "b"), [1, -1, -1, 1])


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_frame_keeps_names_and_encodes_text(frame):
    dataset = build_dataset(
        frame(COLUMNS), pd.Series(Y, name="result"), groups=["q", "p", "q", "r"]
    )
    assert (dataset.terms, dataset.target) == (("size", "old", "site=n", "site=s"), "result")
    assert dataset.X[:3].tolist() == [[1.5, 1, 1, 0], [2, 0, 0, 1], [4, 1, 0, 0]]
    assert dataset.groups.tolist() == [1, 0, 1, 2]


@pytest.mark.parametrize("pair", [(False, True), (2, 10), (-0.5, 0.5), ("NA", "na")])
def test_labels_keep_values_and_types(pair):
    classes = build_dataset(X, np.array(pair)[[1, 0, 0, 1]]).classes
    assert (classes, type(classes[0])) == (pair, type(pair[0]))


def test_dataset_copies_input():
    assert not np.shares_memory(build_dataset(X, Y).X, X)


def build_rows_with_cell(value):
    return [[1.0, 5.0], [2.0, 7.0], [4.0, value], [3.0, 9.0]]


@pytest.mark.parametrize(
    ("x", "y", "message"),
    [
        (build_rows_with_cell(np.nan), Y, "'x1' has NaN or a missing value in row 2"),
        (build_rows_with_cell(None), Y, "'x1' has NaN or a missing value in row 2"),
        (np.ma.masked_equal(X, 6), Y, "'x1' has NaN or a missing value in row 2"),
        (
            pd.DataFrame(build_rows_with_cell(None)).convert_dtypes(),
            Y,
            "'1' has NaN or a missing value",
        ),
        (pl.DataFrame({"site": ["n", None, "s", "n"]}), Y, "'site' has NaN or a missing value"),
        (build_rows_with_cell(-np.inf), Y, "'x1' has infinity in row 2"),
        (build_rows_with_cell("<0.5"), Y, "'x1'.*'<0.5' in row 2"),
        (X * 1j, Y, "complex"),
        (pd.DataFrame({"day": pd.date_range("2024", periods=4)}), Y, "'day' holds dates"),
        (pd.DataFrame({"name": list("pqrs")}), Y, "'name' has different text in every row"),
        (pd.DataFrame(X, columns=["a", "a"]), Y, "more than one column named 'a'"),
        ([], [], "empty"),
        (X[:, :0], Y, "empty"),
        (pd.DataFrame({"a": []}), [], "empty"),
        (X[None], Y, "3-dimensional"),
        ([[1, 2], [3]], Y[:2], "differ in length"),
        (X, Y[:3], "X has 4 rows, but y has 3 values"),
        (X, None, "y has"),
        (X, ["a"] * 4, "only one class, 'a'"),
        (X, list("abca"), "3 classes"),
        (X, [0, 1, np.nan, 1], "y has NaN or a missing value in row 2"),
        (X, ["a", None, "b", "a"], "y has NaN or a missing value in row 1"),
        (X, [0, np.inf, 0, 0], "infinity"),
        (X, [1, "a", 1, "a"], "mixes types"),
    ],
)
def test_invalid_input_error_names_cause(x, y, message):
    with pytest.raises(InputError, match=message):
        build_dataset(x, y)


def test_row_counter_gets_note():
    frame = pd.DataFrame({"size": np.sin(np.arange(12)), "n": np.arange(12)})
    assert "row numbers in 'n'" in build_dataset(frame, Y * 3).notes[-1]


def test_read_dataset_matches_command_dataset(tmp_path):
    path = tmp_path / "data.csv"
    path.write_text("id,size,site,y\n7,1.5,n,a\n3,,s,b\n9,2.5,E,b\n4,3,s,a\n5,1,n,b\n8,2,s,a\n")
    X, y = read_dataset(path)
    from_frame, from_file = build_dataset(X, y), read_file_dataset(path)
    assert (from_frame.variables, from_frame.classes) == (from_file.variables, from_file.classes)
    np.testing.assert_array_equal(
        np.c_[from_frame.X, from_frame.signs], np.c_[from_file.X, from_file.signs]
    )
    assert X.index.tolist() == [2, 4, 5, 6, 7]


def test_bundled_file_avoids_slow_imports():
    code = (
        "import sys; from separatrix.io.files import read_file_dataset;"
        "read_file_dataset('banknote'); print({'numba', 'scipy', 'clevercsv'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
