"""Vectors of LANES float32 for use inside kernels, where a loop has to keep its neighbours in registers.

They add, subtract and multiply. The instructions are LLVM's portable ones, so they compile for any processor. Nothing
checks bounds.
"""

import operator
from functools import partial, reduce
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils

LANES = 16
FLOATS = ir.VectorType(ir.FloatType(), LANES)
INT32 = ir.IntType(32)
intrinsic: Any = extending.intrinsic  # its own type would have callers pass the typing context
Vector = Any  # for annotations
_FAST = ["fast"]


class _VectorType(types.Type):
    pass


_VECTOR = _VectorType("Vector")
extending.register_model(_VectorType)(partial(extending.models.PrimitiveModel, be_type=FLOATS))


def _define(operation: Any, instruction: Any) -> None:
    extending.type_callable(operation)(lambda _: lambda a, b: _VECTOR if a == b == _VECTOR else None)
    extending.lower_builtin(operation, _VECTOR, _VECTOR)(
        lambda _, builder, __, values: instruction(builder, *values, flags=_FAST)
    )


_define(operator.add, ir.IRBuilder.fadd)
_define(operator.sub, ir.IRBuilder.fsub)
_define(operator.mul, ir.IRBuilder.fmul)


def pick(builder: Any, vector: Any, lanes: list[int], second: Any = None) -> Any:
    """Emit a shuffle. The lanes of `second` are numbered on from the first's."""
    return builder.shuffle_vector(vector, second or vector, ir.Constant(ir.VectorType(INT32, len(lanes)), lanes))


def repeat(builder: Any, value: Any, count: int = LANES) -> Any:
    """Emit a vector that has `value` in every lane."""
    vector = builder.insert_element(ir.VectorType(value.type, count)(ir.Undefined), value, INT32(0))
    return pick(builder, vector, [0] * count)


def lane_bits(builder: Any, comparison: Any) -> Any:
    """Emit the int64 that has a bit for each lane of a comparison."""
    return builder.zext(builder.bitcast(comparison, ir.IntType(LANES)), ir.IntType(64))


def pointer(context: Any, builder: Any, kind: Any, array: Any, index: Any, to: ir.Type) -> Any:
    """Emit the address of an array's element, counted as if it were flat."""
    data = context.make_array(kind)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [index]), to.as_pointer())


@intrinsic
def splat(_: Any, value: Any) -> Any:
    """`value` in every lane."""
    return _VECTOR(types.float32), lambda _, builder, __, values: repeat(builder, values[0])


@intrinsic
def load(_: Any, array: Any, at: Any) -> Any:
    """array.flat[at : at + LANES]"""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return builder.load(pointer(context, builder, array, values[0], values[1], FLOATS), align=4)

    return _VECTOR(array, types.intp), generate


@intrinsic
def store(_: Any, array: Any, at: Any, vector: Any) -> Any:
    """array.flat[at : at + LANES] = vector"""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> None:
        builder.store(values[2], pointer(context, builder, array, values[0], values[1], FLOATS), align=4)

    return types.void(array, types.intp, vector), generate


@intrinsic(prefer_literal=True)
def flanks(_: Any, before: Any, here: Any, after: Any, distance: Any) -> Any:
    """Of three vectors in a row, the values that lie a constant `distance` to the left and to the right of `here`'s."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        lanes = [range(first, first + LANES) for first in (LANES - distance.literal_value, distance.literal_value)]
        left, right = (pick(builder, values[side], [*lanes[side]], values[side + 1]) for side in (0, 1))
        return context.make_tuple(builder, signature.return_type, [left, right])

    return types.UniTuple(_VECTOR, 2)(before, here, after, distance), generate


@intrinsic
def maximum(_: Any, vectors: Any) -> Any:
    """The greatest in each lane, of a tuple of vectors."""

    def generate(_: Any, builder: Any, __: Any, values: Any) -> Any:
        def greater(a: Any, b: Any) -> Any:
            return builder.select(builder.fcmp_ordered(">", a, b, flags=_FAST), a, b, flags=_FAST)

        return reduce(greater, (builder.extract_value(values[0], i) for i in range(len(vectors))))

    return _VECTOR(vectors), generate


@intrinsic
def exceeds(_: Any, a: Any, b: Any) -> Any:
    """A bit for each lane, set where `a` is greater than `b`."""

    def generate(_: Any, builder: Any, __: Any, values: Any) -> Any:
        return lane_bits(builder, builder.fcmp_ordered(">", *values))

    return types.int64(a, b), generate


@intrinsic
def prefetch(_: Any, array: Any, at: Any) -> Any:
    """Start to bring array.flat[at] into the cache. It may lie beyond the array."""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> None:
        address = pointer(context, builder, array, values[0], values[1], ir.IntType(8))
        kind = ir.FunctionType(ir.VoidType(), [address.type, INT32, INT32, INT32])
        reading, nearest_cache, data = INT32(0), INT32(3), INT32(1)
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, reading, nearest_cache, data])

    return types.void(array, types.intp), generate
