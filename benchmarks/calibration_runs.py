"""One study of one sample from a known population, scored against the truth."""

import zlib
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from benchmarks.calibration_populations import POPULATIONS, ValidationSample, draw_repeated_measures
from separatrix import compare
from separatrix.dataset import INTERCEPT

MEASURES = ("error", "sensitivity", "specificity")
_RECORDED_COLUMNS = (
    *(name + suffix for name in (*MEASURES, "m2") for suffix in ("", "_low", "_high")),
    *("oob_low", "oob_high"),
)


@dataclass(frozen=True)
class Scenario:
    """`design` is "one" (all the variables, as one subset), "all" or "stepwise".

    `run_counts` holds each method's number of runs. The population "repeated" is the Gaussian one
    with several measures of each subject.
    """

    design: str
    population: str
    row_count: int
    variable_count: int
    run_counts: Mapping[str, int]
    max_size: int | None = None
    folds: int = 100

    @property
    def name(self) -> str:
        return f"{self.design} {self.population} {self.row_count}x{self.variable_count}"

    def scale_runs(self, fraction: float) -> "Scenario":
        run_counts = {method: int(fraction * count) for method, count in self.run_counts.items()}
        return replace(self, run_counts=run_counts)


def score_run(scenario: Scenario, run_index: int, seed: int) -> list[dict]:
    """Return a record for each method's recommended rule, and for the overall one if selected."""
    rng = np.random.default_rng([seed, zlib.crc32(scenario.name.encode()), run_index])
    population = POPULATIONS.get(scenario.population, POPULATIONS["gaussian"])
    shape = scenario.row_count, scenario.variable_count
    if scenario.population == "repeated":
        X, y, groups = draw_repeated_measures(rng, *shape)
    else:
        (X, y), groups = population.draw_sample(rng, *shape), None
    study = compare(
        X,
        y,
        [method for method, count in scenario.run_counts.items() if run_index < count],
        [range(scenario.variable_count)] if scenario.design == "one" else scenario.design,
        folds=scenario.folds,
        random_state=int(rng.integers(2**32)),
        n_jobs=1,
        paper=True,
        max_size=scenario.max_size,
        groups=groups,
    )

    validation = _draw_validation_sample(population.name, scenario.variable_count, seed)
    noise_terms = {f"x{index}" for index in population.get_noise_variables(scenario.variable_count)}
    records = {
        index: _build_record(study, row, validation, noise_terms)
        for index, row in study.recommended.iterrows()
    }
    best_record = records[study.overall.name]
    for index, record in records.items():
        if record is not best_record:
            low, high = study.differences.loc[index, ["low", "high"]]
            true_difference = record["true_error"] - best_record["true_error"]
            record["difference_covered"] = bool(low <= true_difference <= high)
    if scenario.design == "one":
        return list(records.values())
    overall = _build_record(study, study.overall, validation, noise_terms)
    overall |= {"method": "overall", "beats_guessing": study.beats_guessing}
    return [*records.values(), overall]


@lru_cache(maxsize=128)
def _draw_validation_sample(population: str, variable_count: int, seed: int) -> ValidationSample:
    rng = np.random.default_rng([seed, variable_count])
    return ValidationSample(POPULATIONS[population], variable_count, rng)


def _build_record(study, row, validation: ValidationSample, noise_terms: set[str]) -> dict:
    table = study.coefficients
    terms = table[(table["method"] == row["method"]) & (table["features"] == row["features"])]
    columns = [int(term[1:]) for term in terms["term"] if term != INTERCEPT]
    *coef, intercept = terms["estimate"]
    class_errors = validation.compute_class_errors(columns, np.array(coef), intercept)
    noise_signs = terms["sign"][terms["term"].isin(noise_terms)]
    return {
        "method": row["method"],
        **{name: float(row[name]) for name in _RECORDED_COLUMNS},
        "true_error": float(np.average(class_errors, weights=study.class_totals)),
        "true_sensitivity": 1 - class_errors[1],
        "true_specificity": 1 - class_errors[0],
        "uncorrected_error": float(study.errors["error"][row.name]),
        "noise_term_count": len(noise_signs),
        "signed_noise_count": int((noise_signs != "0").sum()),
    }
