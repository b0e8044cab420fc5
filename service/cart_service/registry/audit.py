"""The audit log: each event hashes the one before it, and seals the row that it changed."""

import hashlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from typing import Any, Literal, get_args

import orjson
import sqlalchemy as sa

from cart_service.errors import Damaged
from cart_service.registry.database import Database, tolerating_bad_text
from cart_service.registry.queries import PAGE_SIZE, count_of, equal_to
from cart_service.registry.records import Event, Page
from cart_service.registry.schema import (
    alias_moves,
    aliases,
    api_keys,
    audit_events,
    audit_head,
    datasets,
    evaluations,
    policies,
    proposals,
    versions,
)
from cart_service.registry.scopes import EVERYTHING, Scope
from cart_service.registry.values import timestamp, to_json

Action = Literal[
    "version.trained",
    "version.imported",
    "version.reproduced",
    "version.archived",
    "version.purged",
    "alias.moved",
    "alias.rolled_back",
    "alias.removed",
    "proposal.made",
    "proposal.approved",
    "proposal.rejected",
    "proposal.lapsed",
    "dataset.stored",
    "dataset.erased",
    "evaluation.saved",
    "evaluation.redacted",
    "policy.changed",
    "decisions.erased",
    "job.failed",
    "job.cancelled",
    "key.created",
    "key.revoked",
]
ACTIONS: tuple[Action, ...] = get_args(Action)
# The members of a reproduction's result that its event keeps.
OF_REPRODUCTION = ("same", "fingerprint", "refit_fingerprint", "refit_digest", "refit_engine_version")
GENESIS = "0" * 64

# By the first word of an action: the column that holds the event's subject.
SEALED = {
    "version": versions.c.version,
    "alias": aliases.c.name,
    "proposal": proposals.c.id,
    "dataset": datasets.c.id,
    "key": api_keys.c.name,
    "evaluation": evaluations.c.id,
    "policy": policies.c.model,
}


def record(
    connection: sa.Connection,
    actor: str,
    action: Action,
    model: str | None,
    subject: str | int,
    *writes: sa.Executable,
    **details: Any,
) -> Event:
    """Run the `writes` to the subject's row, and append the event. Call it inside `Database.change`.

    The row is sealed before the writes too, so that an honest change cannot cover up an earlier edit.
    """
    before = _seal_of_subject(connection, action, model, subject)
    for write in writes:
        connection.execute(write)
    after = _seal_of_subject(connection, action, model, subject)
    if (head := connection.execute(sa.select(audit_head)).first()) is None:
        raise Damaged("The head of the audit log is gone, so nothing can be recorded. Restore a backup.")
    number, at = head.event + 1, max(timestamp(), head.at)  # the clocks of two machines may disagree
    text = to_json(details)
    digest = link(head.hash, (number, at, actor, action, model, str(subject), text, before, after))
    event = Event(number, at, actor, action, model, str(subject), orjson.loads(text), before, after, digest)
    row = {name: value for name, value in vars(event).items() if name in audit_events.c}
    connection.execute(audit_events.insert(), row | {"details": details})
    connection.execute(audit_head.update().values(event=number, at=at, hash=digest))
    return event


def link(previous_hash: str, columns: Iterable[Any]) -> str:
    """Hash an event's columns, as stored, onto the chain."""
    return hashlib.sha256(orjson.dumps([previous_hash, *columns], default=repr)).hexdigest()


def seal(row: Mapping[Any, Any]) -> str:
    """Hash a row as stored. Nulls are left out, so that a migration can add a column and break no seal."""
    filled = {str(name): _as_in_sqlite(value) for name, value in row.items() if value is not None}
    return hashlib.sha256(orjson.dumps(filled, default=repr, option=orjson.OPT_SORT_KEYS)).hexdigest()


def _as_in_sqlite(value: Any) -> Any:
    """SQLite has neither booleans nor a negative zero, and a seal must hold in a copy on the other database."""
    return value + 0 if isinstance(value, bool | float) else value


def as_stored(table: sa.FromClause) -> sa.Select:
    """Select whole rows with no conversion, so that even a mangled one can be read."""
    return sa.select(*(sa.type_coerce(column, sa.types.NullType()).label(column.name) for column in table.c))


def details_of(stored: Any) -> dict[str, Any]:
    """Read an event's details. Those that were mangled come back empty."""
    with suppress(orjson.JSONDecodeError):
        if isinstance(details := orjson.loads(stored), dict):
            return details
    return {}


def events(
    db: Database, limit: int = PAGE_SIZE, offset: int = 0, scope: Scope = EVERYTHING, **filters: Any
) -> Page[Event]:
    """List events, newest first, or from `after` on in order. The other filters are `since`, `until` and columns."""
    number, after = audit_events.c.id, filters.pop("after", None)
    wanted = *between(filters.pop("since", None), filters.pop("until", None)), *equal_to(audit_events, **filters)
    with db.read() as connection:
        ids = sa.select(number).where(*wanted, *scope.on_events(connection))
        ids = ids.order_by(number.desc()) if after is None else ids.where(number > after).order_by(number)
        found = [_as_seen_in(scope, event) for event in _read(connection, ids.limit(limit).offset(offset))]
        return Page(count_of(connection, ids), found if after is None else found[::-1])


def last_id(db: Database) -> int:
    return db.scalar(sa.select(audit_head.c.event)) or 0


def _as_seen_in(scope: Scope, event: Event) -> Event:
    """Hide a dataset's seals from a limited scope, as they would show that another team had stored the same bytes."""
    is_shared = scope.is_limited and event.action.startswith("dataset.")
    return replace(event, seal_before=None, seal_after=None) if is_shared else event


def of_version(db: Database, model: str, version: int) -> list[Event]:
    """List the events of a version and of its evaluations, and the moves of aliases to and from it, newest first."""
    event, move = audit_events.c, alias_moves.c
    own = event.model == model, event.subject == str(version), event.action.startswith("version.")
    evaluated = sa.select(evaluations.c.id).where(*equal_to(evaluations, model=model, version=version))
    ids = sa.union(
        sa.select(event.id).where(*own),
        sa.select(event.id).where(event.model == model, event.subject.in_(evaluated)),
        sa.select(move.event).where(move.model == model, move.version == version),
        sa.select(move.event).where(move.model == model, move.previous_version == version),
        sa.select(move.event).where(move.model == model, move.challenger_version == version),
        sa.select(move.event).where(move.model == model, move.previous_challenger_version == version),
    )
    with db.read() as connection:
        return _read(connection, ids)


def between(since: datetime | None, until: datetime | None) -> Iterator[sa.ColumnElement[bool]]:
    """Turn a span of time into a span of ids, which every index can serve. Times never fall along the chain."""
    column = audit_events.c
    ids = sa.select(column.id).limit(1).correlate(None)
    if since:
        first = ids.where(column.at >= timestamp(since)).order_by(column.at, column.id)
        yield column.id >= first.scalar_subquery()
    if until:
        last = ids.where(column.at <= timestamp(until)).order_by(column.at.desc(), column.id.desc())
        yield column.id <= last.scalar_subquery()


def _read(connection: sa.Connection, ids: sa.SelectBase) -> list[Event]:
    """Read events, newest first, even if their rows have been edited."""
    event, earlier = audit_events.alias("event"), audit_events.alias("earlier")
    previous_hash = sa.select(earlier.c.hash).where(earlier.c.id == event.c.id - 1).scalar_subquery()
    query = as_stored(event).add_columns(previous_hash).where(event.c.id.in_(ids)).order_by(event.c.id.desc())
    with tolerating_bad_text(connection):
        rows = connection.execute(query).all()
    found = []
    for *columns, stored_hash, previous in rows:
        # SQLite lets bytes be written into a column of text.
        texts: list[Any] = [None if value is None else str(value) for value in (*columns[1:], stored_hash)]
        number, (at, actor, action, model, subject, text, *hashes) = columns[0], texts
        previous, details = GENESIS if number == 1 else previous, details_of(text)
        broken_link = previous is not None and link(previous, columns) != stored_hash
        edited = broken_link or action not in ACTIONS or (not details and text != "{}")
        found.append(Event(number, at, actor, action, model, subject, details, *hashes, edited=edited))  # type: ignore[misc]
    return found


def _seal_of_subject(connection: sa.Connection, action: str, model: str | None, subject: str | int) -> str | None:
    if (column := SEALED.get(action.partition(".")[0])) is None:
        return None
    query = as_stored(column.table).where(column == subject, *equal_to(column.table, model=model))
    row = connection.execute(query).mappings().first()
    return None if row is None else seal(row)
