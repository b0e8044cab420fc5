"""Days, weeks from Monday, and calendar months, all in UTC."""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from typing import Literal

Period = Literal["day", "week", "month"]

INSTANT = timedelta(microseconds=1)  # the log's finest step of time
_LONGEST = {"day": timedelta(days=1), "week": timedelta(days=7), "month": timedelta(days=31)}


def start_of(period: Period, moment: datetime) -> datetime:
    day = moment.astimezone(UTC).replace(hour=0, minute=0, second=0, microsecond=0)
    return day - timedelta(days={"day": 0, "week": day.weekday(), "month": day.day - 1}[period])


def end_of(period: Period, start: datetime) -> datetime:
    """Return the last instant of the period that starts then."""
    return start_of(period, start + _LONGEST[period]) - INSTANT


def starts_between(period: Period, first: datetime, last: datetime) -> Iterator[datetime]:
    """Yield the start of each period from the one that holds `last` back to the one that holds `first`."""
    start, earliest = start_of(period, last), start_of(period, first)
    while start >= earliest:
        yield start
        start = start_of(period, start - INSTANT)
