"""What a unit of a model is."""

from sparsegic.structures.groups import Groups

__all__ = ["Groups"]
