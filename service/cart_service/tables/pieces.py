"""What the pieces of one file pass on to each other, so that they are read as the whole file would be.

A client opens each piece with this state, on one line after `files.PIECE`, and each answer carries the next state.
The client sets `more`, `look_ahead`, `lines` and `encoding`, and leaves the rest as it is.
"""

from dataclasses import dataclass, field
from typing import Annotated

import orjson
from marshmallow import ValidationError
from marshmallow.validate import Length, OneOf, Range

from cart_service.contract.files import PIECE, bad_file
from cart_service.contract.shapes import shape_of
from cart_service.limits import MB
from cart_service.tables.cells import quote
from cart_service.tables.options import DELIMITERS, check_encoding

_LONGEST_STATE = 4 * MB

Count = Annotated[int, Range(0, 2**48)]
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
    na_columns: list[Count]  # where a bare NA is a missing value
    spaced: bool  # a space may follow the delimiter
    has_header: bool
    first_values: list[str]  # of the first column, to tell notes from rows
    numeric_columns: list[Count]  # to tell rows from the lines of a quoted text
    spans: list[tuple[Count, Count]] | None
    in_order: bool


@dataclass
class PieceState:
    more: bool = False  # the file goes on
    look_ahead: bool = False  # only gather what the rows show, and answer none of them
    lines: Count = 0  # of text before this piece
    encoding: str | None = None  # the likeliest for the whole file, if that is not UTF-8
    layout: Layout | None = None  # of delimited text, once its first piece has been read
    # By column:
    date_orders: dict[str, DateOrder] = field(default_factory=dict)  # the order that its dates have shown
    proven_marks: dict[str, Marks] = field(default_factory=dict)  # the decimal marks that its numbers have shown
    assumed_marks: dict[str, Mark] = field(default_factory=dict)  # under which a value like 1.234 has been answered
    # Of the rows answered so far:
    rows: Count = 0
    absent: list[Count] | None = None  # the places of the features that all of them lack


_STATE = shape_of(PieceState)(partial=True)


def split_off(data: bytes | bytearray) -> tuple[PieceState | None, bytes | bytearray]:
    if not data.startswith(PIECE):
        return None, data
    end = data.find(b"\n", 0, _LONGEST_STATE)
    try:
        state = _STATE.load(orjson.loads(data[len(PIECE) : max(end, 0)]))
        layout = state.get("layout")
        piece = PieceState(**state | {"layout": None if layout is None else Layout(**layout)})
    except (ValidationError, orjson.JSONDecodeError, TypeError) as error:  # the last for a missing or unknown member
        raise bad_file(f"The line that opens this piece of a file is damaged: {quote(str(error))}.") from None
    if piece.encoding is not None:
        check_encoding(piece.encoding)
    return piece, data[end + 1 :]
