from pathlib import Path

import numpy as np
import pytest

import separatrix as sx
from tests.support import assert_close, load_frame


@pytest.fixture
def cohort(command):
    X, y = load_frame("pima")
    sx.save_model(sx.LogisticLDF().fit(X[["glu", "bmi"]][:100], y[:100]), "model.json")
    sx.save_model(sx.RevisedLPOLDF().fit(X[["age"]][:100], y[:100]), "other.json")
    return X.assign(type=y, site=np.where(X.index % 2, "north", "<b>south</b>"))[100:]


def run_validate(command, table, options=""):
    table.to_csv("cohort.csv", index=False)
    return command(f"validate model.json cohort.csv {options}")


def test_command_matches_the_function(command, cohort, omit_figures):
    cohort = cohort.assign(count=cohort.index % 3, person=cohort.index // 2)
    options = "--prevalence 0.1 --by site --against other.json --weights count --group person"
    content = run_validate(
        command, cohort, f"{options} --positive no --json --out page.html"
    ).json()
    expected = sx.validate(
        *(sx.load_model("model.json"), cohort, cohort["type"]),
        **{"prevalence": 0.1, "by": "site", "against": sx.load_model("other.json")},
        **{"sample_weight": cohort["count"], "groups": cohort["person"], "positive": "No"},
    )
    assert_close([list(row.values()) for row in content["measures"].values()], expected.measures)
    assert_close([row["low"] for row in content["subgroups"]], expected.subgroups["low"])
    assert_close([row["p_value"] for row in content["comparison"]], expected.comparison["p_value"])
    page = Path("page.html").read_text(encoding="utf-8")
    assert "Decision curve" in page and "&lt;b&gt;south" in page and "<b>south" not in page


def test_unusable_rows_are_excluded_for_both_rules(command, cohort):
    cohort.loc[100, "glu"] = cohort.loc[101, "age"] = cohort.loc[102, "type"] = None
    run = run_validate(command, cohort, "--against other.json")
    assert "of 97 cases" in run.out and "leave out 2 rows" in run.out
    assert "row 2 (glu is missing)" in run.err and "1 row with no 'type'" in run.err


def test_a_card_needs_only_the_columns_of_its_items(command, cohort):
    card = sx.PointsScore(max_items=1, cuts=["glu>=130"]).fit(
        cohort[["glu", "bmi"]], cohort["type"]
    )
    sx.save_model(card, "model.json")
    cohort.loc[100, "bmi"] = None
    for table in (cohort, cohort[["glu", "type"]]):
        assert run_validate(command, table, "--json").json()["n"] == 100


def test_other_labels_need_an_explicit_mapping(command, cohort):
    expected = run_validate(command, cohort, "--json").json()["measures"]
    assert run_validate(command, cohort, "--classes Yes,No --json").json()["measures"] == expected
    recoded = cohort.assign(type=cohort["type"].map({"Yes": 1, "No": 2}))
    assert "--classes" in run_validate(command, recoded).get_error_message()
    assert run_validate(command, recoded, "--classes 2,1 --json").json()["measures"] == expected


def test_third_class_is_rejected_with_advice_that_runs(command, cohort):
    cohort.loc[100:104, "type"] = "Unknown"
    assert "--classes No,Yes" in run_validate(command, cohort).get_error_message()
    assert run_validate(command, cohort, "--classes No,Yes --json").json()["n"] == 95


def test_one_against_the_rest(command, cohort):
    cohort.loc[100:120, "type"] = "Unknown"
    cohort.to_csv("cohort.csv", index=False)
    options = "--method fisher --features glu --target type --positive Yes"
    fit = command(f"fit cohort.csv {options} --save model.json --json").json()
    assert run_validate(command, cohort, "--json").json()["joint_table"] == fit["joint_table"]


def test_repeated_identifier_widens_the_intervals(command, cohort):
    visits = cohort.assign(patient_id=cohort.index).loc[cohort.index.repeat(4)]
    grouped, independent = (
        run_validate(command, visits, f"--json {options}").json()["measures"]["error"]
        for options in ("", "--group none")
    )
    assert grouped["high"] - grouped["low"] > 1.9 * (independent["high"] - independent["low"])


def test_study_directory_is_a_model(command, saved_study):
    assert command("validate results iris --json").json()["measures"]["auc"]["estimate"] > 0.9
    assert "report of a study" in command("validate results iris --out results").get_error_message()


def test_class_condition_applies_to_a_numeric_column(command, cohort):
    cohort.to_csv("cohort.csv", index=False)
    options = "--method fisher --features glu --target age --positive >=30"
    fit = command(f"fit cohort.csv {options} --save model.json --json").json()
    assert run_validate(command, cohort, "--json").json()["joint_table"] == fit["joint_table"]
    result = sx.validate(sx.load_model("model.json"), cohort, cohort["age"])
    assert result.joint_table.cells.tolist() == fit["joint_table"]["confusion"]


def test_three_classes(command, cohort):
    cohort["type"] = np.array(["low", "mid", "high"])[np.digitize(cohort["glu"], [100, 140])]
    model = sx.FisherLDF().fit(cohort[["bmi", "age"]], cohort["type"])
    sx.save_model(model, "model.json")
    content = run_validate(command, cohort, "--json --out page.html").json()
    assert_close(1 - content["measures"]["error"]["estimate"], model.score(cohort, cohort["type"]))
