"""The words that the client, the command line and the pages share."""

from typing import Any

from cart_engine.wording import counted

_WARNINGS = {
    "unseen_level": "Column {column!r} has a level that training never saw in {rows}.",
    "out_of_range": "Column {column!r} has a value outside the training range in {rows}.",
    "unexpected_missing": "Column {column!r} is missing in {rows}, though training always had it.",
    "empty_row": "No feature has a value in {rows}.",
}


def moment(time: str) -> str:
    """Write a stored time, which is in UTC, to the second."""
    return time[:19].replace("T", " ")


def period_name(period: str, time: str) -> str:
    """Name a month as 2030-01, and a week or a day by its first date."""
    return time[: 7 if period == "month" else 10]


def warning_text(warning: dict[str, Any]) -> str:
    sentence = _WARNINGS.get(warning["code"], "Column {column!r} has the warning {code} in {rows}.")
    return sentence.format(code=warning["code"], column=warning["column"], rows=counted(warning["count"], "row"))
