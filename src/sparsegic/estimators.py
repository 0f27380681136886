"""scikit-learn estimators over `select` and `screen`."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.feature_selection import SelectorMixin
from sklearn.utils.multiclass import check_classification_targets, type_of_target
from sklearn.utils.validation import check_is_fitted, validate_data

from sparsegic._arrays import Array, Bools, Floats
from sparsegic.api.screen import screen
from sparsegic.api.select import select
from sparsegic.criteria import CriterionLike
from sparsegic.data.encoding import Table
from sparsegic.data.entries import Entries
from sparsegic.data.frames import plain_table
from sparsegic.data.response import as_columns, as_probabilities
from sparsegic.data.storage import is_anndata, is_sparse, is_stored
from sparsegic.data.vectors import row_weights
from sparsegic.design.device import to_host
from sparsegic.errors import InputError
from sparsegic.losses import Likelihood, as_family
from sparsegic.resampling.scores import concordance
from sparsegic.solvers.penalties import Lasso
from sparsegic.terms.norms import Norm


def _is_own_kind(X: Any) -> bool:
    """Whether scikit-learn's checks would refuse X, or read all of it into memory."""
    return isinstance(X, Entries | Table) or is_anndata(X) or (is_stored(X) and not isinstance(X, np.memmap))


def _plain_response(y: Any) -> Any:
    return as_columns(y) if getattr(getattr(y, "dtype", None), "names", None) else y


class _ColumnSelector(SelectorMixin, BaseEstimator):
    """`transform` keeps the selected columns and the always-kept ones."""

    support_: Array
    _kept: Array

    def _validated(self, X: Any, y: Any, **checks: Any) -> tuple[Any, Array]:
        if _is_own_kind(X):
            self.n_features_in_ = 0 if isinstance(X, Entries) else X.shape[1]
            return X, to_host(y)
        # The first pass over X finds non-finite values, so no second one is spent on them here.
        checks |= {"ensure_all_finite": False, "ensure_min_samples": 2, "allow_nd": True, "accept_sparse": "csc"}
        if (
            (table := plain_table(X)) is not None
            and table.names
            and (not hasattr(X, "iloc") or isinstance(X.columns[0], str))
        ):
            # scikit-learn would look at each column's type in turn.
            values, y = validate_data(self, table.values, y, **checks)
            self.feature_names_in_ = np.array(table.names, object)
            return Table(values, table.names), y
        X, y = validate_data(self, X, y, **checks)
        names = getattr(self, "feature_names_in_", None)
        return (X if names is None or is_sparse(X) else Table(X, names.tolist())), y

    def _get_support_mask(self) -> Bools:
        check_is_fitted(self)
        mask = np.zeros(self.n_features_in_, bool)
        mask[self.support_] = mask[self._kept] = True
        return mask

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.target_tags.required = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


class _GICModel(_ColumnSelector):
    def _select(self, X: Any, y: Array, **arguments: Any) -> Self:
        self.result_ = select(X, y, **self.get_params(deep=False), **arguments)
        self.support_, self._kept = self.result_.support, self.result_.schema.kept
        self.criterion_, self.rank_ = self.result_.criterion, self.result_.rank
        return self

    def _predict(self, X: Any, covariates: Any, offset: Any, kind: Any) -> Array:
        check_is_fitted(self)
        X = X if _is_own_kind(X) else validate_data(self, X, reset=False, allow_nd=True, accept_sparse="csc")
        return self.result_.predict(X, covariates=covariates, offset=offset, kind=kind)

    def _get_support_mask(self) -> Bools:
        check_is_fitted(self)
        if len(self.result_.schema.features.shape) > 1:
            raise InputError("only a table's columns can be selected by transform; these samples are matrices")
        return super()._get_support_mask()


class GICRegressor(RegressorMixin, _GICModel):
    """A regression of any family on the variables or groups that `select` chooses, and a selector of them.

    The parameters are those of `select`. After `fit`: `coef_`, `intercept_`, `support_`, `rank_`, `criterion_`,
    and the whole selection in `result_`.
    """

    def __init__(
        self,
        family: str | Likelihood = "gaussian",
        *,
        structure: str | Norm = "auto",
        groups: Any = None,
        keep: Any = None,
        dependence: Any = "auto",
        error_rate: float | None = None,
        criterion: CriterionLike = "default",
        max_size: int | None = None,
        n_candidates: int | None = None,
        search: str = "auto",
        screen: Any = "auto",
        penalty: str | Lasso = "lasso",
    ) -> None:
        self.family = family
        self.structure, self.groups, self.keep = structure, groups, keep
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
        X, y = self._validated(X, _plain_response(y), y_numeric=True, multi_output=True)
        rows = {"sample_weight": sample_weight, "frequency": frequency, "offset": offset, "strata": strata}
        self._select(X, y, covariates=covariates, **rows)
        self.coef_, self.intercept_ = self.result_.coef, self.result_.intercept
        if np.ndim(self.intercept_):  # scikit-learn's linear models have a row a response
            self.coef_ = self.coef_.T
        return self

    def predict(self, X: Any, offset: Any = None, covariates: Any = None) -> Floats:
        return self._predict(X, covariates, offset, "mean")

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """R², or for the Cox model the concordance."""
        if not as_family(self.family).is_censored:
            return super().score(X, y, sample_weight)
        time, event = as_columns(y).astype(float).T
        weights = row_weights(sample_weight, "sample_weight", len(time))
        return concordance(np.array([time, event, 0 * time]), self.predict(X), weights)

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
        dependence: Any = "auto",
        error_rate: float | None = None,
        criterion: CriterionLike = "default",
        max_size: int | None = None,
        n_candidates: int | None = None,
        search: str = "auto",
        screen: Any = "auto",
        penalty: str | Lasso = "lasso",
    ) -> None:
        self.structure, self.groups, self.keep = structure, groups, keep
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
        check_classification_targets(y)
        self._select(
            X,
            y,
            family="binomial" if type_of_target(y) == "binary" else "multinomial",
            sample_weight=sample_weight,
            frequency=frequency,
            offset=offset,
            covariates=covariates,
        )
        self.classes_ = self.result_.classes
        self.coef_, self.intercept_ = (
            self.result_.coef.T if np.ndim(self.result_.intercept) else self.result_.coef[None],
            np.atleast_1d(self.result_.intercept),
        )
        return self

    def decision_function(self, X: Any, offset: Any = None, covariates: Any = None) -> Floats:
        return self._predict(X, covariates, offset, "link")

    def predict(self, X: Any, offset: Any = None, covariates: Any = None) -> Array:
        return self._predict(X, covariates, offset, "response")

    def predict_proba(self, X: Any, offset: Any = None, covariates: Any = None) -> Floats:
        return as_probabilities(self._predict(X, covariates, offset, "mean"))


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
        threshold: float | None = None,
        dependence: Any = "auto",
        ridge: float | None = None,
    ) -> None:
        self.method, self.size, self.family, self.ridge = method, size, family, ridge
        self.groups, self.keep, self.threshold, self.dependence = groups, keep, threshold, dependence

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        X, y = self._validated(X, _plain_response(y), multi_output=True)
        self.result_ = screen(X, y, sample_weight=sample_weight, **self.get_params(deep=False))
        self.scores_, self.support_ = self.result_.scores, self.result_.support
        self._kept = self.result_.features.locate(self.keep)
        return self
