"""Paired comparisons of the losses of rules on the same cases."""

import numpy as np
import pandas as pd
from scipy.special import ndtri

from separatrix.arrays import FloatArray
from separatrix.criteria import Criterion
from separatrix.dataset import Dataset
from separatrix.metrics.intervals import Z_95
from separatrix.study.averaging import ALL, MAX_STORED_LOSS, CaseAverager
from separatrix.study.estimation import REPLICATE_VARIANCE_WEIGHT

# Candidates are converted to floats in blocks of about this many cells, to bound memory.
BLOCK_CELL_COUNT = 2**21
# The ROC slope is evaluated between these error rates, because it is infinite at 0 and 1.
_ROC_RATE_RANGE = (0.01, 0.99)


def build_difference_table(
    errors: pd.DataFrame,
    losses: np.ndarray,
    dataset: Dataset,
    criterion: Criterion,
    baseline_row: int,
) -> pd.DataFrame:
    """Return the loss of each row of `errors` minus that of `baseline_row`, with its interval."""
    averager = CaseAverager(dataset, criterion)
    class_weights = compute_comparison_weights(errors, averager, criterion)
    half_widths = compute_half_widths(losses, losses[baseline_row], averager, class_weights)
    compared_losses = compute_compared_losses(errors, averager, class_weights)
    differences = compared_losses - compared_losses[baseline_row]
    max_loss = class_weights.sum()
    return pd.DataFrame(
        {
            "method": errors["method"],
            "features": errors["features"],
            "difference": differences,
            "low": (differences - half_widths).clip(-max_loss, max_loss),
            "high": (differences + half_widths).clip(-max_loss, max_loss),
            "tied": np.abs(differences) <= half_widths,
        }
    )


def compute_comparison_weights(
    errors: pd.DataFrame, averager: CaseAverager, criterion: Criterion
) -> FloatArray:
    """Return the weights of the classes' error rates by which rules are compared.

    They are those of the loss. Under a constraint, however, the loss alone would favor a rule that
    violates it on new cases. The constrained class then gets the slope of the binormal ROC curve as
    its weight, which compares the rules at an equal error rate in that class.
    """
    class_weights = averager.loss_weights.copy()
    if criterion.is_constrained:
        best_rates = _get_class_error_rates(errors)[np.argmax(errors["auc"].fillna(0))]
        log_densities = -(ndtri(best_rates.clip(*_ROC_RATE_RANGE)) ** 2) / 2
        index = criterion.constrained_index
        class_weights[index] = np.exp(log_densities[1 - index] - log_densities[index])
    return class_weights


def compute_compared_losses(
    errors: pd.DataFrame, averager: CaseAverager, class_weights: FloatArray
) -> FloatArray:
    """Return each row's estimated loss under the weights from `compute_comparison_weights`."""
    added_weights = class_weights - averager.loss_weights
    if not added_weights.any():
        return errors["loss"].to_numpy()
    return errors["loss"].to_numpy() + _get_class_error_rates(errors) @ added_weights


def _get_class_error_rates(errors: pd.DataFrame) -> FloatArray:
    return 1 - errors[["specificity", "sensitivity"]].to_numpy()


def compute_half_widths(
    losses: np.ndarray,
    baseline_losses: np.ndarray,
    averager: CaseAverager,
    class_weights: FloatArray,
) -> FloatArray:
    """Return half the 95 % interval for each row's difference in loss from the baseline.

    The variance is that of the cases' differences, plus part of each case's variance between
    replicates, plus one discordant case, so that rules that agree on the sample may still differ.
    """
    baseline = baseline_losses / MAX_STORED_LOSS
    case_count = averager.count_effective_cases(baseline, baseline >= 0)[ALL]
    case_shares = averager.compute_case_weights(averager.class_shares)
    case_costs = (class_weights / averager.class_shares)[averager.y]
    variances = []
    for block in split_blocks(losses, losses.shape[1]):
        rates = block / MAX_STORED_LOSS
        differences = case_costs * (rates - baseline)
        centered = differences - (differences @ case_shares)[:, None]
        replicate_variances = case_costs**2 * (rates * (1 - rates) + baseline * (1 - baseline))
        variances.append(
            (centered**2 + REPLICATE_VARIANCE_WEIGHT * replicate_variances) @ case_shares
        )
    squared_cost = case_costs**2 @ case_shares
    return Z_95 * np.sqrt(case_count * np.concatenate(variances) + squared_cost) / case_count


def split_blocks(array: np.ndarray, cells_per_item: int) -> list[np.ndarray]:
    """Split `array` along its first axis into blocks of about `BLOCK_CELL_COUNT` cells."""
    block_count = 1 + len(array) * cells_per_item // BLOCK_CELL_COUNT
    return np.array_split(array, min(len(array), block_count))
