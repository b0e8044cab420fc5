"""The settings that a caller can give: the engine's and the service's own.

The API's schemas, the command line's options and the training form are all made from these.
"""

from collections.abc import Iterable, Mapping
from functools import partial
from typing import Any

from cart_engine.settings import COLUMN_CHOICES, ROLES, SETTINGS, Setting
from cart_engine.settings.declaration import COLUMN, Values, one_of

Given = Mapping[str, Any]  # settings by their names

DEFAULT_URL = "http://127.0.0.1:8000"
PRODUCTION = "production"  # the alias that is meant where none is named
LONGEST_NOTE = 10_000

ROLE_COLUMNS = ("target", *ROLES)  # the settings that each name one column

_reading = partial(Setting, group="reading")
READING = {
    "encoding": _reading("The file's text encoding."),
    "delimiter": _reading("What separates the cells of a line."),
    "sheet": _reading("The name of the workbook's sheet; the first by default."),
    "header": _reading(
        "The line that names the columns, from 1, or `none` to call them x0, x1, …", Values(("string", "integer"))
    ),
    "decimal": _reading("The decimal mark: a point or a comma."),
    "date_order": _reading("Whether the day or the month comes first.", one_of("dmy", "mdy")),
    "missing": _reading("More marks that mean a missing value.", Values(("array", "string", "number"))),
    "letter_case": _reading("Whether levels that differ only in case are one.", one_of("fold", "keep")),
}

TRAINING = {
    "target": Setting("The column to predict. Required, unless inherited.", COLUMN, group="main"),
    **{name: setting for name, setting in SETTINGS.items() if setting.group == "main"},
    **COLUMN_CHOICES,
    **SETTINGS,
    "note": Setting("Free text.", group="main"),
}


def part_for(declared: Iterable[str], settings: Given) -> dict[str, Any]:
    """Pick the settings of one group, such as `READING`."""
    return {name: settings[name] for name in declared if name in settings}


def without_nulls(settings: Given) -> dict[str, Any]:
    return {name: value for name, value in settings.items() if value is not None}
