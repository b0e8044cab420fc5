"""What is said of a setting: its help, its values, its default and where it applies."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from math import isfinite
from numbers import Integral, Real
from typing import Any, Literal

from cart_engine.errors import InputError

CLASSIFICATION, REGRESSION = TASKS = "classification", "regression"
ALGORITHMS = "cart", "forest", "id3", "c45"
# Algorithms and tasks. A scope that names no algorithm holds for all of them, and likewise for tasks.
Scope = tuple[str, ...]


@dataclass(frozen=True)
class Values:
    """`types` are JSON's, or `names` for a list of columns, or `by name` for a word about each of some columns."""

    types: tuple[str, ...]
    wording: str = ""
    accepts: Callable[[Any], bool] = lambda value: True
    plain: Callable[[Any], Any] = lambda value: (
        value
    )  # one spelling for equal values, so that their artifacts are equal
    choices: Mapping[str, Scope] = field(default_factory=dict)


def is_number(value: Any, kind: type = Real) -> bool:
    return isinstance(value, kind) and not isinstance(value, bool) and abs(value) < 1e300 and isfinite(value)  # type: ignore[arg-type]


def one_of(*everywhere: str, **scoped: Scope) -> Values:
    choices = dict.fromkeys(everywhere, ()) | scoped
    wording = f"one of {', '.join(choices)}"
    return Values(("string",), wording, lambda value: isinstance(value, str) and value in choices, choices=choices)


def whole(least: int, most: int = 2**31 - 1) -> Values:
    wording = f"a whole number from {least} to {most}"
    return Values(("integer",), wording, lambda value: is_number(value, Integral) and least <= value <= most, int)


def number(wording: str, fits: Callable[[float], bool]) -> Values:
    return Values(("number",), f"a number {wording}", lambda value: is_number(value) and fits(value), float)


TEXT = Values(("string",), "text", lambda value: isinstance(value, str))
COLUMN = Values(("string",), "a column's name", TEXT.accepts)


@dataclass(frozen=True)
class Setting:
    description: str
    values: Values = TEXT
    default: Any = None  # a value, or a function of the other settings and the table's shape
    only_for: Scope = ()
    group: Literal["main", "columns", "growing", "weights", "scoring", "reading"] = "growing"
    before: Any = None  # what a stored model that lacks the setting was trained with
    about_target: bool = False  # a retraining with another target does not inherit it

    def check(self, name: str, value: Any) -> None:
        if not self.values.accepts(value):
            raise InputError(f"{name} must be {self.values.wording}, not {value!r:.80}.", setting=name)

    def applies_to(self, *contexts: str | None) -> bool:
        return all(holds_for(self.only_for, context) for context in contexts)


def holds_for(scope: Scope, context: str | None) -> bool:
    """Whether a scope holds for an algorithm or a task. It does for one that is not yet known."""
    kind = TASKS if context in TASKS else ALGORITHMS
    return context is None or context in scope or not any(name in kind for name in scope)
