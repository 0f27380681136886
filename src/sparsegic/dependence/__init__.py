"""Correlation between rows: its forms, how each is fitted to residuals, and when the default looks for one."""

from sparsegic.dependence.correlation import Allowance, Correlation, Form
from sparsegic.dependence.related import Clusters, Kinship, Shared
from sparsegic.dependence.serial import Serial

__all__ = ["Allowance", "Clusters", "Correlation", "Form", "Kinship", "Serial", "Shared"]
