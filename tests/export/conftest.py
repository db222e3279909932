"""Models of each kind, each with cases and `predict`'s results for them."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pytest

import separatrix as sx
from separatrix.io.formats.frames import convert_frame
from separatrix.io.formats.options import ReadOptions
from separatrix.io.tables import Table
from separatrix.model.class_calibrator import ClassCalibrator
from separatrix.model.fitted_model import Calibrator, FittedModel
from separatrix.model.used_variables import drop_unused_variables
from separatrix.prediction.predict import predict_table
from separatrix.preprocessing.items import Item
from separatrix.preprocessing.preprocessor import Preprocessor
from tests.model.cards import build_card_model

MARKUP = '=1+1 </script><img src=x onerror="alert(1)">'
LEVELS = ["+ve", "a*", "AA", "Aa", MARKUP]


def get_shown_score(results):
    """Return the result that an export shows beside the class and the risks."""
    return next(results[name] for name in ("total_points", "distance", "score") if name in results)


@dataclass
class Scenario:
    model: FittedModel
    cases: pd.DataFrame

    def predict_cases(self):
        """Return (class, score, risks) for each case; None if `predict` does not score it."""
        table = Table(convert_frame(self.cases), ReadOptions(), "cases")
        predictions = predict_table(drop_unused_variables(self.model), table)
        results = predictions.results
        risks = [values for name, values in results.items() if name.startswith("risk")]
        scores = get_shown_score(results)
        rows = zip(results["predicted"], scores, *risks, strict=True)
        return [
            None if index in predictions.problems else (str(label), score, case_risks)
            for index, (label, score, *case_risks) in enumerate(rows)
        ]

    def assert_matches_predict(self, actual):
        expected = self.predict_cases()
        assert [row and row[0] for row in actual] == [row and row[0] for row in expected]
        for actual_row, expected_row in zip(actual, expected, strict=True):
            if expected_row:
                assert actual_row[1] == pytest.approx(expected_row[1], rel=1e-9, abs=0)
                assert actual_row[2] == pytest.approx(expected_row[2], abs=1e-10)


def generate_patients(row_count, seed):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "age": rng.integers(20, 90, row_count).astype(float),
            MARKUP: rng.lognormal(0, 1.3, row_count).round(2) + 0.01,
            "change": rng.normal(0, 2, row_count).round(1),
            "test": pd.Categorical(rng.choice(LEVELS, row_count), LEVELS),
        }
    )
    log_odds = (X["age"] - 60).clip(lower=0) / 5 + np.log(X[MARKUP]) + 2 * (X["test"] == "Aa")
    log_odds += 3 * (X["change"] > 1) + X["change"] * (X["age"] - 55) / 25 - 2
    return X, log_odds + rng.logistic(size=row_count)


@pytest.fixture(scope="session")
def scenarios():
    X, latent = generate_patients(1500, seed=0)
    y = pd.Series(np.where(latent > 0, MARKUP, "well"), name=MARKUP)
    three_classes = np.digitize(latent, [-1, 2])
    cases = generate_patients(18, seed=1)[0].astype(object)
    cases.loc[:5, "age"] = [None, "NA", "old", -99, 0, 60]
    cases.loc[6:7, MARKUP] = [0, None]
    cases.loc[8, "test"] = None
    cases.loc[9, "change"] = 1e4

    additive = sx.SparseAdditiveClassifier(interactions=True, impute=True, positive=MARKUP)
    additive = additive.fit(X, y).model_
    assert {term.kind for term in additive.classifier.terms} == {
        "linear",
        "hinge",
        "step",
        "product",
    }
    assert any(term.log_scale for term in additive.classifier.terms)
    age, *others = additive.variables
    preprocessor = Preprocessor((replace(age, missing=("-99",)), *others))
    additive = replace(additive, preprocessor=preprocessor, calibrator=Calibrator(0.9, -0.2))

    # These sums are zero in decimal arithmetic, but not in binary.
    boundary_cases = pd.DataFrame({"a": [1, 7, 3, 2.9999999, 0], "b": [1, -2, 0, 0, 1.5]})
    points_by_item = {
        Item((0,), ">=", 60): 3,
        Item((0,), "<", 30): 1,
        Item((2,), ">", 0.1): 2,
        Item((2,), "<=", -0.1): 1,
        Item((3, 4, 5, 6), "==", 0): 2,
        Item((6,), "!=", 0): 4,
        Item((0,), "value"): -1,
    }
    pairwise = sx.SoftMarginSVM().fit(X[:200], three_classes[:200]).model_
    quadratic = sx.QDF(costs=[1, 2, 4]).fit(X, three_classes).model_
    calibrator = ClassCalibrator(0.8, (0.0, 0.3, -0.5))
    card = build_card_model(pairwise.variables, points_by_item, -50, ("well", MARKUP))
    models = {
        "card": replace(card, feature_ranges=pairwise.feature_ranges),
        "additive": additive,
        "logistic": sx.LogisticLDF(log=[MARKUP], cutoff=0.3).fit(X, y).model_,
        "unit space": sx.MahalanobisTaguchi().fit(X, y).model_,
        "linear, three classes": sx.FisherLDF(costs=[1, 2, 4]).fit(X, three_classes).model_,
        "pairwise": replace(pairwise, calibrator=calibrator),
        "one against the rest": sx.SparseAdditiveClassifier().fit(X, three_classes).model_,
        "quadratic, three classes": replace(quadratic, calibrator=calibrator),
    }
    boundary_rule = sx.linear_rule({"a": -0.1, "b": -0.2}, 0.3, classes=("fail", "pass")).model_
    return {name: Scenario(model, cases) for name, model in models.items()} | {
        "boundary": Scenario(boundary_rule, boundary_cases)
    }


@pytest.fixture(
    params=[
        *("additive", "logistic", "unit space", "boundary", "card"),
        *("linear, three classes", "quadratic, three classes", "pairwise", "one against the rest"),
    ]
)
def scenario_name(request):
    return request.param
