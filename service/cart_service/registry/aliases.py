"""Aliases. The table says where each points now; their history is the audit log itself."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any, get_args

import sqlalchemy as sa

from cart_service.errors import Conflict, NotFound
from cart_service.registry import audit, models
from cart_service.registry.database import Database
from cart_service.registry.queries import PAGE_SIZE, page
from cart_service.registry.records import Choice, Move, Page, Target
from cart_service.registry.schema import aliases, audit_events, timestamp, versions

MOVES = [action for action in get_args(audit.Action) if action.startswith("alias.")]


@dataclass(frozen=True)
class Destination:
    """Where an alias is to point, and how that was chosen."""

    version: int | None
    subtree: Choice | None
    selector: dict[str, Any]
    best_cv_score: float | None


NOWHERE = Destination(None, None, {}, None)


@dataclass(frozen=True)
class Order:
    """Who moves which alias, and why. With `expected_revision`, only if nobody has moved it since."""

    model: str
    alias: str
    actor: str
    reason: str
    expected_revision: int | None = None


def move(db: Database, order: Order, destination: Destination) -> Move:
    with db.change() as connection:
        return point(connection, order, destination)


def remove(db: Database, order: Order) -> Move:
    with db.change() as connection:
        if models.target_of(connection, order.model, order.alias) is None:
            models.no_such_alias(connection, order.model, order.alias)
        return point(connection, order, NOWHERE, "alias.removed")


def roll_back(db: Database, order: Order) -> Move:
    """Undo the last move that has not been undone, so a second rollback goes further back."""
    with db.change() as connection:
        back = _before_standing_move(connection, order.model, order.alias)
        destination = Destination(back.version, back.subtree, back.selector, back.best_cv_score)
        return point(connection, order, destination, "alias.rolled_back")


def point(connection: sa.Connection, order: Order, to: Destination, action: audit.Action = "alias.moved") -> Move:
    model, alias = order.model, order.alias
    last = _newest(connection, _moves(model, alias))
    revision = last.revision if last else 0
    if order.expected_revision not in (None, revision):
        raise Conflict(
            f"Alias {alias!r} is at revision {revision}, not {order.expected_revision}. Read it again before moving it."
        )
    previous = models.target_of(connection, model, alias)
    writes: list[sa.Executable] = [aliases.delete().where(aliases.c.model == model, aliases.c.name == alias)]
    if to.subtree:
        archived = sa.select(versions.c.archived_at).where(versions.c.model == model, versions.c.version == to.version)
        if connection.scalar(archived):
            raise Conflict(f"Version {to.version} of {model!r} is archived, so no alias can point at it.")
        writes.append(aliases.insert().values(model=model, name=alias, version=to.version, step=to.subtree.step))
    details = {"revision": revision + 1, **vars(to), "previous": previous, "reason": order.reason}
    return _move(**vars(audit.record(connection, order.actor, action, model, alias, *writes, **details)))


def get(db: Database, model: str, alias: str, at: datetime | None = None) -> Move:
    """Return the move that is in force now, or was at the time `at`."""
    with db.read() as connection:
        found = _newest(connection, _moves(model, alias).where(*audit.between(None, at)))
        if found and found.version:
            return found
        if at is None:
            models.no_such_alias(connection, model, alias)
        models.require(connection, model)
        raise NotFound(f"Model {model!r} had no alias {alias!r} at {timestamp(at)}.")


def listing(db: Database, model: str, limit: int = PAGE_SIZE, offset: int = 0) -> Page[Move]:
    def last_move(name: str) -> Move:
        return _newest(connection, _moves(model, name)) or models.no_such_alias(connection, model, name)

    with db.snapshot() as connection:
        models.require(connection, model)
        names = sa.select(aliases.c.name).where(aliases.c.model == model).order_by(aliases.c.name)
        return page(connection, names, last_move, limit, offset)


def history(db: Database, model: str, alias: str, limit: int = PAGE_SIZE, offset: int = 0) -> Page[Move]:
    moves = _moves(model, alias)
    with db.snapshot() as connection:
        last = _newest(connection, moves) or models.no_such_alias(connection, model, alias)
        rows = connection.execute(moves.limit(limit).offset(offset)).mappings()
        return Page(last.revision, [_move(**row) for row in rows])  # revisions count the moves


def _before_standing_move(connection: sa.Connection, model: str, alias: str) -> Move:
    """Walk back past the move that stands, and past one more for each rollback on the way."""
    moves, to_pass = _moves(model, alias), 1
    if _newest(connection, moves) is None:
        models.no_such_alias(connection, model, alias)
    with connection.execute(moves.execution_options(yield_per=PAGE_SIZE)) as rows:
        for row in rows.mappings():
            if row["action"] == "alias.rolled_back":
                to_pass += 1
            elif to_pass:
                to_pass -= 1
            else:
                return _move(**row)
    raise Conflict(f"Alias {alias!r} is at its first target, so there is no move to undo.")


def _newest(connection: sa.Connection, moves: sa.Select) -> Move | None:
    row = connection.execute(moves.limit(1)).mappings().first()
    return _move(**row) if row else None


def _moves(model: str, alias: str) -> sa.Select:
    """Select an alias's moves, newest first."""
    event = audit_events.c
    query = sa.select(audit_events).where(event.model == model, event.subject == alias, event.action.in_(MOVES))
    return query.order_by(event.id.desc())


def _move(model: str, subject: str, action: str, actor: str, at: str, details: dict[str, Any], **_: Any) -> Move:
    nested: dict[str, Any] = {
        "subtree": details["subtree"] and Choice(**details["subtree"]),
        "previous": details["previous"] and Target(**details["previous"]),
    }
    return Move(model=model, alias=subject, action=action, actor=actor, at=at, **(details | nested))
