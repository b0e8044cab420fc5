"""Read durations as days, and times of day as hours, whatever unit or spelling they come in."""

from dataclasses import replace
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cart_engine.data.columns import HOURS_IN, Column, Measured
from cart_service.tables.cells import Cells, flags
from cart_service.tables.readings import Reading

MAY_BE_TIME = r"(?i)^-?(\d+ days?\b|\d+:\d\d|P(\d+D(T|$)|T\d+[HMS.]))"

_SECONDS = r"(?P<second>\d{1,9})(?:[.,](?P<fraction>\d{1,9}))?"
_SPELLINGS = (
    # As a clock, a sheet, Python and pandas write them: 18:30, 6:30 pm, 36:00:00, 1 day, 12:00:00, -1 days +21:00:00
    r"^(?P<sign>-?)(?:(?P<day>\d{1,6}) days?(?:,? \+?|$))?"
    rf"(?:(?P<hour>\d{{1,6}}):(?P<minute>[0-5]\d)(?::{_SECONDS})? ?(?P<half>[ap]m)?)?$",
    # ISO 8601: P1DT12H
    r"^(?P<sign>-?)(?P<iso>p)(?:(?P<day>\d{1,6})d)?"
    rf"(?:t(?:(?P<hour>\d{{1,6}})h)?(?:(?P<minute>\d{{1,8}})m)?(?:{_SECONDS}s)?)?$",
)


class Times:
    """A column's cells as lengths of time. Text is read a distinct value at a time."""

    def __init__(self, cells: Cells) -> None:
        self.cells = cells

    @cached_property
    def _parsed(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return each distinct value's length or NaT, whether it counts days, and whether it may be a ratio."""
        texts = pc.ascii_lower(self.cells.distinct.texts)
        lengths = np.full(len(texts), np.timedelta64("NaT", "us"))
        has_days, like_ratio = np.zeros((2, len(texts)), bool)
        for spelling in _SPELLINGS:
            found = pc.extract_regex(texts, spelling)
            hit = flags(found.is_valid()) & flags(pc.match_substring_regex(texts, r"\d"))
            if hit.any():
                lengths[hit], has_days[hit], like_ratio[hit] = _assemble(found.filter(hit))
        return lengths, has_days, like_ratio

    @property
    def fits(self) -> np.ndarray:
        return ~np.isnat(self._parsed[0])

    @property
    def may_be_ratios(self) -> bool:
        """Say whether some value is like 60:40."""
        return bool(self._parsed[2].any())

    @property
    def unit(self) -> str:
        if self.cells.is_time:
            return "days" if pa.types.is_duration(self.cells.values.type) else "hours"
        return "days" if self._parsed[1].any() else "hours"

    def as_numbers(self, unit: str) -> Cells:
        """Write each time as a number in `unit`. Other cells stay as they are, to be read as numbers."""
        cells = self.cells
        if cells.is_time:
            lengths = cells.values.cast(pa.int64()).cast(pa.duration("us")).to_numpy()
            return Cells(cells.name, pa.chunked_array([Measured.of(lengths, unit).numbers]))
        if cells.is_number or not cells.distinct.any_match(MAY_BE_TIME):
            return cells
        numbers = cells.distinct.spread(Measured.of(self._parsed[0], unit).numbers, np.nan)
        return replace(cells, numbers=numbers if cells.numbers is None else np.fmax(numbers, cells.numbers))


def _assemble(found: pa.StructArray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    parts = {field.name: found.field(field.name) for field in found.type}
    day, hour, minute, second = (
        pc.ascii_lpad(parts[name], 1, "0").cast(pa.int64()).to_numpy() for name in ("day", "hour", "minute", "second")
    )
    has = {name: flags(pc.not_equal(values, "")) for name, values in parts.items()}
    is_iso, is_real = "iso" in parts, np.ones(len(found), bool)
    if not is_iso:
        is_real = (second < 60) & (~has["half"] | (hour <= 12))
        hour = np.where(has["half"], hour % 12 + 12 * flags(pc.equal(parts["half"], "pm")), hour)
    clock = ((hour * 60 + minute) * 60 + second) * 10**6
    clock += pc.ascii_rpad(parts["fraction"], 9, "0").cast(pa.int64()).to_numpy() // 1000
    sign = np.where(has["sign"], -1, 1)
    # In "-1 days +21:00:00" the sign belongs to the days alone.
    lengths = sign * day * 86_400 * 10**6 + np.where(has["day"] & (not is_iso), 1, sign) * clock
    like_ratio = ~has["day"] & ~has["second"] & (hour > 24) & (not is_iso)
    return np.where(is_real, lengths.astype("timedelta64[us]"), np.timedelta64("NaT")), has["day"] | is_iso, like_ratio


def holds_times(reading: Reading) -> bool:
    return reading.unit in HOURS_IN and reading.edition > 1


def in_unit_of(reading: Reading, cells: Cells) -> Cells:
    return Times(cells).as_numbers(str(reading.unit)) if holds_times(reading) else cells


def with_unit(reading: Reading, numbers: np.ndarray) -> Column:
    return Measured(numbers, str(reading.unit)) if holds_times(reading) else numbers
