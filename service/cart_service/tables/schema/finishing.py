"""Read the drafted columns of a training table, with the decimal mark that they show between them."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from cart_engine import Column
from cart_engine.data.casting import ordered_by
from cart_service.tables.cells import quote
from cart_service.tables.options import ReadOptions
from cart_service.tables.readings import Reading
from cart_service.tables.schema.drafting import MANY_VALUES, Draft
from cart_service.tables.schema.target import with_typed_labels
from cart_service.tables.values.dates import Dates
from cart_service.tables.values.levels import learn_levels
from cart_service.tables.values.numbers import POINT_FORMS, Numbers
from cart_service.tables.values.times import with_unit

_FIRST_DAY, _LAST_DAY = 36_526, 49_309  # the years 2000 to 2034
_POINT_CURRENCIES = tuple("$£¥₹₩")  # beside which a comma before three digits groups thousands
_ADVICE = 'Correct it, list it in `missing`, or give the column the type "categorical" in `types`.'


class Finisher:
    def __init__(self, drafts: Iterable[Draft], form: str, options: ReadOptions, target: str | None = None) -> None:
        self._form, self._options, self._target = form, options, target
        numbers = [each.parsed for each in drafts if isinstance(each.parsed, Numbers)]
        self._proven = [mark for mark in ".," if any(column.proves(mark) for column in numbers)]

    def finish(self, draft: Draft) -> tuple[Column, Reading]:
        if isinstance(draft.parsed, Numbers):
            values, reading = self._numbers(draft.parsed, draft.reading)
            if draft.parsed.plain is None and (draft.parsed.text.units == "%").any():
                draft.notes.append(f"Column {quote(draft.cells.name)} holds percentages, and 15% was read as 0.15.")
            if not reading.unit and _look_like_day_counts(values):
                draft.notes.append(
                    f"Column {quote(draft.cells.name)} was read as numbers, but they may be dates as a spreadsheet "
                    "counts them. If so, save them as dates: rows to score must have the same form."
                )
            return with_unit(reading, values), reading
        if isinstance(draft.parsed, Dates):
            order = self._options.date_order or draft.parsed.order() or draft.reading.date_order
            return draft.parsed.read(order, _ADVICE), replace(draft.reading, date_order=order)
        coded, notes = learn_levels(draft.cells, draft.reading)
        draft.notes += notes
        if draft.cells.places is not None:
            coded = ordered_by(coded, draft.cells.places)
        elif draft.reading.order and not coded.ordered:
            draft.notes.append(f"Column {quote(draft.cells.name)} has new levels, and lost its order. Give `order`.")
        reading = replace(draft.reading, order=tuple(map(str, coded.levels)) if coded.ordered else ())
        is_target = draft.cells.name == self._target
        return with_typed_labels(coded, reading, draft.cells, self._form) if is_target else (coded, reading)

    def _numbers(self, numbers: Numbers, reading: Reading) -> tuple[np.ndarray, Reading]:
        marks = numbers.marks()
        decimal = self._options.decimal or self._decimal(numbers, marks, reading)
        values = numbers.read(lambda mark: decimal, reading.unit, decimal, _ADVICE)
        if numbers.plain is None:
            _refuse_two_scales(numbers, values)
        if self._options.decimal:
            marks = ".,"
        elif not marks and decimal != "," and (np.floor(values[:1000]) < values[:1000]).any():
            marks = "."  # fractions that came as numbers
        return values, Reading("numeric", reading.missing, self._form, decimal, marks, reading.unit)

    def _decimal(self, numbers: Numbers, marks: str, parent: Reading) -> str | None:
        """Take the decimal mark from the column, the rest of the file, the parent or the form, in that order."""
        proven = self._proven if len(self._proven) < 2 else [mark for mark in ".," if numbers.proves(mark)]
        if proven:
            return proven[0]
        if parent.decimal and parent.form == self._form:
            return parent.decimal
        if marks == "," and parent.unit in _POINT_CURRENCIES:
            return "."
        return "." if marks == "." and self._form in POINT_FORMS else None


def _look_like_day_counts(values: np.ndarray) -> bool:
    if not _FIRST_DAY <= values[0] <= _LAST_DAY:
        return False
    seen = np.unique(values[~np.isnan(values)])
    return len(seen) > MANY_VALUES and seen[0] >= _FIRST_DAY and seen[-1] <= _LAST_DAY and not (seen % 1).any()


def _refuse_two_scales(numbers: Numbers, values: np.ndarray) -> None:
    """Among percentages, a bare 12 is more likely 12% than 1200%."""
    if (percent := numbers.text.units == "%").any():
        bare = ~numbers.cells.distinct.spread(percent, False) & (abs(values) > 1)
        if bare.any():
            raise numbers.cells.fault_at(int(bare.argmax()), "has no % sign, but others in its column do.")
