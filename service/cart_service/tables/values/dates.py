"""Read a column as dates, in the usual spellings. A time with a zone becomes UTC."""

import re
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cart_service.tables.cells import Cells, flags, is_missing, matches

_NAT = np.datetime64("NaT", "us")
_NAMES = "january february march april may june july august september october november december"
_MONTHS = {name[:size]: month for month, name in enumerate(_NAMES.split(), 1) for size in (3, 4, 9)}
_WEEKDAYS = "mon|tue|wed|thu|fri|sat|sun"
_ORDERS = {"dmy": "day first", "mdy": "month first"}

# The words that a date may open with.
OPENING_WORDS = "|".join([_WEEKDAYS, *(name[:3] for name in _NAMES.split())])

MONTH_AND_YEAR = r"^[A-Za-z]{3,9}-\d\d$"  # Jan-10, which could also be a day

_TIME = (
    r"(?:(?:t|,? +|:)(?P<hour>\d\d?)(?::(?P<minute>\d\d)(?::(?P<second>\d\d)(?:[.,](?P<fraction>\d{1,9}))?)?)?"
    r" ?(?P<half>[ap]m)? ?(?:z|utc|gmt)?(?:(?P<zone>[-+]\d\d):?(?P<zone_minute>\d\d)?)?)?"
)
_YEAR = r"(?P<year>\d{4}|\d\d)"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
_NAME = r"(?P<name>[a-z]{3,9})\.?"
_WEEKDAY = rf"(?:(?:{_WEEKDAYS})[a-z]*,? )?"
# Where `first` and `then` stand, either may be the day.
_SPELLINGS = (
    r"(?P<year>\d{4})[-/.年](?P<month>\d\d?)[-/.月](?P<day>\d\d?)日?" + _TIME,
    r"(?P<first>\d\d?)[-/](?P<then>\d\d?)[-/]" + _YEAR + _TIME,
    r"(?P<first>\d\d?)\. ?(?P<then>\d\d?)\. ?(?P<year>\d{4})" + _TIME,
    r"(?P<first>\d\d)\.(?P<then>\d\d)\.(?P<year>\d\d)" + _TIME,  # 1.2.10 is a version, not a date
    rf"{_WEEKDAY}{_DAY}\.?[-/ ]?{_NAME},?[-/ ]?{_YEAR}{_TIME}",
    rf"{_WEEKDAY}{_NAME}[-/ ]{_DAY},?[-/ ]{_YEAR}{_TIME}",
    rf"(?P<year>\d{{4}})[-/ ]{_NAME}[-/ ]{_DAY}{_TIME}",
    rf"{_NAME}[-/ ](?P<year>\d{{4}})",
    rf"{_NAME}[-'](?P<year>\d\d)",
    r"(?P<year>(?:19|20)\d\d)[- ]?q(?P<quarter>[1-4])",
    r"q(?P<quarter>[1-4])[- ](?P<year>(?:19|20)\d\d)",
    r"(?P<year>(?:19|20)\d\d)[-/年](?P<month>\d\d)月?",
    r"(?P<month>\d\d?)/(?P<year>(?:19|20)\d\d)",
    r"(?P<year>(?:19|20)\d\d)(?P<month>\d\d)(?P<day>\d\d)",
)
_ANY_SPELLING = "^(?:{})$".format(re.sub(r"\?P<\w+>", "?:", "|".join(_SPELLINGS)))


class Dates:
    """A column's cells as dates. ISO 8601 and timestamps are `plain`; other text is read a distinct value at a time."""

    def __init__(self, cells: Cells, missing: Sequence[str]) -> None:
        self.cells, self.missing = cells, missing
        self.plain: np.ndarray | None = None
        if not missing and (cells.is_timestamp or cells.is_text):
            with suppress(pa.ArrowInvalid):
                cells.values[:32].cast(pa.timestamp("us"))  # a failed cast is slow, so a few cells go first
                self.plain = cells.values.cast(pa.timestamp("us")).to_numpy()

    @cached_property
    def are_missing(self) -> np.ndarray:
        return is_missing(self.cells.distinct.texts, self.missing)

    @cached_property
    def _parsed(self) -> tuple[dict[str, np.ndarray], np.ndarray]:
        """Return each distinct value as a date or NaT in each order, and whether its century is in doubt."""
        texts = pc.ascii_lower(self.cells.distinct.texts)
        dates = {order: np.full(len(texts), _NAT) for order in _ORDERS}
        no_century = np.zeros(len(texts), bool)
        left = np.flatnonzero(matches(texts, _ANY_SPELLING) & ~self.are_missing)
        for spelling in _SPELLINGS:
            if not len(left):
                break
            found = pc.extract_regex(texts.take(left), f"^{spelling}$")
            if (hit := flags(found.is_valid())).any():
                rows, left = left[hit], left[~hit]
                dates["dmy"][rows], dates["mdy"][rows], no_century[rows] = _assemble(found.filter(hit))
        return dates, no_century

    @property
    def fits(self) -> np.ndarray:
        dates, _ = self._parsed
        return ~(np.isnat(dates["dmy"]) & np.isnat(dates["mdy"]))

    def order(self) -> str | None:
        """Return the order that the column shows. If it shows both, the commoner wins and `read` refuses the other."""
        if self.plain is not None:
            return None
        dates, _ = self._parsed
        counts = self.cells.distinct.counts
        day_first, month_first = (counts[self.fits & np.isnat(dates[other])].sum() for other in ("mdy", "dmy"))
        return None if not day_first + month_first else "dmy" if day_first >= month_first else "mdy"

    def read(self, order: str | None, advice: str) -> np.ndarray:
        if self.plain is not None:
            return self.plain
        (dates, no_century), fits, fault = self._parsed, self.fits, self.cells.fault
        if (words := ~fits & ~self.are_missing).any():
            raise fault(words, f"is not a date, such as 2024-01-31. {advice}")
        if (no_century := no_century & fits).any():
            raise fault(no_century, "could be in either century. Write its year with four digits.")
        if order is not None:
            values = dates[order]
            if (against := fits & np.isnat(values)).any():
                raise fault(
                    against,
                    f"is no date with the {_ORDERS[order]}. Write all one way, or set `date_order`.",
                    "date_order",
                )
        else:
            values = np.where(np.isnat(dates["dmy"]), dates["mdy"], dates["dmy"])
            if (doubts := ~np.isnat(dates["mdy"]) & (values != dates["mdy"])).any():
                raise fault(
                    doubts, "may have the day or the month first. Set `date_order` to 'dmy' or 'mdy'.", "date_order"
                )
        return self.cells.distinct.spread(values, _NAT)


def _assemble(found: pa.StructArray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Make dates of the parts of one spelling: with the day first, with the month first, and which lack a century."""
    parts = {field.name: found.field(field.name) for field in found.type}

    def number(name: str, default: int = 0) -> np.ndarray:
        if name not in parts:
            return np.full(len(found), default)
        return pc.ascii_lpad(pc.ascii_ltrim(parts[name], "+"), 1, "0").cast(pa.int64()).to_numpy()

    year, short = number("year"), pc.binary_length(parts["year"]).to_numpy() == 2
    no_century = short & (year >= 50) & (year < 70)  # a birth in 1955, or a maturity in 2055
    year = year + short * np.where(year < 70, 2000, 1900)
    clock, real_time = np.zeros(len(found), np.int64), np.ones(len(found), bool)
    if "hour" in parts:
        hour, minute, second = map(number, ("hour", "minute", "second"))
        am, pm = (flags(pc.equal(parts["half"], half)) for half in ("am", "pm"))
        real_time = (hour <= np.where(am | pm, 12, 23)) & (minute < 60) & (second < 60)
        hour = np.where(am | pm, hour % 12 + 12 * pm, hour)
        zone = np.where(flags(pc.starts_with(parts["zone"], "-")), -1, 1) * (
            abs(number("zone")) * 60 + number("zone_minute")
        )
        micro = pc.ascii_rpad(parts["fraction"], 9, "0").cast(pa.int64()).to_numpy() // 1000
        clock = ((hour * 60 + minute - zone) * 60 + second) * 10**6 + micro

    def date(month: np.ndarray, day: np.ndarray) -> np.ndarray:
        start = ((year - 1970) * 12 + month - 1).astype("datetime64[M]")
        days = start.astype("datetime64[D]") + (day - 1)
        real = real_time & (month >= 1) & (month <= 12) & (days.astype("datetime64[M]") == start)
        return np.where(real, days.astype("datetime64[us]") + clock, _NAT)

    if "first" in parts:
        return date(number("then"), number("first")), date(number("first"), number("then")), no_century
    month = number("month") if "quarter" not in parts else 3 * number("quarter") - 2
    if "name" in parts:
        known = pc.index_in(parts["name"], value_set=pa.array(list(_MONTHS))).fill_null(-1).to_numpy()
        month = np.array([*_MONTHS.values(), 0])[known]
    dates = date(month, number("day", 1))
    return dates, dates, no_century
