"""What the outer loop asks of a search among the units of a pool."""

from abc import ABC, abstractmethod

from sparsegic.search.scoreboard import Scoreboard


class Search(ABC):
    def __init__(self, board: Scoreboard) -> None:
        self.board, self.pool = board, board.pool
        self.limits: list[str] = []
        """For each limit that cut the search short, a sentence that says so."""

    @abstractmethod
    def run(self) -> None:
        """Enter the best models at the board's prices. A later call starts from what the earlier ones found."""

    def widen(self) -> bool:
        """Look beyond the pool. Return whether there is more to search."""
        return False

    def finish(self) -> None:  # noqa: B027  (most searches have nothing left to do)
        """Enter the best model of each size near the chosen one."""
