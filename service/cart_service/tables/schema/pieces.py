"""What the pieces of one file pass on to each other, so that they are read as the whole file would be.

A client opens each piece with this state, on one line after `files.PIECE`, and each answer carries the next state.
The client sets `more`, `look_ahead`, `lines` and `encoding`, and leaves the rest as it is.
"""

from dataclasses import dataclass, field
from typing import Any

import orjson
from marshmallow import Schema, ValidationError, fields, validate

from cart_service.contract.files import PIECE, bad_file
from cart_service.limits import MB
from cart_service.tables.cells import shown
from cart_service.tables.options import DELIMITERS, check_encoding

_LONGEST_STATE = 4 * MB


@dataclass
class PieceState:
    more: bool = False  # the file goes on
    look_ahead: bool = False  # only gather what the rows show, and answer none of them
    lines: int = 0  # of text before this piece
    encoding: str | None = None  # the likeliest for the whole file, if that is not UTF-8
    layout: dict[str, Any] | None = None  # of delimited text, once its first piece has been read
    # By column:
    date_orders: dict[str, str] = field(default_factory=dict)  # the order that its dates have shown
    proven_marks: dict[str, str] = field(default_factory=dict)  # the decimal marks that its numbers have shown
    assumed_marks: dict[str, str] = field(default_factory=dict)  # under which a value like 1.234 has been answered
    # Of the rows answered so far:
    rows: int = 0
    absent: list[int] | None = None  # the places of the features that all of them lack

    def to_json(self) -> bytes:
        return orjson.dumps(self)


def _by_column(*values: str) -> fields.Dict:
    return fields.Dict(fields.String(), fields.String(validate=validate.OneOf(values)))


def _count(**options: Any) -> fields.Integer:
    return fields.Integer(strict=True, validate=validate.Range(0, 2**48), **options)


class _Layout(Schema):
    form = fields.String(required=True)
    delimiter = fields.String(required=True, validate=validate.OneOf(DELIMITERS))
    header = fields.List(fields.String(), required=True, validate=validate.Length(1))
    width = fields.Integer(required=True, strict=True, validate=validate.Range(1, 2**20))
    na_columns = fields.List(_count(), required=True)
    spaced = fields.Boolean(required=True)
    has_header = fields.Boolean(required=True)
    first_values = fields.List(fields.String(), required=True)
    numeric_columns = fields.List(_count(), required=True)
    spans = fields.List(fields.Tuple((_count(), _count())), required=True, allow_none=True)
    in_order = fields.Boolean(required=True)


class _Piece(Schema):
    more = fields.Boolean()
    look_ahead = fields.Boolean()
    encoding = fields.String(allow_none=True)
    layout = fields.Nested(_Layout, allow_none=True)
    date_orders = _by_column("dmy", "mdy")
    proven_marks = _by_column("", ".", ",", ".,")
    assumed_marks = _by_column(".", ",")
    lines = _count()
    rows = _count()
    absent = fields.List(_count(), allow_none=True)


def split_off(data: bytes | bytearray) -> tuple[PieceState | None, bytes | bytearray]:
    if not data.startswith(PIECE):
        return None, data
    end = data.find(b"\n", 0, _LONGEST_STATE)
    try:
        piece = PieceState(**_Piece().load(orjson.loads(data[len(PIECE) : max(end, 0)])))
    except (ValidationError, orjson.JSONDecodeError) as error:
        raise bad_file(f"The line that opens this piece of a file is damaged: {shown(str(error))}.") from None
    if piece.encoding is not None:
        check_encoding(piece.encoding)
    return piece, data[end + 1 :]
