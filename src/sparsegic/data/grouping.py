"""Groups that are given by their members, and so may overlap or name columns that X lacks."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from sparsegic._arrays import Bools
from sparsegic.data.features import Features
from sparsegic.errors import InputError
from sparsegic.structures import Groups


def lists_members(groups: Any) -> bool:
    """Whether `groups` holds collections of columns, and not a label for each column."""
    if not isinstance(groups, Mapping | list | tuple):
        return False
    first = next(iter(groups.values() if isinstance(groups, Mapping) else groups), None)
    return isinstance(first, Iterable) and not isinstance(first, str | bytes)


def read_groups(features: Features, groups: Any, candidate: Bools) -> tuple[Groups, list[str]]:
    """The candidate units, and what the user should know of them. Columns in no group stand alone."""
    if not lists_members(groups):
        return Groups.from_labels(features.group_labels(groups), candidate), []
    members, absent, known = {}, set[str](), features.positions
    for label, listed in groups.items() if isinstance(groups, Mapping) else enumerate(groups):
        if not isinstance(listed, Iterable) or isinstance(listed, str):
            raise InputError(f"group {label!r} must list its columns, as the first group does")
        items = list(listed)
        absent.update(item for item in items if isinstance(item, str) and item not in known)
        members[str(label)] = features.locate([item for item in items if item not in absent])
    alone = candidate.copy()
    alone[np.concatenate(list(members.values()))] = False
    if not any(map(len, members.values())):
        raise InputError(f"no group names a column of X, such as {next(iter(known))!r}")
    for name, column in zip(features.names_of(np.flatnonzero(alone)), np.flatnonzero(alone), strict=True):
        if name in groups if isinstance(groups, Mapping) else False:
            raise InputError(f"{name!r} names both a group and a column outside it; rename the group")
        members[name] = np.append(members.get(name, np.zeros(0, np.int64)), column)
    notes = [f"Members of groups that X lacks: {len(absent):,}, such as {min(absent)!r}."] if absent else []
    return Groups.from_members(members, candidate), notes
