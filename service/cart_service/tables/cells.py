"""One column's cells as they were sent, before anything is made of them."""

import re
import unicodedata
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from types import NoneType
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cart_engine import InputError

# White space, and the invisible characters that exports and pasting leave around a value.
PADDING = " \t\r\n\v\f\0\x1a\xa0\u2007\u2009\u200b\u200e\u200f\u202f\u3000\ufeff"

# What stands for a gap among numbers, dates and booleans, in any letter case. Among words these are words.
USUAL_GAPS = ("", "na", "n/a", "nan", "null", "?", "#n/a", "<na>", "nat")

_JSON_KINDS = {str: "string", int: "int64", float: "float64", bool: "bool"}


def tidy(text: str) -> str:
    return unicodedata.normalize("NFC", text.strip(PADDING))


def spell(value: object) -> str:
    """Write a typed value as a CSV holds it, so that 7, 7.0 and "7" are one level."""
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, float):
        return "" if value != value else str(int(value)) if value.is_integer() else repr(value)
    return str(value)


def shown(value: object) -> str:
    """Quote a user's value for a message."""
    text = repr(value)
    return text if len(text) <= 80 else f"{text[:76]}...{text[-1]}"


def flags(mask: pa.Array | pa.ChunkedArray) -> np.ndarray:
    return (mask.fill_null(False) if mask.null_count else mask).to_numpy(zero_copy_only=False)


def matches(texts: pa.Array | pa.ChunkedArray, pattern: str) -> np.ndarray:
    return flags(pc.match_substring_regex(texts, pattern))


def is_gap(texts: pa.Array | pa.ChunkedArray, missing: Sequence[str]) -> np.ndarray:
    """Which of these trimmed texts stand for a gap among numbers or dates."""
    marks = pa.array([*USUAL_GAPS, *(mark.lower() for mark in missing)], pa.string())
    return flags(pc.is_in(pc.utf8_lower(texts), value_set=marks))


@dataclass(frozen=True)
class Distinct:
    """A column's different values as trimmed text. `codes` gives each row's, or -1 for an empty cell."""

    texts: pa.Array
    codes: np.ndarray

    @cached_property
    def listed(self) -> list[str]:
        return self.texts.to_pylist()

    @cached_property
    def counts(self) -> np.ndarray:
        return np.bincount(self.codes + 1, minlength=len(self.texts) + 1)[1:]

    def any_match(self, pattern: str) -> bool:
        """Arrow compiles a pattern at each call, which takes longer than Python needs for a few values."""
        if len(self.texts) > 200:
            return bool(matches(self.texts, pattern).any())
        return any(map(re.compile(pattern).search, self.listed))

    def spread(self, each: np.ndarray, gap: Any) -> np.ndarray:
        """Turn one result a distinct value into one a row."""
        return np.append(each, np.array([gap], each.dtype)).take(self.codes)

    def first_row(self, chosen: np.ndarray) -> int:
        return int(self.spread(chosen, False).argmax())


@dataclass(frozen=True)
class Cells:
    """A column of text, numbers, booleans or timestamps.

    Where a sheet or JSON mixes kinds, `values` holds all as text, and `numbers` keeps those that came as numbers
    (NaN elsewhere), so that no rule about spelling touches them. `sent` is then the JSON values themselves.
    """

    name: str
    values: pa.ChunkedArray
    numbers: np.ndarray | None = None
    sent: Sequence[Any] | None = None

    @classmethod
    def from_json(cls, name: str, values: Sequence[Any]) -> "Cells":
        if type(values[0]) in (str, float):
            with suppress(pa.ArrowException):  # Arrow checks the kind of the others, but takes a boolean for 0 or 1
                column = pa.array(values, _JSON_KINDS[type(values[0])])
                if type(values[0]) is str or not _has_0_or_1(column) or bool not in map(type, values):
                    return cls(name, pa.chunked_array([column]))
        kinds = set(map(type, values)) - {NoneType}
        if not kinds <= _JSON_KINDS.keys():
            row = next(row for row, value in enumerate(values) if type(value) not in (NoneType, *_JSON_KINDS))
            raise InputError(f"Column {shown(name)}, row {row + 1}: {shown(values[row])} is not a single value.")
        if kinds == {int, float}:
            kinds = {float}
        if len(kinds) <= 1:
            with suppress(pa.ArrowInvalid, OverflowError):  # a whole number too large for the type
                return cls(name, pa.chunked_array([pa.array(values, _JSON_KINDS[kinds.pop() if kinds else str])]))
        texts = pa.array([None if value is None else spell(value) for value in values], pa.string())
        numbers = np.array([value if type(value) in (int, float) else np.nan for value in values], np.float64)
        return cls(name, pa.chunked_array([texts]), numbers, values)

    @classmethod
    def from_arrow(cls, name: str, values: pa.ChunkedArray) -> "Cells":
        kind, types = values.type, pa.types
        try:
            if types.is_dictionary(kind):
                if kind.value_type in (pa.string(), pa.large_string(), pa.string_view()):
                    return cls(name, values)  # unpacking it could take any amount of memory
                return cls.from_arrow(name, values.cast(kind.value_type))
            if types.is_integer(kind) or types.is_floating(kind) or types.is_boolean(kind):
                return cls(name, values.cast(pa.float64()) if types.is_float16(kind) else values)
            if types.is_timestamp(kind) or types.is_date(kind):
                return cls(name, values.cast(pa.timestamp("us"), safe=False))
            texts = values.cast(pa.string())
            return cls(name, texts, texts.cast(pa.float64()).to_numpy() if types.is_decimal(kind) else None)
        except pa.ArrowException:
            raise InputError(
                f"Column {shown(name)} holds {shown(str(kind))} values, which are not numbers, text, booleans or "
                "dates. Convert it, or name it in `ignore`."
            ) from None

    def __len__(self) -> int:
        return len(self.values)

    @property
    def is_number(self) -> bool:
        return pa.types.is_floating(self.values.type) or pa.types.is_integer(self.values.type)

    @property
    def is_text(self) -> bool:
        return pa.types.is_string(self.values.type)

    @property
    def is_timestamp(self) -> bool:
        return pa.types.is_timestamp(self.values.type)

    @cached_property
    def distinct(self) -> Distinct:
        values = self.values
        if not pa.types.is_dictionary(values.type):
            chunks = values.dictionary_encode().chunks  # they share one dictionary
            found, starts = chunks[0].dictionary, [0] * len(chunks)
        else:
            chunks = values.chunks
            found = pa.concat_arrays([chunk.dictionary.cast(pa.string()) for chunk in chunks])
            starts = np.cumsum([0, *(len(chunk.dictionary) for chunk in chunks[:-1])]).tolist()
        codes = np.concatenate([_codes(chunk.indices, start) for chunk, start in zip(chunks, starts, strict=True)])
        if pa.types.is_dictionary(values.type):  # a sender's dictionaries may repeat values, or hold unused ones
            used = np.bincount(codes + 1, minlength=len(found) + 1)[1:] > 0
            again = pc.if_else(used, found, None).dictionary_encode()
            found, codes = again.dictionary, Distinct(found, codes).spread(_codes(again.indices, 0), -1)
        return Distinct(self._as_text(found), codes)

    def _as_text(self, found: pa.Array) -> pa.Array:
        if pa.types.is_string(found.type):
            return pc.utf8_trim(found, PADDING)
        if pa.types.is_timestamp(found.type):
            return pc.replace_substring_regex(found.cast(pa.string()), r"( 00:00:00)?\.0+$", "")
        if pa.types.is_floating(found.type):
            return pa.array(map(spell, found.to_pylist()), pa.string())
        return found.cast(pa.string())

    def at(self, row: int) -> str:
        """The place and value of a cell, to open a message with."""
        cell = self.values[row]
        value = self.sent[row] if self.sent else cell.cast(pa.string()).as_py() if self.is_timestamp else cell.as_py()
        return f"Column {shown(self.name)}, row {row + 1}: {shown(value)}"

    def fault(self, chosen: np.ndarray, problem: str) -> InputError:
        """The error for the first row that holds one of the chosen distinct values."""
        return InputError(f"{self.at(self.distinct.first_row(chosen))} {problem}")


def _has_0_or_1(column: pa.Array) -> bool:
    numbers = column.to_numpy(zero_copy_only=False)
    return bool(((numbers == 0) | (numbers == 1)).any())


def _codes(indices: pa.Array, start: int) -> np.ndarray:
    indices = indices.cast(pa.int32()) if indices.type != pa.int32() else indices
    codes = (indices.fill_null(-1 - start) if indices.null_count else indices).to_numpy()
    return codes + start if start else codes
