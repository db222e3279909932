import json
from dataclasses import fields

import pytest

from separatrix.cli.data_options import DataOptions
from separatrix.cli.main import run_command
from separatrix.io.dataset_builder import DataSelection
from separatrix.io.formats.options import ReadOptions

TEXT = """\
who:größe:stage:extra:sex:class
a:1,250:1:5:f:x
a:2,500:2:3:m:y
b:999:1:4:f:x
b:3,750:3:9:f:z
c:1,500:2:1:m:x
c:4,125:3:2:m:y
d:2,250:3:7:f:x
d:3,125:1:8:m:y
"""
OPTIONS = "--delimiter : --decimal comma --encoding cp850 --header-row 1 --missing 999"
SELECTION = "--target class --classes x,y --positive x --categorical stage --group who"


def test_every_reader_setting_has_an_option():
    settings = {
        field.name
        for options_class in (ReadOptions, DataSelection)
        for field in fields(options_class)
    }
    assert {field.name for field in fields(DataOptions)} == {"data", *settings} - {
        "subsets",
        "allow_multiclass",
        "allow_one_class",
    }


@pytest.mark.parametrize("columns", ["--exclude extra,sex", "--features stage,größe"])
def test_options_are_passed_to_reader(tmp_path, capsys, columns):
    (path := tmp_path / "data.txt").write_text(TEXT, encoding="cp850")
    options = f"--method fisher --json {OPTIONS} {SELECTION} {columns}".split()
    assert run_command(["fit", str(path), *options]) == 0
    result = json.loads(capsys.readouterr().out)
    assert (result["n"], result["classes"]) == (6, ["y", "x"])
    assert list(result["coefficients"]) == ["größe", "stage=2", "stage=3"]
