"""scikit-learn estimators over `select` and `screen`."""

from dataclasses import replace
from typing import Any, Self

import narwhals
import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.feature_selection import SelectorMixin
from sklearn.metrics import accuracy_score, r2_score
from sklearn.utils.multiclass import check_classification_targets, type_of_target
from sklearn.utils.validation import check_is_fitted, validate_data

from sparsegic._arrays import Array, Bools, Floats
from sparsegic.api.posterior import select_and_weigh
from sparsegic.api.screen import screen
from sparsegic.api.select import select
from sparsegic.criteria import CriterionLike
from sparsegic.data.entries import Entries
from sparsegic.data.features import Features
from sparsegic.data.frames import as_frame
from sparsegic.data.labels import aligned, labels_of
from sparsegic.data.response import as_columns, as_probabilities, missing_responses, read_survival
from sparsegic.data.storage import is_anndata, is_stored
from sparsegic.data.table import Table
from sparsegic.data.vectors import as_array, as_labels, is_missing, row_weights
from sparsegic.design.device import is_on_device
from sparsegic.errors import InputError
from sparsegic.losses import Likelihood, as_family
from sparsegic.resampling.scores import concordance
from sparsegic.solvers.penalties import Lasso
from sparsegic.terms.norms import Norm

_ROW_ARGUMENTS = {"offset": True, "covariates": True}  # routed to each method, wherever scikit-learn routes metadata


def _is_plain(X: Any) -> bool:
    """Whether X is for scikit-learn to check. It would refuse the others, lose their labels, or read them whole."""
    stored = is_stored(X) and not isinstance(X, np.memmap)
    return not (isinstance(X, Entries | Table) or is_anndata(X) or stored or as_frame(X) is not None)


def _for_checks(values: Any) -> Any:
    """Without the masks, records and devices that scikit-learn's checks do not know."""
    return as_columns(values) if isinstance(values, np.ndarray) or is_on_device(values) else values


class _ColumnSelector(SelectorMixin, BaseEstimator):
    """`transform` keeps the selected columns and the always-kept ones."""

    support_: Array
    _kept: Array
    _features: Features

    def _validated(self, X: Any, y: Any, **checks: Any) -> tuple[Any, Any]:
        if y is not None and not _is_plain(X):
            return X, y
        # The first pass over X finds non-finite values, so no second one is spent on them here.
        checks |= {"ensure_all_finite": False, "ensure_min_samples": 2, "allow_nd": True, "accept_sparse": "csc"}
        X, checked = validate_data(self, _for_checks(X), _for_checks(y), **checks)
        return X, checked if labels_of(y) is None else y

    def _remember(self, features: Features, support: Array, kept: Array) -> None:
        self._features, self.support_, self._kept = features, support, kept[kept < features.width]
        self.n_features_in_ = (
            0 if features.sampled else features.width if len(features.shape) == 1 else features.shape[0]
        )
        if features.names is not None and not features.numbered:
            self.feature_names_in_ = np.array(features.names, object)
        else:
            self.__dict__.pop("feature_names_in_", None)

    def transform(self, X: Any) -> Any:
        """The chosen columns, found by name where X has names.

        They come as an array, unless the fitted frame had text or gaps, which only a frame can hand on.
        """
        columns, encoding = self.get_support(indices=True), self._features.encoding
        if _is_plain(X):
            return super().transform(_for_checks(X))
        if (frame := as_frame(X)) is not None:
            chosen = frame[:, self._features.places_in(columns, frame.columns)]
            numbers = all(dtype.is_numeric() or dtype == narwhals.Boolean for dtype in chosen.schema.values())
            return chosen.to_numpy() if numbers and not encoding.gap_shares else chosen.to_native()
        return self._features.read(X, columns).T

    def _get_support_mask(self) -> Bools:
        check_is_fitted(self)
        if len(self._features.shape) > 1:
            raise InputError("only a table's columns can be selected by transform; these samples are matrices")
        mask = np.zeros(self.n_features_in_, bool)
        mask[self.support_] = mask[self._kept] = True
        return mask

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.target_tags.required = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


class _GICModel(_ColumnSelector):
    __metadata_request__fit = __metadata_request__score = __metadata_request__predict = _ROW_ARGUMENTS

    def _select(self, X: Any, y: Array, **arguments: Any) -> Self:
        options = self.get_params(deep=False) | arguments
        self.posterior_ = select_and_weigh(X, y, 0, options) if options.pop("averaged") else None
        self.result_ = select(X, y, **options) if self.posterior_ is None else self.posterior_.selection
        # What predicts, and so what `coef_` describes.
        self._fitted = replace(self.result_, model=self.result_.averaged_model) if self.posterior_ else self.result_
        self._remember(self.result_.schema.features, self.result_.support, self.result_.schema.kept)
        self.criterion_, self.rank_ = self.result_.criterion, self.result_.rank
        return self

    def _predict(self, X: Any, covariates: Any, offset: Any, kind: Any) -> Array:
        check_is_fitted(self)
        if _is_plain(X):
            X = validate_data(self, _for_checks(X), reset=False, allow_nd=True, accept_sparse="csc")
        return self._fitted.predict(X, covariates=covariates, offset=offset, kind=kind)

    def _scored_rows(self, X: Any, y: Any, weights: Any, offset: Any, covariates: Any) -> tuple[Array, Array, Floats]:
        """The responses, predictions and weights of the rows that have a response."""
        check_is_fitted(self)
        schema = self.result_.schema
        if (schema.uses_offset and offset is None) or (schema.covariates is not None and covariates is None):
            raise InputError(
                "the model was fitted with an offset or covariates, so score needs those of its rows. In a grid search "
                "or cross-validation, sklearn.set_config(enable_metadata_routing=True) hands them on"
            )
        labels = labels_of(X, y, covariates, weights, offset)
        given = {"y": y, "sample_weight": weights, "offset": offset, "covariates": covariates}
        y, weights, offset, covariates = (aligned(values, labels, name) for name, values in given.items())
        predicted, y = self._predict(X, covariates, offset, "response"), as_columns(y)
        unanswered = missing_responses(y, len(predicted))
        weights = row_weights(weights, "sample_weight", len(y), unanswered)
        return y[~unanswered], predicted[~unanswered], weights[~unanswered]


class GICRegressor(RegressorMixin, _GICModel):
    """A regression of any family on the variables or groups that `select` chooses, and a selector of them.

    The parameters are those of `select`. After `fit`: `coef_`, `intercept_`, `support_`, `rank_`, `criterion_`,
    and the whole selection in `result_`. With `averaged`, the coefficients and predictions are the posterior mean's,
    and `posterior_` is the whole posterior.
    """

    def __init__(
        self,
        family: str | Likelihood = "gaussian",
        *,
        structure: str | Norm = "auto",
        groups: Any = None,
        keep: Any = None,
        categorical: Any = None,
        dependence: Any = "auto",
        error_rate: float | None = None,
        criterion: CriterionLike = "default",
        max_size: int | None = None,
        n_candidates: int | None = None,
        search: str = "auto",
        screen: Any = "auto",
        penalty: str | Lasso = "lasso",
        averaged: bool = False,
        smooth: Any = False,
        interactions: Any = False,
    ) -> None:
        self.averaged, self.smooth, self.interactions = averaged, smooth, interactions
        self.family = family
        self.structure, self.groups, self.keep, self.categorical = structure, groups, keep, categorical
        self.error_rate, self.criterion = error_rate, criterion
        self.max_size, self.n_candidates = max_size, n_candidates
        self.search, self.screen, self.dependence, self.penalty = search, screen, dependence, penalty

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        frequency: Any = None,
        offset: Any = None,
        covariates: Any = None,
        strata: Any = None,
    ) -> Self:
        X, y = self._validated(X, y, y_numeric=True, multi_output=True)
        rows = {"sample_weight": sample_weight, "frequency": frequency, "offset": offset, "strata": strata}
        self._select(X, y, covariates=covariates, **rows)
        self.coef_, self.intercept_ = self._fitted.coef, self._fitted.intercept
        if np.ndim(self.intercept_):  # scikit-learn's linear models have a row a response
            self.coef_ = self.coef_.T
        return self

    def predict(self, X: Any, offset: Any = None, covariates: Any = None) -> Floats:
        return self._predict(X, covariates, offset, "mean")

    def score(self, X: Any, y: Any, sample_weight: Any = None, offset: Any = None, covariates: Any = None) -> float:
        """R², or for the Cox model the concordance."""
        observed, predicted, weights = self._scored_rows(X, y, sample_weight, offset, covariates)
        if not as_family(self.family).is_censored:
            return r2_score(observed.astype(float), predicted, sample_weight=weights)
        return concordance(read_survival(observed), predicted, weights)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = self.family == "gaussian"
        tags.target_tags.positive_only = self.family in ("poisson", "negative-binomial", "gamma")
        return tags


class GICClassifier(ClassifierMixin, _GICModel):
    """A logistic or multinomial regression on the variables or groups that `select` chooses, and a selector of them.

    Parameters and attributes are as in `GICRegressor`, with `classes_`.
    """

    def __init__(
        self,
        *,
        structure: str | Norm = "auto",
        groups: Any = None,
        keep: Any = None,
        categorical: Any = None,
        dependence: Any = "auto",
        error_rate: float | None = None,
        criterion: CriterionLike = "default",
        max_size: int | None = None,
        n_candidates: int | None = None,
        search: str = "auto",
        screen: Any = "auto",
        penalty: str | Lasso = "lasso",
        averaged: bool = False,
        smooth: Any = False,
        interactions: Any = False,
    ) -> None:
        self.averaged, self.smooth, self.interactions = averaged, smooth, interactions
        self.structure, self.groups, self.keep, self.categorical = structure, groups, keep, categorical
        self.error_rate, self.criterion = error_rate, criterion
        self.max_size, self.n_candidates = max_size, n_candidates
        self.search, self.screen, self.dependence, self.penalty = search, screen, dependence, penalty

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        frequency: Any = None,
        offset: Any = None,
        covariates: Any = None,
    ) -> Self:
        X, y = self._validated(X, y)
        labels = as_array(y)
        labels = as_labels(labels[~is_missing(labels)], "y")
        check_classification_targets(labels)
        self._select(
            X,
            y,
            family="binomial" if type_of_target(labels) == "binary" else "multinomial",
            sample_weight=sample_weight,
            frequency=frequency,
            offset=offset,
            covariates=covariates,
        )
        self.classes_ = self.result_.classes
        self.coef_, self.intercept_ = (
            self._fitted.coef.T if np.ndim(self._fitted.intercept) else self._fitted.coef[None],
            np.atleast_1d(self._fitted.intercept),
        )
        return self

    def decision_function(self, X: Any, offset: Any = None, covariates: Any = None) -> Floats:
        return self._predict(X, covariates, offset, "link")

    def predict(self, X: Any, offset: Any = None, covariates: Any = None) -> Array:
        return self._predict(X, covariates, offset, "response")

    def predict_proba(self, X: Any, offset: Any = None, covariates: Any = None) -> Floats:
        return as_probabilities(self._predict(X, covariates, offset, "mean"))

    def score(self, X: Any, y: Any, sample_weight: Any = None, offset: Any = None, covariates: Any = None) -> float:
        """The share of rows whose class is predicted."""
        observed, predicted, weights = self._scored_rows(X, y, sample_weight, offset, covariates)
        return accuracy_score(as_labels(observed.ravel(), "y"), predicted, sample_weight=weights)


class Screener(_ColumnSelector):
    """Keeps the columns that pass `screen`, whose parameters it takes. After `fit`: `scores_`, `support_`, `result_`.

    A selection further down a pipeline must be told the original count, as `n_candidates`, to keep its error rate.
    """

    def __init__(
        self,
        method: Any = "holp",
        size: int | str | None = None,
        *,
        family: str | Likelihood | None = None,
        groups: Any = None,
        keep: Any = None,
        categorical: Any = None,
        threshold: float | None = None,
        dependence: Any = "auto",
        ridge: float | None = None,
    ) -> None:
        self.method, self.size, self.family, self.ridge = method, size, family, ridge
        self.categorical = categorical
        self.groups, self.keep, self.threshold, self.dependence = groups, keep, threshold, dependence

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        X, y = self._validated(X, y, multi_output=True)
        self.result_ = screen(X, y, sample_weight=sample_weight, **self.get_params(deep=False))
        self.scores_, features, passed = self.result_.scores, self.result_.features, self.result_.support
        self._remember(features, passed[passed < features.width], features.locate(self.keep))
        return self
