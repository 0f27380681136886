"""Genotype files, many traits and summary statistics. Files of up to 12 GB are written to `--folder`, and reused."""

import argparse
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np

import sparsegic as sg
from benchmarks import summary_cases as cases
from benchmarks.genomes import draw_calls, write_pgen, write_plink
from benchmarks.peers import best_time, print_header, print_row
from benchmarks.storage import errors, measured, plink_set

_FILES = 22


def files(folder, _, n=10_000, p=500_000):
    """The times include reading. The dosages are the calls with noise, and no dosage is whole."""
    stem, y, truth = plink_set(folder, n, p)
    cuts, rng = np.linspace(0, p, _FILES + 1).astype(int), np.random.default_rng(0)
    sets = {kind: [folder / f"{kind}-{k}.pgen" for k in range(_FILES)] for kind in ("calls", "dosages")}
    if not sets["dosages"][-1].with_suffix(".psam").exists():
        stored = sg.read_plink(stem, maf=0).calls
        for k in range(_FILES):
            parts = (
                stored.taking(own, np.full(len(own), -1.0)) for own in np.array_split(np.arange(*cuts[k : k + 2]), 20)
            )
            calls = np.vstack([part.read(np.arange(part.shape[1])).astype(np.int8) for part in parts])
            write_pgen(folder / f"calls-{k}", calls, cuts[k])
            noise = 0.02 + 0.1 * rng.random(calls.shape, np.float32)
            write_pgen(folder / f"dosages-{k}", np.where(calls == 2, 2 - noise, calls + noise), cuts[k])
    print_header(f"{n:,} × {p:,}", "seconds", "÷ .bed", "errors", "MB beyond the files", "MB with mapped files")
    first = None
    for name, paths in {"one .bed": stem, **{f"{_FILES} .pgen of {kind}": own for kind, own in sets.items()}}.items():
        seconds, fit, _, peak = measured(partial(sg.read_plink, paths), y, {}, with_loading=True)
        first = first or seconds
        print_row(name, seconds, seconds / first, errors(fit, truth, "rs"), round(peak[1]), round(peak[0]))


def each(folder, _, n=500, p=100_000, count=1000):
    """Two fifths of the traits have no effect, two fifths one, and the others two that are close together."""
    rng = np.random.default_rng(1)
    write_plink(folder / "each", [calls := draw_calls(rng, n, p)])
    X, Y = np.ascontiguousarray(calls.T, float), rng.standard_normal((n, count))
    for k, size in enumerate(np.resize([0, 0, 1, 1, 2], count)):
        Y[:, k] += X[:, rng.integers(p - 20) + rng.choice(20, size, replace=False)] @ rng.normal(0, 0.7, size)
    genotypes, gappy = sg.read_plink(folder / "each"), np.where(rng.random(Y.shape) < 0.1, np.nan, Y)
    print_header(f"{count:,} traits, {n} × {p:,}", "select_each, s", "loop, s", "times faster", "same models")
    for name, data, traits in (("array", X, Y), (".bed", genotypes, Y), (".bed, each with own gaps", genotypes, gappy)):
        seconds, start = best_time(partial(sg.select_each, data, traits), 2), time.perf_counter()
        alone = [sg.select(data, y).names for y in traits.T]
        loop = time.perf_counter() - start
        same = sum(fit.names == names for fit, names in zip(sg.select_each(data, traits).values(), alone, strict=True))
        print_row(name, seconds, loop, loop / seconds, same)


def summary(_, runs):
    """The study's own LD at the individual data's prices, and a panel of 500 others with 2% of the signs flipped."""
    print_header(
        "linkage",
        "n",
        "true z",
        "own LD: same model",
        "panel: runs with a false signal",
        "found",
        "individual data: false",
        "found",
    )
    for draw in (cases.in_blocks, cases.fading):
        for n, p, sizes in ((5000, 400, []), (5000, 400, [7, 9, 12]), (5000, 1000, [20]), (20_000, 300, [8, 15, 30])):
            rows = []
            for rng in map(np.random.default_rng, range(1000, 1000 + runs)):
                X, y, truth, panel = cases.study(rng, draw, n, p, sizes)
                z, fit = cases.z_scores(X, y), sg.select(X, y, dependence="none")
                own = sg.select(sg.LD(np.corrcoef(X.T), n), z, criterion=fit.rule)
                other = sg.select(sg.LD(np.corrcoef(panel.T), n), cases.flip_some(rng, z)[0])
                counts = [cases.count_signals(X, one.support, truth) for one in (other, fit)]
                rows.append([own.names == fit.names, *(v for found, false in counts for v in (false > 0, found))])
            print_row(draw.__name__.replace("_", " "), n, ", ".join(map(str, sizes)) or "none", *np.mean(rows, axis=0))


def main():
    parts, parser = (
        {part.__name__: part for part in (files, each, summary)},
        argparse.ArgumentParser(description=__doc__),
    )
    parser.add_argument("part", choices=parts)
    parser.add_argument("--folder", type=Path)
    parser.add_argument("--runs", type=int, default=100)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        parts[args.part](args.folder or Path(temporary), args.runs)


if __name__ == "__main__":
    main()
