"""Writing and reading model files, and the migration of version 1."""

import copy
import json
from dataclasses import fields, replace

import numpy as np
import pytest

from separatrix import InputError, load_model
from separatrix.dataset import Variable
from separatrix.io.files import read_file_dataset
from separatrix.methods.registry import METHODS
from separatrix.model.fit import fit_model
from separatrix.model.fitted_model import FittedModel
from separatrix.persistence.model_file import decode_model, read_model, write_model
from separatrix.persistence.model_schema import VariableSchema
from separatrix.preprocessing.preprocessor import Preprocessor
from tests.support import TESTS_DIRECTORY

FIXTURE_DIRECTORY = TESTS_DIRECTORY / "persistence" / "saved"
LINEAR_PATH = FIXTURE_DIRECTORY / "model-1-linear.json"


def round_trip(model, tmp_path):
    write_model(tmp_path / "model.json", model)
    return read_model(tmp_path / "model.json")


@pytest.mark.parametrize("key", METHODS)
def test_every_method_gives_identical_scores_after_loading(key, tmp_path):
    dataset = read_file_dataset("banknote", features="Top,Bottom,Diagonal")
    method = METHODS[key]
    model = fit_model(
        dataset, method.configure(max_work=10**7) if method.default_max_work else method
    )
    loaded = round_trip(model, tmp_path)
    np.testing.assert_array_equal(
        loaded.classifier.compute_scores(dataset.X), model.classifier.compute_scores(dataset.X)
    )
    assert replace(loaded, classifier=None) == replace(model, classifier=None)


@pytest.mark.parametrize(
    "key", [key for key in METHODS if METHODS[key].supports_multiclass and key != "hsvm"]
)
def test_class_without_weight_is_never_predicted(key, tmp_path):
    y = np.repeat(np.arange(4), 10)
    x = np.random.default_rng(0).normal(size=(40, 2)) + y[:, None]
    batch = METHODS[key].bind_classes(range(4)).fit_batch(x, y, (y != 2)[None].astype(float))
    variables = (Variable("a"), Variable("b"))
    model = FittedModel(
        method=key,
        classifier=batch,
        preprocessor=Preprocessor(variables),
        classes=tuple(np.arange(4)),
    )
    loaded = round_trip(model, tmp_path)
    np.testing.assert_array_equal(
        loaded.classifier.compute_class_scores(x), batch.compute_class_scores(x)
    )
    assert set(loaded.classify(x)[0]) == {0, 1, 3}


def test_schema_has_every_field_of_a_variable():
    assert set(VariableSchema.__struct_fields__) == {field.name for field in fields(Variable)}


def load_version_1(tmp_path, method, options):
    """Load a rule with the score x - 1, whose classes are not in sorted order."""
    rule = {"type": "linear", "coefficients": [1], "intercept": -1}
    changes = {"method": method, "options": options, "rule": rule, "variables": [{"name": "x"}]}
    (tmp_path / "model.json").write_text(json.dumps(json.loads(LINEAR_PATH.read_text()) | changes))
    return load_model(tmp_path / "model.json")


@pytest.mark.parametrize(
    ("method", "options", "boundary_risk"),
    [
        ("logit", {}, 0.5),
        ("firth", {"cutoff": 0.2, "firth": True}, 0.2),
        ("fisher", {"costs": [1, 4], "priors": [0.7, 0.3]}, 0.2),
    ],
)
def test_version_1_risk_is_recovered(tmp_path, method, options, boundary_risk):
    estimator = load_version_1(tmp_path, method, options)
    assert estimator.predict([[0.9], [1]]).tolist() == ["well", "sick"]
    assert estimator.classes_.tolist() == ["sick", "well"]
    assert estimator.predict_proba([[1]])[0] == pytest.approx([boundary_risk, 1 - boundary_risk])
    if method == "fisher":
        assert estimator.priors == {"well": 0.7, "sick": 0.3}


@pytest.mark.parametrize("name", ["quadratic", "linear-by-class"])
def test_version_1_costs_are_removed_from_posteriors(tmp_path, name):
    document = json.loads((FIXTURE_DIRECTORY / f"model-1-{name}.json").read_text())
    costs = np.arange(1.0, len(document["classes"]) + 1)
    document["options"]["costs"] = costs.tolist()
    document["rule"]["constants"] = (document["rule"]["constants"] + np.log(costs)).tolist()
    (tmp_path / "model.json").write_text(json.dumps(document))
    X = np.random.default_rng(0).normal(1, size=(9, 2))
    expected = load_model(FIXTURE_DIRECTORY / f"model-1-{name}.json").predict_proba(X)
    np.testing.assert_allclose(load_model(tmp_path / "model.json").predict_proba(X), expected)


def test_version_1_fitted_cutoff_gives_classes_but_no_risk(tmp_path):
    estimator = load_version_1(tmp_path, "logistic", {"cutoff": "min_errors"})
    assert estimator.predict([[0.9], [1]]).tolist() == ["well", "sick"]
    with pytest.raises(InputError, match="does not record the cutoff"):
        estimator.predict_proba([[1]])
    assert not round_trip(estimator.model_, tmp_path).has_probabilities


def test_options_round_trip(tmp_path):
    options = {"class_weight": {0: 1, True: np.float64(2.5)}, "priors": np.array([0.25, 0.75])}
    loaded = round_trip(replace(read_model(LINEAR_PATH), options=options), tmp_path)
    assert loaded.options == {"class_weight": {0: 1, True: 2.5}, "priors": [0.25, 0.75]}


def test_non_json_labels_are_rejected(tmp_path):
    with pytest.raises(InputError, match="text or numbers"):
        round_trip(replace(read_model(LINEAR_PATH), classes=(b"a", b"b")), tmp_path)


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda text: text[:200], "not valid JSON"),
        (lambda text: "", "not valid JSON"),
        (lambda text: "[]", "not a separatrix model"),
        (lambda text: text.replace("-model", "-study"), "not a separatrix model"),
        (lambda text: text.replace('version": 1', 'version": 99'), "newer separatrix"),
        (
            lambda text: text.replace('"intercept"', '"constant"'),
            "missing required field `intercept`",
        ),
        (lambda text: text.replace("3.9999999999999987,", ""), "should hold 3 finite"),
        (lambda text: text.replace("3.9999999999999987", "NaN"), "not valid JSON"),
        (lambda text: text.replace("3.9999999999999987", '"4"'), "Expected `float`, got `str`"),
        (lambda text: text.replace('"rip"', '"qdf"'), "rule and method disagree"),
    ],
)
def test_damaged_or_newer_file_is_rejected(tmp_path, edit, message):
    (path := tmp_path / "model.json").write_text(edit(LINEAR_PATH.read_text()))
    with pytest.raises(InputError, match=message):
        read_model(path)


def generate_mutations(node):
    """Yield copies of a JSON value with one part removed, or replaced by another type."""
    yield from (None, "text", -1, [], {}, [[1]], True)
    if isinstance(node, dict | list):
        # Only a list's first and last entries are mutated.
        for key in list(node) if isinstance(node, dict) else {0, len(node) - 1} if node else ():
            truncated = copy.copy(node)
            del truncated[key]
            yield truncated
            for part in generate_mutations(node[key]):
                changed = copy.copy(node)
                changed[key] = part
                yield changed


@pytest.mark.parametrize(
    "name", ["1-linear", "1-linear-by-class", "1-quadratic", "2-additive", "2-card", "2-pairwise"]
)
def test_any_damage_gives_an_error_or_a_model_that_scores(name):
    content = json.loads((FIXTURE_DIRECTORY / f"model-{name}.json").read_text())
    for document in generate_mutations(content):
        try:
            model = decode_model(document)
        except ValueError:
            continue
        X = model.preprocessor.transform(np.ones((1, len(model.terms))))
        class_indices, scores, *_ = model.classify(X)
        assert class_indices[0] < len(model.classes)
        assert not np.isnan(scores[0])
