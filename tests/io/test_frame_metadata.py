import pickle

import numpy as np
import pandas as pd
import pytest

from separatrix import InputError, read_dataset
from separatrix.io.files import read_file_dataset
from separatrix.io.inputs import build_dataset
from tests.io.tables import ROW_COUNT, SIZE, repeat_values, replace_sizes

COLUMNS = {"who": [i // 2 for i in range(ROW_COUNT)], "n": repeat_values(1, 4, 2)}
OPTIONS = {"positive": "well", "group": "who", "weights": "n"}


@pytest.mark.parametrize("impute", [False, True])
def test_read_dataset_result_equals_command_dataset(write_columns, impute):
    sites = repeat_values("east", "north", "", "west")
    path = write_columns(COLUMNS | replace_sizes(row5=77) | {"site": sites})
    options = OPTIONS | {"missing": "size=77", "reference": "site=west", "impute": impute}
    actual, expected = (
        build_dataset(*read_dataset(path, **options)),
        read_file_dataset(path, **options),
    )
    for name in ("classes", "variables", "notes", "dropped_row_count", "missing_counts"):
        assert getattr(actual, name) == getattr(expected, name)
    for name in ("X", "y", "groups", "sample_weight"):
        np.testing.assert_array_equal(getattr(actual, name), getattr(expected, name))


def test_metadata_follows_selected_rows(write_columns, tmp_path):
    X, y = read_dataset(write_columns(COLUMNS), **OPTIONS)
    X.to_parquet(tmp_path / "X.parquet")
    rows = [20, 1, 0, 13]
    for predictors, labels in [
        (X[["size"]].iloc[rows], y.iloc[rows]),
        (X.to_numpy()[rows], pickle.loads(pickle.dumps(y)).iloc[rows]),
        (pd.read_parquet(tmp_path / "X.parquet").iloc[rows], y.to_numpy()[rows]),
    ]:
        dataset = build_dataset(predictors, labels)
        assert dataset.classes == ("sick", "well")
        assert (dataset.groups.tolist(), dataset.weights.tolist()) == ([2, 0, 0, 1], [2, 4, 1, 4])


def test_arguments_override_metadata(write_columns):
    X, y = read_dataset(write_columns(COLUMNS), **OPTIONS)
    dataset = build_dataset(X, y, groups=False, positive="sick", sample_weight=False)
    assert (dataset.classes[1], dataset.groups, dataset.sample_weight) == ("sick", None, None)
    assert build_dataset(X, y == "sick").classes == (False, True)


def test_reset_index_is_rejected_if_rows_have_groups(write_columns):
    X, y = read_dataset(write_columns(COLUMNS), group="who")
    with pytest.raises(InputError, match="pass groups"):
        build_dataset(X.reset_index(drop=True), y.reset_index(drop=True))


def test_subsets_ignore_missing_values_in_other_columns():
    X = pd.DataFrame({"size": SIZE, "unused": np.nan})
    assert build_dataset(X, repeat_values(0, 1), subsets=["size"]).terms == ("size",)


@pytest.mark.parametrize(
    ("weights", "message"),
    [([1, 2], "shape"), (repeat_values(1, -1), "negative"), (repeat_values(1, 0), "class '1'")],
)
def test_invalid_sample_weight_is_rejected(weights, message):
    with pytest.raises(InputError, match=message):
        build_dataset(SIZE, repeat_values(0, 1), sample_weight=weights)
