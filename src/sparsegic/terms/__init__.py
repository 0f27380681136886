"""What a unit of a model is."""

from sparsegic.terms.groups import Groups

__all__ = ["Groups"]
