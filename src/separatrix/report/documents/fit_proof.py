"""What an exact search established. The word "proven" is used only if the search finished."""

from collections.abc import Iterator
from math import floor

from separatrix.criteria import Criterion
from separatrix.model.fitted_model import FittedModel
from separatrix.option_names import format_option
from separatrix.report.document import Paragraph
from separatrix.report.formatting import format_frequency, format_percent

# Each method searches its own family of rules, and its proof covers only that family.
_SEARCHED_FAMILIES = {
    "rip": "no linear rule",
    "iplp": "no linear rule that keeps right the cases to which lp gives no slack",
    "ip": "no linear rule with a constant of 1",
    "points": "no card on the candidate items, within the limits,",
}


def build_proof_statement(model: FittedModel, total_weight: float | None) -> Iterator[Paragraph]:
    """Yield what the model's search proved; nothing if it has no search of its own.

    `total_weight`, that of the training cases, turns a balanced count of errors into a rate.
    """
    if (search := model.search) is None:
        return
    criterion, objective = model.criterion or Criterion(), format_frequency(search.objective[0])
    claim = _format_lower_bound(model, criterion, search.lower_bound[0])
    if _ignores_boundary_cases(model):
        yield Paragraph(
            "IP-OLDF does not minimize the number of misclassified cases. Its objective ignores "
            f"every case on the boundary, and is {objective} here. The rip method counts them."
        )
    elif criterion.kind == "balanced" and total_weight:
        rate = format_percent(search.objective[0] / total_weight)
        yield Paragraph(f"Its balanced error is {rate}.")
        claim = _format_balanced_bound(
            model, search.lower_bound[0] / total_weight, search.proven[0]
        )
    elif criterion.kind in ("balanced", "costs"):
        yield Paragraph(f"With each error weighted by its class, the count is {objective}.")
    if not search.proven[0]:
        yield _build_unproven_warning(model, criterion, claim if search.lower_bound[0] else "")
    elif _ignores_boundary_cases(model):
        yield Paragraph("That objective is at its proven minimum; the count of errors may not be.")
    else:
        # A count of 0 needs no proof.
        if search.objective[0] or criterion.is_constrained:
            yield Paragraph(f"This minimum is proven: {claim}.")
        breaks_ties = model.card or not (model.method == "ip" or criterion.is_constrained)
        if breaks_ties and not search.tie_broken[0]:
            advantage = "be simpler" if model.card else "have a wider margin"
            yield Paragraph(
                "The search stopped while choosing among the rules with this count, so another of "
                f"them may {advantage}.",
                "note",
            )


def _ignores_boundary_cases(model: FittedModel) -> bool:
    return model.method == "ip" and bool(model.diagnostics.n_on_boundary)


def _format_lower_bound(model: FittedModel, criterion: Criterion, lower_bound: float) -> str:
    family, bound = _SEARCHED_FAMILIES[model.method], format_frequency(lower_bound)
    if _ignores_boundary_cases(model):
        return f"{family} has an objective below {bound}"
    if criterion.is_constrained:
        label = model.classes[1 - criterion.constrained_index]
        return (
            f"with a {criterion.kind} of at least {criterion.target:g} on these cases, {family} "
            f'gets fewer than {bound} of the "{label}" cases wrong'
        )
    article = "an" if criterion.kind == "errors" else "a weighted"
    return f"{family} has {article} error count below {bound}"


def _format_balanced_bound(model: FittedModel, lower_bound: float, is_proven: bool) -> str:
    """The bound is rounded down, so that the printed claim is true."""
    family = _SEARCHED_FAMILIES[model.method]
    if is_proven:
        return f"{family} has a lower balanced error"
    return f"{family} has a balanced error below {format_percent(floor(1000 * lower_bound) / 1000)}"


def _build_unproven_warning(model: FittedModel, criterion: Criterion, claim: str) -> Paragraph:
    certainty = f" All that is certain is that {claim}." if claim else ""
    # A constrained linear rule can keep a duality gap after its searches finish.
    if criterion.is_constrained and not model.card:
        text = f"This rule is not proven to be the best that meets the constraint.{certainty}"
    else:
        text = (
            f"The search stopped before it finished, so a better rule may exist.{certainty} A "
            f"larger {format_option('time_limit')} or {format_option('max_work')} may narrow the "
            "gap."
        )
    return Paragraph(text, "warning")
