import csv
import io
import json
import shutil

import numpy as np
import pandas as pd
import pytest

from separatrix import FisherLDF, LogisticLDF, linear_rule, load_dataset, save_model
from separatrix.cli.main import run_command
from separatrix.dataset import Variable
from separatrix.io.formats import delimited
from separatrix.persistence.model_file import write_model
from separatrix.preprocessing.items import Item
from tests.model.cards import build_card_model
from tests.support import TESTS_DIRECTORY, load_frame

# score = 4 size + 17 [north] + 12 [south] - 25, and "sick" from zero up; 999 is a missing size.
MODEL_PATH = TESTS_DIRECTORY / "persistence" / "saved" / "model-1-linear.json"
RESULT_COLUMNS = ["predicted", "score", "on_boundary"]


@pytest.fixture
def predict(tmp_path, monkeypatch, capsys):
    """Runs the command on a file with the given text, and returns (status, rows, notes)."""
    monkeypatch.chdir(tmp_path)

    def run_predict(text, *options, model=MODEL_PATH, data="new.csv"):
        if text is not None:
            (tmp_path / data).write_text(text, encoding="utf-8")
        status = run_command(["predict", str(model), data, *options])
        out, err = capsys.readouterr()
        return status, out if "--json" in options else list(csv.reader(io.StringIO(out))), err

    return run_predict


@pytest.mark.parametrize("single_pass_bytes", [0, 10**6])
def test_every_row_and_cell_is_kept_as_written(predict, monkeypatch, single_pass_bytes):
    monkeypatch.setattr(delimited, "_MAX_SINGLE_PASS_BYTES", single_pass_bytes)
    records = [
        ["Code", " SITE", "note", "Size", "empty"],
        ["007", "North ", 'says "hi",\ntwice', "3.00", ""],
        ["008", "east", "N/A", "-1.5", ""],
        ["NA", "NA", "NA", "NA", "NA"],
        ["010", "west", "+3", "1e1", ""],
        ["011", "south", "é", "<0.5", ""],
        ["012", "south", "", "999", ""],
        ["013", "", "", "", ""],
    ]
    csv.writer(text := io.StringIO()).writerows(records)
    status, rows, notes = predict(text.getvalue())
    assert (status, [row[:5] for row in rows]) == (0, records)
    assert rows[0][5:] == [*RESULT_COLUMNS, "not_scored"]
    assert [row[5] for row in rows[1:]] == ["sick", "well", "", "", "", "", ""]
    assert [float(row[6]) for row in rows[1:3]] == pytest.approx([4, -31])
    assert [row[8] for row in rows[4:7]] == [
        "site 'west' is an unseen category",
        "size '<0.5' is not a number",
        "size is missing",
    ]
    assert "Could not score 5 rows of 7: row 4 (" in notes


@pytest.mark.parametrize(
    "text",
    [
        "site,size\neast,?\nsouth,<0.5\nsouth,3.5\n",
        "size,site\n2.25,\nNA,east\n2.25,north\nNA,east\n",
        "site,size\neast,7\nNew York City,\n",
        "site,size\neast,7\n,<0.5\n",
    ],
)
def test_incomplete_cases_are_not_dropped_as_titles_or_footnotes(predict, text):
    assert [",".join(row[:2]) for row in predict(text)[1]] == text.splitlines()


def test_decimal_comma_file_gives_identical_scores(predict):
    clean = predict("size,site\n1.5,north\n7.25,east\n")[1]
    formatted = predict("New cases;;\n;;\nsite;;SIZE\nNORTH;;1,5\n;;\neast;;7,25\n")[1]
    assert clean[0] == ["size", "site", *RESULT_COLUMNS]
    assert [row[2:] for row in formatted] == [row[2:] for row in clean]


def test_workbook_input(predict):
    pd.DataFrame({"size": [7, 1.5], "site": ["east", "east"]}).to_excel("new.xlsx", index=False)
    rows = predict(None, data="new.xlsx")[1]
    assert [row[:3] for row in rows[1:]] == [["7", "east", "sick"], ["1.5", "east", "well"]]


def test_formulas_stay_text(predict):
    save_model(linear_rule({"a+b": 1}, 0, ["@no", "=1+1"]), "rule.json")
    rows = predict("a+b,=cmd\n-2,=A1\n2,-x\n", model="rule.json")[1]
    assert [row[:3] for row in rows] == [
        ["a+b", "'=cmd", "predicted"],
        ["-2", "'=A1", "'@no"],
        ["2", "'-x", "'=1+1"],
    ]


def test_boundary_cases_are_predicted_positive(predict):
    X, y = load_dataset("exam")
    save_model(linear_rule(dict.fromkeys(X, 1), -36, ["fail", "pass"]), "rule.json")
    results = pd.DataFrame(json.loads(predict(None, "--json", model="rule.json", data="exam")[1]))
    assert results.predicted.tolist() == y.tolist()
    assert results.on_boundary.tolist() == (X.sum(axis=1) == 36).tolist()
    assert results.row.tolist() == list(range(2, 126))


def test_three_classes_have_a_risk_each(predict):
    X, _ = load_dataset("iris")
    rule = FisherLDF().fit(X, pd.qcut(X["Petal.Length"], 3, labels=False))
    save_model(rule, "rule.json")
    rows = predict(None, model="rule.json", data="iris")[1]
    assert [int(row[5]) for row in rows[1:]] == rule.predict(X).tolist()
    assert rows[0][8:] == ["risk_0", "risk_1", "risk_2"]
    assert [list(map(float, row[8:])) for row in rows[1:]] == rule.predict_proba(X).tolist()
    for _ in range(2):
        assert predict(None, "--out", "out.csv", model="rule.json", data="iris")[0] == 0


def test_levels_that_differ_only_in_case(predict):
    genes = pd.DataFrame({"gene": ["AA", "Aa", "aa"] * 2})
    rule = FisherLDF().fit(genes, [0, 0, 1, 0, 1, 1])
    save_model(rule, "rule.json")
    rows = predict("gene\naa\nAA\nBB\n", model="rule.json")[1]
    assert [row[1] for row in rows[1:]] == ["1", "0", ""]


def test_input_column_named_like_a_result_is_renamed(predict):
    rows = predict("score,size,site\n88,7,east\n")[1]
    assert (rows[0], rows[1][0]) == (["input_score", "size", "site", *RESULT_COLUMNS], "88")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("sise,site\n1,east\n", "needs 'size', which the data does not have. Did you mean 'sise'?"),
        ("size,site,size\n1,east,2\n", "more than one column named 'size'"),
        ("Size,site,SIZE\n1,east,2\n", "Cannot tell which column is 'size'"),
        ("size;site\n1.234;east\n", "--decimal"),
        ("size,site\n", "no rows"),
        ("size,site\n1,west\n,east\n", "Could not score 2 rows of 2: row 2 (site 'west'"),
    ],
)
def test_invalid_input_exits_with_one_message(predict, text, message):
    status, rows, notes = predict(text)
    assert (status, rows, notes.count("\n")) == (2, [], 1)
    assert message in notes


def test_out_replaces_only_earlier_predictions(predict, tmp_path):
    shutil.copy(MODEL_PATH, "model.json")
    for text in ("size,site\n,east\n1,east\n", "size,site\n7,east\n"):
        assert predict(text, "--out", "out.csv", model=".")[:2] == (0, [])
    written = (tmp_path / "out.csv").read_text()
    assert written.splitlines()[1].startswith("7,east,sick,")
    (tmp_path / "annotated.csv").write_text(written.replace("\n", ",checked\n"))

    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    for out in ("out.csv", "new.csv", "model.json", "annotated.csv"):
        status, _, notes = predict(None, "--out", out, model="model.json", data="out.csv")
        assert (status, "not overwritten" in notes) == (2, True)
    assert before == {path: path.read_bytes() for path in tmp_path.iterdir()}


def test_risk_is_the_positive_class_probability(predict):
    X, y = load_dataset("iris")
    rule = LogisticLDF(cutoff=0.1, positive="versicolor").fit(X, y)
    save_model(rule, "rule.json")
    results = pd.DataFrame(json.loads(predict(None, "--json", model="rule.json", data="iris")[1]))
    assert results.risk.tolist() == rule.predict_proba(X)[:, 0].tolist()
    assert results.score.tolist() == (-rule.decision_function(X)).tolist()
    assert results.risk.mean() == pytest.approx(0.5)


def test_workbook_output_has_typed_cells(predict):
    save_model(FisherLDF().fit(pd.DataFrame({"x": [1, 2, 4, 5]}), ["=a", "=a", "b", "b"]), "m.json")
    for _ in range(2):
        assert predict("x,note\n1.5,=1+1\n,k\n3,k\n", "--out", "out.xlsx", model="m.json")[0] == 0
    table = pd.read_excel("out.xlsx", engine="openpyxl")
    assert table.iloc[0].tolist()[:3] == [1.5, "=1+1", "=a"]
    assert table.risk[2] == 0.5 and table.not_scored[1] == "x is missing"


def test_imputing_model_scores_incomplete_cases(predict):
    X, y = load_frame("pima", ["glu", "bmi"])
    X.assign(ill=y).to_csv("train.csv", index=False)
    options = "--method logit --impute --log glu --save rule.json --json"
    assert run_command(["fit", "train.csv", *options.split()]) == 0
    median = X.glu.quantile(0.5, interpolation="lower")
    _, _, notes = predict(f"glu,bmi\n,30\n{median},30\n0,30\n", "--out=o.csv", model="rule.json")
    table = pd.read_csv("o.csv")
    expected = LogisticLDF().fit(X.assign(glu=np.log(X.glu)), y)
    risk = expected.predict_proba([[np.log(median), 30]])[0, 1]
    assert table.risk[:2].tolist() == pytest.approx([risk, risk])
    assert "no logarithm" in table.not_scored[2] and "Imputed missing values in row 2." in notes


def test_model_keeps_its_decimal_separator(predict, tmp_path):
    (tmp_path / "train.csv").write_text("x;y\n1,5;a\n2,5;a\n8,5;b\n9,5;b\n")
    assert run_command(["fit", "train.csv", "--decimal=comma", "--save=rule.json"]) == 0
    predict("x;id\n1,425;p\n8,125;q\n", "--out=o.csv", model="rule.json")
    assert pd.read_csv("o.csv").predicted.tolist() == ["a", "b"]
    predict("x;id\n1.425;p\n", "--out=o.csv", model="rule.json")
    assert pd.read_csv("o.csv").predicted.tolist() == ["b"]


def test_first_case_of_only_text_is_kept(predict):
    rows = predict("name,size,site\nA,unknown,pending\nB,5,east\nC,7,east\nD,6,north\n")[1]
    assert [row[0] for row in rows] == ["name", "A", "B", "C", "D"]


def test_output_can_be_scored_again(predict):
    save_model(FisherLDF().fit(pd.DataFrame({"hiv": ["+ve", "-ve"] * 2}), [1, 0] * 2), "rule.json")
    predict("hiv,id\n+ve,p\n-ve,q\n", "--out=o.csv", model="rule.json")
    results = json.loads(predict(None, "--json", model="rule.json", data="o.csv")[1])
    assert [result["predicted"] for result in results] == [1, 0]


def test_id_column_names_the_cases(predict):
    _, output, notes = predict("code,size,site\n007,7,east\n008,,east\n", "--json", "--id=code")
    assert [entry["id"] for entry in json.loads(output)] == ["007", "008"]
    assert "row 3, '008' (size is missing)" in notes


def test_card_needs_only_its_own_columns_and_gives_its_total(predict, tmp_path):
    variables = (Variable("age"), Variable("unused"), Variable("dose"))
    points_by_item = {Item((0,), ">=", 60): 3, Item((2,), "<", 0.5): 1}
    write_model("card.json", build_card_model(variables, points_by_item, 4))
    for _ in range(2):
        assert predict("dose,age\n0.2,60\n0.5,59\n", "--out=o.csv", model="card.json")[0] == 0
    header, *rows = (tmp_path / "o.csv").read_text().splitlines()
    assert header == "dose,age,predicted,score,on_boundary,total_points,risk"
    assert rows[0] == "0.2,60,ill,0.5,False,4,0.5" and rows[1].startswith(
        "0.5,59,well,-3.5,False,0,"
    )
