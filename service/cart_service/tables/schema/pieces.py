"""What the pieces of one file pass on to each other, so that they are read as the whole file would be.

A client opens each piece with this state, on one line after `files.PIECE`, and each answer carries the next state.
The client sets `more`, `look_ahead`, `lines` and `encoding`, and leaves the rest as it is.
"""

from dataclasses import dataclass, field
from types import UnionType
from typing import Annotated, Any, get_args, get_origin

import orjson
from marshmallow import Schema, ValidationError, fields
from marshmallow.validate import Length, OneOf, Range

from cart_service.contract.files import PIECE, bad_file
from cart_service.limits import MB
from cart_service.tables.cells import shown
from cart_service.tables.options import DELIMITERS, check_encoding

_LONGEST_STATE = 4 * MB
_FIELDS: dict[type, Any] = {str: fields.String, bool: fields.Boolean, list: fields.List, dict: fields.Dict}

DateOrder = Annotated[str, OneOf(("dmy", "mdy"))]
Mark = Annotated[str, OneOf((".", ","))]
Marks = Annotated[str, OneOf(("", ".", ",", ".,"))]


@dataclass(frozen=True)
class Layout:
    """What the first lines of delimited text say about the whole file."""

    form: str
    delimiter: Annotated[str, OneOf(DELIMITERS)]
    header: Annotated[list[str], Length(1)]  # with a blank for each unnamed column, up to the last named one
    width: Annotated[int, Range(1, 2**20)]
    na_columns: list[int]  # where a bare NA is a missing value
    spaced: bool  # a space may follow the delimiter
    has_header: bool
    first_values: list[str]  # of the first column, to tell notes from rows
    numeric_columns: list[int]  # to tell rows from the lines of a quoted text
    spans: list[tuple[int, int]] | None
    in_order: bool


@dataclass
class PieceState:
    more: bool = False  # the file goes on
    look_ahead: bool = False  # only gather what the rows show, and answer none of them
    lines: int = 0  # of text before this piece
    encoding: str | None = None  # the likeliest for the whole file, if that is not UTF-8
    layout: Layout | None = None  # of delimited text, once its first piece has been read
    # By column:
    date_orders: dict[str, DateOrder] = field(default_factory=dict)  # the order that its dates have shown
    proven_marks: dict[str, Marks] = field(default_factory=dict)  # the decimal marks that its numbers have shown
    assumed_marks: dict[str, Mark] = field(default_factory=dict)  # under which a value like 1.234 has been answered
    # Of the rows answered so far:
    rows: int = 0
    absent: list[int] | None = None  # the places of the features that all of them lack


def _field(hint: Any, **options: Any) -> fields.Field:
    """Make the check for a member from its type, since the state comes back from a client."""
    kind, parts = get_origin(hint) or hint, get_args(hint)
    if kind is Annotated:
        return _field(parts[0], validate=parts[1], **options)
    if kind is UnionType:
        return _field(parts[0], allow_none=True, **options)
    if kind is Layout:
        return fields.Nested(_schema(Layout, required=True), **options)
    if kind is tuple:
        return fields.Tuple(tuple(map(_field, parts)), **options)
    if kind is int:
        return fields.Integer(strict=True, validate=options.pop("validate", Range(0, 2**48)), **options)
    return _FIELDS[kind](*map(_field, parts), **options)


def _schema(record: type, **options: Any) -> Schema:
    return Schema.from_dict({name: _field(hint, **options) for name, hint in record.__annotations__.items()})()


_STATE = _schema(PieceState)


def split_off(data: bytes | bytearray) -> tuple[PieceState | None, bytes | bytearray]:
    if not data.startswith(PIECE):
        return None, data
    end = data.find(b"\n", 0, _LONGEST_STATE)
    try:
        state = _STATE.load(orjson.loads(data[len(PIECE) : max(end, 0)]))
    except (ValidationError, orjson.JSONDecodeError) as error:
        raise bad_file(f"The line that opens this piece of a file is damaged: {shown(str(error))}.") from None
    piece = PieceState(**state | {"layout": state.get("layout") and Layout(**state["layout"])})
    if piece.encoding is not None:
        check_encoding(piece.encoding)
    return piece, data[end + 1 :]
