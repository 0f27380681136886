"""Genotypes at two bits a call, as in a PLINK 1 .bed file. Only gathered markers are ever unpacked."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from sparsegic._arrays import Array, Floats, Ints
from sparsegic._jit import kernel
from sparsegic.design.calls import Calls, Sums

_LANES = 8  # vectors that one table serves: a cache line of sums
_STRIP = 16  # words of 32 calls that are unpacked at a time
_PATTERNS = 81  # of four calls
_LOW_BITS, _LOW_PAIRS, _LOW_HALVES = (np.uint64(pattern * 0x0101010101010101) for pattern in (0x55, 0x33, 0x0F))


class Packed(Calls):
    """Counts of the first allele. A marker is a row of `calls`, with four samples a byte, from the low bits up.

    The codes 0 to 3 stand for two copies, a missing call, one copy and none.
    """

    def __init__(self, calls: Array, n_samples: int, markers: Ints) -> None:
        super().__init__(n_samples, markers)
        self.calls = calls

    @property
    def column_cost(self) -> int:
        return 1  # the wider a block, the more markers share its tables

    def gather(self, columns: Ints, centre: Floats, factor: Floats) -> Floats:
        levels = (self._levels(columns) - centre[:, None]) * factor[:, None]
        return _unpack(self.calls, self.markers[columns], levels, self.shape[0])

    def moments(self, columns: Ints, weights: Floats, probe: Floats) -> Floats:
        sums, missed = self._sums(columns, _by_lane(np.array([weights, weights, probe])), squared=1)
        fill = self.fill[columns]
        sums[:3] += missed[:3] * [fill, fill**2, fill]
        variance = sums[1] - sums[0] ** 2
        return np.array([sums[0], np.where(variance > 1e-12, variance, 0.0), sums[2]])

    def sums_with(self, vectors: Floats) -> Sums:
        lanes = _by_lane(vectors)
        return lambda columns: self._sums(columns, lanes)[:, : len(vectors)]

    def combine(self, columns: Ints, coef: Floats) -> Floats:
        levels = self._levels(columns)
        return np.array([self._add_up(columns, levels * row[:, None]) for row in coef])

    def _levels(self, columns: Ints) -> Floats:
        levels = np.tile([2.0, 0.0, 1.0, 0.0], (len(columns), 1))
        levels[:, 1] = self.fill[columns]
        return levels

    def _sums(self, columns: Ints, lanes: Floats, squared: int = -1) -> Floats:
        sums = np.zeros((2, len(lanes), len(columns), _LANES))
        _look_up(self.calls, self.markers[columns], lanes, squared, *sums)
        return sums.mT.reshape(2, -1, len(columns))

    def _add_up(self, columns: Ints, levels: Floats) -> Floats:
        return _accumulate(self.calls, self.markers[columns], levels).T.ravel()[: self.shape[0]]


class NotWhole(Exception):
    """Dosages cannot be packed."""


def pack(dosages: Array) -> Array:
    """As `Packed` holds them, from a row a marker in which a missing call is negative or NaN."""
    calls = np.empty((len(dosages), -(-dosages.shape[1] // 4)), np.uint8)
    if not _pack(dosages, calls):
        raise NotWhole
    return calls


@kernel
def _pack(dosages: Array, calls: Array) -> bool:
    codes, n_fractions = np.zeros(4 * calls.shape[1], np.uint8), 0
    words = codes.view(np.uint32)
    for j in range(len(dosages)):
        source, target = dosages[j], calls[j]
        for i in range(len(source)):
            value = source[i]
            codes[i] = 3 if value == 0 else 2 if value == 1 else 0 if value == 2 else 1
            n_fractions += (value > 0) & (value != 1) & (value != 2)
        for b in range(len(target)):
            target[b] = words[b] | words[b] >> 6 | words[b] >> 12 | words[b] >> 18
    return n_fractions == 0


def _by_lane(vectors: Array) -> Floats:
    """The vectors in sets of `_LANES`, with a row a sample, padded with zeros to whole words."""
    padded = np.pad(vectors.astype(np.float64), ((0, -len(vectors) % _LANES), (0, -vectors.shape[1] % 32)))
    return np.ascontiguousarray(padded.reshape(-1, _LANES, padded.shape[1]).mT)


@intrinsic
def _add_lines(_: Any, target: Any, line: Any, source: Any, lines: Any) -> Any:
    """`target[line] += source[lines].sum(axis=0)` for rows of `_LANES`, which numba would do a number at a time."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        def address(array: int, index: Any) -> Any:
            data = context.make_array(signature.args[array])(context, builder, arguments[array]).data
            return builder.gep(builder.bitcast(data, ir.VectorType(ir.DoubleType(), _LANES).as_pointer()), [index])

        place = address(0, arguments[1])
        terms = [builder.load(address(2, builder.extract_value(arguments[3], k)), align=8) for k in range(len(lines))]
        terms.append(builder.load(place, align=8))
        while len(terms) > 1:
            terms = [*terms[2:], builder.fadd(terms[0], terms[1])]
        builder.store(terms[0], place, align=8)

    return types.void(target, line, source, lines), generate


@intrinsic
def _lowest_bit(_: Any, word: Any) -> Any:
    return types.int64(word), lambda _, builder, __, arguments: builder.cttz(arguments[0], ir.IntType(1)(1))


@kernel
def _look_up(calls: Array, markers: Ints, lanes: Floats, squared: int, sums: Floats, missed: Floats) -> None:
    """Four calls have 81 patterns. Their products with the vectors are tabulated once, and looked up for each marker.

    In the lane `squared`, calls count as their squares.
    """
    n_words = lanes.shape[1] // 32
    digits = np.empty((_STRIP, len(markers) + 8), np.uint64)
    patterns, strip = digits.view(np.uint8), np.zeros(8 * _STRIP, np.uint8)
    words, space = strip.view(np.uint64), np.zeros((8 * _PATTERNS + 1) * _LANES)
    skip = (-np.int64(space.ctypes.data) % 64) // 8  # so that an entry is one cache line
    table = space[skip : skip + 8 * _PATTERNS * _LANES].reshape(-1, _LANES)
    one, two, four = np.uint64(1), np.uint64(2), np.uint64(4)
    for first in range(0, n_words, _STRIP):
        count = min(_STRIP, n_words - first)
        for j in range(len(markers)):
            source = calls[markers[j], 8 * first : 8 * (first + count)]
            for b in range(len(source)):
                strip[b] = source[b]
            for w in range(count):
                low, high = words[w] & _LOW_BITS, (words[w] >> one) & _LOW_BITS
                copies = (low ^ _LOW_BITS) + ((low | high) ^ _LOW_BITS)
                pairs = (copies & _LOW_PAIRS) + np.uint64(3) * ((copies >> two) & _LOW_PAIRS)
                digits[w, j] = (pairs & _LOW_HALVES) + np.uint64(9) * ((pairs >> four) & _LOW_HALVES)
                gaps = low & ~high
                while gaps:
                    sample = 32 * (first + w) + _lowest_bit(gaps) // 2
                    for k in range(len(lanes)):
                        _add_lines(missed, k * len(markers) + j, lanes, (k * lanes.shape[1] + sample,))
                    gaps &= gaps - one
        for k in range(len(lanes)):
            own = sums[k]
            for w in range(count):
                _tabulate(lanes[k, 32 * (first + w) :], squared, table)
                row = patterns[w]
                for j in range(len(markers)):
                    at = np.uint64(8 * j)
                    lines = (
                        np.int64(row[at]),
                        row[at + np.uint64(1)] + _PATTERNS,
                        row[at + np.uint64(2)] + 2 * _PATTERNS,
                        row[at + np.uint64(3)] + 3 * _PATTERNS,
                        row[at + np.uint64(4)] + 4 * _PATTERNS,
                        row[at + np.uint64(5)] + 5 * _PATTERNS,
                        row[at + np.uint64(6)] + 6 * _PATTERNS,
                        row[at + np.uint64(7)] + 7 * _PATTERNS,
                    )
                    _add_lines(own, j, table, lines)


@kernel
def _tabulate(samples: Floats, squared: int, table: Floats) -> None:
    """For each of eight bytes, the sums for its patterns: numbers in base three, with a digit a call."""
    for byte in range(8):
        start, known = byte * _PATTERNS, 1
        for sample in range(4 * byte, 4 * byte + 4):
            for entry in range(start, start + 2 * known):
                for lane in range(_LANES):
                    table[entry + known, lane] = 0.0
                _add_lines(table, entry + known, table, (entry,))
                _add_lines(table, entry + known, samples, (sample,))
                if squared >= 0 and entry >= start + known:
                    table[entry + known, squared] += 2 * samples[sample, squared]
            known *= 3


@kernel
def _unpack(calls: Array, markers: Ints, levels: Floats, n: int) -> Floats:
    block = np.empty((len(markers), n))
    for j in range(len(markers)):
        source, own, row = calls[markers[j]], levels[j], block[j]
        for i in range(n):
            row[i] = own[(source[i >> 2] >> (2 * (i & 3))) & 3]
    return block


@kernel
def _accumulate(calls: Array, markers: Ints, levels: Floats) -> Floats:
    """Each sample's sum of the levels of its calls, with a row for each place in a byte."""
    sums = np.zeros((4, calls.shape[1]))
    for j in range(len(markers)):
        source, both, missing, single, none = calls[markers[j]], levels[j, 0], levels[j, 1], levels[j, 2], levels[j, 3]
        for place in range(4):
            row, low, high = sums[place], np.uint8(1 << 2 * place), np.uint8(2 << 2 * place)
            for b in range(len(source)):
                odd = source[b] & low != 0
                row[b] += (none if odd else single) if source[b] & high != 0 else (missing if odd else both)
    return sums
