"""Schemas made from the types of dataclasses, so that the two cannot disagree."""

import dataclasses
from functools import cache
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin, get_type_hints

from marshmallow import INCLUDE, Schema, fields, validate

SCALARS = {str: fields.String, int: fields.Integer, float: fields.Float, bool: fields.Boolean}
JSON_TYPES = {str: "string", int: "integer", float: "number", bool: "boolean"}


class _Answer(Schema):
    class Meta:
        unknown = INCLUDE  # a later release may add members, and a generated client must bear that


@cache
def shape_of(record: type) -> type[Schema]:
    hints = get_type_hints(record, include_extras=True)
    return shape(record.__name__, **{field.name: hints[field.name] for field in dataclasses.fields(record)})


def shape(name: str, optional: tuple[str, ...] = (), /, **members: Any) -> type[Schema]:
    """Describe an object by the types of its members."""
    described = {member: _field(hint, required=member not in optional) for member, hint in members.items()}
    return _Answer.from_dict(described, name=name)


def _field(hint: Any, **options: Any) -> fields.Field:
    origin, arguments = get_origin(hint), get_args(hint)
    if origin in (Union, UnionType):
        kinds = [kind for kind in arguments if kind is not NoneType]
        options["allow_none"] = NoneType in arguments
        if len(kinds) == 1:
            return _field(kinds[0], **options)
        if all(kind in JSON_TYPES for kind in kinds):
            return fields.Raw(metadata={"type": [JSON_TYPES[kind] for kind in kinds]}, **options)
    if origin is Annotated:
        kind, more = arguments  # a validator, or the name of a format
        return _field(kind, **{"validate": more} if callable(more) else {"metadata": {"format": more}}, **options)
    if origin is Literal:
        return fields.String(validate=validate.OneOf(arguments), **options)
    if origin is tuple and ... not in arguments:
        return fields.Tuple(tuple(map(_field, arguments)), **options)
    if origin in (list, tuple):
        return fields.List(_field(arguments[0]), **options)
    if origin is dict:
        return fields.Dict(values=_field(arguments[1]), **options)
    if isinstance(hint, type) and dataclasses.is_dataclass(hint):
        return fields.Nested(shape_of(hint), **options)
    if isinstance(hint, type) and issubclass(hint, Schema):
        return fields.Nested(hint, **options)
    return SCALARS.get(hint, fields.Raw)(**options)
