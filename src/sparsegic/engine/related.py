"""Rows that share random effects: relatives, clusters, or both."""

from dataclasses import replace

from sparsegic.data.prepare import Prepared
from sparsegic.data.sources import Sources
from sparsegic.dependence import Form, Shared
from sparsegic.dependence.blend import Blend
from sparsegic.dependence.markers import MarkerPanel
from sparsegic.engine.correction import Rows, correct
from sparsegic.errors import worded

_ONE_REGION = (
    "The markers are too closely linked to show who is related, so no kinship was estimated. If the rows may be "
    "related, pass a whole genome's kinship matrix as {}, or read the region from a file set that holds the rest."
)


class Relations:
    """The random effects that were named or found. It is set up before any search, so that refusals come at once."""

    def __init__(self, prepared: Prepared, sources: Sources) -> None:
        self._given, self._named = sources.given(prepared), sources.kinship
        self._panel: MarkerPanel | None = None
        self._notes: tuple[str, ...] = ()
        if sources.kinship or (sources.checks and not sources.matrices):
            panel = prepared.marker_panel()
            if len(panel.markers) and (sources.kinship or panel.shows_relatives(prepared.problem)):
                note = _ONE_REGION.format(worded(python="dependence", command="--kinship"))
                self._panel, self._notes = (None, (note,)) if panel.is_one_region() else (panel, ())
        estimated = [self._panel.kinship()] if self._panel else []
        self.form = self._form_of(estimated) if estimated or self._given else None

    def correct(self, plain: Rows) -> Rows:
        plain = replace(plain, notes=(*plain.notes, *self._notes)) if self._notes else plain
        if self.form is None:
            return plain
        corrected = correct(plain, self.form, plain.null_residuals)
        detected = self._panel is not None and not self._named
        if detected and not self._given and plain.value() <= corrected.value():
            return plain
        placed = plain.prepared.schema.features.markers
        if self._panel is not None and placed is not None:
            # A marker's own chromosome would absorb part of its effect. That also matters for those that just missed.
            models, where = (corrected.model.winner(), corrected.model.ahead()), placed.chromosome
            if panel := self._panel.without(*(where[own.support[own.support < len(where)]] for own in models)):
                form, seeds = self._form_of([panel.kinship()]), corrected.model.pool_units()
                corrected = correct(plain, form, corrected.residuals, seeds=seeds)
        return corrected.rows(detected)

    def _form_of(self, estimated: list[Shared]) -> Form:
        parts = [*estimated, *self._given]
        return Blend(parts) if len(parts) > 1 else parts[0]
