from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_iris

import separatrix as sx
from separatrix.methods.registry import METHODS
from tests.estimators.factory import MAX_WORK, create_estimator
from tests.support import TESTS_DIRECTORY, load_frame

PIMA = TESTS_DIRECTORY / "data" / "pima.csv"


def test_json_has_the_documented_fields(command):
    fit = command("fit banknote --features Bottom,Diagonal --json").json()
    assert fit["coefficients"] == pytest.approx({"Bottom": -44, "Diagonal": 48})
    expected = {"method": "rip", "classes": ["counterfeit", "genuine"], "n": 200, "n_errors": 0}
    expected |= {"features": ["Bottom", "Diagonal"], "n_on_boundary": 0, "lower_bound": 0}
    assert {name: fit[name] for name in expected} == expected
    assert fit["proven"] is True and fit["intercept"] < 0


@pytest.mark.parametrize("key", METHODS)
def test_command_matches_estimator(command, key):
    X, y = sx.load_dataset("banknote")
    estimator = create_estimator(key).fit(X, y)
    command_line = f"fit banknote --method {key} --max-work {MAX_WORK} --jobs 1"
    fit = command(f"{command_line} --json --save model.json").json()
    assert fit["n_errors"] == (estimator.predict(X) != y).sum() == len(fit["misclassified_rows"])
    scores = sx.load_model("model.json").decision_function(X)
    np.testing.assert_allclose(scores, estimator.decision_function(X), rtol=1e-9)
    text = command(command_line).out
    assert f"misclassifies {fit['n_errors']} of 200" in text or key == "mt"
    assert len(text.splitlines()) <= 24
    assert max(map(len, text.splitlines())) <= 80


def test_misclassified_rows_are_file_row_numbers(command):
    Path("data.csv").write_text("x,y\n1,a\n,a\n2,a\n3,a\n12,a\n8,b\n9,b\n10,b\n")
    result = command("fit data.csv --json")
    assert result.json()["misclassified_rows"] == [6]
    assert "row 3" in result.err


@pytest.mark.parametrize(
    ("option", "estimator"),
    [
        ("--class-weight yes=2.5", lambda: sx.RevisedIPOLDF(class_weight={"Yes": 2.5})),
        ("--class-weight 3,1", lambda: sx.RevisedIPOLDF(class_weight={"No": 3})),
        ("--class-weight balanced", lambda: sx.RevisedIPOLDF(class_weight="balanced")),
        ("--method fisher --priors Yes=0.2", lambda: sx.FisherLDF(priors=[0.8, 0.2])),
        ("--method qdf --priors proportional", lambda: sx.QDF(priors="proportional")),
        ("--method mcd --costs Yes=4,No=1", lambda: sx.RobustFisherLDF(costs=[1, 4])),
        ("--method fisher --positive No --costs Yes=4", lambda: sx.FisherLDF(costs=[1, 4])),
        ("--method lp --criterion yes=3", lambda: sx.RevisedLPOLDF(criterion={"Yes": 3})),
        ("--method logit --criterion auto", lambda: sx.LogisticLDF(cutoff=68 / 200)),
        ("--method ridge --strength 30", lambda: sx.PenalizedLogisticLDF(strength=30)),
        ("--method svm1 --svm-c 0.001", lambda: sx.SoftMarginSVM(C=0.001)),
        ("--method logit --cutoff 0.2", lambda: sx.LogisticLDF(cutoff=0.2)),
        ("--method rda --pooling 1 --shrinkage 0.5", lambda: sx.RDA(pooling=1, shrinkage=0.5)),
    ],
)
def test_options_match_estimator_parameters(command, option, estimator):
    X, y = load_frame("pima", ["glu", "bmi"])
    expected = estimator().fit(X, y)
    fit = command(f"fit --features glu,bmi --json --save model.json {option}", PIMA).json()
    assert len(fit["misclassified_rows"]) == (expected.predict(X) != y).sum()
    scores = sx.load_model("model.json").decision_function(X)
    np.testing.assert_allclose(scores, expected.decision_function(X), rtol=1e-9)


@pytest.mark.parametrize("limit", ["--max-work 1e5", "--time-limit 0.05"])
def test_stopped_search_reports_rule_and_bound(command, limit):
    result = command(f"fit --json {limit}", TESTS_DIRECTORY / "data" / "pima_full.csv")
    fit = result.json()
    assert fit["proven"] is False and 0 <= fit["lower_bound"] < fit["n_errors"] < 180
    assert "not proven" in result.err


def test_an_infinite_estimate_is_strict_json(command):
    fit = command(
        "fit --target HG --method logit --json", TESTS_DIRECTORY / "data" / "endometrial.csv"
    ).json()
    row = pd.DataFrame(fit["inference"]["table"]).set_index("term").loc["NV"]
    assert fit["inference"]["separation"] == "quasi-complete"
    assert row["estimate"] == "-inf" and pd.isna(row["se"])


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--method fischer", "Did you mean 'fisher'?"),
        ("--method hsvm", "no linear rule gets all of rows"),
        ("--priors equal", "--priors is for fisher"),
        ("--method qdf --class-weight balanced", "not for qdf"),
        ("--class-weight setosa=2", "as in 'virginica=3'"),
        ("--class-weight virginica=2,virginica=3", "--class-weight takes"),
        ("--class-weight virginica=2,5", "--class-weight takes"),
        ("--method fisher --costs 1,-1", "a number above 0"),
        ("--method fisher --costs 1,2,3", "for each class"),
        ("--method fisher --priors virginica=1.5", "--priors takes"),
        ("--method logit --cutoff 1", "between 0 and 1"),
        ("--method logistic --cutoff 0.3", "--cutoff is for logit and firth"),
        ("--method rda --shrinkage some", "--shrinkage takes a number or auto"),
        ("--criterion auc", "--criterion must be auto, errors"),
        ("--criterion balanced --class-weight balanced", "--criterion and --class-weight both"),
        ("--log Petal.Widht", "Did you mean 'Petal.Width'?"),
        ("--time-limit 0", "above 0"),
        ("--time-limit nan", "above 0"),
        ("--max-work 0", "at least 1"),
        ("--save same.html --out same.html", "both name"),
        ("--save same --out same", "both name"),
    ],
)
def test_invalid_option_gives_one_message(command, options, cause):
    assert cause in command(f"fit iris {options}").get_error_message()
    assert not list(Path().iterdir())


def test_a_malformed_option_exits_2(command):
    result = command("fit iris --seed many")
    assert result.status == 2 and "--seed" in result.err


@pytest.mark.parametrize("key", ["rip", "fisher", "logit", "additive"])
def test_three_classes_need_no_option(command, key):
    X, y = load_iris(return_X_y=True, as_frame=True)
    y = y.map(dict(enumerate("abc"))).rename("species")
    X.assign(species=y).to_csv("iris.csv", index=False)
    result = command(f"fit iris.csv --target species --method {key} --save model.json --out report")
    predicted = sx.load_model("model.json").predict(X)
    assert result.status == 0 and (predicted == y).mean() > 0.94
    assert f" {(predicted != y).sum()} of " in result.out
    assert "This minimum is proven" not in result.out


def test_taguchi_needs_only_reference_cases(command):
    X, y = sx.load_dataset("banknote")
    X[y == "genuine"].to_csv("good.csv", index=False)
    assert command("fit good.csv --method mt --save model.json --out report").status == 0
    expected = sx.MahalanobisTaguchi().fit(X[y == "genuine"]).predict(X)
    assert (sx.load_model("model.json").predict(X) == expected).all()
