"""How a table was read in training. It is stored with the version, and later tables are read by it."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from cart_engine import Label
from cart_engine.data.columns import ColumnType

# Raise this when a table that could be read before comes to mean something else. Stored versions keep their edition.
EDITION = 2


@dataclass(frozen=True)
class Reading:
    """How one column was read. It is stored as JSON, so a field keeps its name, and a new one needs a default."""

    type: ColumnType
    missing: tuple[str, ...] = ()  # the user's own marks for a missing value
    # Numbers
    form: str | None = None  # of the training table
    decimal: str | None = None
    marks: str = ""  # which of "." and "," the column was seen to use
    unit: str | None = None
    # Dates
    date_order: str | None = None
    # Levels
    letter_case: str | None = None
    usual_gaps: bool = False  # NA and its like are missing values, as the levels are numbers or booleans
    order: tuple[str, ...] = ()  # of the levels of an ordered category
    labels: tuple[Label, ...] = ()  # a target's classes
    codes: dict[str, str] = field(default_factory=dict)  # the level that each code of an SPSS or Stata file stood for
    edition: int = EDITION  # stored once, for the whole table

    def to_json(self) -> dict[str, Any]:
        given = {name: value for name, value in vars(self).items() if value and name != "edition"}
        return {name: list(value) if isinstance(value, tuple) else value for name, value in given.items()}

    @classmethod
    def from_json(cls, stored: dict[str, Any], edition: int) -> "Reading":
        given: dict[str, Any] = {key: tuple(each) if isinstance(each, list) else each for key, each in stored.items()}
        return cls(**given, edition=edition)


@dataclass(frozen=True)
class Dialect:
    """How a file was written, as training was told or found."""

    encoding: str | None = None  # None for UTF-8 and UTF-16, which a file shows by itself
    delimiter: str | None = None
    header: int | str | None = None  # its line, or "none"
    width: int | None = None  # of a file with no header


@dataclass(frozen=True)
class Readings:
    """The readings of a whole table: its features, its target and its other columns with a role."""

    columns: dict[str, Reading]
    target: str | None = None
    weight: str | None = None
    exposure: str | None = None
    dialect: Dialect = field(default_factory=Dialect)
    edition: int = EDITION

    def to_json(self) -> dict[str, Any]:
        columns = {name: reading.to_json() for name, reading in self.columns.items()}
        dialect = {name: value for name, value in vars(self.dialect).items() if value}
        return vars(self) | {"columns": columns, "dialect": dialect}

    @classmethod
    def from_json(cls, stored: dict[str, Any] | None) -> "Readings":
        if not stored:
            return cls({})
        edition = stored.get("edition", 1)
        columns = {name: Reading.from_json(each, edition) for name, each in stored.get("columns", {}).items()}
        target, weight, exposure = map(stored.get, ("target", "weight", "exposure"))
        return cls(columns, target, weight, exposure, Dialect(**stored.get("dialect", {})), edition)


@dataclass(frozen=True)
class Expected:
    """What a version knows that helps to read a file for it. It settles only what the file leaves open."""

    features: tuple[str, ...] = ()
    target: str | None = None
    dialect: Dialect = field(default_factory=Dialect)
    edition: int = EDITION
    to_score: bool = False  # the limit on rows applies
    to_refit: bool = False  # the file is the one that the version was trained on

    @property
    def every_line(self) -> bool:
        """The first edition read repeated headers, rules and notes as rows, and left merged cells empty."""
        return self.edition == 1

    @property
    def no_questions(self) -> bool:
        """The first edition also trained on files that now count as ambiguous. A refit must read them as it did."""
        return self.to_refit and self.edition == 1


NOTHING_EXPECTED = Expected()


def expected_by(features: Iterable[str], stored: dict[str, Any] | None, **purpose: bool) -> Expected:
    readings = Readings.from_json(stored)
    return Expected(tuple(features), readings.target, readings.dialect, readings.edition, **purpose)
