"""The names of encoded columns as documents print them."""

from collections.abc import Iterable, Sequence

from separatrix.dataset import Variable, get_term_names


def format_level(variable: Variable, level: str) -> str:
    """The level is quoted, because `size=>50` would read as a comparison."""
    return f'{variable.name} is "{level}"'


def format_terms(variables: Sequence[Variable]) -> list[str]:
    """Return the printed name of each encoded column."""
    names: list[str] = []
    for variable in variables:
        names += [format_level(variable, level) for level in variable.levels[1:]] or variable.terms
    return names


def rename_terms(terms: Iterable[str], variables: Sequence[Variable]) -> list[str]:
    """Convert the `term` column of a result's table to printed names."""
    name_by_term = dict(zip(get_term_names(variables), format_terms(variables), strict=True))
    return [name_by_term.get(term, term) for term in terms]
