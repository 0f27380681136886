"""Simulated genotypes with linked markers, and PLINK files of them. Some tests borrow them."""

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
