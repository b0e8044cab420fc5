"""Read a column as numbers, and settle what a point or a comma in it means."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cart_engine.data import keys
from cart_service.tables.cells import PADDING, Cells, is_missing, matches
from cart_service.tables.table import ONE_COLUMN, TYPED
from cart_service.tables.values import number_text
from cart_service.tables.values.number_text import CURRENCIES, DOUBTFUL, NumberText, other_mark

# The forms in which the point of 1.234 marks decimals, unless something says otherwise.
POINT_FORMS = (",", TYPED, ONE_COLUMN)

_WORD = re.compile(r"(?!na[nt]?$|null$|n/a$|inf)[a-z]", re.IGNORECASE)
_DOUBTFUL = re.compile(rf"^[^\d.,]*{DOUBTFUL}([eE].*|\D*)$")
_ASK = "Set `decimal` to '.' or ','."
_PROBE = 32  # a failed cast is slow, so a few cells are tried first
_WORTH_A_PROBE = 500  # rows
_AS_FLOATS = pc.CastOptions.safe(pa.float64())


class Numbers:
    """A column's cells as numbers.

    Most columns are `plain`: digits with at most one kind of `mark`, which Arrow converts in one pass. Only the others
    are taken apart, a distinct value at a time, into `text`.
    """

    def __init__(self, cells: Cells, missing: Sequence[str]) -> None:
        self.cells, self.missing = cells, missing
        self.plain: np.ndarray | None = None
        self.mark = ""
        self._written = cells.values
        if cells.is_number:
            self.plain = cells.values.cast(pa.float64(), safe=False).to_numpy()
        elif cells.is_text and not _WORD.match(cells.values[0].as_py() or ""):
            if cells.numbers is not None:
                self._written = pc.if_else(np.isnan(cells.numbers), cells.values, None)
            self._cast()

    def _cast(self) -> None:
        with suppress(pa.ArrowInvalid):
            if len(self._written) > _WORTH_A_PROBE:
                pc.call_function("cast", [self._written[:_PROBE]], _AS_FLOATS)
            self.plain = pc.call_function("cast", [self._written], _AS_FLOATS).to_numpy()
            self.mark = "." if _holds(self._written, ".") else ""
            return
        with suppress(pa.ArrowInvalid):
            self._cast_loosely(self._written[:_PROBE])
            self.plain, self.mark = self._cast_loosely(self._written)

    def _cast_loosely(self, texts: pa.ChunkedArray) -> tuple[np.ndarray | None, str]:
        """Allow for padding, marks of missing values and a decimal comma."""
        texts = pc.utf8_trim(texts, PADDING)
        texts = pc.if_else(is_missing(texts, self.missing), None, texts)
        mark = "".join(mark for mark in ".," if _holds(texts, mark))
        if mark == ".,":
            raise pa.ArrowInvalid("two kinds of mark")
        return (pc.replace_substring(texts, ",", ".") if mark == "," else texts).cast(pa.float64()).to_numpy(), mark

    @cached_property
    def text(self) -> NumberText:
        return number_text.parse(self.cells.distinct.texts, self.missing)

    @cached_property
    def _in_text(self) -> np.ndarray:
        """Say which distinct values stand in a cell of text, rather than for a number that came as one."""
        distinct, typed = self.cells.distinct, self.cells.numbers
        if typed is None:
            return np.ones(len(distinct.texts), bool)
        return np.bincount(distinct.codes[np.isnan(typed)] + 1, minlength=len(distinct.texts) + 1)[1:] > 0

    def proves(self, decimal: str) -> bool:
        """Say whether some cell is a number under this decimal mark alone."""
        if self.plain is None:
            return bool((self.text.proves(decimal) & self._in_text).any())
        if self.mark != decimal:
            return False
        if any(decimal in text and not _DOUBTFUL.match(text) for text in self._written[:4].to_pylist() if text):
            return True  # most columns show it at once, and Arrow takes longer to compile a pattern
        return any(
            (matches(texts, rf"[{decimal}]") & ~matches(texts, _DOUBTFUL.pattern)).any()
            for texts in (self._written[: 8 * _PROBE], self._written)
        )

    def marks(self) -> str:
        """Say which marks the column uses."""
        if self.plain is None:
            return "".join(mark for mark in ".," if (self.text.has[mark] & self.text.fits & self._in_text).any())
        return self.mark

    def has_doubts(self, mark: str) -> bool:
        """Say whether some cell is like 1.234, with this mark."""
        if self.plain is None:
            return bool((self.text.doubts(mark) & self._in_text).any())
        samples = (self._written[: 8 * _PROBE], self._written)
        return self.mark == mark and any(matches(texts, _DOUBTFUL.pattern).any() for texts in samples)

    def roughly(self) -> np.ndarray:
        """Return the values under either decimal mark, before one is settled."""
        values = self.plain
        if values is None:
            values = self.cells.distinct.spread(np.fmin(self.text.values["."], self.text.values[","]), np.nan)
        return self._completed(values)

    def _completed(self, values: np.ndarray) -> np.ndarray:
        """Add the numbers that came as numbers, and take out those that mark a missing value."""
        if self.cells.numbers is not None:
            values = np.where(np.isnan(self.cells.numbers), values, self.cells.numbers)
        marks = numeric_marks(self.missing)
        return np.where(np.isin(values, marks), np.nan, values) if marks else values

    def are_too_long(self) -> bool:
        """Say whether these are whole numbers, and some differ only in digits that a float cannot hold."""
        if self.plain is None or self.mark or pa.types.is_floating(self.cells.values.type):
            return False
        if not max(np.fmax.reduce(self.plain), -np.fmin.reduce(self.plain)) >= 2**53:
            return False
        whole = {int(text) for text in self.cells.distinct.listed if re.fullmatch(r"-?[0-9]{1,300}", text)}
        return keys.are_too_long(np.array(list(whole), object))

    def are_codes(self) -> bool:
        """Say whether these are whole numbers of which some keep a leading zero, such as 007."""
        if self.cells.is_number or self.marks() or (self.cells.is_text and not _may_lead_with_zero(self._written)):
            return False
        return self.cells.distinct.any_match("^0[0-9]+$")

    def read(
        self, decimal_for: Callable[[str], str | None], unit: str | None, only: str | None, advice: str
    ) -> np.ndarray:
        """Return the values.

        `decimal_for(mark)` gives the decimal mark under which to read a value like 1.234 that holds `mark`, or None
        to refuse it. Other values have one meaning, and are refused only if they go against the mark `only`.
        """
        values = self.plain
        if values is None or (self.mark and (decimal_for(self.mark) != self.mark or only not in (None, self.mark))):
            values = self.cells.distinct.spread(self._read_text(decimal_for, unit, only, advice), np.nan)
        values = self._completed(values)
        if (infinite := np.isinf(values)).any():
            raise self.cells.fault_at(int(infinite.argmax()), "is infinite. Use a finite number, or leave it empty.")
        return values

    def _read_text(
        self, decimal_for: Callable[[str], str | None], unit: str | None, only: str | None, advice: str
    ) -> np.ndarray:
        text, fault = self.text, self.cells.fault
        allowed = ["", "%", *([unit] if unit else CURRENCIES)]
        if (words := ~(text.fits & np.isin(text.units, allowed)) & ~text.are_missing & self._in_text).any():
            raise fault(words, f"is not a number{f' in {unit}' if unit else ''}. {advice}")
        if only and (against := text.proves(other_mark(only)) & self._in_text).any():
            raise fault(
                against,
                f"does not fit the decimal mark {only!r}. Write all numbers one way, or set `decimal`.",
                "decimal",
            )
        values = np.where(np.isnan(text.values["."]), text.values[","], text.values["."])
        for mark in ".,":
            if (doubts := text.doubts(mark) & self._in_text).any():
                if (decimal := decimal_for(mark)) is None:
                    raise fault(
                        doubts, f"can be read two ways, as {mark!r} may mark decimals or thousands. {_ASK}", "decimal"
                    )
                values[doubts] = text.values[decimal][doubts]
        return values


def numeric_marks(missing: Sequence[str]) -> list[float]:
    """Return the user's marks for a missing value that are numbers, such as -999."""
    marks = []
    for mark in missing:
        with suppress(ValueError):
            marks.append(float(mark))
    return marks


def _bytes(chunk: pa.StringArray) -> tuple[np.ndarray, np.ndarray]:
    """Return the offsets of the cells, with the end of the last one, and the bytes that they index."""
    _, offsets, data = chunk.buffers()
    starts = np.frombuffer(offsets, np.int32, len(chunk) + 1, 4 * chunk.offset)
    return starts, np.frombuffer(data or b"", np.uint8)


def _holds(texts: pa.ChunkedArray, character: str) -> bool:
    pieces = (_bytes(chunk) for chunk in texts.chunks if len(chunk))
    return any(character.encode() in data[starts[0] : starts[-1]].tobytes() for starts, data in pieces)


def _may_lead_with_zero(texts: pa.ChunkedArray) -> bool:
    """Look only at the first byte of each longer cell, which rules out codes in most columns."""
    for starts, data in (_bytes(chunk) for chunk in texts.chunks if len(chunk)):
        first = data.take(starts[:-1][starts[1:] - starts[:-1] > 1])
        if ((first - np.uint8(ord("1")) > 8) & (first != ord("-"))).any():  # bytes below "1" wrap round
            return True
    return False
