"""Arguments that carry labels, as pandas objects do, are matched to the rows of X by those and not by position."""

from typing import Any

from sparsegic._arrays import Ints
from sparsegic._foreign import index_of, is_instance
from sparsegic.data.table import Table
from sparsegic.errors import InputError, listed


def labels_of(*arguments: Any) -> Any:
    """The row labels of the first argument that has any."""
    for values in arguments:
        labels = values.labels if isinstance(values, Table) else index_of(values)
        if is_instance(values, "anndata.AnnData"):
            labels = values.obs_names
        if labels is not None:
            return labels
    return None


def aligned(values: Any, labels: Any, name: str) -> Any:
    """The values with their rows in the order of the labels."""
    order = order_of(index_of(values), labels, name)
    return values if order is None else values.iloc[order]


def order_of(own: Any, labels: Any, name: str) -> Ints | None:
    """Where each label is in the index `own`, or None if the two go by position."""
    if own is None or labels is None:
        return None
    import pandas as pd

    wanted = labels if isinstance(labels, pd.Index) else pd.Index(labels)
    if own.equals(wanted):
        return None
    if pd.api.types.is_integer_dtype(own) != pd.api.types.is_integer_dtype(wanted):
        if numbers_rows(own) or numbers_rows(wanted):
            return None
        own, wanted = own.astype(str), wanted.astype(str)
    order = own.get_indexer(wanted) if own.is_unique else None
    if order is not None and (order >= 0).all():
        # Rows counted from zero are a fresh numbering, unless they are the other side's labels in another order.
        fresh = (is_default(own) and not wanted.is_unique) or (is_default(wanted) and len(own) > len(wanted))
        return None if fresh else order
    if is_default(own) or is_default(wanted):
        return None
    lacking = wanted[~wanted.isin(own)].tolist()
    cause = f"lacks the labels {listed(lacking)}" if lacking else f"repeats the label {own[own.duplicated()][0]!r}"
    raise InputError(
        f"{name} is matched to the rows by its index, which {cause}; correct that, or pass its to_numpy() if its rows "
        "are in order already"
    )


def numbers_rows(index: Any) -> bool:
    """Whole numbers without a name count rows, and say nothing of which sample or column a row is about."""
    return index.name is None and index.dtype.kind in "iu"


def is_default(index: Any) -> bool:
    """Whether an index is the one that pandas gives to new data."""
    return numbers_rows(index) and index.tolist() == list(range(len(index)))
