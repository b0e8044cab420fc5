"""What the monitor has worked out from the log: each period's totals, and each alias's headline figures.

Both can be worked out again at any time, so losing them loses nothing.
"""

import hashlib
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import numpy as np
import sqlalchemy as sa
from sqlalchemy.dialects import postgresql, sqlite

from cart_service.registry.database import Database
from cart_service.registry.decisions import schema
from cart_service.registry.decisions.blocks import microseconds, moment_at
from cart_service.registry.decisions.reading import Window
from cart_service.registry.decisions.schema import headlines, tallies
from cart_service.registry.queries import equal_to


@dataclass(frozen=True)
class Stored:
    """The totals of a period's decisions up to `until`. They hold as long as that window has the same `stamp`."""

    until: datetime
    stamp: str
    data: bytes


class Contents:
    """Which blocks a window had at one moment, and when each last got outcomes."""

    def __init__(self, db: Database, window: Window) -> None:
        block, known = schema.blocks.c, schema.outcomes.c
        written_at = sa.func.coalesce(known.written_at, 0)
        query = sa.select(block.first_at, block.last_at, block.is_packed, block.id, block.n_rows, written_at)
        query = query.outerjoin(schema.outcomes, known.block == block.id).where(*window.overlapping())
        rows = list(map(tuple, db.decision_log.execute(query.order_by(block.id))))
        self._blocks = np.array(rows, np.int64).reshape(-1, len(query.selected_columns))

    def stamp(self, part: Window) -> str:
        """Return a text that changes whenever a decision or an outcome in that part does, and seldom else."""
        return hashlib.sha256(self._overlapping(part).tobytes()).hexdigest()

    def ends(self, part: Window) -> tuple[datetime, datetime] | None:
        """Return the time up to which the part's blocks are packed, and so seldom change, and when they end."""
        first_at, last_at, is_packed = self._overlapping(part).T[:3]
        if not len(last_at):
            return None
        last = min(int(last_at.max()), part.ends[1])
        return moment_at(int((first_at[is_packed == 0] - 1).min(initial=last))), moment_at(last)

    def _overlapping(self, part: Window) -> np.ndarray:
        return self._blocks[(self._blocks[:, 0] <= part.ends[1]) & (self._blocks[:, 1] >= part.ends[0])]


def get(db: Database, period: Window) -> Stored | None:
    query = sa.select(*tallies.c["until", "stamp", "data"]).filter_by(**_key(period))
    row = db.decision_log.execute(query).first()
    return None if row is None else Stored(moment_at(row.until), row.stamp, row.data)


def put(db: Database, period: Window, stored: Stored) -> None:
    _replace(db, tallies, _key(period), vars(stored) | {"until": microseconds(stored.until)})


def forget(connection: sa.Connection, erased: Window) -> None:
    """Delete the totals that may count erased decisions: those of a few decisions tell much about each."""
    connection.execute(tallies.delete().where(tallies.c.model == erased.model, tallies.c.first_at <= erased.ends[1]))


def put_headline(db: Database, model: str, alias: str, figures: list[dict[str, Any]]) -> None:
    _replace(db, headlines, {"model": model, "alias": alias}, {"figures": figures})


def keep_headlines(db: Database, watched: set[tuple[str, str]]) -> None:
    """Delete the headlines of every model and alias that is not `watched`."""
    for model, alias in all_headlines(db).keys() - watched:
        with db.decision_log.write() as connection:
            connection.execute(headlines.delete().where(*equal_to(headlines, model=model, alias=alias)))


def all_headlines(db: Database) -> dict[tuple[str, str], list[dict[str, Any]]]:
    return {(model, alias): figures for model, alias, figures in db.decision_log.execute(sa.select(headlines))}


def _key(period: Window) -> dict[str, Any]:
    return {"model": period.model, "alias": period.alias, "first_at": period.ends[0], "last_at": period.ends[1]}


def _replace(db: Database, table: sa.Table, key: dict[str, Any], values: dict[str, Any]) -> None:
    dialect = sqlite if db.is_sqlite else postgresql
    write = dialect.insert(table).values(key | values).on_conflict_do_update(index_elements=list(key), set_=values)
    with db.decision_log.write() as connection:
        connection.execute(write)
