"""The base classes of the estimators, each of which wraps one `FittedModel`."""

import warnings
from functools import cached_property
from itertools import compress
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils.metaestimators import available_if

from separatrix.arrays import BoolArray, FloatArray
from separatrix.class_values import sort_labels
from separatrix.dataset import Dataset
from separatrix.estimators import inputs
from separatrix.exceptions import InputError
from separatrix.messages import format_list, quote_value
from separatrix.methods.batch import FitStatus, LinearBatch
from separatrix.methods.fisher import LinearMulticlassBatch
from separatrix.methods.multiclass import CompositeBatch, PairwiseBatch
from separatrix.methods.parameters import DATASET_PARAMETERS
from separatrix.methods.registry import METHODS, get_estimator_method
from separatrix.methods.spec import MethodSpec
from separatrix.model.fit import add_training_statistics, fit_uncounted_model
from separatrix.model.fitted_model import FittedModel
from separatrix.model.pairs import tabulate_pairs
from separatrix.model.used_variables import drop_unused_variables

if TYPE_CHECKING:
    import pandas as pd

    from separatrix.fitting.result import FitResult


class ModelEstimator(ClassifierMixin, BaseEstimator):
    """The scikit-learn interface of a `FittedModel`.

    The model keeps its positive class last, while `classes_` is sorted. Every method here
    translates between the two orders.
    """

    _fitted_model: FittedModel
    _training_data: Dataset | None
    # The fitted attributes that describe single training cases, which a pickle omits.
    _case_attributes: ClassVar[tuple[str, ...]] = ()

    def decision_function(self, X: Any) -> FloatArray:
        """Return each case's score.

        Parameters
        ----------
        X : array or frame of shape (n_samples, n_features)
            After a fit to a frame, a frame's columns are matched by name, and it needs only those
            that the rule uses.

        Returns
        -------
        ndarray of shape (n_samples,) or (n_samples, n_classes)
            With two classes, above 0 for `classes_[1]` and exactly 0 on the boundary.
        """
        if self._get_model().positive_index is not None:
            return self._orient_scores(self._compute_scores(X))
        model, cases = self._prepare_scoring(X)
        return model.compute_class_scores(cases)[:, self._class_order]

    def predict(self, X: Any) -> np.ndarray:
        """Return each case's label. A case on the boundary gets `positive_`."""
        if self._get_model().positive_index is not None:
            return self._model_labels.take(self._compute_scores(X) >= 0)
        model, cases = self._prepare_scoring(X)
        return self._model_labels[model.classifier.predict_indices(cases)[0]]

    def _has_probabilities(self) -> bool:
        return self.__sklearn_is_fitted__() and self._fitted_model.calibrator is not None

    @available_if(lambda self: self._has_probabilities())
    def predict_proba(self, X: Any) -> FloatArray:
        """Return each class's probability, with one column for each of `classes_`.

        It is the risk under the model and its priors. A cutoff, costs or a criterion move only
        `predict` and `decision_function`, so the predicted class need not be the most probable.
        """
        model = self._get_model()
        if model.positive_index is not None and model.has_probabilities:
            return model.convert_to_probabilities(self._compute_scores(X))[:, self._class_order]
        model, cases = self._prepare_scoring(X)
        return model.compute_probabilities(cases)[:, self._class_order]

    def on_boundary(self, X: Any) -> BoolArray:
        """Return whether each case lies on the boundary, to within rounding."""
        model, cases = self._prepare_scoring(X)
        return model.classify(cases).is_on_boundary

    def summary(self, X: Any = None, y: Any = None) -> "FitResult":
        """Return the rule and its tables, for the training cases or for those in `X` and `y`.

        A loaded or unpickled estimator has no training cases, so its tables need `X` and `y`.
        """
        from separatrix.fitting.fit import summarize_new_cases, summarize_training

        model = self.model_
        if X is None and y is None:
            return summarize_training(model, self._training_data)
        return summarize_new_cases(model, self._build_labeled_dataset(X, y))

    @property
    def model_(self) -> FittedModel:
        """The content of the model file."""
        model = self._get_model()
        # The statistics are computed on first use, since they take longer than some fits.
        if model.diagnostics.n_errors is None and self._training_data is not None:
            self._fitted_model = add_training_statistics(model, self._training_data)
        return self._fitted_model

    @property
    def n_errors_(self) -> float | None:
        """The weight of the training cases that are on the wrong side or on the boundary."""
        return self.model_.diagnostics.n_errors

    @property
    def n_on_boundary_(self) -> float | None:
        """The weight of the training cases on the boundary."""
        return self.model_.diagnostics.n_on_boundary

    @cached_property
    def pairs_(self) -> "pd.DataFrame":
        """Each pair's `negative` and `positive` class, if the method votes over pairs."""
        model = self._get_model()
        if not isinstance(model.classifier, PairwiseBatch):
            raise AttributeError("pairs_ exists only for a rule that votes over pairs of classes.")
        return tabulate_pairs(model.classifier, model.classes)

    def _get_model(self) -> FittedModel:
        if not self.__sklearn_is_fitted__():
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call fit first.")
        return self._fitted_model

    def _set_model(self, model: FittedModel, training_data: Dataset | None = None) -> None:
        self._fitted_model, self._training_data = model, training_data
        self._set_model_attributes(model)

    def _set_model_attributes(self, model: FittedModel) -> None:
        """Set the attributes that a loaded model has too."""
        labels = sort_labels(model.classes)
        self._class_order = [model.classes.index(label) for label in labels]
        # Labels of mixed types would otherwise all become text.
        self.classes_ = np.array(labels, dtype=object if len(set(map(type, labels))) > 1 else None)
        self._model_labels = np.array(model.classes, dtype=self.classes_.dtype)
        self.positive_ = None if model.positive_index is None else model.classes[1]
        self.terms_: Any = (self._training_data or model).terms
        self.notes_ = model.diagnostics.notes
        self.n_features_in_ = len(model.variables)
        if not model.preprocessor.has_names:
            self.n_features_in_ = model.preprocessor.input_count or self.n_features_in_
        self.__dict__.pop("feature_names_in_", None)
        if model.preprocessor.has_names:
            self.feature_names_in_ = np.array([v.name for v in model.variables], dtype=object)
        self._set_coefficients(model)

    def _set_coefficients(self, model: FittedModel) -> None:
        classifier = model.classifier
        for name in ("coef_", "intercept_", "pairs_"):
            self.__dict__.pop(name, None)
        if isinstance(classifier, LinearBatch):
            self.coef_ = self._orient_scores(classifier.coef)
            self.intercept_ = self._orient_scores(classifier.intercept)
        elif isinstance(classifier, LinearMulticlassBatch):
            self.coef_ = classifier.coef[0, self._class_order]
            self.intercept_ = classifier.intercept[0, self._class_order]
        elif isinstance(classifier, CompositeBatch):
            components = classifier.components
            if not isinstance(classifier, PairwiseBatch):
                components = tuple(components[index] for index in self._class_order)
            self.intercept_ = np.concatenate([component.intercept for component in components])
            is_fitted = np.concatenate([c.status for c in components]) == FitStatus.FITTED
            if rows := [
                c.coef for c in compress(components, is_fitted) if isinstance(c, LinearBatch)
            ]:
                self.coef_ = np.full((len(components), rows[0].shape[1]), np.nan)
                self.coef_[is_fitted] = np.concatenate(rows)

    def _orient_scores(self, values: FloatArray) -> FloatArray:
        """Negate values that refer to the positive class, unless that is `classes_[1]`."""
        return values if self._class_order[1] == 1 else 0.0 - values

    def _compute_scores(self, X: Any) -> FloatArray:
        """Return the scores of a two-class model, above 0 for its positive class."""
        model = self._get_model()
        uses_every_column = (
            isinstance(model.classifier, LinearBatch) and model.classifier.coef.all()
        )
        if uses_every_column and inputs.is_scorable_matrix(X, model.preprocessor):
            # Finite scores show that `X` is finite, which saves a second pass over it.
            scores = model.classifier.compute_scores(X)[0]
            if np.isfinite(scores).all():
                return scores
        model, cases = self._prepare_scoring(X)
        return model.classifier.compute_scores(cases)[0]

    def _prepare_scoring(self, X: Any) -> tuple[FittedModel, FloatArray]:
        """Return the model and its matrix. A frame needs only the variables that the rule uses."""
        model = self._get_model()
        if hasattr(X, "columns") and model.preprocessor.has_names:
            model = drop_unused_variables(model)
        return model, inputs.encode_new_cases(X, model.preprocessor, type(self).__name__)

    def _encode_cases(self, X: Any) -> FloatArray:
        return inputs.encode_new_cases(X, self._get_model().preprocessor, type(self).__name__)

    def _build_labeled_dataset(self, X: Any, y: Any, sample_weight: Any = None) -> Dataset:
        model = self._get_model()
        return inputs.build_labeled_dataset(X, y, sample_weight, model, type(self).__name__)

    def __getstate__(self) -> dict[str, Any]:
        """Omit the training cases, so that sharing a pickle does not share the data."""
        state = dict(super().__getstate__())
        if self.__sklearn_is_fitted__():
            state |= {"_fitted_model": self._get_case_free_model(), "_training_data": None}
        return {name: value for name, value in state.items() if name not in self._case_attributes}

    def _get_case_free_model(self) -> FittedModel:
        return self.model_

    def __sklearn_is_fitted__(self) -> bool:
        return "_fitted_model" in vars(self)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        tags.input_tags.sparse = True
        return tags


class Discriminant(ModelEstimator):
    """An estimator of the method `_key`. Its `__init__` comes from that method's `Parameters`."""

    _key: ClassVar[str]

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Fit the rule.

        Parameters
        ----------
        X : array or frame of shape (n_samples, n_features)
            A frame's text and category columns become indicators.
        y : array of shape (n_samples,)
            The labels.
        sample_weight : array of shape (n_samples,), optional
            Frequencies: 2 counts a row twice, and 0 excludes it.
        groups : array of shape (n_samples,), optional
            Each case's subject. It does not change the rule, but standard errors and leave-one-out
            errors allow for it. Like `sample_weight`, it defaults to what `read_dataset` attached
            to the data, and False means none.

        Returns
        -------
        self
        """
        dataset = self._build_training_dataset(X, y, sample_weight, groups)
        self._validate_classes(dataset.classes)
        method, is_frame = self._build_method_spec(dataset.classes), hasattr(X, "columns")
        model = self._fit_model(dataset, method, has_names=is_frame)
        self._set_model(model, dataset)
        if is_frame:
            self._set_frame_attributes(list(X.columns))
        self._set_fit_attributes(model)
        for note in self.notes_:
            warnings.warn(note, UserWarning, stacklevel=2)
        return self

    def _build_training_dataset(self, X: Any, y: Any, sample_weight: Any, groups: Any) -> Dataset:
        params = {name: getattr(self, name) for name in DATASET_PARAMETERS}
        return inputs.build_training_dataset(X, y, sample_weight, groups, **params)

    def _fit_model(self, dataset: Dataset, method: MethodSpec, has_names: bool) -> FittedModel:
        return fit_uncounted_model(dataset, method, has_names=has_names)

    @property
    def _batched_method(self) -> MethodSpec | None:
        """The method that a study runs in place of this estimator.

        A user's subclass may override any step, so it has none and runs through its own `fit`.
        """
        is_builtin = type(self).__module__.startswith(f"{__package__}.")
        return self._build_method_spec() if is_builtin else None

    def _build_method_spec(self, classes: tuple[Any, ...] = ()) -> MethodSpec:
        params = {name: getattr(self, name) for name in METHODS[self._key].parameter_names}
        return get_estimator_method(self._key, params, classes)

    def _validate_classes(self, classes: tuple[Any, ...]) -> None:
        if len(classes) > 2 and not METHODS[self._key].supports_multiclass:
            labels = format_list(map(quote_value, classes), len(classes))
            raise InputError(
                f"Only binary classification is supported. y has {len(classes):,} classes "
                f"({labels}), and {type(self).__name__} takes two classes. Keep the rows of two, "
                "or use another estimator."
            )

    def _set_frame_attributes(self, column_names: list[Any]) -> None:
        """Record every input column, even a constant text column that the model does not use."""
        self.n_features_in_ = len(column_names)
        if all(isinstance(name, str) for name in column_names):
            self.feature_names_in_ = np.array(column_names, dtype=object)
        else:
            del self.feature_names_in_

    def _set_fit_attributes(self, model: FittedModel) -> None:
        """Set the attributes, and give the warnings, that only a fresh fit has."""

    def _has_probabilities(self) -> bool:
        return METHODS[self._key].capabilities.has_log_odds or super()._has_probabilities()

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = METHODS[self._key].supports_multiclass
        tags.input_tags.allow_nan = bool(getattr(self, "impute", False))
        return tags
