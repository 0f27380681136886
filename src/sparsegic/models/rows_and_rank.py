"""Several responses that share both their selected variables and their directions."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from sparsegic.criteria import Pricing
from sparsegic.criteria.composite import RowRankPricing
from sparsegic.data.prepare import Prepared
from sparsegic.models.assemble import Assembler
from sparsegic.models.base import Staged, Steps
from sparsegic.models.columns import Columns, ColumnSteps
from sparsegic.models.options import Options
from sparsegic.models.responses import Canonical
from sparsegic.models.working import compression_note, working_problem
from sparsegic.results.records import Candidate
from sparsegic.results.selection import Selection

_ALTERNATIONS = 4


class RowsAndRank(Staged):
    """Alternates between the rank that suits the rows, and the rows that suit that many combinations of responses."""

    def __init__(self, prepared: Prepared, options: Options, rows: Selection | None = None) -> None:
        """`rows` is the selection of rows at full rank, if that is known."""
        self.options, self._rows = options, rows
        self._working = working_problem(prepared.problem, options.rule.paper_scale)
        self._leaders: dict[int | None, tuple[Candidate, Canonical]] = {}
        super().__init__(prepared)

    def stages(self) -> Iterator[Steps]:
        if self._rows is None:
            yield (first := Columns(self.prepared, self.options, "rows"))
            self._rows = first.result()
        rows, working, searched = self._rows, self._working, set[tuple[int | None, ...]]()
        self.limits += rows.limits
        for model in rows.candidates:
            if model.size in (0, rows.model.size, rows.candidates[-1].size):
                self._consider(replace(model, units=[replace(u, rise=None, substitutes=[]) for u in model.units]))
        for _ in range(_ALTERNATIONS):
            ranked = [leader for rank, leader in self._leaders.items() if rank]
            best, fits = min(ranked or self._leaders.values(), key=lambda leader: leader[0].criterion)
            if not best.rank or best.rank == len(working.loss.y) or (best.rank, *best.numbers) in searched:
                return
            searched.add((best.rank, *best.numbers))
            combined = working.with_response(fits.combinations[: best.rank] @ working.loss.y, working.joint)
            yield (steps := ColumnSteps(combined, self.options))
            self.limits += steps.all_limits()
            self._consider(Assembler(steps.board, self.prepared.schema).plain(steps.board.best))

    @property
    def pricing(self) -> Pricing:
        assert self._rows is not None
        return RowRankPricing(self._rows.rule, self._rows.pricing.dims, self.options.max_size)

    def winner(self) -> Candidate:
        return min((candidate for candidate, _ in self._leaders.values()), key=lambda candidate: candidate.criterion)

    def result(self) -> Selection:
        return Selection(
            model=self.winner(),
            candidates=[candidate for _, (candidate, _) in sorted(self._leaders.items())],
            near_misses=[],
            schema=self.prepared.schema,
            pricing=self.pricing,
            structure="low-rank-rows",
            search=self.options.search,
            findings=compression_note(self.prepared.problem, self._working),
            limits=list(dict.fromkeys(self.limits)),
        )

    def _consider(self, model: Candidate) -> None:
        pricing, leaders = self.pricing, self._leaders
        fits = Canonical(self.prepared.problem, self._working, np.array(model.numbers, np.int64), pricing.logarithmic)
        for rank in range(bool(model.units), fits.max_rank + 1):
            candidate = fits.candidate(rank, pricing, model.units, model.numbers)
            if candidate.criterion < (leaders[rank][0].criterion - 1e-6 if rank in leaders else np.inf):
                leaders[rank] = candidate, fits
