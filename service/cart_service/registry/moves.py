"""The history of the aliases: a row for each move, written with its audit event."""

from datetime import datetime
from typing import Any

import sqlalchemy as sa

from cart_service.registry.records import Choice, Event, Move, Target
from cart_service.registry.schema import alias_moves, timestamp

_PREVIOUS = ("previous_version", "previous_step", "previous_threshold")


def add(connection: sa.Connection, event: Event) -> Move:
    connection.execute(alias_moves.insert(), row := row_of(event))
    return _move(**row)


def row_of(event: Event) -> dict[str, Any]:
    """Return the row that an alias's event stands for."""
    details = event.details
    subtree, previous = details["subtree"] or {}, details["previous"] or {}
    return {
        "model": event.model,
        "alias": event.subject,
        "event": event.id,
        "at": event.at,
        "actor": event.actor,
        "action": event.action,
        **{name: subtree.get(name) for name in ("step", "threshold")},
        **{column: previous.get(column.removeprefix("previous_")) for column in _PREVIOUS},
        "restores": details.get("restores"),
        **{name: details[name] for name in ("revision", "version", "subtree", "selector", "best_cv_score", "reason")},
    }


def last(connection: sa.Connection, model: str, alias: str) -> Move | None:
    return _first(connection, _of(model, alias).order_by(alias_moves.c.revision.desc()))


def in_force(connection: sa.Connection, model: str, alias: str, at: datetime) -> Move | None:
    until_then = _of(model, alias).where(alias_moves.c.at <= timestamp(at))
    return _first(connection, until_then.order_by(alias_moves.c.at.desc(), alias_moves.c.revision.desc()))


def up_to(connection: sa.Connection, model: str, alias: str, revision: int, limit: int) -> list[Move]:
    """List the moves from `revision` back."""
    query = _of(model, alias).where(alias_moves.c.revision <= revision).order_by(alias_moves.c.revision.desc())
    return [_move(**row) for row in connection.execute(query.limit(limit)).mappings()]


def before(connection: sa.Connection, move: Move) -> Move | None:
    """Return the move that stood until this one took its place. A rollback counts as the move that it restored."""
    revision = min(move.restores or move.revision, move.revision)
    while earlier := up_to(connection, move.model, move.alias, revision - 1, 1):
        if earlier[0].restores is None:
            return earlier[0]
        revision = min(earlier[0].restores + 1, earlier[0].revision)  # even an edited row cannot make this circle
    return None


def _of(model: str, alias: str) -> sa.Select:
    return sa.select(alias_moves).where(alias_moves.c.model == model, alias_moves.c.alias == alias)


def _first(connection: sa.Connection, query: sa.Select) -> Move | None:
    row = connection.execute(query.limit(1)).mappings().first()
    return _move(**row) if row else None


def _move(event: int, step: int | None, threshold: float | None, subtree: Any, **columns: Any) -> Move:
    previous = Target(*map(columns.pop, _PREVIOUS))
    return Move(subtree=subtree and Choice(**subtree), previous=previous if previous.version else None, **columns)
