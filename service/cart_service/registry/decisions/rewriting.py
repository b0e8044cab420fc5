"""Packing loose blocks and erasing decisions. Each runs alone, in short transactions that let recording go on."""

from datetime import UTC, datetime, timedelta

import pyarrow as pa
import sqlalchemy as sa

from cart_service.registry import audit, policies
from cart_service.registry.database import Database
from cart_service.registry.decisions import blocks, reading, schema, tallies
from cart_service.registry.decisions.blocks import FEWEST_PACKED_ROWS, Head, microseconds
from cart_service.registry.decisions.reading import Window
from cart_service.registry.values import timestamp

LOOSE_FOR = timedelta(hours=1)  # after which even a few decisions are packed
RECEIPTS_KEPT = timedelta(days=30)
BY_AGE = "service:keep_days"  # the actor of such an erasure; no key can have this name


def pack(db: Database, model: str, loose_for: timedelta = LOOSE_FOR) -> None:
    """Turn the model's loose blocks into packed ones, where there are enough of them or they are old."""
    log, old = db.decision_log, microseconds(datetime.now(UTC) - loose_for)

    def due() -> list[list[Head]]:
        found = blocks.heads(log, schema.blocks.c.model == model, schema.blocks.c.is_packed == sa.false())
        return [
            batch
            for batch in blocks.batches(found)
            if batch[0].first_at <= old or sum(head.n_rows for head in batch) >= FEWEST_PACKED_ROWS
        ]

    if due():
        with db.alone():
            for batch in due():
                _replace(log, batch, blocks.load(log, batch))


def erase(db: Database, window: Window, actor: str, reason: str | None) -> int:
    """Delete a window of decisions with their outcomes, and return their number. Then call `space.finish_erasure`."""
    with db.alone():
        return _erase(db, window, actor, reason)


def expire(db: Database) -> int:
    """Erase the decisions that are past their policy's `keep_days`, and return their number. Old receipts go too.

    Whole days go at once, so that the audit log gets one event a day.
    """
    now, n_rows, receipt = datetime.now(UTC), 0, schema.receipts.c
    midnight = now.replace(hour=0, minute=0, second=0, microsecond=0)
    for policy in policies.listing(db):
        with db.decision_log.write() as connection:
            ended = receipt.model == policy.model, receipt.at < microseconds(now - RECEIPTS_KEPT)
            connection.execute(schema.receipts.delete().where(*ended))
        if policy.keep_days:
            window = Window(policy.model, until=midnight - timedelta(days=policy.keep_days), kind=None)
            with db.alone():
                if reading.count(db, window):
                    n_rows += _erase(db, window, BY_AGE, f"keep_days is {policy.keep_days}")
    return n_rows


def _erase(db: Database, window: Window, actor: str, reason: str | None) -> int:
    """The event comes first, so that no decision is ever gone without one. It cannot be erased, so it omits the id."""
    log = db.decision_log
    with log.snapshot() as connection:
        found = window.heads(connection)
        n_rows = reading.count_in(connection, window, found)
    facts = {"decisions": n_rows, "by_id": window.id is not None, "until": window.until and timestamp(window.until)}
    with db.change() as connection:
        audit.record(connection, actor, "decisions.erased", window.model, window.model, **facts, reason=reason)
    for batch in blocks.batches(filter(window.covers, found)):
        with log.write() as connection:
            blocks.delete(connection, batch)
    for batch in blocks.batches(head for head in found if not window.covers(head)):
        table = blocks.load(log, batch)
        if (doomed := window.holds(table)).any():
            _replace(log, batch, table.filter(~doomed))
    with log.write() as connection:
        tallies.forget(connection, window)
        blocks.scrub(connection)
    return n_rows


def _replace(log: Database, old: list[Head], table: pa.Table) -> None:
    new = list(blocks.packed(old[0].source, table))
    with log.write() as connection:
        blocks.insert(connection, new)
        blocks.delete(connection, old)
