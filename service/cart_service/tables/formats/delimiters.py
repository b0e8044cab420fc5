"""Tell what sets the cells of a text file apart."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from cart_service.tables.formats import spacing
from cart_service.tables.formats.spacing import Span

_USUAL = "\t;|,"  # a tie goes to the one that is least likely inside a value
_NAMES, _DIGIT = re.compile(r"\s*+[^\W\d]\S*+(\s++[^\W\d]\S*+)+\s*"), re.compile(r"\d")
_QUOTED = re.compile(r'(?<![^,;\t|\r\n ])"(?:[^"]++|"")*+"')


@dataclass(frozen=True)
class Separator:
    """A delimiter, or runs of spaces, which are read as the tabs that they are rewritten to."""

    delimiter: str
    spans: list[Span] | None = None  # None unless it is runs of spaces; empty if they are not aligned
    in_order: bool = True

    @property
    def form(self) -> str:
        return self.delimiter if self.spans is None else " "

    def rewritten(self, lines: Iterable[str]) -> Iterator[str]:
        return iter(lines) if self.spans is None else spacing.with_tabs(lines, self.spans, self.in_order)


def separator_for(delimiter: str, lines: Sequence[str]) -> Separator:
    """A space may be a delimiter like any other, with two in a row around an empty cell, or it may pad columns."""
    if delimiter != " " or not lines:
        return Separator(delimiter)
    masked = _masked(lines)
    is_padded = any("  " in line or "\t" in line or line != line.strip() for line in masked)
    is_even = len({line.count(" ") for line in masked}) == 1 and "  " not in masked[0] and "\t" not in masked[0]
    if is_even or not is_padded:
        return Separator(" ")
    return Separator("\t", spacing.find_spans(lines), spacing.is_in_order(lines))


def choose_delimiter(lines: Sequence[str], may_be_spaces: bool) -> str:
    """Return the delimiter that cuts the most of these first lines into one number of cells."""
    text = "".join(lines)
    present = [delimiter for delimiter in _USUAL if delimiter in text]
    may_be_spaces = may_be_spaces and " " in text
    if present in ([], [","]) and not may_be_spaces:
        return ","
    if present == [","] and "," in _masked(lines[:1])[0]:
        return ","
    masked = _masked(lines)

    def agreement(delimiter: str) -> int:
        rows = _most_alike(line.count(delimiter) for line in masked)
        return rows if rows > 1 or len(masked) == 1 or delimiter in masked[0] else 0

    best = max(present, key=agreement, default=",")
    if may_be_spaces and _are_spaces_likelier(lines, masked, best, agreement(best)):
        return " "
    return best if agreement(best) else ","


def _are_spaces_likelier(lines: Sequence[str], masked: list[str], rival: str, rival_rows: int) -> bool:
    if rival == "\t" and 2 * sum(bool(re.search(r"\d {2,}[-\d]", line)) for line in masked) > len(masked):
        return True  # padded numbers, with a tab here and there
    if rival_rows and rival in masked[0] and rival != "\t":
        return False
    if len(masked[0].split()) < 2 and not (
        len(masked) > 2 and _NAMES.fullmatch(masked[1]) and _DIGIT.search(masked[2])
    ):
        return False  # the header of one column, and not a title above a header
    is_rival_weak = 2 * rival_rows < len(masked) or (rival == "," and "  " in masked[0].strip())
    if is_rival_weak and spacing.find_spans(lines):
        return True
    rows = max(_most_alike(len(line.split()) - 1 for line in masked), _most_alike(line.count(" ") for line in masked))
    if 2 * rows <= len(masked):
        return False
    are_decimal_commas = rival == "," and not any(re.search(r"(?<!\d),|,(?!\d)", line) for line in masked)
    return rows > 2 * rival_rows or (are_decimal_commas and rows >= rival_rows)


def _masked(lines: Sequence[str]) -> list[str]:
    return re.split(r"[\r\n]+", _QUOTED.sub("x", "".join(lines)).strip("\r\n"))


def _most_alike(cuts: Iterable[int]) -> int:
    return max((rows for count, rows in Counter(cuts).items() if count > 0), default=0)
