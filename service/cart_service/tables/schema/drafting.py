"""Decide what each column of a training table is: numbers, dates or levels."""

import re
from collections import Counter
from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow as pa

from cart_engine.data.columns import HOURS_IN
from cart_engine.data.keys import too_long
from cart_service.tables.cells import USUAL_MISSING, Cells, is_missing, quote
from cart_service.tables.options import ReadOptions
from cart_service.tables.readings import Reading
from cart_service.tables.values.dates import MONTH_AND_YEAR, OPENING_WORDS, Dates
from cart_service.tables.values.levels import BOOLEANS
from cart_service.tables.values.number_text import CURRENCIES
from cart_service.tables.values.numbers import Numbers
from cart_service.tables.values.times import MAY_BE_TIME, Times

MANY_VALUES = 20  # more different numbers than this are a measure, not a set of classes

_MAY_BE_NUMBER_OR_DATE = f"(?i)^[^a-z<>]*[0-9\uff10-\uff19]|^({OPENING_WORDS}|q[1-4]).*[0-9][0-9]"
_MAY_BE_TIME = re.compile(MAY_BE_TIME)


@dataclass
class Draft:
    """A column whose type is known, but not yet its decimal mark, which other columns may have to settle."""

    cells: Cells
    reading: Reading  # so far: the type, the user's options, and what a parent version read
    parsed: Numbers | Dates | None = None
    is_empty: bool = False
    notes: list[str] = field(default_factory=list)
    why_left_out: str | None = None


def draft(cells: Cells, kind: str | None, options: ReadOptions, parent: Reading | None) -> Draft:
    """Find the column's type, unless `kind` or the parent version gives it."""
    if parent and parent.edition == 1 and _was_misread(cells, parent):
        parent = replace(parent, type="date" if cells.is_timestamp else "numeric")
    base = parent or Reading("categorical")
    missing = base.missing if options.missing is None else tuple(map(str, options.missing))
    kind = kind or (parent.type if parent else None)
    found = Draft(
        cells, Reading("categorical", missing, letter_case=options.letter_case or base.letter_case, order=base.order)
    )
    if kind in (None, "categorical") and _is_labelled(cells, missing):
        return _take_labels(found)
    kind = kind or ("categorical" if cells.is_category else None)
    numbers = Numbers(cells, missing)
    may_be_times = numbers.plain is None and kind in (None, "numeric")
    if may_be_times and (unit := _time_unit(cells, missing, base.unit, is_numeric=kind == "numeric")):
        return _take_as_times(found, unit)
    if kind == "date" or (kind is None and cells.is_timestamp):
        found.parsed = Dates(cells, missing)
    elif numbers.plain is None and kind != "numeric":
        _look_at_text(found, numbers, may_change=kind is None)
    elif kind == "categorical" or (kind is None and numbers.are_codes()):
        _take_as_codes(found, with_note=kind is None)
    elif kind is None and numbers.are_too_long():
        _take_as_codes(found, with_note=False)
        found.notes.append(too_long(cells.name))
    else:
        found.parsed = numbers
        found.is_empty = _all_missing(numbers.plain) and (cells.numbers is None or _all_missing(cells.numbers))
    if isinstance(found.parsed, Dates):
        found.reading = Reading("date", missing, date_order=base.date_order)
        if found.parsed.plain is None and cells.distinct.any_match(MONTH_AND_YEAR):
            found.notes.append(f"Column {quote(cells.name)} was read as months and years: Jan-10 is January 2010.")
    elif isinstance(found.parsed, Numbers):
        unit = _unit(found.parsed) or base.unit
        found.reading = Reading("numeric", missing, form=base.form, decimal=base.decimal, unit=unit)
    elif parent and parent.type == "categorical" and not parent.usual_gaps:
        found.reading = replace(found.reading, usual_gaps=False)  # NA stays the level that it was
    return found


def _was_misread(cells: Cells, parent: Reading) -> bool:
    """The first edition took a period for a number, and a sheet's time of day for a date."""
    if parent.type == "numeric":
        return cells.is_timestamp
    return parent.type == "date" and _time_unit(cells, parent.missing, None, is_numeric=False) is not None


def _is_labelled(cells: Cells, missing: tuple[str, ...]) -> bool:
    """Say whether each code has a label of its own. A rating scale, which labels only its ends, stays numeric."""
    if not cells.labels:
        return False
    labels = [cells.labels.get(text) for text in cells.distinct.listed if text and text not in missing]
    return bool(labels) and all(labels) and len(set(labels)) == len(labels)


def _take_labels(found: Draft) -> Draft:
    cells = found.cells
    codes = {text: cells.labels[text] for text in cells.distinct.listed if text in cells.labels}
    reading = replace(found.reading, codes=codes, letter_case=found.reading.letter_case or "keep")
    note = f'Column {quote(cells.name)} was read by its value labels. Give it the type "numeric" to use its codes.'
    return Draft(cells.labelled(reading.missing), reading, notes=[note])


def _time_unit(cells: Cells, missing: tuple[str, ...], inherited: str | None, is_numeric: bool) -> str | None:
    """Return the unit of a column of durations or times of day, and None for any other column."""
    times = Times(cells)
    if not cells.is_time:
        is_text = cells.is_text or pa.types.is_dictionary(cells.values.type)
        if not is_text or not any(map(_MAY_BE_TIME.match, cells.distinct.first)):
            return None
        fits, present = times.fits, ~is_missing(cells.distinct.texts, missing)
        if not (fits.any() if is_numeric else _is_mostly(fits, present, cells.distinct.counts)):
            return None
        if times.may_be_ratios and not is_numeric and fits.sum() <= MANY_VALUES:
            return None
    return inherited if inherited in HOURS_IN else times.unit


def _take_as_times(found: Draft, unit: str) -> Draft:
    cells, missing = Times(found.cells).as_numbers(unit), found.reading.missing
    note = f"Column {quote(cells.name)} holds times or durations, which the model takes as a number of {unit}."
    numbers = Numbers(cells, missing)
    is_empty = found.cells.is_time and _all_missing(numbers.plain)
    return Draft(cells, Reading("numeric", missing, unit=unit), numbers, is_empty, [note])


def _all_missing(values: np.ndarray | None) -> bool:
    return values is not None and bool(np.isnan(values[0]) and np.isnan(values).all())


def _take_as_codes(found: Draft, with_note: bool) -> None:
    found.reading = replace(found.reading, usual_gaps=True, letter_case=None)
    if with_note:
        found.notes.append(
            f"Column {quote(found.cells.name)} has numbers with leading zeros, and was read as codes. "
            'Give it the type "numeric" in `types` if they are amounts.'
        )


def _look_at_text(found: Draft, numbers: Numbers, may_change: bool) -> None:
    """Text is levels, unless all or most of it is numbers or dates."""
    cells, missing = found.cells, found.reading.missing
    texts = cells.distinct.texts
    if len(texts) <= MANY_VALUES:
        words = {text.lower() for text in cells.distinct.listed} - {*USUAL_MISSING, *map(str.lower, missing)}
        if not words and may_change:
            found.parsed, found.is_empty = numbers, True
        if words <= set(BOOLEANS):
            return _take_as_codes(found, with_note=False)
    if not cells.distinct.any_match(_MAY_BE_NUMBER_OR_DATE):
        return None
    dates = Dates(cells, missing)
    if dates.plain is not None and may_change:
        found.parsed = dates
        return None
    present, counts = ~numbers.text.are_missing, cells.distinct.counts
    are_numbers = numbers.text.fits & np.isin(numbers.text.units, ["", "%", *CURRENCIES, _unit(numbers) or ""])
    stay_levels = not may_change or (are_numbers.any() and numbers.are_codes())
    if stay_levels and (are_numbers == present).all():
        return _take_as_codes(found, with_note=may_change)
    for parsed, kind in ((numbers, "numbers"), (dates, "dates")) if may_change else ():
        fits = are_numbers if parsed is numbers else dates.fits
        # Many different fractions are amounts, even beside much that is not.
        are_amounts = parsed is numbers and 3 * fits.sum() > max(len(texts), 3 * MANY_VALUES) and numbers.marks()
        if not stay_levels and (are_amounts or _is_mostly(fits, present, counts)):
            found.parsed, found.notes = parsed, []
            break
        if 4 * counts[fits].sum() >= counts[present].sum():
            word = quote(texts[int((present & ~fits).argmax())].as_py())
            found.notes = [f"Column {quote(cells.name)} mixes {kind} with text such as {word}, so it is categorical."]
    return None


def _is_mostly(fits: np.ndarray, present: np.ndarray, counts: np.ndarray) -> bool:
    """Say whether the values that do not fit are mistakes to report, rather than levels of a category."""
    words = present & ~fits
    n_fitting, n_words = counts[fits].sum(), counts[words].sum()
    few_cells = n_fitting > n_words and n_words <= max(3, n_fitting / 9)
    return bool(few_cells or (fits.sum() > MANY_VALUES and 4 * words.sum() <= fits.sum()))


def _unit(numbers: Numbers) -> str | None:
    """Return the column's commonest currency, or a word that follows every number."""
    if numbers.plain is not None:
        return None
    text = numbers.text
    units = text.units[text.fits]
    if not len(named := units[(units != "") & (units != "%")]):
        return None
    unit, count = Counter(named).most_common(1)[0]
    is_measure = len(named) == len(units) and count > MANY_VALUES  # any other values are then strays
    return unit if unit in CURRENCIES or is_measure or count == (~text.are_missing).sum() else None
