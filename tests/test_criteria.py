from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import accuracy_score, balanced_accuracy_score, confusion_matrix, recall_score

from separatrix import InputError
from separatrix.class_values import align_class_values
from separatrix.criteria import Criterion

CLASSES = ("survived", "died")


def parse_criterion(value, classes=CLASSES, class_totals=(50, 50)):
    return Criterion.parse(value, classes, class_totals)


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        (" Balanced", Criterion("balanced")),
        ("died=5,survived=2", Criterion("costs", (2, 5))),
        ("DIED=5", Criterion("costs", (1, 5))),
        ({"died": 5}, Criterion("costs", (1, 5))),
        (pd.Series({"died": 5, "survived": 2}), Criterion("costs", (2, 5))),
        (Criterion("costs", (5, 2), classes=CLASSES[::-1]), Criterion("costs", (2, 5))),
        ("sensitivity=0.95", Criterion("sensitivity", target=0.95)),
        ("specificity >= 1", Criterion("specificity", target=1)),
    ],
)
def test_parse_and_str_round_trip(value, expected):
    assert parse_criterion(value) == parse_criterion(str(parse_criterion(value))) == expected


@pytest.mark.parametrize(
    ("class_totals", "kind"),
    [
        ((60, 40), "errors"),
        ((61, 39), "balanced"),
        ((4, 6, 5), "errors"),
        ((39, 60, 51), "balanced"),
    ],
)
def test_auto_needs_80_percent_of_an_equal_share(class_totals, kind):
    assert parse_criterion("auto", range(len(class_totals)), class_totals).kind == kind


@pytest.mark.parametrize(
    ("value", "message"),
    [
        ("auc", "criterion must be auto, errors"),
        ("dead=5", "The classes are 'survived' and 'died'"),
        ("died=5,died=3", "criterion must be"),
        ("died=0", "positive numbers, got 0.0 for the class 'died'"),
        ({"dead": 5}, "has the key 'dead'"),
        (0.5, "criterion must be"),
        ("sensitivity=95", "above 0 and at most 1"),
        ("sensitivity=high", "got 'high'"),
        ("specificity=0", "above 0 and at most 1"),
    ],
)
def test_invalid_criterion_is_rejected(value, message):
    with pytest.raises(InputError, match=message):
        parse_criterion(value)


def test_constraint_rejects_three_classes():
    with pytest.raises(InputError, match="needs two classes, got 3"):
        parse_criterion("sensitivity=0.9", "abc", (1, 1, 1))


def test_loss_matches_scikit_learn():
    actual, predicted = np.random.default_rng(0).choice(3, (2, 90), p=[0.6, 0.3, 0.1])
    counts = confusion_matrix(actual, predicted)
    assert Criterion().compute_loss(counts) == pytest.approx(1 - accuracy_score(actual, predicted))
    assert Criterion("balanced").compute_loss(counts) == pytest.approx(
        1 - balanced_accuracy_score(actual, predicted)
    )
    assert Criterion("costs", (1, 2, 7)).compute_loss(counts) == pytest.approx(
        np.mean(np.array([1, 2, 7])[actual] * (actual != predicted))
    )
    actual, predicted = actual > 0, predicted > 0
    for kind, other_class in (("sensitivity", False), ("specificity", True)):
        loss = Criterion(kind, target=0.9).compute_loss(confusion_matrix(actual, predicted))
        assert loss == pytest.approx(1 - recall_score(actual, predicted, pos_label=other_class))


def test_balanced_loss_is_undefined_without_a_class():
    assert np.isnan(Criterion("balanced").compute_loss([[5, 1], [0, 0]]))


def count_class_errors(scores, y, weights, threshold):
    is_error = (scores >= threshold) != y
    return [int(weights[is_error & (y == index)].sum()) for index in (0, 1)]


@pytest.mark.parametrize(
    "text",
    [
        *("errors", "balanced", "died=2.5"),
        *("sensitivity=0.9", "sensitivity=1", "specificity=0.7", "specificity=0.001"),
    ],
)
def test_thresholds_match_exhaustive_search(text):
    rng, criterion = np.random.default_rng(1), parse_criterion(text)
    y = np.arange(30) % 3 // 2
    scores = (rng.normal(size=(200, 30)) + y).round(1)
    weights = rng.integers(0, 3, (200, 30)).astype(float)
    weights[:, [0, 2]] += 1

    def compute_rank(replicate_scores, replicate_weights, threshold):
        errors = count_class_errors(replicate_scores, y, replicate_weights, threshold)
        totals = [int(replicate_weights[y == index].sum()) for index in (0, 1)]
        rates = [Fraction(error, total) for error, total in zip(errors, totals, strict=True)]
        if criterion.is_constrained:
            own = criterion.constrained_index
            return rates[own] > 1 - Fraction(text.split("=")[1]), rates[1 - own], rates[own]
        return sum(rates) if text == "balanced" else np.dot(criterion.costs or (1, 1), errors)

    thresholds = criterion.select_thresholds(scores, y, weights)
    for *replicate, threshold in zip(scores, weights, thresholds, strict=True):
        best = min(compute_rank(*replicate, cut) for cut in [*replicate[0], np.inf])
        assert compute_rank(*replicate, threshold) == best
        assert np.abs(replicate[0] - threshold)[replicate[1] > 0].min() > 0.04


def test_guarantee_note_needs_59_positives():
    criterion = parse_criterion("sensitivity=0.95")
    assert "at least 59 positive cases, and the data have 58" in criterion.format_notes([9, 58])[0]
    assert criterion.format_notes([9, 59]) == Criterion().format_notes([1, 1]) == ()


def test_sequence_follows_sorted_labels():
    assert align_class_values("priors", [0.1, 0.9], CLASSES) == (0.9, 0.1)
    with pytest.raises(InputError, match="priors has no value for 'survived'"):
        align_class_values("priors", {"died": 0.1}, CLASSES, default=None)
