"""Products of a few vectors with a large dense array, computed while the array streams in from memory.

BLAS first copies such an array in pieces and then multiplies, so the two times add up; and it cannot read single
precision into double sums. These kernels keep a tile of sums in AVX-512's registers. Other processors use BLAS.
"""

from typing import Any

import numpy as np
from llvmlite import binding, ir
from numba import config, types
from numba.core import cgutils
from numba.extending import intrinsic

from sparsegic._arrays import Array, Floats
from sparsegic._jit import kernel

AVAILABLE = config.CPU_NAME is None and bool(binding.get_host_cpu_features().get("avx512f"))
_LANES, _LOADS, _VECTORS = 8, 6, 4  # 24 registers of sums: 6 loads of X against 4 vectors
_BAND_ROWS, _RUN_ROWS = 16, 1024
_AHEAD = 2  # tiles, to prefetch


def padded(vectors: Floats) -> Floats:
    """With rows of zeros up to a whole number of tiles."""
    if len(vectors) % _VECTORS == 0:
        return np.ascontiguousarray(vectors)
    whole = np.zeros((-(-len(vectors) // _VECTORS) * _VECTORS, vectors.shape[1]))
    whole[: len(vectors)] = vectors
    return whole


def streamed_products(vectors: Floats, values: Array, first: int, last: int) -> Floats:
    """`vectors @ values[:, first:last]`, for padded vectors, and values in C or Fortran order."""
    n, products = len(values), np.zeros((len(vectors), last - first))
    if values.flags.c_contiguous:
        done = _from_rows(values, first, vectors, products)
    else:
        done = _from_columns(values.T, first, vectors, products)
        if tail := n % _LANES:
            products[:, :done] += vectors[:, n - tail :] @ values[n - tail :, first : first + done]
    products[:, done:] = vectors @ values[:, first + done : last]
    return products


def _tile(down_rows: bool) -> Any:
    """`tile(values, i, j, vectors, k, row, count, products, column)` adds `count` steps to a tile of products.

    It starts at `values[i, j]`, `vectors[k, row]` and `products[k, column]`. A step is one row of 48 columns of X, or
    where `values` is X's transpose, eight rows of six columns.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        _, i, j, _, k, row, count, _, column = arguments
        wide, index = ir.VectorType(ir.DoubleType(), _LANES), i.type
        fma = cgutils.get_or_insert_function(builder.module, ir.FunctionType(wide, [wide] * 3), "llvm.fma.v8f64")

        def addresses(argument: int, top: Any, left: Any) -> Any:
            array = context.make_array(signature.args[argument])(context, builder, arguments[argument])
            width = builder.extract_value(array.shape, 1)

            def at(down: Any, across: Any) -> Any:
                down, across = (index(step) if isinstance(step, int) else step for step in (down, across))
                offset = builder.add(builder.mul(builder.add(top, down), width), builder.add(left, across))
                return builder.gep(array.data, [offset])

            return at

        def lanes(address: Any) -> Any:
            return builder.bitcast(address, ir.VectorType(address.type.pointee, _LANES).as_pointer())

        def load(address: Any) -> Any:
            value = builder.load(lanes(address), align=4)
            return value if value.type == wide else builder.fpext(value, wide)

        def broadcast(address: Any) -> Any:
            first = builder.insert_element(wide(None), builder.load(address), ir.IntType(32)(0))
            return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), _LANES)(None))

        def prefetch(address: Any) -> None:
            byte, flag = ir.IntType(8).as_pointer(), ir.IntType(32)
            kind = ir.FunctionType(ir.VoidType(), [byte, flag, flag, flag])
            function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
            builder.call(function, [builder.bitcast(address, byte), flag(0), flag(2), flag(1)])

        x, v, out = addresses(0, i, j), addresses(3, k, row), addresses(7, k, column)
        places = [(a, b) for a in range(_VECTORS) for b in range(_LOADS)]
        sums = {place: cgutils.alloca_once_value(builder, wide(None)) for place in places}
        with cgutils.for_range(builder, count) as loop:
            if down_rows:
                loaded = [load(x(loop.index, b * _LANES)) for b in range(_LOADS)]
                weights = [broadcast(v(a, loop.index)) for a in range(_VECTORS)]
                for b in range(_LOADS):
                    prefetch(x(loop.index, (_AHEAD * _LOADS + b) * _LANES))
            else:
                step = builder.mul(loop.index, index(_LANES))
                loaded, weights = [load(x(b, step)) for b in range(_LOADS)], [load(v(a, step)) for a in range(_VECTORS)]
                for b in range(_LOADS):
                    prefetch(x(_LOADS + b, step))
            for (a, b), total in sums.items():
                builder.store(builder.call(fma, [weights[a], loaded[b], builder.load(total)]), total)
        for (a, b), total in sums.items():
            if down_rows:
                builder.store(
                    builder.fadd(load(out(a, b * _LANES)), builder.load(total)), lanes(out(a, b * _LANES)), align=8
                )
            else:
                kind = ir.FunctionType(ir.DoubleType(), [ir.DoubleType(), wide])
                add_up = cgutils.get_or_insert_function(builder.module, kind, "llvm.vector.reduce.fadd.v8f64")
                builder.store(
                    builder.call(add_up, [builder.load(out(a, b)), builder.load(total)], fastmath=["reassoc"]),
                    out(a, b),
                )

    @intrinsic
    def tile(
        _: Any, values: Any, i: Any, j: Any, vectors: Any, k: Any, row: Any, count: Any, products: Any, column: Any
    ) -> Any:
        whole = types.intp
        return types.void(values, whole, whole, vectors, whole, whole, whole, products, whole), generate

    return tile


_row_tile, _column_tile = _tile(True), _tile(False)


@kernel
def _from_rows(values: Array, first: int, vectors: Floats, products: Floats) -> int:
    done = products.shape[1] - products.shape[1] % (_LOADS * _LANES)
    for top in range(0, len(values), _BAND_ROWS):
        for j in range(0, done, _LOADS * _LANES):
            for k in range(0, len(vectors), _VECTORS):
                _row_tile(values, top, first + j, vectors, k, top, min(_BAND_ROWS, len(values) - top), products, j)
    return done


@kernel
def _from_columns(values: Array, first: int, vectors: Floats, products: Floats) -> int:
    done, n = products.shape[1] - products.shape[1] % _LOADS, values.shape[1]
    for top in range(0, n, _RUN_ROWS):
        for j in range(0, done, _LOADS):
            for k in range(0, len(vectors), _VECTORS):
                _column_tile(values, first + j, top, vectors, k, top, min(_RUN_ROWS, n - top) // _LANES, products, j)
    return done
