"""The papers' conditions, checked on your data."""

from sparsegic.diagnostics.certificate import Certificate, certify
from sparsegic.diagnostics.dominance import Dominance, largest_ratio, largest_sparsity, rdd, rdd_margin
from sparsegic.diagnostics.findings import Diagnosis
from sparsegic.diagnostics.overall import diagnose
from sparsegic.diagnostics.planning import Plan, plan
from sparsegic.diagnostics.supports import SupportCheck, check_support
from sparsegic.diagnostics.theory import Guarantee, guarantee

__all__ = [
    "Certificate",
    "Diagnosis",
    "Dominance",
    "Guarantee",
    "Plan",
    "SupportCheck",
    "certify",
    "check_support",
    "diagnose",
    "guarantee",
    "largest_ratio",
    "largest_sparsity",
    "plan",
    "rdd",
    "rdd_margin",
]
