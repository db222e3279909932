"""The titles and explanations of method keys."""

from collections.abc import Iterable

from separatrix.methods.registry import METHODS
from separatrix.methods.spec import MethodSpec
from separatrix.report.columns import TextColumn
from separatrix.report.document import Paragraph, Table

# The methods whose fit is an exact search, which ends with a proof or at its work limit.
SEARCH_METHODS = [
    key for key, spec in METHODS.items() if spec.capabilities.is_exact or spec.capabilities.is_card
]
# The variants of the additive rule that a default study compares.
_ADDITIVE_VARIANTS = {
    "additive-sparse": "additive with fewer terms",
    "additive-sparser": "additive with far fewer terms",
    "additive-sparsest": "additive with very few terms",
    "additive-products": "additive with interactions",
}
# Each title as it reads after "comes from". Any other title is a proper name, and is used as it is.
_PHRASES = {
    "additive": "sparse additive logistic regression",
    "ridge": "ridge logistic regression",
    "lasso": "lasso logistic regression",
    "logit": "logistic regression",
    "logistic": "logistic regression at its best cutoff",
    "hsvm": "the hard-margin SVM",
    "svm4": "the soft-margin SVM with C = 10,000",
    "svm1": "the soft-margin SVM with C = 1",
    "fisher": "Fisher's linear discriminant",
    "mcd": "Fisher's discriminant with reweighted MCD estimates",
    "mcd-raw": "Fisher's discriminant with raw MCD estimates",
    "qdf": "quadratic discriminant analysis",
    "rda": "regularized discriminant analysis",
    "mahalanobis": "the nearest group by Mahalanobis distance",
    "mt": "the Mahalanobis-Taguchi method",
    "points": "a search for the best score card",
}
_EXPLANATIONS = {
    **{key: f"The same as {text}." for key, text in _ADDITIVE_VARIANTS.items()},
    "additive": "Adds up one curve for each useful variable, fitted by penalized logistic "
    "regression.",
    "ridge": "Logistic regression with every coefficient shrunk towards zero.",
    "lasso": "Logistic regression that shrinks the weakest coefficients to exactly zero.",
    "rip": "The linear rule with the fewest errors on the cases, found by exact search.",
    "iplp": "A faster approximation of rip, which searches only the cases that lp finds difficult.",
    "ip": "Shinmura's first exact method, which does not count cases on the boundary as errors.",
    "lp": "The linear rule with the least total shortfall of the cases from a margin.",
    "hsvm": "The linear rule with the widest margin. It exists only where the groups separate.",
    "svm4": "A wide-margin linear rule with a heavy penalty on cases inside the margin.",
    "svm1": "A wide-margin linear rule with a light penalty on cases inside the margin.",
    "logistic": "Logistic regression, with the threshold that does best on the training cases.",
    "logit": "Ordinary logistic regression.",
    "firth": "Logistic regression with a bias correction that keeps the estimates finite.",
    "fisher": "The classical linear rule for normal groups with equal covariances.",
    "mcd": "Fisher's rule on means and covariances that resist outliers.",
    "mcd-raw": "Fisher's rule on the most concentrated part of each class.",
    "mt": "Flags a case that lies far from the reference class, at a stated false-alarm rate.",
    "points": "A score card: a few yes/no items with small integer points, found by exact search.",
    "qdf": "The classical rule for normal groups with unequal covariances.",
    "rda": "A compromise between the quadratic rule and Fisher's.",
    "mahalanobis": "Assigns a case to the group that is nearest in that group's own covariance.",
}


def format_method(key: str) -> str:
    return f"{title} ({key})" if (title := _get_title(key)) else key


def format_method_phrase(key: str) -> str:
    """Return a method's name for use inside a sentence, with its key."""
    spec = get_method_spec(key)
    return f"{_PHRASES.get(spec.key, spec.title)} ({key})" if spec else key


def get_method_spec(key: str) -> MethodSpec | None:
    """Return the method behind a study's key, or None for a classifier of the user's own."""
    return METHODS.get("additive" if key in _ADDITIVE_VARIANTS else key)


def _get_title(key: str) -> str | None:
    spec = get_method_spec(key)
    return spec.title if spec else None


def build_method_key(keys: Iterable[str]) -> Paragraph:
    titles = (
        f"{key}: {_ADDITIVE_VARIANTS.get(key) or _get_title(key)}"
        for key in keys
        if _get_title(key)
    )
    return Paragraph("; ".join(titles), "note")


def build_method_table(keys: Iterable[str]) -> Table:
    keys = list(keys)
    return Table(
        [
            TextColumn("Method", map(format_method, keys)),
            TextColumn("What it is", (_EXPLANATIONS.get(key, "As you gave it.") for key in keys)),
        ]
    )
