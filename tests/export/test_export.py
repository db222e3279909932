import pytest

import separatrix as sx
from separatrix.cli.main import run_command
from separatrix.export.program import build_program


def test_command_exports_model_file_or_directory(tmp_path):
    sx.save_model(sx.linear_rule({"age": 0.5}, -30, (0, 1)), tmp_path / "model.json")
    for source, name in ((tmp_path, "rule.html"), (tmp_path / "model.json", "rule.xlsx")):
        assert run_command(["export", str(source), "--out", str(tmp_path / name)]) == 0
    assert "<td>age</td><td>0.5</td>" in (tmp_path / "rule.html").read_text("utf-8")
    assert (tmp_path / "rule.xlsx").read_bytes().startswith(b"PK")


def test_variable_with_zero_coefficient_has_no_field():
    program = build_program(sx.linear_rule({"a": 1, "b": 0, "c": 2}, 0, (0, 1)).model_)
    assert [field.name for field in program.fields] == ["a", "c"]


def test_unknown_suffix_is_rejected(tmp_path):
    with pytest.raises(sx.InputError, match=r"must end in \.xlsx"):
        sx.export_model(sx.linear_rule({"a": 1}, 0, (0, 1)), tmp_path / "rule.pdf")


def test_unfitted_estimator_is_rejected(tmp_path):
    with pytest.raises(sx.InputError, match="must be a fitted"):
        sx.export_model(sx.FisherLDF(), tmp_path / "rule.html")


def test_unrelated_page_is_not_overwritten(tmp_path):
    (path := tmp_path / "index.html").write_text("<h1>My page</h1>")
    with pytest.raises(sx.InputError, match="not overwritten"):
        sx.export_model(sx.linear_rule({"a": 1}, 0, (0, 1)), path)
