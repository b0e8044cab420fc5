"""One column's cells as they were sent, before anything is made of them."""

import re
import unicodedata
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache, cached_property
from itertools import groupby
from types import NoneType
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cart_engine import InputError
from cart_engine.data.arrow import plain
from cart_engine.wording import spell
from cart_service.contract.files import bad_file

# White space, and the invisible characters that exports and pasting leave around a value.
PADDING = " \t\r\n\v\f\0\x1a\xa0\u2007\u2009\u200b\u200e\u200f\u202f\u3000\ufeff"

# What stands for a missing number, date or boolean, in any letter case. In a column of text these are levels.
USUAL_MISSING = ("", "na", "n/a", "nan", "null", "?", ".", "#n/a", "<na>", "nat")

_SHORT_TEXT = 128
_TRIMMING = pc.TrimOptions(PADDING)  # made once, as that takes longer than trimming a few texts
_compiled = cache(re.compile)
_JSON_KINDS = {str: "string", int: "int64", float: "float64", bool: "bool"}


def tidy(text: str) -> str:
    return text.strip(PADDING) if text.isascii() else composed(text.strip(PADDING))


def composed(text: str) -> str:
    """Compose accents. Python puts a run of them in order in quadratic time, so a long text's are sorted first."""
    if len(text) > _SHORT_TEXT and not unicodedata.is_normalized("NFC", text):
        apart = "".join(
            unicodedata.normalize("NFD", text[at : at + _SHORT_TEXT]) for at in range(0, len(text), _SHORT_TEXT)
        )
        runs = groupby(apart, lambda letter: unicodedata.combining(letter) > 0)
        text = "".join(letter for _, run in runs for letter in sorted(run, key=unicodedata.combining))
    return unicodedata.normalize("NFC", text)


def quote(value: object) -> str:
    """Quote a user's value for a message."""
    text = repr(value)
    return text if len(text) <= 80 else f"{text[:76]}...{text[-1]}"


def question(setting: str, message: str) -> InputError:
    """Make the error for a file that can be read two ways, which `setting` settles."""
    return InputError(message, code="ambiguous", setting=setting)


def damaged(kind: str, cause: object) -> InputError:
    return bad_file(f"The {kind} file is damaged or cut short: {quote(str(cause))}.")


def flags(mask: pa.Array | pa.ChunkedArray) -> np.ndarray:
    return (mask.fill_null(False) if mask.null_count else mask).to_numpy(zero_copy_only=False)


def matches(texts: pa.Array | pa.ChunkedArray, pattern: str) -> np.ndarray:
    return flags(pc.match_substring_regex(texts, pattern))


def is_missing(texts: pa.Array | pa.ChunkedArray, missing: Sequence[str]) -> np.ndarray:
    """Say which of these trimmed texts stand for a missing value among numbers or dates."""
    marks = pa.array([*USUAL_MISSING, *(mark.lower() for mark in missing)], pa.string())
    return flags(pc.is_in(pc.utf8_lower(texts), value_set=marks))


@dataclass(frozen=True)
class Distinct:
    """A column's different values as trimmed text. `codes` gives each row's, or -1 for an empty cell."""

    texts: pa.Array
    codes: np.ndarray

    @cached_property
    def listed(self) -> list[str]:
        return self.texts.to_pylist()

    @property
    def first(self) -> list[str]:
        """The first few values, which rule out most types without a look at the rest."""
        return self.listed[:8] if len(self.texts) <= 200 else self.texts[:8].to_pylist()

    @cached_property
    def counts(self) -> np.ndarray:
        return np.bincount(self.codes + 1, minlength=len(self.texts) + 1)[1:]

    def any_match(self, pattern: str) -> bool:
        """Arrow compiles a pattern at each call, which takes longer than Python needs for a few values."""
        if len(self.texts) > 200:
            return bool(matches(self.texts, pattern).any())
        return any(map(_compiled(pattern).search, self.listed))

    def spread(self, each: np.ndarray, if_empty: Any) -> np.ndarray:
        """Turn a result for each distinct value into a result for each row."""
        return np.concatenate((each, np.array([if_empty], each.dtype))).take(self.codes)


@dataclass(frozen=True)
class Cells:
    """A column of text, numbers, booleans, timestamps, durations or times of day.

    Where a sheet or JSON mixes kinds, `values` holds all as text, and `numbers` keeps those that came as numbers
    (NaN elsewhere), so that no rule about spelling touches them. `sent` is then the JSON values themselves.
    """

    name: str
    values: pa.ChunkedArray
    numbers: np.ndarray | None = None
    sent: Sequence[Any] | None = None
    is_category: bool = False  # its file says that its values are levels
    labels: dict[str, str] = field(default_factory=dict)  # that its file gives to its codes
    places: np.ndarray | None = None  # each row's place in the order of an ordered category
    rows_before: int = 0  # in the earlier pieces of its file

    @classmethod
    def from_json(cls, name: str, values: Sequence[Any], rows_before: int) -> "Cells":
        if type(values[0]) in (str, float):
            with suppress(pa.ArrowException):  # Arrow checks the kind of the others, but takes a boolean for 0 or 1
                column = pa.array(values, _JSON_KINDS[type(values[0])])
                if type(values[0]) is str or not _has_0_or_1(column) or bool not in map(type, values):
                    return cls(name, pa.chunked_array([column]))
        kinds = set(map(type, values)) - {NoneType}
        if not kinds <= _JSON_KINDS.keys():
            row = next(row for row, value in enumerate(values) if type(value) not in (NoneType, *_JSON_KINDS))
            raise cls(name, pa.chunked_array([], pa.null()), sent=values, rows_before=rows_before).fault_at(
                row, "is not a single value."
            )
        if kinds == {int, float}:
            kinds = {float}
        if len(kinds) <= 1:
            with suppress(pa.ArrowInvalid, OverflowError):  # a whole number too large for the type
                return cls(name, pa.chunked_array([pa.array(values, _JSON_KINDS[kinds.pop() if kinds else str])]))
        texts = pa.array([None if value is None else spell(value) for value in values], pa.string())
        numbers = np.array([value if type(value) in (int, float) else np.nan for value in values], np.float64)
        return cls(name, pa.chunked_array([texts]), numbers, values)

    @classmethod
    def from_arrow(cls, name: str, values: pa.ChunkedArray, metadata: dict[bytes, bytes] | None = None) -> "Cells":
        """Text in a dictionary stays there, since unpacking it could take any amount of memory."""
        values = plain(name, values, metadata)
        if not pa.types.is_decimal(values.type):
            return cls(name, values)
        texts = values.cast(pa.string())
        return cls(name, texts, texts.cast(pa.float64()).to_numpy())

    def labelled(self, missing: Sequence[str]) -> "Cells":
        """Replace each code that has a label by that label. A code in `missing` becomes a missing value."""
        texts = [None if text in missing else self.labels.get(text, text) for text in self.distinct.listed]
        codes = pa.array(self.distinct.codes, mask=self.distinct.codes < 0)
        values = pa.DictionaryArray.from_arrays(codes, pa.array(texts, pa.string()))
        return Cells(self.name, pa.chunked_array([values]), is_category=True, rows_before=self.rows_before)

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

    @property
    def is_time(self) -> bool:
        return pa.types.is_duration(self.values.type) or pa.types.is_time(self.values.type)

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
        parts = [_codes(chunk.indices, start) for chunk, start in zip(chunks, starts, strict=True)]
        codes = parts[0] if len(parts) == 1 else np.concatenate(parts)
        if pa.types.is_dictionary(values.type):  # a sender's dictionaries may repeat values, or hold unused ones
            used = np.bincount(codes + 1, minlength=len(found) + 1)[1:] > 0
            again = pc.if_else(used, found, None).dictionary_encode()
            found, codes = again.dictionary, Distinct(found, codes).spread(_codes(again.indices, 0), -1)
        return Distinct(self._as_text(found), codes)

    def _as_text(self, found: pa.Array) -> pa.Array:
        if pa.types.is_string(found.type):
            return pc.call_function("utf8_trim", [found], _TRIMMING)
        if pa.types.is_timestamp(found.type):
            return pc.replace_substring_regex(found.cast(pa.string()), r"( 00:00:00)?\.0+$", "")
        if pa.types.is_duration(found.type):
            days, rest = np.divmod(found.cast(pa.int64()).to_numpy(), 86_400 * 10**6)
            clocks = self._as_text(pa.array(rest, pa.time64("us")))
            return pc.binary_join_element_wise(pa.array(days).cast(pa.string()), clocks, " days ")
        if pa.types.is_time(found.type):
            return pc.replace_substring_regex(found.cast(pa.string()), r"\.0+$", "")
        if pa.types.is_float32(found.type):  # the level 0.1, and not 0.10000000149
            found = found.cast(pa.string()).cast(pa.float64())
        if pa.types.is_floating(found.type):
            return pa.array(map(spell, found.to_pylist()), pa.string())
        return found.cast(pa.string())

    def quoted(self, row: int) -> str:
        if self.is_timestamp or self.is_time:  # Python's own types hold fewer years
            return quote("".join(self._as_text(self.values[row : row + 1].combine_chunks().drop_null()).to_pylist()))
        return quote(self.sent[row] if self.sent else self.values[row].as_py())

    def fault_at(self, row: int, problem: str, settled_by: str | None = None) -> InputError:
        """Make the error for a cell. One that can be read two ways names the setting that it is `settled_by`."""
        number = self.rows_before + row + 1
        message = f"Column {quote(self.name)}, row {number}: {self.quoted(row)} {problem}"
        return InputError(message, code=settled_by and "ambiguous", setting=settled_by, column=self.name, row=number)

    def fault(self, chosen: np.ndarray, problem: str, settled_by: str | None = None) -> InputError:
        """Make the error for the first row that holds one of the chosen distinct values."""
        return self.fault_at(int(self.distinct.spread(chosen, False).argmax()), problem, settled_by)


def _has_0_or_1(column: pa.Array) -> bool:
    numbers = column.to_numpy(zero_copy_only=False)
    return bool(((numbers == 0) | (numbers == 1)).any())


def _codes(indices: pa.Array, start: int) -> np.ndarray:
    indices = indices.cast(pa.int32()) if indices.type != pa.int32() else indices
    codes = (indices.fill_null(-1 - start) if indices.null_count else indices).to_numpy()
    return codes + start if start else codes
