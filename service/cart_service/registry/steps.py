"""A version's pruning sequence as plain rows, for anyone who reads SQL."""

import hashlib
from collections.abc import Mapping
from itertools import repeat

import numpy as np
import sqlalchemy as sa

from cart_service.registry.database import Reader, insert_many
from cart_service.registry.schema import steps, versions

FIGURES = ("alpha_min", "alpha_max", "cp", "leaves", "depth", "risk", "cv_score", "cv_se")
Columns = Mapping[str, np.ndarray]  # an array for each of FIGURES, with NaN for null


def insert(connection: sa.Connection, model: str, version: int, columns: Columns) -> None:
    figures = [np.where(np.isnan(columns[name]), None, columns[name]).tolist() for name in FIGURES]  # type: ignore[call-overload]
    insert_many(connection, steps, zip(repeat(model), repeat(version), range(len(figures[0])), *figures))


def read(db: Reader, model: str, version: int) -> Columns:
    columns = dict(zip(FIGURES, _stored(db, model, version).T[1:], strict=True))
    return columns | {name: columns[name].astype(np.int64) for name in ("leaves", "depth")}


def digest(columns: Columns) -> str:
    return _digest(np.column_stack([np.arange(len(columns["cp"])), *(columns[name] for name in FIGURES)]))


def stored_digest(connection: sa.Connection, model: str, version: int) -> str | None:
    try:
        return _digest(_stored(connection, model, version))
    except (TypeError, ValueError):  # SQLite lets text be written into a column of numbers
        return None


def without_a_version(connection: sa.Connection) -> list[tuple[str, int]]:
    numbers = (sa.select(table.c.model, table.c.version) for table in (steps, versions))
    return [(model, version) for model, version in connection.execute(sa.except_(*numbers))]


def _stored(db: Reader, model: str, version: int) -> np.ndarray:
    query = sa.select(*steps.c["step", *FIGURES]).filter_by(model=model, version=version).order_by(steps.c.step)
    return np.array(list(map(tuple, db.execute(query))), np.float64)


def _digest(matrix: np.ndarray) -> str:
    # A database keeps neither the sign of a zero nor the bits of a NaN.
    return hashlib.sha256(np.where(np.isnan(matrix), np.nan, matrix + 0.0).astype("<f8").tobytes()).hexdigest()
