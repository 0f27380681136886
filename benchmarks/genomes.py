"""Simulated genotypes with linked markers, and files of them. Some tests borrow them."""

from pathlib import Path

import numpy as np

_BLOCK, _FOUNDERS = 20, 12
_CODES = np.array([3, 2, 0, 1], np.uint8)  # of 0, 1 and 2 copies, and of a missing call (−1)


def draw_calls(rng, n, p, family_size=1, missing=0.0):
    """A row a marker. In each block of markers, everyone carries two of a few haplotypes; siblings share parents."""
    blocks, families = -(-p // _BLOCK), -(-n // family_size)
    haplotypes = (rng.random((blocks, _BLOCK, _FOUNDERS)) < rng.uniform(0.1, 0.5, (blocks, _BLOCK, 1))).astype(np.int8)
    haplotypes[:, :, 0], haplotypes[:, :, 1] = 0, 1  # so that every marker varies
    calls = np.zeros((blocks, _BLOCK, n), np.int8)
    for _ in range(2):
        parent = rng.integers(_FOUNDERS, size=(blocks, 2 * families), dtype=np.int8)
        inherited = np.take_along_axis(parent, 2 * (np.arange(n) // family_size) + rng.integers(2, size=(blocks, n)), 1)
        for own, panel, chosen in zip(calls, haplotypes, inherited, strict=True):
            own += panel.take(chosen, axis=1)
    calls = calls.reshape(-1, n)[:p]
    calls.flat[rng.integers(calls.size, size=int(missing * calls.size))] = -1
    return calls


def write_plink(stem, blocks, phenotypes=None, chromosome=25_000):
    """`blocks` yields calls as `draw_calls` makes them. `chromosome` is the number of markers on each."""
    n = p = 0
    with Path(f"{stem}.bed").open("wb") as bed:
        bed.write(b"\x6c\x1b\x01")
        for calls in blocks:
            codes = np.pad(_CODES[calls], ((0, 0), (0, -calls.shape[1] % 4)))
            bed.write((codes[:, 0::4] | codes[:, 1::4] << 2 | codes[:, 2::4] << 4 | codes[:, 3::4] << 6).tobytes())
            n, p = calls.shape[1], p + len(calls)
    Path(f"{stem}.bim").write_text("".join(f"{j // chromosome + 1}\trs{j}\t0\t{100 * j}\tA\tG\n" for j in range(p)))
    values = [-9] * n if phenotypes is None else phenotypes
    Path(f"{stem}.fam").write_text("".join(f"f{i // 2} s{i} 0 0 {i % 2 + 1} {values[i]}\n" for i in range(n)))


def filled(calls):
    """The dense X that the calls stand for."""
    X = np.where(calls < 0, np.nan, calls).T
    return np.where(np.isnan(X), np.nanmean(X, axis=0), X)


def _places(first, count, chromosome):
    return [(str(j // chromosome + 1), 100 * j, f"rs{j}") for j in range(first, first + count)]


def write_pgen(stem, values, first=0, chromosome=25_000):
    """Calls or dosages with a row a marker, numbered from `first` as in `write_plink`. A gap is negative."""
    import pgenlib

    (p, n), hard = values.shape, values.dtype.kind == "i"
    with pgenlib.PgenWriter(f"{stem}.pgen".encode(), n, p, dosage_present=not hard) as file:
        for row in np.where(values < 0, -9, values).astype(np.int8 if hard else np.float32, "C"):
            (file.append_biallelic if hard else file.append_dosages)(row)
    lines = ("{}\t{}\t{}\tG\tA\n".format(*place) for place in _places(first, p, chromosome))
    Path(f"{stem}.pvar").write_text("#CHROM\tPOS\tID\tREF\tALT\n" + "".join(lines))
    Path(f"{stem}.psam").write_text("#FID\tIID\tSEX\n" + "".join(f"f{i // 2}\ts{i}\t{i % 2 + 1}\n" for i in range(n)))


def write_vcf(path, values, first=0, chromosome=25_000):
    """As `write_pgen`."""
    hard, samples = values.dtype.kind == "i", [f"s{i}" for i in range(values.shape[1])]
    lines = [
        "##fileformat=VCFv4.2",
        '##FORMAT=<ID=GT,Number=1,Type=String,Description="Call">',
        '##FORMAT=<ID=DS,Number=1,Type=Float,Description="Dosage">',
        "\t".join(["#CHROM", "POS", "ID", "REF", "ALT", "QUAL", "FILTER", "INFO", "FORMAT", *samples]),
    ]
    for place, row in zip(_places(first, len(values), chromosome), values.tolist(), strict=True):
        cells = [("0/0", "0|1", "1/1", "./.")[v] if hard else repr(v) if v >= 0 else "." for v in row]
        lines.append("\t".join([*map(str, place), "G", "A", ".", ".", ".", "GT" if hard else "DS", *cells]))
    Path(path).write_text("\n".join(lines) + "\n")


def write_bgen(path, values, first=0, chromosome=25_000):
    """As `write_pgen`."""
    import bgen

    chances = np.where(values[..., None] < 0, np.nan, np.maximum(1 - np.abs(values[..., None] - np.arange(3.0)), 0))
    with bgen.BgenWriter(str(path), values.shape[1], [f"s{i}" for i in range(values.shape[1])]) as file:
        for (name, position, marker), own in zip(_places(first, len(values), chromosome), chances, strict=True):
            file.add_variant(marker, marker, name, position, ["G", "A"], own, bit_depth=16)
