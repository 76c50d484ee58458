"""Eight doubles at a time, for loops too short for the compiler to vectorise well.

These are LLVM's portable vector types: AVX, NEON or scalar code, as the processor allows.
Offsets count elements from the start of a contiguous array, and are not checked.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import models, overload, register_model

# An intrinsic is called without its first argument, which its declared type does not say.
intrinsic: Callable[[Any], Any] = extending.intrinsic

signed: Callable[[Any], int] = np.int64  # type: ignore[assignment]

LANES = 8
WIDE = 16  # the lanes of a wide vector, which is several registers
RUN = 64  # items that are tested at once, with a bit of a word for each
_DOUBLES = ir.VectorType(ir.DoubleType(), LANES)
_INT32, _INT64 = ir.IntType(32), ir.IntType(64)


class _Vector(types.Type):
    def __init__(self, lanes: int) -> None:
        self.lanes, self.doubles = lanes, ir.VectorType(ir.DoubleType(), lanes)
        super().__init__(name=f"apportion.Vector{lanes}")


@register_model(_Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector_type: Any) -> None:
        super().__init__(manager, vector_type, vector_type.doubles)


_vector, _wide = _Vector(LANES), _Vector(WIDE)


def aligned_zeros(size: int, dtype: type = np.float64) -> np.ndarray:
    """Zeros that start on a cache line, since a vector across two lines costs twice as much."""
    zeros: np.ndarray = np.zeros(size + 2 * LANES, dtype)
    return zeros[-zeros.ctypes.data % 64 // zeros.itemsize :][:size]


def _shuffle(builder: Any, a: Any, b: Any, lanes: list[int]) -> Any:
    """Lanes 0 to 7 are those of `a`, and 8 to 15 those of `b`."""
    return builder.shuffle_vector(a, b, ir.Constant(ir.VectorType(_INT32, LANES), lanes))


def _address(context: Any, builder: Any, kind: Any, array: Any, offset: Any, pointee: Any) -> Any:
    data = context.make_array(kind)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [offset]), pointee.as_pointer())


def _load(context: Any, builder: Any, kind: Any, array: Any, offset: Any, pointee: Any) -> Any:
    address = _address(context, builder, kind, array, offset, pointee)
    return builder.load(address, align=kind.dtype.bitwidth // 8)


def _shares_none(
    context: Any, builder: Any, kind: Any, masks: Any, offset: Any, mask: Any, lanes: int
) -> Any:
    words = ir.VectorType(_INT32, lanes)
    loaded = _load(context, builder, kind, masks, offset, words)
    shared = builder.and_(loaded, _broadcast(builder, mask, lanes))
    return builder.icmp_unsigned("==", shared, ir.Constant(words, None))


def _broadcast(builder: Any, scalar: Any, lanes: int) -> Any:
    empty = ir.Constant(ir.VectorType(scalar.type, lanes), ir.Undefined)
    first = builder.insert_element(empty, scalar, _INT32(0))
    return builder.shuffle_vector(first, empty, ir.Constant(ir.VectorType(_INT32, lanes), None))


def _loader(vector: _Vector) -> Any:
    @intrinsic
    def load(typer: Any, array: Any, offset: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            return _load(context, builder, array, args[0], args[1], vector.doubles)

        return vector(array, types.intp), emit

    return load


load, load_wide = _loader(_vector), _loader(_wide)


@intrinsic
def store(typer: Any, array: Any, offset: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        address = _address(context, builder, array, args[0], args[1], vector.doubles)
        builder.store(args[2], address, align=8)

    return types.void(array, types.intp, vector), emit


@intrinsic
def wide_bits(typer: Any, word: Any) -> Any:
    """A word's lowest bits, as a wide vector of 0 and 1."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        bits = builder.trunc(args[0], ir.IntType(WIDE))
        chosen = builder.bitcast(bits, ir.VectorType(ir.IntType(1), WIDE))
        return builder.select(chosen, _wide.doubles([1.0] * WIDE), _wide.doubles(None))

    return _wide(types.int64), emit


@intrinsic
def splat(typer: Any, scalar: Any) -> Any:
    """The same number in every lane."""
    return _vector(types.float64), lambda _c, builder, _s, args: _broadcast(builder, args[0], LANES)


@intrinsic
def total(typer: Any, vector: Any) -> Any:
    """The sum of the lanes."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        parts = [builder.extract_element(args[0], _INT32(lane)) for lane in range(LANES)]
        while len(parts) > 1:
            half = len(parts) // 2
            parts = [builder.fadd(a, b) for a, b in zip(parts[:half], parts[half:], strict=True)]
        return parts[0]

    return types.float64(_vector), emit


@intrinsic
def subset_sums(typer: Any, vector: Any) -> Any:
    """Lane i becomes the sum of the lanes whose numbers' bits are among those of i."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        sums = args[0]
        for bit in (1, 2, 4):
            lanes = [lane ^ bit if lane & bit else LANES + lane for lane in range(LANES)]
            sums = builder.fadd(sums, _shuffle(builder, sums, ir.Constant(_DOUBLES, None), lanes))
        return sums

    return _vector(_vector), emit


@intrinsic
def load_columns(typer: Any, array: Any, offset: Any, stride: Any, rows: Any, first: Any) -> Any:
    """The eight columns of the vectors at `offset + stride * rows[first + i]`, for i below 8."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        cells, offset, stride, numbers, first = args
        vectors = []
        for lane in range(LANES):
            row = _load(context, builder, rows, numbers, builder.add(first, _INT64(lane)), _INT32)
            at = builder.add(offset, builder.mul(stride, builder.zext(row, stride.type)))
            vectors.append(_load(context, builder, array, cells, at, _DOUBLES))
        for bit in (1, 2, 4):  # swap this bit of a vector's number with that of a lane's
            low = [LANES + (lane ^ bit) if lane & bit else lane for lane in range(LANES)]
            high = [LANES + lane if lane & bit else lane ^ bit for lane in range(LANES)]
            vectors = [
                _shuffle(builder, vectors[i & ~bit], vectors[i | bit], high if i & bit else low)
                for i in range(LANES)
            ]
        return context.make_tuple(builder, signature.return_type, vectors)

    return types.UniTuple(_vector, LANES)(array, types.intp, types.intp, rows, types.intp), emit


@intrinsic
def choose(typer: Any, condition: Any, if_true: Any, if_false: Any) -> Any:
    """A choice between integers that the compiler is told not to turn into a branch."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        choice = builder.select(*args)
        choice.set_metadata("unpredictable", builder.module.add_metadata([]))
        return choice

    return types.int64(types.boolean, types.int64, types.int64), emit


@intrinsic
def disjoint(typer: Any, masks: Any, offset: Any, mask: Any) -> Any:
    """A word whose bit i says that `masks[offset + i] & mask` is zero, for a run of masks."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        is_zero = _shares_none(context, builder, masks, args[0], args[1], args[2], RUN)
        return builder.bitcast(is_zero, _INT64)

    return types.int64(masks, types.intp, types.uint32), emit


@intrinsic
def where_disjoint(typer: Any, vector: Any, masks: Any, offset: Any, mask: Any) -> Any:
    """The lanes i for which `masks[offset + i] & mask` is zero, and 0 in the others."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        keep = _shares_none(context, builder, masks, args[1], args[2], args[3], LANES)
        return builder.select(keep, args[0], ir.Constant(_DOUBLES, None))

    return _vector(_vector, masks, types.intp, types.uint32), emit


@intrinsic
def at_most(typer: Any, values: Any, offset: Any, limit: Any, or_missing: Any) -> Any:
    """A word whose bit i says `values[offset + i] <= limit`, or is NaN if a literal says so."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        run = ir.VectorType(ir.DoubleType(), RUN)
        loaded = _load(context, builder, values, args[0], args[1], run)
        compare = builder.fcmp_unordered if or_missing.literal_value else builder.fcmp_ordered
        return builder.bitcast(compare("<=", loaded, _broadcast(builder, args[2], RUN)), _INT64)

    if isinstance(or_missing, types.BooleanLiteral):
        return types.int64(values, types.intp, types.float64, or_missing), emit
    return None


@intrinsic
def mark(typer: Any, source: Any, offset: Any, target: Any, which: Any, flag: Any) -> Any:
    """Copy a run of masks from `offset`, and add `flag` to those whose bit of `which` is set."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        words = ir.VectorType(_INT32, RUN)
        loaded = _load(context, builder, source, args[0], args[1], words)
        chosen = builder.bitcast(args[3], ir.VectorType(ir.IntType(1), RUN))
        flagged = builder.or_(loaded, _broadcast(builder, args[4], RUN))
        address = _address(context, builder, target, args[2], args[1], words)
        builder.store(builder.select(chosen, flagged, loaded), address, align=4)

    return types.void(source, types.intp, target, types.int64, types.uint32), emit


@intrinsic
def count_bits(typer: Any, word: Any) -> Any:
    return types.int64(types.int64), lambda _c, builder, _s, args: builder.ctpop(args[0])


@intrinsic
def lowest_bit(typer: Any, word: Any) -> Any:
    """The position of the lowest set bit of a word, or 64."""
    return types.int64(types.int64), lambda _c, builder, _s, args: builder.cttz(
        args[0], cgutils.false_bit
    )


def _define_operator(python_operator: Callable[..., Any], instruction: str) -> None:
    """For a vector, and either another like it or a number for every lane."""

    @intrinsic
    def apply(typer: Any, a: Any, b: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            other = args[1] if a == b else _broadcast(builder, args[1], a.lanes)
            return getattr(builder, instruction)(args[0], other, flags=("contract",))

        return a(a, b), emit

    def for_vectors(a: Any, b: Any) -> Any:
        def implementation(a: Any, b: Any) -> Any:
            return apply(a, b)

        return implementation if isinstance(a, _Vector) and b in (a, types.float64) else None

    overload(python_operator)(for_vectors)


_define_operator(operator.add, "fadd")
_define_operator(operator.sub, "fsub")
_define_operator(operator.mul, "fmul")
_define_operator(operator.truediv, "fdiv")
