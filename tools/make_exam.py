"""Generate the synthetic `exam` data set: `python tools/make_exam.py > exam.csv`.

Each student has a normal ability and answers 100 ten-choice questions in four testlets. Cohorts
are drawn until one has the properties that Shinmura (2015) reports for his unpublished scores.
"""

from itertools import combinations

import numpy as np
import pandas as pd
from scipy.optimize import linprog
from scipy.special import expit

SEED = 2012
STUDENT_COUNT = 124
PASS_MARK = 36
QUESTIONS = {"T1": 10, "T2": 30, "T3": 15, "T4": 45}
ITEM_INTERCEPTS = np.array([0.4, 0.1, -0.5, 0.0])
ITEM_SLOPES = np.array([0.35, 0.55, 0.3, 0.6])
GUESSING = 0.1


def draw_cohort(rng):
    ability = rng.standard_normal((STUDENT_COUNT, 1))
    probability = GUESSING + (1 - GUESSING) * expit(ITEM_INTERCEPTS + ITEM_SLOPES * ability)
    return rng.binomial(list(QUESTIONS.values()), probability)


def is_separable(scores, passed):
    z = np.where(passed, 1, -1)[:, None] * np.column_stack([scores, np.ones(len(scores))])
    return linprog(np.zeros(z.shape[1]), -z, -np.ones(len(z)), bounds=(None, None)).status == 0


def matches_published_properties(scores):
    total = scores.sum(axis=1)
    passed = total >= PASS_MARK
    if not 11 <= (~passed).sum() <= 13 or (total == PASS_MARK).sum() < 2:
        return False
    subsets = (subset for size in (2, 3) for subset in combinations(range(4), size))
    return all(is_separable(scores[:, s], passed) == ({1, 3} <= set(s)) for s in subsets)


def make_exam():
    rng = np.random.default_rng(SEED)
    scores = draw_cohort(rng)
    while not matches_published_properties(scores):
        scores = draw_cohort(rng)
    table = pd.DataFrame(scores, columns=list(QUESTIONS))
    return table.assign(Result=np.where(scores.sum(axis=1) >= PASS_MARK, "pass", "fail"))


if __name__ == "__main__":
    print(make_exam().to_csv(index=False, lineterminator="\n"), end="")
