"""Options that several commands share."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from typer import Argument

from sparsegic.cli.command import Section
from sparsegic.errors import InputError, option

MAIN, CHOICE, JOINING, RESPONSE, TERMS, ROWS, EVIDENCE, OUTPUT, READING, GENOTYPES, SUMMARY, TRAITS, ARRAYS, SEARCH = (
    section.flag for section in Section
)
Json = Annotated[bool, OUTPUT("Print one JSON object.", "--json")]
Names = list[str] | None
Categorical = Annotated[Names, CHOICE("Columns whose numbers or dates are codes for levels.")]
_FAMILIES = "gaussian, binomial, poisson, multinomial, cox, negative-binomial, gamma, huber or quantile"
_COMPANIONS = {
    ".bed": (".bim", ".fam"),
    ".pgen": (".pvar", ".pvar.zst", ".bim", ".psam", ".fam"),
    ".bgen": (".sample",),
}
_FORMATS = (
    "CSV or TSV (compressed too), Excel, Parquet, Stata, SPSS, SAS, R, AnnData, svmlight, NumPy, Zarr, HDF5; or "
    "genotypes as .bed, .pgen, VCF or BGEN."
)


@dataclass
class FileOptions:
    data: Annotated[Path, Argument(help=_FORMATS)]
    more: Annotated[list[Path] | None, Argument(help="Further genotype files, such as one for each chromosome.")] = None
    samples: Annotated[
        list[Path] | None,
        MAIN("Another table, with the response or covariates. May be repeated.", "--samples", "--pheno"),
    ] = None
    transpose: Annotated[bool, MAIN("The data have features in rows.", "--transpose")] = False
    columns: Annotated[Names, CHOICE("The only candidates: names or patterns, separated by commas.")] = None
    drop: Annotated[Names, CHOICE("Columns to ignore: names or patterns, separated by commas.")] = None
    where: Annotated[Names, CHOICE("Use only rows that meet this, such as 'age>=18'. May be repeated.")] = None
    id: Annotated[str | None, JOINING("The id column: of features with --transpose. Genotypes: iid, fid or both.")] = (
        None
    )
    sample_id: Annotated[str | None, JOINING("The id column of --samples.")] = None
    by_position: Annotated[bool, JOINING("Pair the tables' rows in order, not by id.", "--by-position")] = False
    format: Annotated[str | None, READING("The data's format, where its ending does not tell.")] = None
    decimal: Annotated[str | None, READING("The decimal mark, '.' or ',', where a file is ambiguous.")] = None
    sheet: Annotated[str | None, READING("The workbook's sheet, or the table in an .RData file.")] = None
    layer: Annotated[str | None, READING("The AnnData's layer, or raw. By default, X.")] = None
    offset: Annotated[str | None, RESPONSE("The column that is added to the linear predictor.")] = None
    array: Annotated[str | None, ARRAYS("The array that is X, in a file of several.")] = None
    memory_limit: Annotated[str, ARRAYS("For streaming a .npy, Zarr or HDF5 array.")] = "1GB"
    scheduler: Annotated[str | None, ARRAYS("A Dask scheduler's address. Its workers read the array.")] = None
    maf: Annotated[float | None, GENOTYPES("The least minor allele frequency; by default 0.01.")] = None
    max_missing: Annotated[float | None, GENOTYPES("The most calls a marker may miss; by default 0.1.")] = None
    region: Annotated[Names, GENOTYPES("Such as 2 or 2:1000-5000. May be repeated.")] = None
    sample_list: Annotated[Path | None, GENOTYPES("The samples to use, as IID or FID IID on each line.")] = None
    covar: Annotated[Path | None, GENOTYPES("A table whose columns are all covariates, as PLINK takes it.")] = None
    bgen_samples: Annotated[Path | None, GENOTYPES("The .sample file, where it has another name.")] = None

    def paths(self) -> list[Path | None]:
        """The files that are read."""
        data = [self.data, *(self.more or ())]
        beside = [path.with_suffix(ending) for path in data for ending in _COMPANIONS.get(path.suffix.lower(), ())]
        tables = [*(self.samples or ()), self.sample_list, self.covar, self.bgen_samples]
        return [*data, *beside, *tables, *array_files(self.offset)]


@dataclass
class ModelOptions:
    target: Annotated[Names, MAIN("The response's column, or several: names or a pattern.")] = None
    family: Annotated[str | None, MAIN(f"{_FAMILIES}. By default, from the response.")] = None
    keep: Annotated[Names, MAIN("Columns that are always in the model.", "--keep", "--covariates")] = None
    event: Annotated[
        str | None, RESPONSE("For cox: the column that is 1 for an event, or a condition such as 'status=dead'.")
    ] = None
    start: Annotated[str | None, RESPONSE("For cox: the column of times after which rows are at risk.")] = None
    strata: Annotated[str | None, RESPONSE("For cox: the column that labels baseline hazards.")] = None
    quantile: Annotated[float | None, RESPONSE("For quantile: its level; by default 0.5.")] = None
    categorical: Categorical = None
    groups: Annotated[Path | None, CHOICE("A table of column names and their groups, or a GMT file.")] = None

    def paths(self) -> list[Path | None]:
        names = *split_names(self.target), *split_names(self.keep), self.event, self.start, self.strata
        return [self.groups, *array_files(*names)]


@dataclass
class RowOptions:
    transform: Annotated[str | None, CHOICE("log or log-cpm.")] = None
    min_expression: Annotated[float | None, CHOICE("Leave out columns that reach this in under 10% of rows.")] = None
    sample_weight: Annotated[str | None, ROWS("The column of relative precisions.")] = None
    frequency: Annotated[str | None, ROWS("The column that counts identical rows.")] = None
    dependence: Annotated[str, ROWS("auto, none, time or kinship (from the data), or several, with commas.")] = "auto"
    clusters: Annotated[str | None, ROWS("The column that labels clusters of dependent rows.")] = None
    kinship: Annotated[Path | None, ROWS("A covariance or kinship matrix of the rows.")] = None
    annotations: Annotated[Path | None, OUTPUT("A table about the features, to show beside the results.")] = None
    annotation_id: Annotated[str | None, OUTPUT("Its column of feature names.")] = None

    def paths(self) -> list[Path | None]:
        return [self.kinship, self.annotations, *array_files(self.sample_weight, self.frequency, self.clusters)]


@dataclass
class TermOptions:
    smooth: Annotated[bool, TERMS("Let any column's effect be curved.", "--smooth")] = False
    smooth_columns: Annotated[Names, TERMS("Let only these columns' effects be curved.")] = None
    interactions: Annotated[bool, TERMS("Let any two columns interact.", "--interactions")] = False
    interaction_columns: Annotated[
        Names, TERMS("Let only these interact with each other, or one column with all others.")
    ] = None


def split_names(lists: Names) -> list[str]:
    return [name.strip() for names in lists or () for name in names.split(",") if name.strip()]


def array_files(*names: str | None) -> list[Path]:
    """Where a column's name is expected, that of a .npy file may stand."""
    return [Path(name) for name in names if name and name.lower().endswith(".npy")]


def refuse_others(subject: str, given: object, allowed: object) -> None:
    """Two bundles of options must be equal."""
    if others := [name for name, value in vars(given).items() if value != getattr(allowed, name)]:
        raise InputError(f"{option(others[0])} does not apply to {subject}")
