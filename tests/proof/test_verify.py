"""Real proofs: written by the search, checked by `verify`, and rejected once mutated."""

import json
from pathlib import Path

import numpy as np
import pytest

import separatrix as sx
from separatrix.cli.main import run_command
from tests.support import load_frame


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def generate_table(kind, seed, row_count=90, column_count=4):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(row_count, column_count))
    y = X.sum(axis=1) + 1.3 * rng.normal(size=row_count) > 0.5
    if kind == "ties":
        X = X.round()
    elif kind == "collinear":
        X = X.round(1)
        X = np.column_stack([X, (X[:, 0] + X[:, 1]).round(1), np.full(row_count, 7.0)])
    elif kind == "sentinels":
        X = np.where(rng.random(X.shape) < 0.03, 99999, X.round(2))
    elif kind == "p-values":
        X[:, 0] = 10.0 ** (-30 * np.abs(X[:, 0]))
    elif kind == "separable":
        y = X.sum(axis=1) > 0
    return X, y


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    "kind", ["normal", "ties", "collinear", "sentinels", "p-values", "separable"]
)
def test_search_minimum_is_verified(kind, seed):
    # Extreme values need the slow exact simplex for every conflict.
    X, y = generate_table(kind, seed, *((40, 2) if kind == "p-values" else ()))
    weights = [None, np.arange(len(y)) % 4, 0.5 + np.arange(len(y)) % 3 / 10][seed]
    class_weight = [None, "balanced", {True: 2.5}][seed]
    fitted = sx.RevisedIPOLDF(class_weight=class_weight, proof="proof.json").fit(X, y, weights)
    assert sx.verify("proof.json", X, y, weights) == pytest.approx(fitted.objective_, rel=1e-12)


def test_mutated_proofs_are_rejected():
    X, y = generate_table("normal", 0, row_count=60, column_count=3)
    sx.RevisedIPOLDF(proof="proof.json").fit(X, y)
    proof = json.loads(Path("proof.json").read_text())
    steps, conflicts, minimum = proof["steps"], proof["conflicts"], proof["minimum"]
    assert sx.verify("proof.json", X, y) == minimum > 3
    fisher = sx.FisherLDF().fit(X, y)
    assert fisher.n_errors_ > minimum
    worse_rule = {"intercept": fisher.intercept_[0], "coefficients": fisher.coef_[0].tolist()}
    mutations = [
        {"minimum": minimum - 1},
        {"minimum": minimum + 1},
        {"minimum": fisher.n_errors_, **worse_rule},
        {"class_costs": [1, 2]},
        {"conflicts": conflicts[:-1]},
        {"conflicts": [conflicts[0][:-1], *conflicts[1:]]},
        *({"conflicts": conflicts[:i] + conflicts[i + 1 :]} for i in range(0, len(conflicts), 20)),
        *({"steps": steps[:i] + steps[i + 1 :]} for i, s in enumerate(steps) if s[0] != "error"),
    ]
    for mutation in mutations:
        Path("mutated.json").write_text(json.dumps(proof | mutation))
        with pytest.raises(sx.InputError, match=r"The proof fails at (rule|conflict|step)"):
            sx.verify("mutated.json", X, y)


def test_changed_data_is_rejected():
    X, y = sx.load_dataset("iris")
    sx.RevisedIPOLDF(proof="proof.json").fit(X, y)
    assert sx.verify("proof.json", X[X.columns[::-1]], y) == 1
    changed_cell, changed_label = X.copy(), y.copy()
    changed_cell.iloc[7, 2] += 1e-12
    changed_label.iloc[0] = y.iloc[-1]
    for data in ((changed_cell, y), (X, changed_label), (X[1:], y[1:]), (X, y, np.full(100, 2))):
        with pytest.raises(sx.InputError, match="fails at data"):
            sx.verify("proof.json", *data)
    with pytest.raises(sx.InputError, match="The proof is for the columns"):
        sx.verify("proof.json", X.assign(extra=1.0), y)


def test_command_repeats_the_options_of_fit(capsys):
    X, y = load_frame("pima", ["glu", "bmi", "age"])
    site, count = np.resize(["a", "b", "c"], 200), np.arange(200) % 3 + 1
    table = X.assign(glu=X.glu.mask(X.index == 4, -1), site=site, count=count, ill=y)[:80]
    table.to_csv("data.csv", index=False)
    options = (
        "--exclude age --missing -1 --impute --log bmi --reference site=c --weights count "
        "--positive No --criterion balanced --proof proof.json --save model.json --json"
    )
    assert run_command(["fit", "data.csv", *options.split()]) == 0
    objective = json.loads(capsys.readouterr().out)["objective"]
    assert "proof" not in Path("model.json").read_text()
    assert run_command(["verify", "proof.json", "data.csv", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["minimum"] == pytest.approx(objective)
    assert run_command(["verify", "proof.json", "data.csv"]) == 0
    assert "'log(bmi)'" in capsys.readouterr().out
    table.assign(bmi=table.bmi + (table.index == 9)).to_csv("data.csv", index=False)
    assert run_command(["verify", "proof.json", "data.csv"]) == 2
    assert "The proof fails at data" in capsys.readouterr().err


def test_command_verifies_a_proof_from_python(capsys):
    X, y = sx.load_dataset("iris")
    fitted = sx.RevisedIPOLDF(proof="proof.json").fit(X[["Petal.Length", "Sepal.Width"]], y)
    assert run_command(["verify", "proof.json", "iris"]) == 0
    assert f"the minimum error count is {fitted.n_errors_}." in capsys.readouterr().out


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--method iplp", "--proof is for rip, not for iplp"),
        ("--criterion sensitivity=0.9", "covers errors, balanced errors and costs"),
        ("--save proof.json", "both name proof.json"),
        ("--features Sepal.Width,Sepal.Length --max-work 1", "The search did not finish"),
    ],
)
def test_unprovable_fit_writes_no_file(options, message, capsys):
    assert run_command(["fit", "iris", "--proof", "proof.json", *options.split()]) == 2
    assert message in capsys.readouterr().err and not Path("proof.json").exists()


def test_weights_without_a_common_unit_are_rejected():
    X, y = generate_table("normal", 0, column_count=1)
    with pytest.raises(sx.InputError, match="Round them to fewer digits"):
        sx.RevisedIPOLDF(proof="proof.json").fit(X, y, np.random.default_rng(0).random(len(y)))


def test_released_version_1_proof_is_verified():
    X, y = sx.load_dataset("iris")
    X = X[["Sepal.Length", "Petal.Length"]]
    minimum = sx.RevisedIPOLDF().fit(X, y).n_errors_
    assert sx.verify(Path(__file__).with_name("proof-v1.json"), X, y) == minimum
