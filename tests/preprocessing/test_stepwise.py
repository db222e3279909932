import numpy as np
import pandas as pd
import pytest
from statsmodels.multivariate.manova import MANOVA

from separatrix.io.inputs import build_dataset
from separatrix.preprocessing.stepwise import StepwiseSelector


def test_f_to_enter_matches_manova_with_four_classes():
    rng = np.random.default_rng(0)
    y = np.arange(120) % 4
    frame = pd.DataFrame(rng.normal(size=(120, 2)) + np.outer(y, [1, 0.3]), columns=["a", "b"])
    frame["site"] = np.array(list("nesw"))[(y + rng.binomial(3, 0.4, 120)) % 4]
    dataset = build_dataset(frame, y, allow_multiclass=True)
    path = StepwiseSelector(dataset).find_path(dataset.weights, 3)
    assert len(path) == 3
    frame[["y1", "y2", "y3"]] = np.eye(4)[y, 1:]
    names = [dataset.variables[step.variable].name for step in path]
    for count, step in enumerate(path, 1):
        model = MANOVA.from_formula(f"y1 + y2 + y3 ~ {' + '.join(names[:count])}", frame)
        expected = model.mv_test()[names[count - 1]]["stat"].loc["Wilks' lambda"]
        assert [step.f, step.p_value] == pytest.approx(list(expected[["F Value", "Pr > F"]]))
