"""Hand a large named tuple from step to step as one pointer.

Numba passes a tuple field by field, and an array as seven words. With hundreds of words to a call, the calls are slow
to compile, and slow to make in small nodes.
"""

from typing import Any, TypeVar

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typing.templates import AttributeTemplate
from numba.extending import (
    NativeValue,
    infer_getattr,
    lower_getattr_generic,
    models,
    register_model,
    typeof_impl,
    unbox,
)

Class = TypeVar("Class", bound=type)


class _Reference(types.Type):
    def __init__(self, fields: Any) -> None:
        self.fields = fields
        super().__init__(f"&{fields}")

    @property
    def mangling_args(self) -> tuple[str, tuple]:
        return self.fields.instance_class.__name__, ()


def by_reference(named_tuple: Class) -> Class:
    """Kernels can then read its fields, but not make or unpack one."""

    @typeof_impl.register(named_tuple)
    def find_type(value: Any, context: Any) -> Any:
        return _Reference(types.NamedTuple([typeof_impl(field, context) for field in value], named_tuple))

    return named_tuple


@register_model(_Reference)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _Reference) -> None:
        super().__init__(manager, kind, ir.IntType(8).as_pointer())


@infer_getattr
class _Fields(AttributeTemplate):
    key = _Reference

    def generic_resolve(self, kind: _Reference, name: str) -> Any:  # type: ignore[override]
        return dict(zip(kind.fields.fields, kind.fields, strict=True)).get(name)


@unbox(_Reference)
def _place_on_stack(kind: _Reference, value: Any, unboxer: Any) -> NativeValue:
    fields = unboxer.unbox(kind.fields, value)
    place = unboxer.builder.bitcast(cgutils.alloca_once_value(unboxer.builder, fields.value), cgutils.voidptr_t)
    return NativeValue(place, fields.is_error, fields.cleanup)


@lower_getattr_generic(_Reference)
def _read_field(context: Any, builder: Any, kind: _Reference, pointer: Any, name: str) -> Any:
    fields = builder.bitcast(pointer, context.get_value_type(kind.fields).as_pointer())
    return _load_constant(builder, cgutils.gep_inbounds(builder, fields, 0, kind.fields.fields.index(name)))


def _load_constant(builder: Any, place: Any) -> Any:
    """Load word by word, each marked as never changing, so that no store makes LLVM read it again."""
    if not isinstance(kind := place.type.pointee, ir.Aggregate):
        word = builder.load(place)
        word.set_metadata("invariant.load", builder.module.add_metadata([]))
        return word
    value = kind(ir.Undefined)
    for index in range(len(kind.elements)):
        value = builder.insert_value(
            value, _load_constant(builder, cgutils.gep_inbounds(builder, place, 0, index)), index
        )
    return value
