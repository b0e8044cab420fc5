"""The words that the client and the command line share."""

from typing import Any

DEFAULT_URL = "http://127.0.0.1:8000"

_WARNINGS = {"unseen_level": "a level that training never saw", "out_of_range": "a value outside the training range"}


def counted(count: float, one: str, many: str = "") -> str:
    number = f"{count:,.1f}".removesuffix(".0")  # C4.5 counts fractions of rows
    return f"{number} {one if number == '1' else many or one + 's'}"


def warning_text(warning: dict[str, Any]) -> str:
    what = _WARNINGS.get(warning["code"], warning["code"])
    return f"Column {warning['column']!r} has {what} in {counted(warning['count'], 'row')}."
