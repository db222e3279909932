import struct

import numpy as np
import pandas as pd
import pyreadstat
import pytest

from separatrix import InputError, read_table
from separatrix.io.files import read_file_dataset
from tests.io.tables import ROW_COUNT, SIZE, join_notes, repeat_values

CODES = [0.0] * 12 + [1.0] * 12


@pytest.fixture
def write_spss(tmp_path):
    def write_spss(columns=None, labels=None, **options):
        table = pd.DataFrame({"size": SIZE, "status": CODES} | (columns or {}))
        path = tmp_path / "data.sav"
        pyreadstat.write_sav(table, path, variable_value_labels=labels, **options)
        return path

    return write_spss


def test_value_labels_define_categories_except_on_scales(write_spss):
    path = write_spss(
        {"agree": repeat_values(1, 2, 3, 9), "site": repeat_values(1, 2, 3)},
        {"agree": {1: "no", 2: "partly", 3: "yes"}, "site": {1: "west", 2: "east", 3: "north"}},
        variable_measure={"agree": "ordinal", "site": "nominal"},
        missing_ranges={"agree": [9]},
    )
    dataset = read_file_dataset(path)
    assert dataset.terms == ("size", "agree", "site=east", "site=north")
    assert dataset.X[:4, 1].tolist() == [1, 2, 3, 1]


@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        ({0: "Survived", 1: "Died"}, ("Survived", "Died")),
        ({0: "Died", 1: "Survived"}, ("Died", "Survived")),
        ({1: "Yes", 2: "No"}, ("No", "Yes")),
        ({1: "Urban", 2: "Rural"}, ("Urban", "Rural")),
    ],
)
def test_positive_class_follows_codes_then_labels(write_spss, labels, expected):
    path = write_spss({"status": np.array(CODES) + min(labels)}, {"status": labels})
    assert read_file_dataset(path).classes == expected


@pytest.mark.parametrize("options", [{"positive": 1}, {"positive": "urban"}, {"classes": "2,1.0"}])
def test_class_options_take_code_or_label(write_spss, options):
    path = write_spss({"status": np.array(CODES) + 1}, {"status": {1: "Urban", 2: "Rural"}})
    assert read_file_dataset(path, **options).classes == ("Rural", "Urban")


@pytest.mark.parametrize(
    ("missing", "labels"),
    [("smoke=9", {9: "refused"}), ("smoke=Refused", {9: "refused"}), ("smoke=9", {})],
)
def test_missing_option_takes_code_or_label(write_spss, missing, labels):
    path = write_spss({"smoke": repeat_values(1, 2, 9)}, {"smoke": {1: "yes", 2: "no"} | labels})
    dataset = read_file_dataset(path, target="status", missing=missing)
    assert (dataset.row_count, dataset.terms) == (16, ("size", "smoke=no"))


def test_distinct_codes_stay_distinct_whatever_their_labels(write_spss):
    labels = {1: "NA", 2: "Other", 3: "other", 4: "EU", 5: "EU", 6: "none"}
    dataset = read_file_dataset(write_spss({"area": repeat_values(*labels)}, {"area": labels}))
    assert dataset.row_count == ROW_COUNT
    assert dataset.variables[1].levels == ("NA", "Other", "other", "EU (4)", "EU (5)", "none")


@pytest.mark.parametrize("text_width", [3, 20, 255, 300, 504, 700])
def test_spss_weight_variable_is_frequency_weight(write_spss, text_width):
    counts = repeat_values(3.0, 1.0, 0.0, 12.0)
    path = write_spss({"remark": ["x" * text_width] * ROW_COUNT, "count": counts})
    content = bytearray(path.read_bytes())
    # pyreadstat writes no weight variable. The header's case size is the last variable's offset.
    struct.pack_into("<i", content, 76, *struct.unpack_from("<i", content, 68))
    path.write_bytes(content)
    dataset = read_file_dataset(path)
    assert dataset.terms == ("size",)
    assert dataset.sample_weight.tolist() == [count for count in counts if count]
    assert "weight variable 'count'" in join_notes(dataset)
    assert read_file_dataset(path, weights="none").sample_weight is None


def test_portable_weight_variable_is_frequency_weight(tmp_path):
    table = pd.DataFrame({"SIZE": SIZE, "STATUS": CODES, "N": repeat_values(2.0, 5.0, 1.0)})
    pyreadstat.write_por(table, path := tmp_path / "data.por")
    assert read_file_dataset(path).sample_weight is None
    text = path.read_bytes().replace(b"\r\n", b"").replace(b"43/5C/", b"43/5C/61/N", 1)[:-4]
    path.write_bytes(b"".join(text[i : i + 80] + b"\r\n" for i in range(0, len(text), 80)))
    assert read_file_dataset(path).sample_weight.tolist() == table["N"].tolist()


@pytest.mark.parametrize(
    ("suffix", "display_format", "value", "expected"),
    [
        ("sav", "MOYR8", 13797216000, "2020-01-01"),
        ("sav", "QYR8", 13797216000, "2020-01-01"),
        ("sav", "WKYR10", 13797216000, "2020-01-01"),
        ("dta", "%tm", 722, "2020-03-01"),
        ("dta", "%tq", 241, "2020-04-01"),
        ("dta", "%th", 121, "2020-07-01"),
        ("dta", "%tw", 3121, "2020-01-08"),
        ("dta", "%tdDD/NN/CCYY", 21915, "2020-01-01"),
        ("xpt", "MONYY7.", 21915, "2020-01-01"),
        ("xpt", "YYQ6.", 21915, "2020-01-01"),
    ],
)
def test_period_formats_are_dates(tmp_path, suffix, display_format, value, expected):
    writer = getattr(pyreadstat, f"write_{suffix}".replace("xpt", "xport"))
    table = pd.DataFrame({"size": SIZE, "status": CODES, "seen": repeat_values(value, np.nan)})
    writer(table, path := tmp_path / f"data.{suffix}", variable_format={"seen": display_format})
    assert read_table(path)["seen"][0] == expected
    assert "'seen': dates" in join_notes(read_file_dataset(path))


def test_encoding_option_applies_to_spss_files(write_spss):
    path = write_spss({"site": repeat_values("north", "QQQQQ")})
    path.write_bytes(path.read_bytes().replace(b"QQQQQ", "север".encode("cp1251")))
    assert read_table(path, encoding="cp1251")["site"][1] == "север"
    with pytest.raises(InputError, match="Give the right encoding"):
        read_table(path)
