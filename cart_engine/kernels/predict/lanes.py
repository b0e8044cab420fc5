"""A vector of floats, one for each of several rows, that a kernel adds and multiplies as it would one number.

Numba vectorises a loop only where it can prove that arrays do not overlap, and takes long to compile the attempt.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

ROWS_ABREAST = 16
_VECTOR = ir.VectorType(ir.DoubleType(), ROWS_ABREAST)


class _Lanes(types.Type):
    pass


_operation: Callable[[Any], Callable[..., Any]] = intrinsic
_LANES = _Lanes("lanes")
register_model(_Lanes)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def _spread(builder: Any, value: Any) -> Any:
    """Return a vector as it is, and a float in every lane."""
    if value.type == _VECTOR:
        return value
    first = builder.insert_element(_VECTOR(None), value, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), ROWS_ABREAST)(None))


def _address(context: Any, builder: Any, kind: Any, array: Any, index: Any) -> Any:
    data = context.make_array(kind)(context, builder, array).data
    return builder.gep(builder.bitcast(data, _VECTOR.as_pointer()), [index])


def _define(operation: Any, instruction: str) -> None:
    @type_callable(operation)
    def typing(context: Any) -> Any:
        return lambda left, right: _LANES if left == _LANES and right in (_LANES, types.float64) else None

    @lower_builtin(operation, _Lanes, _Lanes)
    @lower_builtin(operation, _Lanes, types.float64)
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return getattr(builder, instruction)(arguments[0], _spread(builder, arguments[1]), flags=("contract",))


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")


@_operation
def filled(typing: Any, number: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _spread(builder, arguments[0])

    return _LANES(types.float64), emit


@_operation
def load(typing: Any, table: Any, line: Any) -> Any:
    """Read one line of a C-ordered table of float64 that is ROWS_ABREAST wide."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature.args[0], *arguments), align=8)

    return _LANES(table, types.int64), emit


@_operation
def store(typing: Any, table: Any, line: Any, lanes: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _address(context, builder, signature.args[0], *arguments[:2]), align=8)

    return types.void(table, types.int64, _LANES), emit


@_operation
def equals(typing: Any, lanes: Any, number: Any) -> Any:
    """Return 1 in the lanes that hold the number, and 0 in the others."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        is_equal = builder.fcmp_ordered("==", arguments[0], _spread(builder, arguments[1]))
        return builder.select(is_equal, _VECTOR([1.0] * ROWS_ABREAST), _VECTOR(None))

    return _LANES(_LANES, types.float64), emit
