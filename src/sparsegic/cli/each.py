"""`sparsegic select --each`."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import sparsegic as sg
from sparsegic._files import write_atomically
from sparsegic.cli.options import TRAITS
from sparsegic.cli.output import print_json
from sparsegic.errors import InputError

if TYPE_CHECKING:
    from sparsegic.cli.loading import Loaded


@dataclass
class EachOptions:
    each: Annotated[bool, TRAITS("Fit each target on its own rows. --fdr is then across traits.", "--each")] = False
    positions: Annotated[Path | None, TRAITS("A table of the traits' names, chromosomes and positions.")] = None
    window: Annotated[float | None, TRAITS("How far from its trait a marker may lie; by default 1,000,000.")] = None


def select_each(data: Loaded, options: dict[str, Any], each: EachOptions, out: Path | None, as_json: bool) -> None:
    from sparsegic.io.writing import annotated, as_csv, selected_table
    from sparsegic.results.posterior import FDR
    from sparsegic.results.text import printable

    fits = sg.select_each(data.X, data.y, window=each.window, **_places(data, each.positions), **options)
    if out:
        rows: list[dict[str, Any]] = []
        names = ["trait", "column"]
        for trait, fit in fits.items():
            table = selected_table(fit, fits.posteriors.get(trait))
            header, lines = annotated(*table, data.annotations, fit.schema.features)
            names += header
            rows += [{"trait": trait} | dict(zip(header, line, strict=True)) for line in lines]
        names = list(dict.fromkeys(names))
        write_atomically(out, as_csv(names, ([row.get(name, "") for name in names] for row in rows)))
    if as_json:
        print_json(fits.to_dict() | {"notes": data.notes})
    else:
        sections = [
            f"{printable(trait)}: {post.at(FDR)}" for trait, post in fits.posteriors.items() if fits[trait].units
        ]
        print(fits, *map(printable, data.notes), *sections, sep="\n\n")


def _places(data: Loaded, path: Path | None) -> dict[str, Any]:
    from sparsegic.io.side_tables import Annotations

    if path is None:
        return {}
    traits = list(data.y)
    positions, chromosomes = Annotations.read(path, None, traits).genome_map(traits)
    if chromosomes is None:
        raise InputError(f"{path.name} needs a column of chromosomes and one of positions, such as CHR and POS")
    places = {
        "positions": {trait: place for trait, *place in zip(traits, chromosomes, positions, strict=True) if place[0]}
    }
    if data.annotations is not None and data.X.names:
        positions, chromosomes = data.annotations.genome_map(data.X.names)
        if chromosomes is not None:
            return places | {"column_positions": list(zip(chromosomes, positions, strict=True))}
    return places
