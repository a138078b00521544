"""The few inner loops for which numba does not find the right instructions, written as LLVM's portable ones.

They are for use inside kernels, and check no bounds.
"""

from functools import reduce
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from odd_core.kernels.vectors import FLOATS, INT32, LANES, intrinsic, lane_bits, pick, pointer, repeat

_TOTALS = 4
_INT16 = ir.IntType(16)


def _even_and_odd(builder: Any, vector: Any) -> list[Any]:
    return [pick(builder, vector, [*range(first, 2 * LANES, 2)]) for first in (0, 1)]


@intrinsic
def lowest_bit(_: Any, bits: Any) -> Any:
    """The position of the lowest set bit of a uint64."""
    return types.int64(types.uint64), lambda _, builder, __, values: builder.cttz(values[0], cgutils.false_bit)


@intrinsic
def pool_histograms(_: Any, shares: Any, steps: Any, magnitudes: Any, cells: Any, out: Any) -> Any:
    """SIFT's histograms, summed in registers: adding to them in memory would wait for each store in turn.

    out[v, u, d] is the sum over y and x of cells[y, v] cells[x, u] magnitudes[y, x] shares[steps[y, x], d].
    `shares` is float32 (n, 8) and `cells` (side, 4). `steps` is uint32; it and `magnitudes` are flat, and lack the
    first and the last row.
    """

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        def load(argument: int, index: Any, count: int = 0) -> Any:
            kind = signature.args[argument]
            element = context.get_data_type(kind.dtype)
            wanted = ir.VectorType(element, count) if count else element
            return builder.load(pointer(context, builder, kind, values[argument], index, wanted), align=4)

        def add_outer_product(total: Any, position: Any, vector: Any) -> None:
            """total[c, :] += cells[position, c] * vector"""
            weights, count = load(3, builder.mul(position, side.type(4)), 4), vector.type.count
            left = pick(builder, weights, [lane // count for lane in range(4 * count)])
            product = builder.fmul(left, pick(builder, vector, [*range(count)] * 4), flags=["fast"])
            builder.store(builder.fadd(builder.load(total), product, flags=["fast"]), total)

        def zeros(count: int) -> Any:
            return cgutils.alloca_once_value(builder, ir.VectorType(ir.FloatType(), count)([0] * count))

        side = builder.extract_value(context.make_array(signature.args[3])(context, builder, values[3]).shape, 0)
        one, patch = side.type(1), zeros(128)
        with cgutils.for_range_slice(builder, one, builder.sub(side, one), one) as (y, _):
            row = zeros(32)
            with cgutils.for_range_slice(builder, one, builder.sub(side, one), one) as (x, _):
                at = builder.add(builder.mul(builder.sub(y, one), side), x)
                own = load(0, builder.mul(builder.zext(load(1, at), side.type), side.type(8)), 8)
                add_outer_product(row, x, builder.fmul(own, repeat(builder, load(2, at), 8), flags=["fast"]))
            add_outer_product(patch, y, builder.load(row))
        bins = builder.load(patch)
        builder.store(bins, pointer(context, builder, signature.args[4], values[4], side.type(0), bins.type), align=4)

    return types.void(shares, steps, magnitudes, cells, out), generate


@intrinsic
def interpolate(_: Any, pixels: Any, width: Any, corners: Any, across: Any, down: Any, out: Any, at: Any) -> Any:
    """Bilinear samples of a flat float32 picture, for the LANES entries from `at` on.

    `corners` are the uint32 indices of the top left pixels, `across` and `down` the fractions beyond them.
    """

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        pairs = ir.VectorType(ir.IntType(64), LANES)
        corner = pointer(context, builder, signature.args[2], values[2], values[6], INT32)
        across, down, out = (
            pointer(context, builder, signature.args[i], values[i], values[6], FLOATS) for i in (3, 4, 5)
        )

        def blend(first: Any, second: Any, share: Any) -> Any:
            step = builder.fmul(builder.fsub(second, first), builder.load(share, align=4), flags=["fast"])
            return builder.fadd(first, step, flags=["fast"])

        def row(offset: Any) -> Any:
            # One 64-bit load fetches a pixel with its right-hand neighbour.
            both = pairs(ir.Undefined)
            for lane in range(LANES):
                index = builder.add(builder.zext(builder.load(builder.gep(corner, [INT32(lane)])), offset.type), offset)
                pair = pointer(context, builder, signature.args[0], values[0], index, pairs.element)
                both = builder.insert_element(both, builder.load(pair, align=4), INT32(lane))
            left, right = _even_and_odd(builder, builder.bitcast(both, ir.VectorType(ir.FloatType(), 2 * LANES)))
            return blend(left, right, across)

        builder.store(blend(row(values[1].type(0)), row(values[1]), down), out, align=4)

    return types.void(pixels, types.intp, corners, across, down, out, types.intp), generate


@intrinsic
def block_distances(_: Any, blocks: Any, block: Any, query: Any, out: Any, at: Any) -> Any:
    """Write to out[at : at + LANES] the squared distances from an int16 `query` to the codes of `blocks[block]`.

    `blocks` is int8 of shape (n, dimensions / 2, LANES, 2): each lane is one code, so no sum runs across lanes,
    and each pair of dimensions is one multiply-add instruction. Returns the smallest distance.
    The dimensions are a multiple of 8.
    """

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        sums, wide = ir.VectorType(INT32, LANES), ir.VectorType(INT32, 2 * LANES)
        shorts, codes = ir.VectorType(_INT16, 2 * LANES), ir.VectorType(ir.IntType(8), 2 * LANES)
        shape = context.make_array(signature.args[0])(context, builder, values[0]).shape
        pairs = builder.extract_value(shape, 1)
        first = builder.mul(builder.mul(values[1], pairs), pairs.type(2 * LANES))
        code_pairs = pointer(context, builder, signature.args[0], values[0], first, codes)
        query_pairs = pointer(context, builder, signature.args[2], values[2], pairs.type(0), INT32)
        # Several running totals, so that no addition waits for the one before.
        totals = [cgutils.alloca_once_value(builder, sums([0] * LANES)) for _ in range(_TOTALS)]
        with cgutils.for_range_slice(builder, pairs.type(0), pairs, pairs.type(_TOTALS)) as (start, _):
            for offset, total in enumerate(totals):
                pair = [builder.add(start, pairs.type(offset))]
                code = builder.sext(builder.load(builder.gep(code_pairs, pair), align=1), shorts)
                wanted = repeat(builder, builder.load(builder.gep(query_pairs, pair), align=2))
                difference = builder.sext(builder.sub(code, builder.bitcast(wanted, shorts)), wide)
                even, odd = _even_and_odd(builder, builder.mul(difference, difference))
                builder.store(builder.add(builder.load(total), builder.add(even, odd)), total)
        distances = reduce(builder.add, map(builder.load, totals))
        builder.store(distances, pointer(context, builder, signature.args[3], values[3], values[4], sums), align=4)
        smallest = cgutils.get_or_insert_function(
            builder.module, ir.FunctionType(INT32, [sums]), f"llvm.vector.reduce.smin.v{LANES}i32"
        )
        return builder.call(smallest, [distances])

    return types.int32(blocks, types.intp, query, out, types.intp), generate


@intrinsic
def lanes_below(_: Any, values: Any, at: Any, bound: Any) -> Any:
    """A bit for each of the int32 values[at : at + LANES], set where it is less than `bound`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector = builder.load(
            pointer(context, builder, values, arguments[0], arguments[1], ir.VectorType(INT32, LANES)), align=4
        )
        return lane_bits(builder, builder.icmp_signed("<", vector, repeat(builder, arguments[2])))

    return types.int64(values, types.intp, types.int32), generate
