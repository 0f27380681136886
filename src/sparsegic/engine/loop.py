"""The one outer loop."""

from sparsegic._progress import Report
from sparsegic.models.base import Steps

MAX_REPRICINGS = 60


def settle[Settled: Steps](steps: Settled, report: Report = lambda _: None) -> Settled:
    """Search at fixed prices, and price by the winner's noise, until the two agree. Then look further, and repeat."""
    repricings = 0
    while True:
        steps.search()
        report(steps.progress())
        if steps.reprice():
            if (repricings := repricings + 1) < MAX_REPRICINGS:
                continue
            steps.limits.append(f"The prices and the model were still changing after {MAX_REPRICINGS} rounds.")
            return steps
        repricings = 0
        if not steps.widen():
            return steps
