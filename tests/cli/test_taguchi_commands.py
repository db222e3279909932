"""`fit --method mt` and `predict`, on a file of good parts alone."""

import io

import pandas as pd
import pytest

from separatrix import MahalanobisTaguchi
from tests.support import assert_close, load_frame


@pytest.fixture
def notes(command):
    X, y = load_frame("banknote")
    X[y == "genuine"].to_csv("good.csv", index=False)
    X.assign(Status=y)[:112].to_csv("mixed.csv", index=False)
    return X, y


def test_file_of_good_parts_gives_distances_and_contributors(command, notes):
    X, y = notes
    text = " ".join(command("fit good.csv --method mt --save model.json").out.split())
    assert "exceeds 1.79" in text and "3 of 100, 3.0% (5 when each is left out" in text
    assert "expect more false alarms" in text and "71 1.86 Diagonal (-4.0 SD)" in text
    assert "misclassif" not in text

    rule = MahalanobisTaguchi().fit(X[y == "genuine"])
    predictions = pd.read_csv(io.StringIO(command("predict model.json mixed.csv").out))
    assert_close(predictions["distance"], rule.compute_distances(X[:112]))
    flagged = predictions[predictions["distance"] > predictions["threshold"]]
    assert flagged.index.equals(predictions.index[predictions["predicted"] == "abnormal"])
    assert flagged.index.equals(predictions["contributors"].dropna().index)
    largest = rule.compute_contributions(flagged).idxmax(axis=1)
    assert flagged["contributors"].str.split().str[0].tolist() == largest.tolist()
    for _ in range(2):  # The second run must recognize the first one's file.
        assert command("predict model.json mixed.csv --out scored.csv").status == 0


def test_summary_has_gains_and_takes_the_larger_class_unless_told_otherwise(command, notes):
    X, y = notes
    content = command("fit mixed.csv --method mt --json").json()
    assert content["reference_class"] == "genuine"
    assert_close(
        [*content["gains"].values()], MahalanobisTaguchi().fit(X[:112], y[:112]).compute_gains()
    )
    text = command("fit mixed.csv --method mt").out
    assert "Signal-to-noise gains" in text and len(text.splitlines()) <= 24
    content = command("fit mixed.csv --method mt --positive genuine --json").json()
    assert content["reference_class"] == "counterfeit"
