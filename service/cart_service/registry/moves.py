"""The history of the aliases: a row for each move, written with its audit event."""

from dataclasses import fields
from datetime import datetime
from typing import Any

import sqlalchemy as sa

from cart_service.registry import targets
from cart_service.registry.database import Database, Reader
from cart_service.registry.queries import first
from cart_service.registry.records import Choice, Event
from cart_service.registry.schema import alias_moves
from cart_service.registry.targets import Move
from cart_service.registry.values import timestamp


def add(connection: sa.Connection, event: Event) -> Move:
    connection.execute(alias_moves.insert(), row := row_of(event))
    return _move(**row)


def row_of(event: Event) -> dict[str, Any]:
    """Return the row that an alias's event stands for."""
    details = event.details
    return {
        "model": event.model,
        "alias": event.subject,
        "event": event.id,
        "at": event.at,
        "actor": event.actor,
        "action": event.action,
        **targets.as_columns((details["subtree"] or {}) | {"challenger": details.get("challenger")}),
        **targets.as_columns(details["previous"], "previous_"),
        **{name: details.get(name) for name in ("restores", "guarded", "proposal_id", "approved_by")},
        **{name: details[name] for name in ("revision", "version", "subtree", "selector", "best_cv_score", "reason")},
    }


def last(db: Reader, model: str, alias: str, until: datetime | None = None) -> Move | None:
    """Return the alias's last move, or its last up to that time. It may be a removal."""
    if until is None:
        return first(db, _newest_first(model, alias).limit(1), _move)
    until_then = _newest_first(model, alias, alias_moves.c.at.desc()).where(alias_moves.c.at <= timestamp(until))
    return first(db, until_then.limit(1), _move)


def last_of_each(db: Database, model: str, until: datetime | None = None) -> list[Move]:
    """Return the last move of each alias that the model has had, in the order of their names."""
    names = sa.select(alias_moves.c.alias).filter_by(model=model).distinct().order_by(alias_moves.c.alias)
    with db.snapshot() as connection:
        return [move for alias in connection.scalars(names).all() if (move := last(connection, model, alias, until))]


def up_to(db: Reader, model: str, alias: str, revision: int, limit: int) -> list[Move]:
    """List the moves from `revision` back."""
    query = _newest_first(model, alias).where(alias_moves.c.revision <= revision)
    return [_move(**row) for row in db.execute(query.limit(limit)).mappings()]


def before(db: Reader, move: Move) -> Move | None:
    """Return the move that stood until this one took its place. A rollback counts as the move that it restored."""
    revision = min(move.restores or move.revision, move.revision)
    while earlier := up_to(db, move.model, move.alias, revision - 1, 1):
        if earlier[0].restores is None:
            return earlier[0]
        revision = min(earlier[0].restores + 1, earlier[0].revision)  # it falls even if a row was edited, so this ends
    return None


def was_replaced_under_approvals(db: Reader, model: str, alias: str, revision: int) -> bool:
    """Say whether that move's target was last serving under approvals, and was not then rolled back.

    Such a target was approved, or was in place when approvals were turned on. Only to these may one key go back.
    """
    wanted = alias_moves.alias("wanted")
    same = [alias_moves.c[f"previous_{name}"].is_not_distinct_from(wanted.c[name]) for name in targets.as_columns(None)]
    its_move = wanted.c.model == model, wanted.c.alias == alias, wanted.c.revision == revision
    replacing = db.execute(_newest_first(model, alias).join(wanted, sa.and_(*its_move, *same)).limit(1)).first()
    return replacing is not None and bool(replacing.guarded) and replacing.action != "alias.rolled_back"


def _newest_first(model: str, alias: str, *order: sa.ColumnElement) -> sa.Select:
    return sa.select(alias_moves).filter_by(model=model, alias=alias).order_by(*order, alias_moves.c.revision.desc())


def _move(subtree: Any, **row: Any) -> Move:
    return Move(
        subtree=subtree and Choice(**subtree),
        challenger=targets.from_columns(row).challenger,
        previous=targets.from_columns(row, "previous_") if row["previous_version"] else None,
        **{field.name: row[field.name] for field in fields(Move) if field.name in row},
    )
