"""Groups that are given by their members, and so may overlap or name columns that X lacks."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from sparsegic._arrays import Bools, Ints
from sparsegic._foreign import index_of
from sparsegic.data.features import Features
from sparsegic.errors import InputError
from sparsegic.terms import Groups


def lists_members(groups: Any) -> bool:
    """Whether `groups` holds collections of columns, and not a label for each column."""
    if not isinstance(groups, Mapping | list | tuple):
        return False
    first = next(iter(groups.values() if isinstance(groups, Mapping) else groups), None)
    return isinstance(first, Iterable) and not isinstance(first, str | bytes)


def groups_from_pairs(pairs: Iterable[tuple[str, str]]) -> dict[str, Any]:
    """From columns' names beside their groups, which a column may have several of."""
    if len(labels := dict(distinct := sorted(set(pairs)))) == len(distinct):
        return labels
    members: dict[str, list[str]] = {}
    for name, label in distinct:
        members.setdefault(label, []).append(name)
    return members


def _from_series(features: Features, groups: Any) -> Any:
    """A pandas series has lists of members by the groups' labels, or labels by the columns' names or positions."""
    if groups.ndim == 2 and groups.shape[1] != 1:
        raise InputError(f"groups must be a vector, not a frame of {groups.shape[1]} columns")
    series = groups.iloc[:, 0] if groups.ndim == 2 else groups
    if lists_members(series.tolist()):
        return series.to_dict()
    if (pairs := features.by_name(series.astype(str).where(series.notna(), ""), "groups")) is None:
        return series
    return groups_from_pairs(pair for pair in pairs if pair[1])


def read_groups(features: Features, groups: Any, candidate: Bools) -> tuple[Groups, list[str]]:
    """The candidate units, and what the user should know of them. Columns in no group stand alone."""
    if index_of(groups) is not None:
        groups = _from_series(features, groups)
    if not lists_members(groups):
        return Groups.from_labels(features.group_labels(groups), candidate), []
    members, absent, known = list[tuple[str, Ints]](), set[str](), features.positions
    for label, listed in groups.items() if isinstance(groups, Mapping) else enumerate(groups):
        if not isinstance(listed, Iterable) or isinstance(listed, str):
            raise InputError(f"group {label!r} must list its columns, as the first group does")
        items = listed.tolist() if isinstance(listed, np.ndarray) else list(listed)
        absent.update(item for item in items if isinstance(item, str) and item not in known)
        members.append((str(label), features.locate([item for item in items if item not in absent])))
    if len(grouped := np.concatenate([columns for _, columns in members])) == 0:
        raise InputError(f"no group names a column of X, such as {next(iter(known))!r}")
    alone = np.setdiff1d(np.arange(features.width), grouped)
    if features.encoding.indicators:  # a text column's indicators stay together
        members += [(name, features.locate(name)) for name in features.names_of(alone)]
    else:
        members += zip(features.names_of(alone), alone[:, None], strict=True)
    notes = [f"Members of groups that X lacks: {len(absent):,}, such as {min(absent)!r}."] if absent else []
    return Groups.from_members(members, candidate), notes
