"""The name and unit of the loss under each criterion."""

from dataclasses import dataclass

from separatrix.criteria import Criterion
from separatrix.messages import format_list
from separatrix.report.formatting import format_fixed, format_percent, format_points

BALANCED_ERROR_DEFINITION = (
    "The balanced error is the mean of the classes' error rates, so a small class counts as much "
    "as a large one."
)


@dataclass(eq=False)
class LossFormat:
    """How documents name and format a loss.

    `objective` completes "minimizing ...", `definition` is a sentence or empty, and `guessing`
    describes the best rule that ignores the data. A loss that is not a rate is a cost.
    """

    name: str
    objective: str
    definition: str
    guessing: str
    is_rate: bool = True

    @property
    def title(self) -> str:
        return self.name.capitalize()

    @property
    def scale(self) -> int:
        """The factor from a loss to the number that is plotted."""
        return 100 if self.is_rate else 1

    def format_value(self, loss: float) -> str:
        return format_percent(loss) if self.is_rate else format_fixed(loss, 3)

    def format_unitless(self, loss: float, extra_decimals: int = 0) -> str:
        if self.is_rate:
            return format_points(loss, 1 + extra_decimals)
        return format_fixed(loss, 3 + extra_decimals)

    def format_increase(self, loss: float, higher_loss: float) -> str | None:
        """Subtract the losses as printed, so that a reader's subtraction agrees; None if <= 0."""
        increase = float(self.format_unitless(higher_loss)) - float(self.format_unitless(loss))
        if increase <= 0:
            return None
        return self.format_unitless(increase / self.scale) + " percentage points" * self.is_rate

    def format_axis_label(self, quantity: str) -> str:
        return f"{quantity} (%)" if self.is_rate else quantity


def build_loss_format(criterion: Criterion, classes: tuple[object, ...]) -> LossFormat:
    is_binary = len(classes) == 2
    match criterion.kind:
        case "errors":
            guessing = f"always naming the {'larger' if is_binary else 'largest'} class"
            return LossFormat("error", "the error rate", "", guessing)
        case "balanced":
            return LossFormat(
                "balanced error",
                "the balanced error",
                BALANCED_ERROR_DEFINITION,
                "always naming one class",
            )
        case "costs":
            pairs = zip(criterion.costs, classes, strict=True)
            costs = format_list(f'{cost:g} on a "{label}" case' for cost, label in pairs)
            return LossFormat(
                "mean cost",
                "the mean cost of errors",
                f"The mean cost is per case. An error costs {costs}.",
                f"always naming the {'cheaper' if is_binary else 'cheapest'} class",
                is_rate=False,
            )
    negative, positive = classes
    side, other = ("positive", negative) if criterion.constrained_index else ("negative", positive)
    constraint = f"{100 * criterion.target:g}% {criterion.kind}"
    return LossFormat(
        f"false {side} rate",
        f"false {side}s at {constraint}",
        f'The false {side} rate is the share of "{other}" cases that the rule gets wrong. The '
        f"threshold gives at least {constraint} on the training cases.",
        f"answering at random with {constraint}",
    )
