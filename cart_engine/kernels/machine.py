"""A few machine instructions that Numba does not find by itself."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

LANES = 8
LINE = 64  # bytes that the cache fetches at once


@intrinsic
def pick(typing: Any, condition: Any, if_true: Any, if_false: Any) -> Any:
    """Choose with no jump, for a condition that the processor could not guess."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        choice = builder.select(*arguments)
        choice.set_metadata("unpredictable", builder.module.add_metadata([]))
        return choice

    return if_false(types.boolean, if_false, if_false), emit


@intrinsic
def prefetch(typing: Any, array: Any, index: Any) -> Any:
    """Start fetching an element of a C-ordered array, by its flat index. No index is unsafe."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        place = builder.gep(context.make_array(signature.args[0])(context, builder, arguments[0]).data, arguments[1:])
        word, pointer = ir.IntType(32), ir.IntType(8).as_pointer()
        kind = ir.FunctionType(ir.VoidType(), [pointer, word, word, word])
        fetch = builder.module.declare_intrinsic("llvm.prefetch", fnty=kind)
        builder.call(fetch, [builder.bitcast(place, pointer), word(0), word(3), word(1)])  # to read, to keep, data

    return types.void(array, types.int64), emit


@intrinsic
def count_smaller(typing: Any, numbers: Any, first: Any, bound: Any) -> Any:
    """Count how many of the int32 `numbers[first : first + LANES]` are below `bound`."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        array, index, limit = arguments
        vector = ir.VectorType(ir.IntType(32), LANES)
        start = builder.gep(context.make_array(signature.args[0])(context, builder, array).data, [index])
        limits = ir.Constant(vector, None)
        for lane in range(LANES):
            limits = builder.insert_element(limits, limit, ir.IntType(32)(lane))
        smaller = builder.icmp_signed("<", builder.load(builder.bitcast(start, vector.as_pointer()), align=4), limits)
        return builder.zext(builder.ctpop(builder.bitcast(smaller, ir.IntType(LANES))), ir.IntType(64))

    return types.int64(numbers, types.int64, types.int32), emit


@intrinsic
def add_item(typing: Any, total: Any, part: Any) -> Any:
    """Add the three float64 that open the 32-byte record `part` to those that open the record `total`."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        vector = ir.VectorType(ir.DoubleType(), 4)
        target, source = (builder.bitcast(record, vector.as_pointer()) for record in arguments)
        sums = builder.insert_element(builder.load(source, align=8), vector.element(0), ir.IntType(32)(3))
        builder.store(builder.fadd(builder.load(target, align=8), sums), target, align=8)

    return types.void(total, part), emit


@intrinsic
def clear_record(typing: Any, record: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        vector = ir.VectorType(ir.IntType(8), record.size)
        builder.store(vector(None), builder.bitcast(arguments[0], vector.as_pointer()), align=8)

    return types.void(record), emit


@intrinsic
def bits_of(typing: Any, number: Any) -> Any:
    """Read a float64 as an integer. From zero up, these sort as the floats do, and compare several times sooner."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.bitcast(arguments[0], ir.IntType(64))

    return types.int64(types.float64), emit


@intrinsic
def copy_record(typing: Any, target: Any, source: Any) -> Any:
    """Copy a record as one vector."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        vector = ir.VectorType(ir.IntType(8), source.size).as_pointer()
        to, out_of = (builder.bitcast(record, vector) for record in arguments)
        builder.store(builder.load(out_of, align=8), to, align=8)

    return types.void(target, source), emit


@intrinsic
def float_of(typing: Any, bits: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.bitcast(arguments[0], ir.DoubleType())

    return types.float64(types.int64), emit


@intrinsic
def bit_length(typing: Any, number: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.sub(ir.IntType(64)(64), builder.ctlz(arguments[0], ir.IntType(1)(0)))

    return types.int64(types.int64), emit
