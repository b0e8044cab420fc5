"""Decide what each column of a training table is, and read it so."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cache

import numpy as np

from cart_engine import Column
from cart_service.tables.cells import Cells, is_gap, matches, shown
from cart_service.tables.dates import Dates
from cart_service.tables.levels import learn_levels
from cart_service.tables.number_text import CURRENCIES
from cart_service.tables.numbers import POINT_FORMS, Numbers
from cart_service.tables.options import ReadOptions
from cart_service.tables.readings import Reading

MANY_VALUES = 20  # more different numbers than this are a measure, not a set of classes

_ADVICE = 'Correct it, list it in `missing`, or give the column the type "categorical" in `types`.'


@dataclass
class Draft:
    """A column whose type is known, but not yet its decimal mark, which other columns may have to settle."""

    cells: Cells
    reading: Reading  # so far: the type, the user's options, and what a parent version read
    parsed: Numbers | Dates | None = None
    is_empty: bool = False
    notes: list[str] = field(default_factory=list)


def draft(cells: Cells, kind: str | None, options: ReadOptions, parent: Reading | None) -> Draft:
    """Find the column's type, unless `kind` or the parent version gives it."""
    base = parent or Reading("categorical")
    missing = base.missing if options.missing is None else tuple(map(str, options.missing))
    base = replace(base, missing=missing, letter_case=options.letter_case or base.letter_case, labels=())
    kind = kind or (parent.type if parent else None)
    if kind == "date" or (kind is None and cells.is_timestamp):
        return Draft(cells, replace(base, type="date"), Dates(cells, missing))
    numbers = Numbers(cells, missing)
    as_numbers = Draft(cells, replace(base, type="numeric"), numbers)
    as_levels = Draft(cells, replace(base, type="categorical", usual_gaps=True))
    if numbers.plain is not None:
        as_numbers.is_empty = _all_gaps(numbers.plain) and (cells.numbers is None or _all_gaps(cells.numbers))
        if kind is None and numbers.are_codes():
            return _as_codes(as_levels)
        return as_levels if kind == "categorical" else as_numbers
    if kind == "numeric":
        return _with_unit(as_numbers, numbers)
    return _draft_text(as_numbers, as_levels, numbers, may_change=kind is None)


def _all_gaps(values: np.ndarray) -> bool:
    return bool(np.isnan(values[0]) and np.isnan(values).all())


def _as_codes(as_levels: Draft) -> Draft:
    as_levels.notes.append(
        f"Column {shown(as_levels.cells.name)} has numbers with leading zeros, and was read as codes. "
        'Give it the type "numeric" in `types` if they are amounts.'
    )
    return as_levels


def _draft_text(as_numbers: Draft, as_levels: Draft, numbers: Numbers, may_change: bool) -> Draft:
    cells, missing = as_levels.cells, as_levels.reading.missing
    texts, counts = cells.distinct.texts, cells.distinct.counts
    present = ~is_gap(texts, missing)
    if not present.any() and may_change:
        return replace(as_numbers, is_empty=True)
    if (matches(texts, "(?i)^(true|false)$") == present).all():
        return as_levels
    as_words = replace(as_levels, reading=replace(as_levels.reading, usual_gaps=False))
    if not matches(texts, r"^[^a-zA-Z]*[0-9\x{ff10}-\x{ff19}]|\d\d").any():
        return as_words
    text = numbers.text
    unit = _with_unit(as_numbers, numbers).reading.unit
    are_numbers = text.fits & np.isin(text.units, ["", "%", *CURRENCIES, unit or ""])
    if not may_change:
        return as_levels if (are_numbers == present).all() else as_words
    if are_numbers.any() and numbers.are_codes():
        return _as_codes(as_levels) if (are_numbers == present).all() else as_words
    dates = Dates(cells, missing)
    if dates.plain is not None:
        return Draft(cells, replace(as_levels.reading, type="date"), dates)
    if _is_mostly(are_numbers, present, counts):
        return as_numbers
    if _is_mostly(dates.fits, present, counts):
        return Draft(cells, replace(as_levels.reading, type="date"), dates)
    for fits, kind in ((are_numbers, "numbers"), (dates.fits, "dates")):
        if 4 * counts[fits].sum() >= counts[present].sum():
            word = texts[int((present & ~fits).argmax())].as_py()
            as_words.notes.append(
                f"Column {shown(cells.name)} mixes {kind} with text such as {shown(word)}, and was read as categories."
            )
    return as_words


def _is_mostly(fits: np.ndarray, present: np.ndarray, counts: np.ndarray) -> bool:
    """Whether the values that do not fit are strays, to be reported, rather than signs of a column of categories."""
    words = present & ~fits
    n_fitting, n_words = counts[fits].sum(), counts[words].sum()
    few_cells = n_fitting > n_words and n_words <= max(3, n_fitting / 9)
    return bool(few_cells or (fits.sum() > MANY_VALUES and 4 * words.sum() <= fits.sum()))


def _with_unit(as_numbers: Draft, numbers: Numbers) -> Draft:
    """Take the column's commonest currency, or a word that follows every number, as its unit."""
    text = numbers.text
    units = text.units[text.fits]
    if len(named := units[(units != "") & (units != "%")]):
        unit, count = Counter(named).most_common(1)[0]
        is_measure = len(named) == len(units) and count > MANY_VALUES  # any other values are then strays
        if unit in CURRENCIES or is_measure or count == (~text.gaps).sum():
            as_numbers.reading = replace(as_numbers.reading, unit=unit)
    return as_numbers


class Finisher:
    """Reads the drafted columns of one table."""

    def __init__(self, drafts: Iterable[Draft], form: str, options: ReadOptions) -> None:
        self._form, self._options = form, options
        numbers = [each.parsed for each in drafts if isinstance(each.parsed, Numbers)]
        self._file_proves = cache(lambda decimal: any(column.proves(decimal) for column in numbers))

    def finish(self, draft: Draft) -> tuple[Column, Reading]:
        if isinstance(draft.parsed, Numbers):
            return self._numbers(draft.parsed, draft.reading)
        if isinstance(draft.parsed, Dates):
            order = self._options.date_order or draft.parsed.order() or draft.reading.date_order
            return draft.parsed.read(order, _ADVICE), replace(draft.reading, date_order=order)
        coded, notes = learn_levels(draft.cells, draft.reading)
        draft.notes += notes
        return coded, draft.reading

    def _numbers(self, numbers: Numbers, reading: Reading) -> tuple[Column, Reading]:
        marks = numbers.marks()
        decimal = self._options.decimal or self._decimal(numbers, marks, reading)
        values = numbers.read(lambda mark: decimal, reading.unit, decimal, _ADVICE)
        if self._options.decimal:
            marks = ".,"
        elif not marks and (np.floor(values[:1000]) < values[:1000]).any():
            decimal = marks = "."  # fractions that came as numbers
        return values, replace(reading, form=self._form, decimal=decimal, marks=marks)

    def _decimal(self, numbers: Numbers, marks: str, parent: Reading) -> str | None:
        """The column settles its mark; else the rest of the file; else the parent version; else the file's form."""
        if marks in ("", ".") and self._form == "," and not self._file_proves(",") and parent.form != ",":
            return "." if marks else None
        for proves in (numbers.proves, self._file_proves):
            proven = [mark for mark in ".," if proves(mark)]
            if len(proven) == 1 or (proven and proves == numbers.proves):
                return proven[0]
        if parent.decimal and parent.form == self._form:
            return parent.decimal
        return "." if marks == "." and self._form in POINT_FORMS else None
