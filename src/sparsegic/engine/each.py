"""The selections of many traits. Their searches go in step, so that each pass over X serves them all."""

from collections.abc import Iterator
from dataclasses import replace

from sparsegic.criteria import Calibrated
from sparsegic.data.prepare import Prepared
from sparsegic.data.traits import Traits
from sparsegic.data.windows import Windows
from sparsegic.engine.combinations import competitors
from sparsegic.engine.shared_search import SharedSearch, Vector, shared_pass
from sparsegic.engine.structures import settle_selection
from sparsegic.models.options import Options
from sparsegic.results.selection import Selection

_SHARED_COLUMNS = 1000  # with fewer, a trait's own passes cost next to nothing


def select_traits(
    traits: Traits, chosen: list[int], options: Options, windows: Windows | None
) -> Iterator[tuple[int, Selection]]:
    """`options.dependence` has been read as `Sources`."""
    whole, sources, genotypes = traits.whole, options.dependence, traits.whole.encoded.genotypes
    count = len(whole.problem.groups)
    shares = count > _SHARED_COLUMNS and whole.problem.groups.single and not whole.schema.grouped and not sources.named
    usual = competitors(whole, options) == ["sparse"] and options.search == "auto" and options.screen is None
    usual = usual and isinstance(options.rule, Calibrated) and windows is None and not options.has_terms
    # Where X is a part of its files, it is the rest that shows relatives.
    tested = replace(options, dependence=replace(sources, unrelated=not (genotypes and genotypes.background)))
    for batch in traits.batches(chosen):
        simple = {trait: own for trait, own in batch if shares and _is_simple(own)}
        firsts = shared_pass(
            whole, {trait: [Vector.of_residual(own, own.problem.null)] for trait, own in simple.items()}
        )
        # Where most columns are inflated, the rows may be related, and the trait is left to passes of its own.
        calm = {trait: found for trait, (found,) in firsts.items() if found.n_above < count / 2}
        searches = {trait: SharedSearch(simple[trait], options, found) for trait, found in calm.items() if usual}
        while asked := {trait: vectors for trait, search in searches.items() if (vectors := search.ask())}:
            for trait, found in shared_pass(whole, asked).items():
                searches[trait].admit(found)
        for trait, prepared in batch:
            with traits.naming(trait):
                prepared = windows.around(trait, prepared) if windows else prepared
                model = searches.pop(trait).model if trait in searches else None
                fit = settle_selection(prepared, tested if trait in calm else options, model)[0]
            yield trait, replace(fit, averaging=None, passes=None)  # averaging would hold arrays as long as X is wide


def _is_simple(prepared: Prepared) -> bool:
    problem = prepared.problem
    return problem.loss.width == 1 and problem.null.deviance > problem.floor and len(problem.groups) > 0
