"""How a column was read in training. It is stored with the version, and later tables are read by it."""

from dataclasses import dataclass
from typing import Any

from cart_engine import Label
from cart_engine.columns import ColumnType


@dataclass(frozen=True)
class Reading:
    """Stored as JSON, so a field keeps its name and meaning, and a new one needs a default."""

    type: ColumnType
    missing: tuple[str, ...] = ()  # the user's own marks for a gap
    # Numbers
    form: str | None = None  # of the training table
    decimal: str | None = None
    marks: str = ""  # which of "." and "," the column was seen to use
    unit: str | None = None
    # Dates
    date_order: str | None = None
    # Levels
    letter_case: str | None = None
    usual_gaps: bool = False  # the levels are numbers or booleans, so NA and its like are gaps
    labels: tuple[Label, ...] = ()  # a target's classes

    def to_json(self) -> dict[str, Any]:
        given = {name: value for name, value in vars(self).items() if value}
        return {name: list(value) if isinstance(value, tuple) else value for name, value in given.items()}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Reading":
        given: dict[str, Any] = {key: tuple(each) if isinstance(each, list) else each for key, each in stored.items()}
        return cls(**given)


@dataclass(frozen=True)
class Readings:
    """Those of a whole table: its features, its target and its other columns with a role."""

    columns: dict[str, Reading]
    target: str | None = None
    weight: str | None = None

    def to_json(self) -> dict[str, Any]:
        columns = {name: reading.to_json() for name, reading in self.columns.items()}
        return {"columns": columns, "target": self.target, "weight": self.weight}

    @classmethod
    def from_json(cls, stored: dict[str, Any] | None) -> "Readings":
        stored = stored or {}
        columns = {name: Reading.from_json(each) for name, each in stored.get("columns", {}).items()}
        return cls(columns, stored.get("target"), stored.get("weight"))
