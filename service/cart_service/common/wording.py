"""The words that the client, the command line and the pages share."""

from typing import Any

_WARNINGS = {"unseen_level": "a level that training never saw", "out_of_range": "a value outside the training range"}


def counted(count: float, one: str, many: str = "") -> str:
    number = f"{count:,.1f}".removesuffix(".0")  # C4.5 counts fractions of rows
    return f"{number} {one if number == '1' else many or one + 's'}"


def moment(time: str) -> str:
    """A stored time, which is in UTC, to the second."""
    return time[:19].replace("T", " ")


def warning_text(warning: dict[str, Any]) -> str:
    what = _WARNINGS.get(warning["code"], warning["code"])
    return f"Column {warning['column']!r} has {what} in {counted(warning['count'], 'row')}."
