"""The options of `sparsegic select` for summary statistics."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import sparsegic as sg
from sparsegic.cli.options import SUMMARY, FileOptions, ModelOptions, RowOptions, refuse_others, split_names
from sparsegic.errors import InputError

if TYPE_CHECKING:
    from sparsegic.cli.loading import Loaded

_SUBJECT = "these summary statistics and their LD"
_ABOUT_THE_PANEL = ("region", "maf", "max_missing", "sample_list", "bgen_samples", "columns", "drop")


@dataclass
class SummaryOptions:
    ld: Annotated[Path | None, SUMMARY("The data are summary statistics, and this is their LD matrix or panel.")] = None
    ld_markers: Annotated[Path | None, SUMMARY("The matrix's .bim file, where it has another name.")] = None
    n: Annotated[int | None, SUMMARY("The study's size, unless the statistics have a column for it.")] = None
    panel_size: Annotated[int | None, SUMMARY("The number of people behind the matrix.")] = None

    def paths(self) -> list[Path | None]:
        return [] if self.ld is None else [*FileOptions(self.ld).paths(), self.ld.with_suffix(".bim"), self.ld_markers]


def load_summary(files: FileOptions, model: ModelOptions, rows: RowOptions, summary: SummaryOptions) -> Loaded:
    from sparsegic.cli.loading import Loaded, open_dataset
    from sparsegic.io.formats import GENOTYPE_FORMATS, format_of
    from sparsegic.io.side_tables import Annotations, read_groups

    if summary.ld is None:
        raise InputError("--n, --panel-size and --ld-markers apply only to summary statistics, with --ld")
    is_panel = format_of(summary.ld) in GENOTYPE_FORMATS
    about_panel = {name: getattr(files, name) for name in _ABOUT_THE_PANEL if is_panel}
    refuse_others(_SUBJECT, files, replace(FileOptions(files.data), **about_panel))
    refuse_others(_SUBJECT, model, ModelOptions(keep=model.keep, groups=model.groups))
    refuse_others(_SUBJECT, rows, RowOptions(annotations=rows.annotations, annotation_id=rows.annotation_id))
    statistics = sg.read_statistics(files.data)
    if is_panel:
        refuse_others(_SUBJECT, summary, SummaryOptions(summary.ld, n=summary.n))
        ld = sg.LD(open_dataset(FileOptions(summary.ld, **about_panel)).matrix(), summary.n)
    else:
        ld = sg.read_ld(summary.ld, summary.n, markers=summary.ld_markers, panel_size=summary.panel_size)
    names = [] if statistics.name is None else statistics.name.tolist()
    arguments = {
        "keep": split_names(model.keep) or None,
        "groups": model.groups and read_groups(model.groups, names, []),
    }
    annotations = None if rows.annotations is None else Annotations.read(rows.annotations, rows.annotation_id, names)
    return Loaded(ld, statistics, arguments, [], annotations, "the trait")
