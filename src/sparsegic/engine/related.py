"""Rows that share random effects: relatives, clusters, or both."""

from dataclasses import replace
from functools import cached_property

from sparsegic._arrays import Floats
from sparsegic.data.prepare import Prepared
from sparsegic.data.sources import Sources
from sparsegic.dependence import Form, Shared
from sparsegic.dependence.blend import Blend
from sparsegic.dependence.factored import MAX_DECOMPOSED_ROWS, require_estimable
from sparsegic.dependence.markers import MarkerPanel, least_value
from sparsegic.dependence.related import SharedCorrelation
from sparsegic.engine.correction import Correction, Rows, correct, independent_misfit
from sparsegic.errors import worded

_HOPELESS = 3.0  # of the criterion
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
        if sources.kinship or (sources.checks and not sources.matrices and not sources.unrelated):
            panel = prepared.marker_panel()
            if len(panel.markers) and (sources.kinship or panel.shows_relatives(prepared.problem)):
                note = _ONE_REGION.format(worded(python="dependence", command="--kinship"))
                self._panel, self._notes = (None, (note,)) if panel.is_one_region() else (panel, ())
        if self._panel is not None:
            require_estimable(prepared.problem.columns.n_rows)

    @property
    def exist(self) -> bool:
        return self._panel is not None or bool(self._given)

    @cached_property
    def form(self) -> Form | None:
        return self._form_of([self._panel.kinship()] if self._panel else []) if self.exist else None

    def correct(self, plain: Rows) -> Rows:
        plain = replace(plain, notes=(*plain.notes, *self._notes)) if self._notes else plain
        detected = self._panel is not None and not self._named
        if (detected and not self._given and self._is_hopeless(plain)) or self.form is None:
            return plain
        corrected = correct(plain, self.form, plain.null_residuals)
        if detected and not self._given and plain.value() <= corrected.value():
            return plain
        placed = plain.prepared.schema.features.markers
        if self._panel is not None and placed is not None:
            # A marker's own chromosome would absorb part of its effect. That also matters for those that just missed.
            models, where = (corrected.model.winner(), corrected.model.ahead()), placed.chromosome
            if panel := self._panel.without(*(where[own.support[own.support < len(where)]] for own in models)):
                form, seeds = self._form_of([panel.kinship()]), corrected.model.pool_units()
                corrected = correct(plain, form, corrected.residuals, seeds=seeds)
        return replace(corrected.rows(detected), relatives=self._relatives_share(plain.prepared, corrected))

    def _is_hopeless(self, plain: Rows) -> bool:
        """Whether kinship falls clearly short of the plain model, with any part of that model beside it.

        Linkage to a real effect also inflates the markers' statistics, and this spares a decomposition and a search.
        """
        problem, model, panel = plain.prepared.problem, plain.winner, self._panel
        simple = problem.loss.family.quadratic and len(problem.loss.y) == 1 and model.size == model.n_selected > 0
        if panel is None or not simple or problem.columns.n_rows > MAX_DECOMPOSED_ROWS:
            return False
        columns = problem.columns.gather(model.columns[: model.n_selected]) * problem.null.root
        price = (plain.value() - independent_misfit(plain.residuals)) / model.size
        block = problem.fixed * problem.null.root, columns, plain.null_residuals
        return least_value(panel.columns.row_gram(panel.markers), *block, price) > plain.value() + _HOPELESS

    def _relatives_share(self, prepared: Prepared, corrected: Correction) -> Floats | None:
        """The best linear unbiased prediction of the random effect, as a coefficient for each marker of X."""
        problem, correlation = prepared.problem, corrected.correlation
        own = self._panel is not None and self._panel.columns is problem.columns and prepared.other_markers is None
        if not own or not problem.loss.family.quadratic or len(corrected.residuals) > 1:
            return None
        assert isinstance(correlation, SharedCorrelation)
        markers, root = problem.groups.distinct, problem.null.root
        duals = correlation.whiten_adjoint(correlation.whiten(corrected.residuals)) * root
        share = correlation.share * (corrected.form.weights[0] if isinstance(corrected.form, Blend) else 1.0)
        return share / len(markers) * problem.columns.cross(markers, duals) * problem.columns.factor[markers]

    def _form_of(self, estimated: list[Shared]) -> Form:
        parts = [*estimated, *self._given]
        return Blend(parts) if len(parts) > 1 else parts[0]
