import re

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

import separatrix as sx
from separatrix.cli.main import run_command
from separatrix.dataset import Variable
from separatrix.model.feature_ranges import format_range_notes
from tests.support import TESTS_DIRECTORY, load_frame


def fit_ranges(values, sample_weight=None, **params):
    X = pd.DataFrame({"x": np.resize(values, 6), "site": list("aabbab")})
    return sx.FisherLDF(**params).fit(X, [0, 1] * 3, sample_weight).model_.feature_ranges


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([23, 87], (20, 90)),
        ([44, 812], (40, 900)),
        ([0, 1], (0, 1)),
        ([-0.0137, 0.291], (-0.02, 0.3)),
        ([213.81, 216.32], (213, 217)),
        ([7.5], (7, 8)),
        ([0], (0, 0)),
    ],
)
def test_range_is_rounded_outward(values, expected):
    assert fit_ranges(values) == {"x": expected}


def test_range_ignores_zero_weights_and_precedes_the_logarithm():
    assert fit_ranges([3, 100, 7, 8, 9, 5000], [1] * 5 + [0], log="x") == {"x": (3, 100)}


@pytest.mark.parametrize("log", [None, "glu"])
def test_predict_notes_other_units_and_not_new_cases(log, tmp_path, capsys):
    X, y = load_frame("pima", ["glu", "bmi", "age"])
    sx.save_model(sx.LogisticLDF(log=log).fit(X[:100], y[:100]), tmp_path / "model.json")

    def get_notes(cases):
        cases.to_csv(tmp_path / "new.csv", index=False)
        assert (
            run_command(["predict", str(tmp_path / "model.json"), str(tmp_path / "new.csv")]) == 0
        )
        return capsys.readouterr().err

    assert "outside" not in get_notes(X[100:].assign(age=X.age.mask(X.index == 150)))
    assert "'glu' lies far outside" in get_notes(X[100:].assign(glu=X.glu / 18))
    assert re.search("'glu' .* in row 2, where it is 5.5", get_notes(X[:1].assign(glu=5.5)))
    assert re.search("'age' .* in row 3,", get_notes(X[:3].assign(age=[30, 480, 70])))


def test_small_value_of_a_range_that_nears_zero_gets_no_note():
    variables, X = (Variable("days"),), np.array([[2.0]])
    assert not format_range_notes({"days": (7, 500)}, variables, X, np.ones(1, int))
    assert format_range_notes({"days": (70, 500)}, variables, X, np.ones(1, int))


def test_documented_hand_written_model(tmp_path):
    manual = (TESTS_DIRECTORY.parent / "docs" / "file-formats.md").read_text()
    text = re.search(r"```json\n(.*?)```", manual, re.DOTALL)[1]
    (tmp_path / "model.json").write_text(text)
    X = pd.DataFrame({"glucose": [90, 140, 140, 200], "smoker": ["no", "no", "yes", "no"]})
    risks = 1 / (1 + np.exp(9.5 - 1.6 * np.log(X.glucose) - 0.8 * (X.smoker == "yes")))
    labels = np.where(risks >= 0.2, "ill", "well")
    loaded = sx.load_model(tmp_path / "model.json")
    for rule in (loaded, clone(loaded).fit(X, labels)):
        np.testing.assert_allclose(rule.predict_proba(X)[:, 0], risks)
        assert rule.predict(X).tolist() == labels.tolist() == ["well", "well", "ill", "ill"]
    (tmp_path / "model.json").write_text(text.replace("is_log", "log"))
    with pytest.raises(sx.InputError, match="unknown field `log`"):
        sx.load_model(tmp_path / "model.json")
