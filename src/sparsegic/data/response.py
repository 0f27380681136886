"""The response: its family, and its labels where it has classes."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from sparsegic._arrays import Array, Bools, Floats, Ints
from sparsegic.data.frames import as_frame
from sparsegic.data.unusable import Outcome
from sparsegic.data.vectors import as_array, as_labels, as_numbers, as_vector, is_missing, plain_labels, row_labels
from sparsegic.errors import InputError, listed, option, unknown, worded
from sparsegic.losses import FAMILIES, Likelihood, Multinomial, as_family

MAX_CLASSES = 50
_EVENT_CODES = {"0": 0, "0.0": 0, "false": 0, "1": 1, "1.0": 1, "true": 1}


@dataclass(frozen=True, eq=False)
class Response:
    family: Likelihood
    classes: Array | None = None
    names: list[str] | None = None
    """Given only where there are several responses."""
    strata: list[str] | None = None
    """The labels of a Cox model's baseline hazards, where it has several."""

    @property
    def headings(self) -> list[str] | None:
        """What the linear predictors stand for, where there are several."""
        if isinstance(self.family, Multinomial) and self.classes is not None:
            return list(map(str, plain_labels(self.classes)))
        return self.names

    def outcomes(self, data: Floats) -> list[Outcome]:
        """The parts of the coded response that a column of X might repeat."""
        if self.family.is_censored:
            return [Outcome(data[0], "times"), Outcome(data[1], "classes")]
        if self.classes is not None:
            return [Outcome(data[0] if len(data) == 1 else data.argmax(axis=0).astype(float), "classes")]
        return [Outcome(row, "numbers") for row in data]

    def strata_of(self, labels: Any, n_rows: int) -> Ints:
        """The number of each new row's baseline hazard."""
        if (labels is None) != (self.strata is None):
            raise InputError(f"the model was fitted {'with' if self.strata else 'without'} {option('strata')}")
        if self.strata is None:
            return np.zeros(n_rows, np.int64)
        labels = [labels] * n_rows if np.isscalar(labels) else labels
        distinct, places = np.unique(row_labels(labels, "strata", np.ones(n_rows, bool)), return_inverse=True)
        known = {name: k for k, name in enumerate(self.strata)}
        if strangers := [name for name in _spelled(distinct) if name not in known]:
            raise unknown("stratum", strangers[0], self.strata)
        return np.array([known[name] for name in _spelled(distinct)])[places]

    def decode(self, eta: Floats, labels: bool) -> Array:
        """From linear predictors, a row each, to means or class labels."""
        if labels and self.classes is not None:
            return self.classes[eta.argmax(axis=0) if len(eta) > 1 else (eta[0] > 0).astype(int)]
        return self.family.mean(eta[0] if len(eta) == 1 else eta.T)


def as_probabilities(means: Floats) -> Floats:
    """A column for each class, also where the means are those of the second of two."""
    return means if means.ndim == 2 else np.column_stack([1 - means, means])


def as_columns(y: Any) -> Array:
    """y as an array. Records of a boolean event and a time, as scikit-survival has them, become time and event."""
    if not isinstance(y, np.ndarray) or (fields := y.dtype.names) is None:
        return as_array(y)
    return np.column_stack([as_array(y[name]) for name in sorted(fields, key=lambda name: y.dtype[name].kind == "b")])


def missing_responses(y: Any, n_rows: int) -> Bools:
    values = as_columns(y)
    if values.ndim == 0 or len(values) != n_rows:
        raise InputError(f"X has {n_rows} rows but y has {len(np.atleast_1d(values))} values")
    return is_missing(values).reshape(n_rows, -1).sum(axis=1) > 0


def read_response(
    y: Any, family: str | Likelihood | None, strata: Any, used: Bools, dropped: Bools
) -> tuple[Response, Floats]:
    """Choose the family if none is given, and code the `used` rows of y as its loss takes them."""
    family = None if family is None else as_family(family)
    values = as_columns(y)[np.where(dropped, used.argmax(), np.arange(len(used)))]  # a placeholder for dropped rows
    columns = None if values.ndim < 2 or (frame := as_frame(y, "y")) is None else frame.columns
    if family is not None and family.is_censored:
        return _with_strata(family, read_survival(values, columns)[:, used], strata, used)
    if strata is not None:
        raise InputError(f"{option('strata')} applies only to the cox family")
    if values.ndim == 2 and values.shape[1] > 1:
        response, several = _read_several(values, columns, family or FAMILIES["gaussian"])
        return response, several[:, used]
    values = as_labels(as_vector(values, "y", len(used)), "y")
    numeric = values.dtype.kind in "iuf"
    if numeric:
        as_numbers(values, "y")
    if family is None or family.has_classes:
        classes = np.unique(values[used])
        if len(classes) == 1 and (family is not None or not numeric):
            raise InputError(f"y has only one class, {classes[0].item()!r}; two are needed")
        if isinstance(family, Multinomial) or (family is None and not numeric and len(classes) > 2):
            _require_classes(classes, values[used], family is None)
            return Response(FAMILIES["multinomial"], classes), (values[used] == classes[:, None]).astype(float)
        if len(classes) == 2:
            return Response(family or FAMILIES["binomial"], classes), (values[used] == classes[1]).astype(float)[None]
        if not numeric or (family is not None and not 0 <= classes[0] <= classes[-1] <= 1):
            raise InputError(f"{_counted(classes)}, but the binomial family takes two; the multinomial takes more")
    family = family or FAMILIES["gaussian"]
    numbers = as_numbers(values, "y")
    family.check(numbers)
    return Response(family), numbers[None, used]


def _counted(classes: Array) -> str:
    return f"y has {len(classes):,} classes ({', '.join(map(repr, classes[:4].tolist()))}{', …' * (len(classes) > 4)})"


def _require_classes(classes: Array, values: Array, by_default: bool) -> None:
    if len(classes) > MAX_CLASSES or (by_default and 2 * len(classes) > len(values)):
        raise InputError(f"{_counted(classes)}: too many for {len(values):,} rows, or for the limit of {MAX_CLASSES}")
    if by_default and len(lone := classes[np.unique(values, return_counts=True)[1] == 1]):
        raise InputError(
            f"{_counted(classes)}, and {lone[0].item()!r} has a single row; correct it, or pass "
            f"{option('family', 'multinomial')}"
        )


def read_survival(y: Array, columns: Any = None) -> Floats:
    """Times, events, one stratum and any start times: the rows that the Cox loss takes."""
    if y.ndim != 2 or y.shape[1] not in (2, 3):
        parts = worded(
            python="y with two columns, the time and the event, or with a start time before those",
            command="one --target, and --event",
        )
        raise InputError(f"the cox family needs {parts}")
    *start, time = as_numbers(y[:, :-1], "y").T
    if start and len(empty := np.flatnonzero(time <= start[0])):
        raise InputError(
            f"each interval must stop after it starts, but row {empty[0]} starts at {start[0][empty[0]]:g} and stops "
            f"at {time[empty[0]]:g}"
        )
    return np.array([time, read_events(y[:, -1], columns[-1] if columns else "status"), 0 * time, *start])


def _with_strata(family: Likelihood, data: Floats, strata: Any, used: Bools) -> tuple[Response, Floats]:
    if not data[1].any():
        raise InputError("every time is censored, so there is no event to explain")
    if strata is None:
        return Response(family), data
    labels, data[2] = np.unique(row_labels(strata, "strata", used), return_inverse=True)
    return Response(family, strata=_spelled(labels)), data


def _spelled(labels: Array) -> list[str]:
    """As text, in which 2 and 2.0 are one label."""
    return [str(int(own) if isinstance(own, float) and own % 1 == 0 else own) for own in plain_labels(labels)]


def read_events(labels: Array, name: str) -> Floats:
    """1 or true for an event, and 0 or false where censored. Clinical tables add a word, as in 1:DECEASED."""
    distinct, places = np.unique(as_labels(labels, "y"), return_inverse=True)
    codes = [_EVENT_CODES.get(str(label).partition(":")[0].strip().lower()) for label in distinct.tolist()]
    if None in codes:
        shown = [
            int(label) if isinstance(label, float) and label % 1 == 0 else label for label in plain_labels(distinct)
        ]
        advice = worded(
            python=f"make its column true where the event happened, as with {name} == {shown[-1]!r}",
            command=f"say which value is the event, as in {option('event', f'{name}={shown[-1]}')}",
        )
        raise InputError(f"the event must be 1, or 0 where censored, but has the values {listed(shown, 5)}; {advice}")
    return np.array(codes, float)[places]


def _read_several(y: Array, columns: Any, family: Likelihood) -> tuple[Response, Floats]:
    if not family.quadratic:
        raise InputError(f"several responses must be Gaussian; fit {family.name} ones one at a time")
    values = as_numbers(y, "y")
    names = [f"y{j}" for j in range(values.shape[1])] if columns is None else [str(name) for name in columns]
    return Response(family, names=names), np.ascontiguousarray(values.T)
