"""How much a response can say, as far as prices depend on that."""

from dataclasses import dataclass
from typing import Literal

Scale = Literal["known", "nominal", "free"]
"""The noise's scale is known for classes and events, whose variance follows from their mean. It is nominal where the
family states one that real data often break, as for counts, and free where the family states none."""


@dataclass(frozen=True)
class Sample:
    n: float
    """The number of observations: the sum of the rows' frequencies."""
    draws: float
    """The independent draws of the noise. This is n, except that a proportion's trials share one."""
    capacity: float
    """The number of columns that could fit any response exactly: the distinct rows, or the events."""
    scale: Scale = "free"
    variance_bound: float = 1.0
    """A bound on the variance of one response, B² in the paper."""
    balanced_n: float | None = None
    """For classes, the size of a balanced sample that is as informative in the empty model."""
    n_events: float | None = None
    """For survival times, how many are not censored."""

    def resized(self, n: float) -> Sample:
        """A sample of n observations like these."""
        ratio = n / self.n
        balanced_n, n_events = (None if count is None else count * ratio for count in (self.balanced_n, self.n_events))
        return Sample(
            n, self.draws * ratio, self.capacity * ratio, self.scale, self.variance_bound, balanced_n, n_events
        )
