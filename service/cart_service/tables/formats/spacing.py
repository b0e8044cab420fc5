"""Text whose columns are set apart by runs of spaces. It is rewritten with tabs, line for line."""

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

Span = tuple[int, int]  # the characters of a line that a column takes

_WORD = re.compile(r'"(?:[^"]++|"")*+"(?![^ \t])|[^ \t]++')
_MOST_TITLES = 8
_WIDEST = 10_000  # characters; nobody aligns wider text


def words_of(line: str) -> list[str]:
    return _WORD.findall(line.rstrip("\r\n"))


def is_in_order(lines: Sequence[str]) -> bool:
    """Whether, below any titles and above any notes, each line has a word for each column."""
    counts = [len(words_of(line)) for line in lines]
    usual = Counter(counts).most_common(1)[0][0]
    table = counts[counts.index(usual) : len(counts) - counts[::-1].index(usual)]
    return set(table) == {usual}


def find_spans(lines: Sequence[str]) -> list[Span]:
    """Find the columns of aligned text by the spaces that run down its first lines. Other text has none."""
    lines = [line.rstrip("\r\n").expandtabs() for line in lines]
    if not any("  " in line.strip() for line in lines) or max(map(len, lines)) > _WIDEST:
        return []
    inked = np.zeros((len(lines), max(map(len, lines)) + 2), bool)
    for row, line in zip(inked, lines, strict=True):
        for word in _WORD.finditer(line):
            row[word.start() + 1 : word.end() + 1] = True
    # A title or a note runs across the gutters, so a few lines at each end may have to be passed over.
    ends = range(min(_MOST_TITLES, len(lines) // 4) + 1)
    for top in ends:
        spans = max((_spans(inked[top : len(lines) - foot]) for foot in ends), key=len)
        if len(spans) > 1 and all(inked[top, start + 1 : end + 1].any() for start, end in spans[1:]):
            return spans
    return []


def _spans(inked: np.ndarray) -> list[Span]:
    edges = np.flatnonzero(np.diff(inked.any(axis=0))).tolist()
    spans: list[Span] = []
    was_thin = False
    for start, end in zip(edges[::2], edges[1::2], strict=True):
        # One space may lie inside a name or a value. The part beyond it then has no value, or no name.
        rows = inked[:, start + 1 : end + 1].max(axis=1)
        is_thin = not rows[1:].any()
        if spans and start - spans[-1][1] == 1 and (was_thin or is_thin or not rows[0]):
            spans[-1], was_thin = (spans[-1][0], end), was_thin and is_thin
        else:
            spans.append((start, end))
            was_thin = is_thin
    return [] if any(_has_wide_hole(inked[:, start + 1 : end + 1]) for start, end in spans) else spans


def _has_wide_hole(cells: np.ndarray) -> bool:
    """Two spaces in a row set values apart. Inside what looks like a column, they show that it is none."""
    inside = np.logical_or.accumulate(cells, 1) & np.logical_or.accumulate(cells[:, ::-1], 1)[:, ::-1] & ~cells
    return bool((inside[:, 1:] & inside[:, :-1]).any())


def with_tabs(lines: Iterable[str], spans: Sequence[Span], in_order: bool) -> Iterator[str]:
    """Words go to the columns in order, or where a cell is empty or holds a space, by their place on the line."""
    ends = [end for _, end in spans]
    for line in lines:
        words = words_of(line)
        if words and spans and not (in_order and len(words) == len(spans)):
            words = _by_place(line.rstrip("\r\n").expandtabs(), spans, ends) or [" ".join(words)]
        yield "\t".join(words) + "\n"


def _by_place(line: str, spans: Sequence[Span], ends: list[int]) -> list[str] | None:
    """Cut a line into cells by position. Return None for a line that does not keep to the columns."""
    cells: list[list[str]] = [[] for _ in spans]
    column = last_end = -2
    for word in _WORD.finditer(line):
        at = bisect_right(ends, word.start())
        if at + 1 < len(spans) and spans[at + 1][0] < word.end():
            return None
        if at < len(spans) and spans[at][0] < word.end():
            column = at
        elif word.start() - last_end != 1:  # only the rest of a long value may lie in a gutter
            return None
        cells[column].append(word[0])
        last_end = word.end()
    return [" ".join(words) for words in cells]
