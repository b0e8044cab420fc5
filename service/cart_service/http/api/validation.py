"""Strict marshmallow: exact types, and a refusal that names the field, or the nearest known one."""

from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from typing import Any, get_args

import orjson
from marshmallow import Schema, ValidationError, fields, pre_load, validate
from werkzeug.datastructures import MultiDict

from cart_engine import SELECTORS, InputError, did_you_mean

LARGEST_COUNT = 2**31 - 1


class Text(fields.String):
    def _deserialize(self, value: Any, *arguments: Any, **options: Any) -> str:
        text = super()._deserialize(value, *arguments, **options)
        if "\0" in text:
            raise ValidationError("Must not hold a NUL character.")
        return text


class Whole(fields.Integer):
    """Takes 3, 3.0 and "3". marshmallow's own would also turn 2.5 into 2."""

    def _validated(self, value: Any) -> int:
        if isinstance(value, float) and not value.is_integer():
            raise self.make_error("invalid")
        number = super()._validated(value)
        if abs(number) >= 2**63:
            raise self.make_error("too_large")
        return number


class Moment(fields.AwareDateTime):
    """An ISO 8601 time; UTC unless it says otherwise."""

    def __init__(self, **options: Any) -> None:
        hint = "Not an ISO 8601 time, such as 2030-01-31T09:00:00Z."
        super().__init__(default_timezone=UTC, error_messages={"invalid": hint}, **options)

    def _deserialize(self, value: Any, *arguments: Any, **options: Any) -> datetime:
        if isinstance(value, str) and value[-6:-5] == " " and ":" in value[:-6]:
            value = f"{value[:-6]}+{value[-5:]}"  # the + of an offset, typed into a URL, arrives as a space
        try:
            return super()._deserialize(value, *arguments, **options).astimezone(UTC)
        except OverflowError:
            raise self.make_error("invalid") from None


def about(description: str, **schema: Any) -> dict[str, Any]:
    """Return a field's options that document it."""
    return {"metadata": {"description": description, **schema}}


def count(description: str, least: int = 0, most: int = LARGEST_COUNT, **options: Any) -> Whole:
    return Whole(validate=validate.Range(least, most), **about(description), **options)


def flag(description: str) -> fields.Boolean:
    return fields.Boolean(load_default=False, **about(description))


def one_of(choices: Any, description: str | None = None, **options: Any) -> Text:
    """`choices` are texts, or a `Literal` of them."""
    return Text(
        validate=validate.OneOf(get_args(choices) or choices), **about(description) if description else {}, **options
    )


class Member(Schema):
    """An object inside a request. Like the request itself, it answers an unknown name with the nearest known one."""

    @pre_load
    def name_the_nearest(self, given: Any, **_: Any) -> Any:
        refuse_unknown(given if isinstance(given, dict) else {}, self.fields, "member")
        return given


def load(schema: Schema, given: Mapping[str, Any], noun: str = "field") -> dict[str, Any]:
    """Check `given` against a schema. `noun` is what messages call its members."""
    refuse_unknown(given, fields_of(schema), noun)
    try:
        return schema.load(given)
    except ValidationError as error:
        raise InputError(
            " ".join(list(_sentences(error.messages, ()))[:10]), setting=next(iter(error.messages))
        ) from None


def fields_of(schema: Schema) -> dict[str, fields.Field]:
    """Return the fields by the names that callers use, which Python may not allow, such as `class`."""
    return {field.data_key or name: field for name, field in schema.fields.items()}


def refuse_unknown(given: Mapping[str, Any], known: Any, noun: str) -> None:
    for name in given:
        if name not in known:
            hint = did_you_mean(name[:100], known)
            if name in (*SELECTORS, "threshold", "by", "save") and noun == "field":
                hint = f" It is a query parameter, so put it in the URL of a call that uses one: ?{name}=..."
            raise InputError(f"Unknown {noun} {name[:100]!r}.{hint}", setting=name[:100])


def from_text(schema: Schema, given: MultiDict, noun: str) -> dict[str, Any]:
    """Read the values of a form or a query: text as it is, anything else as JSON if it is that.

    A list comes as JSON too, or as its name repeated for each member, which is how generated clients send one.
    """
    read: dict[str, Any] = {}
    known = fields_of(schema)
    for name, texts in given.lists():
        field = known.get(name)
        value = texts[0] if isinstance(field, fields.String) else _json_or_text(texts[0])
        if field and takes_a_list(field) and (len(texts) > 1 or not isinstance(value, list | None)):
            value = texts if len(texts) > 1 or isinstance(field, fields.List) else value
        elif len(texts) > 1:
            raise _repeated(noun, name, len(texts))
        read[name] = value
    return read


def takes_a_list(field: fields.Field) -> bool:
    """Say whether a form may repeat the field, as it may for a list of texts and not for one of objects."""
    return isinstance(field, fields.List) or "string" in field.metadata.get("items", {}).get("type", ())


def once_each(given: MultiDict, noun: str) -> dict[str, Any]:
    for name, values in given.lists():
        if len(values) > 1:
            raise _repeated(noun, name, len(values))
    return given.to_dict()


def _repeated(noun: str, name: str, times: int) -> InputError:
    return InputError(f"The {noun} {name[:100]!r} is given {times} times. Give it once.", setting=name[:100])


def _json_or_text(text: str) -> Any:
    try:
        return orjson.loads(text)
    except orjson.JSONDecodeError:
        return text


def _sentences(messages: Any, path: tuple[str, ...]) -> Iterator[str]:
    if isinstance(messages, dict):
        for name, inner in messages.items():
            yield from _sentences(inner, path if name in ("value", "key", "_schema") else (*path, str(name)[:100]))
    else:
        yield f"{'.'.join(path)}: {' '.join(messages)}"
