"""The table of methods. Importing it loads no solver, so the command's help can read it."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from separatrix.exceptions import InputError
from separatrix.messages import suggest_choice
from separatrix.methods import parameters
from separatrix.methods.spec import Capabilities, MethodSpec

_define_pairwise = partial(
    MethodSpec, reduction="pairwise", parameter_type=parameters.WeightedParameters
)
_define_exact = partial(
    _define_pairwise,
    parameter_type=parameters.ExactParameters,
    capabilities=Capabilities(is_exact=True, takes_context=True),
)
_define_svm = partial(
    _define_pairwise,
    estimator="SoftMarginSVM",
    function="hinge.fit_svm",
    capabilities=Capabilities(takes_context=True),
    parameter_type=parameters.SvmParameters,
)
_define_logistic = partial(
    MethodSpec,
    estimator="LogisticLDF",
    function="logistic.fit_logistic",
    multiclass_function="multiclass_logistic.fit_multinomial",
    parameter_type=parameters.LogisticParameters,
    capabilities=Capabilities(has_log_odds=True, takes_context=True),
)
_define_robust = partial(
    MethodSpec,
    estimator="RobustFisherLDF",
    function="robust.fit_robust_fisher",
    multiclass_function="robust.fit_robust_fisher_multiclass",
    parameter_type=parameters.RobustParameters,
    capabilities=Capabilities(has_log_odds=True),
)
_define_quadratic = partial(
    MethodSpec,
    parameter_type=parameters.GaussianParameters,
    capabilities=Capabilities(is_linear=False, has_log_odds=True),
)
_define_penalized = partial(
    MethodSpec,
    estimator="PenalizedLogisticLDF",
    function="penalized.fit_penalized",
    parameter_type=parameters.PenalizedParameters,
    capabilities=Capabilities(has_log_odds=True, takes_context=True),
)

_SPECS = (
    _define_exact(
        key="rip",
        title="Revised IP-OLDF",
        estimator="RevisedIPOLDF",
        function="exact.fit_rip",
        parameter_type=parameters.ProvableParameters,
        capabilities=Capabilities(is_exact=True, takes_context=True, is_global_optimum=True),
    ),
    _define_exact(
        key="iplp",
        title="Revised IPLP-OLDF",
        estimator="RevisedIPLPOLDF",
        function="exact.fit_iplp",
    ),
    _define_pairwise(
        key="lp",
        title="Revised LP-OLDF",
        estimator="RevisedLPOLDF",
        function="hinge.fit_lp",
        capabilities=Capabilities(takes_context=True),
    ),
    _define_pairwise(
        key="hsvm",
        title="Hard-margin SVM",
        estimator="HardMarginSVM",
        function="hard_margin.fit_hard_margin",
    ),
    _define_svm(key="svm4", title="Soft-margin SVM, C = 10,000", params={"C": 1e4}),
    _define_svm(key="svm1", title="Soft-margin SVM, C = 1", params={"C": 1.0}),
    _define_logistic(
        key="logistic", title="Logistic regression, best cut", params={"cutoff": "min_errors"}
    ),
    MethodSpec(
        key="fisher",
        title="Fisher's LDF",
        estimator="FisherLDF",
        function="fisher.fit_fisher",
        multiclass_function="fisher.fit_fisher_multiclass",
        parameter_type=parameters.FisherParameters,
        capabilities=Capabilities(has_log_odds=True),
    ),
    _define_logistic(key="logit", title="Logistic regression"),
    _define_logistic(
        key="firth",
        title="Firth's logistic regression",
        params={"firth": True},
        multiclass_function=None,
        reduction="one-vs-rest",
    ),
    _define_exact(key="ip", title="IP-OLDF", estimator="IPOLDF", function="exact.fit_ip"),
    _define_robust(key="mcd", title="Robust Fisher, reweighted MCD"),
    _define_robust(key="mcd-raw", title="Robust Fisher, raw MCD", params={"reweight": False}),
    _define_quadratic(
        key="qdf",
        title="Quadratic discriminant",
        estimator="QDF",
        function="quadratic.fit_qdf",
        multiclass_function="quadratic.fit_qdf_multiclass",
    ),
    _define_quadratic(
        key="rda",
        title="Regularized discriminant",
        estimator="RDA",
        function="quadratic.fit_rda",
        multiclass_function="quadratic.fit_rda_multiclass",
        parameter_type=parameters.RdaParameters,
    ),
    _define_quadratic(
        key="mahalanobis",
        title="Nearest group by Mahalanobis distance",
        estimator="MahalanobisClassifier",
        function="quadratic.fit_mahalanobis",
        multiclass_function="quadratic.fit_mahalanobis_multiclass",
    ),
    MethodSpec(
        key="additive",
        title="Sparse additive rule",
        estimator="SparseAdditiveClassifier",
        function="additive.fit_additive",
        reduction="one-vs-rest",
        parameter_type=parameters.AdditiveParameters,
        capabilities=Capabilities(is_linear=False, has_log_odds=True, takes_context=True),
    ),
    _define_penalized(
        key="ridge",
        title="Ridge logistic regression",
        params={"penalty": "ridge"},
        multiclass_function="multiclass_logistic.fit_multinomial_ridge",
    ),
    _define_penalized(
        key="lasso",
        title="Lasso logistic regression",
        params={"penalty": "lasso"},
        reduction="one-vs-rest",
    ),
    MethodSpec(
        key="points",
        title="Score card",
        estimator="PointsScore",
        function="points.fit_points",
        parameter_type=parameters.PointsParameters,
        capabilities=Capabilities(is_card=True, is_linear=False, takes_context=True),
    ),
    MethodSpec(
        key="mt",
        title="Mahalanobis-Taguchi",
        estimator="MahalanobisTaguchi",
        function="taguchi.fit_taguchi",
        parameter_type=parameters.TaguchiParameters,
        capabilities=Capabilities(is_linear=False, has_own_threshold=True),
    ),
)
METHODS = {spec.key: spec for spec in _SPECS}
PAPER_METHODS = ("rip", "iplp", "lp", "hsvm", "svm4", "svm1", "logistic", "fisher")


def get_method(key: str) -> MethodSpec:
    """Return the method for a key as a user types it, or raise `InputError` with the choices."""
    if spec := METHODS.get(key.strip().lower()):
        return spec
    raise InputError(
        f"There is no method {key!r}.{suggest_choice(key.strip(), METHODS)} "
        f"The methods are {', '.join(METHODS)}."
    )


def get_estimator_method(
    key: str, params: Mapping[str, Any], classes: tuple[Any, ...] = ()
) -> MethodSpec:
    """Return the variant of the method `key` whose presets `params` match, configured with them.

    For example, the method `logit` with `firth=True` is the method `firth`. `params` must have
    every parameter.
    """
    variant = METHODS[key]
    for spec in _SPECS:
        is_variant = spec.estimator == variant.estimator and spec.params
        if is_variant and all(params[name] == value for name, value in spec.params.items()):
            variant = spec
    return replace(variant, params=params, classes=classes)
