"""What a user can say about how a table is written."""

import codecs
from collections.abc import Sequence
from dataclasses import dataclass

from cart_engine import InputError, Label
from cart_engine.wording import spell
from cart_service.contract.files import DELIMITER_NAMES
from cart_service.contract.settings import READING, Given, part_for
from cart_service.tables.cells import quote, tidy

DELIMITERS = tuple(",;\t|:~^ ")
NO_HEADER = "none"
_LAST_HEADER_LINE = 10_000
_NOT_FOR_FILES = ("punycode", "idna", "unicode-escape", "raw-unicode-escape")  # some take quadratic time

_CHOICES = {"decimal": (".", ",")} | {
    name: (*each.values.choices,) for name, each in READING.items() if each.values.choices
}

# Names for characters that are awkward in a URL or a shell, and the orders in words.
_SYNONYMS = {
    "delimiter": DELIMITER_NAMES,
    "decimal": {"point": ".", "comma": ","},
    "date_order": {"day_first": "dmy", "month_first": "mdy"},
}


@dataclass(frozen=True)
class ReadOptions:
    """Settings that decide what a file leaves open. None lets the file decide."""

    encoding: str | None = None
    delimiter: str | None = None
    sheet: str | int | None = None
    header: int | str | None = None
    decimal: str | None = None
    date_order: str | None = None
    missing: Sequence[Label] | None = None
    letter_case: str | None = None

    def __post_init__(self) -> None:
        for name, synonyms in _SYNONYMS.items():
            if isinstance(value := getattr(self, name), str):
                object.__setattr__(self, name, synonyms.get(value.lower(), value.lower()))
        for name, choices in _CHOICES.items():
            if (value := getattr(self, name)) not in (None, *choices):
                raise InputError(f"`{name}` must be {choices[0]!r} or {choices[1]!r}, not {value!r}.", setting=name)
        if self.delimiter not in (None, *DELIMITERS):
            raise InputError(
                f"`delimiter` must be 'tab', a space or one of , ; | : ~ ^, not {self.delimiter!r}.",
                setting="delimiter",
            )
        if self.encoding is not None:
            check_encoding(self.encoding)
        if self.header is not None:
            object.__setattr__(self, "header", _header_line(self.header))
        if self.missing is not None:
            marks = [self.missing] if isinstance(self.missing, Label) else self.missing
            if not all(isinstance(mark, Label) for mark in marks):
                raise InputError('`missing` must be a list of marks, such as ["unknown", -999].', setting="missing")
            object.__setattr__(self, "missing", tuple(tidy(spell(mark)) for mark in marks))


def read_options(settings: Given) -> ReadOptions:
    return ReadOptions(**part_for(READING, settings))


def _header_line(given: object) -> int | str:
    text = str(given).strip().lower().removesuffix(".0")
    if text != NO_HEADER and not (text.isdecimal() and len(text) < 10 and 1 <= int(text) <= _LAST_HEADER_LINE):
        raise InputError(
            f"`header` must be a line's number, from 1 to {_LAST_HEADER_LINE:,}, or 'none', not {quote(given)}.",
            setting="header",
        )
    return text if text == NO_HEADER else int(text)


def check_encoding(encoding: str) -> None:
    try:
        "a".encode(encoding)
        if codecs.lookup(encoding).name in _NOT_FOR_FILES:
            raise LookupError(encoding)
    except (LookupError, ValueError, TypeError):
        raise InputError(
            f"`encoding` {encoding!r} is not known. Try 'utf-8', 'cp1252' or 'gb18030'.", setting="encoding"
        ) from None
