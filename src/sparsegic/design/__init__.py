"""X, however it is stored. Nothing outside this package touches all of it."""

from sparsegic.design.base import Design
from sparsegic.design.dense import Dense
from sparsegic.design.sparse import Sparse
from sparsegic.design.standardized import Standardized
from sparsegic.design.view import RowSubset

__all__ = ["Dense", "Design", "RowSubset", "Sparse", "Standardized"]
