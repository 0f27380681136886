"""The commands and their options."""

import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

import sparsegic as sg

if TYPE_CHECKING:
    from sparsegic.io.dataset import Dataset

app = typer.Typer(
    help="Which of my many variables or groups really matter?",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

Data = Annotated[
    Path, Argument(help="A CSV or TSV table, gzipped or not, with a row a sample; or a .npy or .npz array.")
]
Target = Annotated[str, Option(help="The response's column, or several separated by commas.")]
Family = Annotated[str | None, Option(help="gaussian, binomial or poisson. [default: from the response]")]
Groups = Annotated[Path | None, Option(help="A table of column names and their groups.")]
Keep = Annotated[list[str] | None, Option(help="Columns that are always in the model, separated by commas.")]
Drop = Annotated[list[str] | None, Option(help="Columns to ignore, separated by commas.")]
Weight = Annotated[str | None, Option(help="The column of relative precisions.")]
Frequency = Annotated[str | None, Option(help="The column that counts identical rows.")]
Offset = Annotated[str | None, Option(help="The column that is added to the linear predictor.")]
Json = Annotated[bool, Option("--json", help="Print one JSON object.")]


@app.command()
def select(
    data: Data,
    target: Target,
    family: Family = None,
    structure: Annotated[str, Option(help="For a matrix: auto, sparse, rows, low-rank or low-rank-rows.")] = "auto",
    groups: Groups = None,
    keep: Keep = None,
    drop: Drop = None,
    sample_weight: Weight = None,
    frequency: Frequency = None,
    offset: Offset = None,
    error_rate: Annotated[
        float | None, Option(help="The chance of any false selection. [default: 0.05 or less]")
    ] = None,
    criterion: Annotated[
        str, Option(help="default, aic, bic, ebic, hbic, ricc, theory, or a number for a_n.")
    ] = "default",
    max_size: Annotated[int | None, Option(help="The most units to select.")] = None,
    n_candidates: Annotated[int | None, Option(help="The number of candidates before your own screening.")] = None,
    search: Annotated[str, Option(help="auto, path or exhaustive.")] = "auto",
    screen: Annotated[str, Option(help="The screener that starts the search.")] = "auto",
    lambdas: Annotated[list[float] | None, Option("--lambda", help="A λ for --search path; may be repeated.")] = None,
    threshold: Annotated[float | None, Option(help="The ξ for --search path.")] = None,
    as_json: Json = False,
) -> None:
    """Select the variables or groups that matter."""
    dataset = _load(data, target, drop, keep, groups, sample_weight=sample_weight, frequency=frequency, offset=offset)
    fit = sg.select(
        dataset.X,
        dataset.y,
        family=family,
        structure=structure,
        error_rate=error_rate,
        criterion=_number_or_name(criterion),
        max_size=max_size,
        n_candidates=n_candidates,
        search=search,
        screen=screen,
        lambdas=lambdas,
        threshold=threshold,
        **dataset.arguments,
    )
    print(_json(fit.to_dict()) if as_json else fit.summary())


@app.command()
def screen(
    data: Data,
    target: Target,
    method: Annotated[str, Option(help="sis, holp or ridge-holp.")] = "holp",
    size: Annotated[int | None, Option(help="How many to keep. [default: one less than the rows]")] = None,
    ridge: Annotated[float | None, Option(help="The ridge of ridge-holp.")] = None,
    family: Family = None,
    groups: Groups = None,
    keep: Keep = None,
    drop: Drop = None,
    sample_weight: Weight = None,
    frequency: Frequency = None,
    offset: Offset = None,
    as_json: Json = False,
) -> None:
    """Rank the columns, and keep the best."""
    dataset = _load(data, target, drop, keep, groups, sample_weight=sample_weight, frequency=frequency, offset=offset)
    result = sg.screen(dataset.X, dataset.y, method, size, family=family, ridge=ridge, **dataset.arguments)
    print(_json(result.to_dict()) if as_json else result.summary(limit=None))


@app.command()
def diagnose(
    data: Data, target: Target = "", effect: float | None = None, runs: int = 50, as_json: Json = False
) -> None:
    """Check the papers' conditions on your data."""
    from sparsegic.io.delimited import read_delimited

    dataset = _load(data, target, None, None, None) if target else None
    X, y = (dataset.X, dataset.y) if dataset else (read_delimited(data), None)
    result = sg.diagnostics.diagnose(X, y, effect=effect, runs=runs)
    print(_json(result.to_dict()) if as_json else result.summary())


@app.command()
def demo(seed: Annotated[int, Option(min=0, help="Another seed gives another table.")] = 0) -> None:
    """Plant a few variables in a simulated wide table, and look for them."""
    problem = sg.simulate(200, 10_000, 6, seed=seed)
    planted = ", ".join(f"x{j} ({problem.coef[j]:.2f})" for j in problem.support)
    print("Simulated 200 rows of 10,000 correlated variables.", f"Planted: {planted}\n", sep="\n", flush=True)
    fit = sg.select(problem.X, problem.y)
    false, missed = problem.errors(fit.support)
    print(
        fit,
        f"\nFound {len(problem.support) - missed} of the {len(problem.support)} planted, and {false} others.",
        sep="\n",
    )


def _load(
    data: Path, target: str, drop: list[str] | None, keep: list[str] | None, groups: Path | None, **vectors: str | None
) -> "Dataset":
    from sparsegic.io.dataset import load_dataset

    named = {keyword: column for keyword, column in vectors.items() if column is not None}
    return load_dataset(data, target, _split(drop), _split(keep), groups, named)


def _split(lists: list[str] | None) -> list[str]:
    return [name.strip() for names in lists or () for name in names.split(",") if name.strip()]


def _number_or_name(text: str) -> float | str:
    try:
        return float(text)
    except ValueError:
        return text


def _json(values: dict[str, Any]) -> str:
    return json.dumps(values, indent=2 if sys.stdout.isatty() else None, allow_nan=False)
