"""Giving each outcome to the last decision with its id."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import sqlalchemy as sa

from cart_service.registry.database import Database
from cart_service.registry.decisions import blocks
from cart_service.registry.decisions.blocks import OUTCOME, Head, moment_at
from cart_service.registry.decisions.reading import Window
from cart_service.registry.decisions.schema import outcomes, postings
from cart_service.registry.queries import PAGE_SIZE, page
from cart_service.registry.records import Page, Posting
from cart_service.registry.values import timestamp


@dataclass(frozen=True)
class Totals:
    """Over all of a model's postings. An outcome that was posted twice counts twice."""

    matched: int
    unmatched: int


def post(db: Database, model: str, ids: pa.Array, known: pa.Table, actor: str) -> tuple[Posting, np.ndarray]:
    """Store a row of `known` for each id, all or none, and say which found a decision. The last of one id wins."""
    with db.alone():
        distinct = ids.dictionary_encode()
        codes, last_row = distinct.indices.to_numpy(), np.zeros(len(distinct.dictionary), np.int64)
        np.maximum.at(last_row, codes, np.arange(len(ids)))
        with db.decision_log.snapshot() as connection:
            found = _candidates(connection, Window(model), distinct.dictionary)
            of_blocks, places = _last_decisions(connection, found, distinct.dictionary)
            known = known.rename_columns([OUTCOME + name for name in known.column_names]).take(last_row)
            updated = dict(_updated(connection, found, of_blocks, places, known))
        matched = of_blocks[codes] >= 0
        figures = {"key": actor, "matched": int(matched.sum()), "unmatched": int((~matched).sum())}
        at = blocks.now()
        with db.decision_log.write() as connection:
            if updated:
                replaced = outcomes.delete().where(outcomes.c.block == sa.bindparam("id"))
                connection.execute(replaced, [{"id": id} for id in updated])
                rows = [{"block": id, "written_at": at, "data": data} for id, data in updated.items()]
                connection.execute(outcomes.insert(), rows)
            connection.execute(postings.insert(), {"model": model, "at": at, **figures})
    db.decision_log.sync()
    return _posting(model, at, **figures), matched


def listing(db: Database, model: str, limit: int = PAGE_SIZE, offset: int = 0) -> Page[Posting]:
    query = sa.select(postings).where(postings.c.model == model).order_by(postings.c.at.desc())
    return page(db.decision_log, query, _posting, limit, offset)


def totals(db: Database, model: str) -> Totals:
    query = sa.select(*map(sa.func.sum, postings.c["matched", "unmatched"]))
    return Totals(*(int(total or 0) for total in db.decision_log.execute(query.where(postings.c.model == model)).one()))


def _posting(model: str, at: int, **figures: object) -> Posting:
    return Posting(model, timestamp(moment_at(at)), **figures)  # type: ignore[arg-type]


def _candidates(connection: sa.Connection, window: Window, ids: pa.Array) -> list[Head]:
    indexed = blocks.indexed_with(connection, window.model, ids)
    return [head for head in window.heads(connection) if head.id in indexed or not head.is_packed]


def _last_decisions(connection: sa.Connection, found: list[Head], ids: pa.Array) -> tuple[np.ndarray, np.ndarray]:
    """Return the block of each id's last decision, or -1, and its place there."""
    best = pa.table(dict.fromkeys(("owner", "at", "row", "block", "place"), pa.array([], pa.int64())))
    waiting: list[pa.Table] = []
    batches = list(blocks.batches(found))
    for batch in batches:
        waiting.append(blocks.load_keys(connection, batch).drop_columns("request_id"))
        # Each search first hashes all the ids, so it waits for twice as many decisions.
        if sum(map(len, waiting)) >= 2 * len(ids) or batch is batches[-1]:
            keys, waiting = pa.concat_tables(waiting), []
            keys = keys.append_column("owner", pc.index_in(keys["id"], ids)).drop_null()
            best = pa.concat_tables([best, keys.select(best.column_names).cast(best.schema)])
            best = best.sort_by([(name, "ascending") for name in ("owner", "at", "row")])
            best = best.filter(np.diff(best["owner"].to_numpy(), append=-1) != 0)
    of_blocks, places, owners = np.full(len(ids), -1), np.zeros(len(ids), np.int64), best["owner"].to_numpy()
    of_blocks[owners], places[owners] = best["block"].to_numpy(), best["place"].to_numpy()
    return of_blocks, places


def _updated(
    connection: sa.Connection, found: list[Head], of_blocks: np.ndarray, places: np.ndarray, known: pa.Table
) -> Iterator[tuple[int, bytes]]:
    """Yield the new outcomes of each block that gets some: its old ones, with rows of `known` at their places."""
    order = np.argsort(of_blocks)
    ids, starts = np.unique(of_blocks[order], return_index=True)
    rows_for = dict(zip(ids.tolist(), np.split(order, starts[1:]), strict=False))
    for batch in blocks.batches(head for head in found if head.id in rows_for):
        stored = blocks.data_of(connection, outcomes.c.block, batch)
        for head in batch:
            rows = rows_for[head.id]
            old = blocks.decode(stored[head.id]) if head.id in stored else known.take(pa.nulls(head.n_rows, pa.int32()))
            picks = np.arange(head.n_rows)
            picks[places[rows]] = head.n_rows + np.arange(len(rows))
            yield head.id, blocks.encode(blocks.joined([old, known.take(rows)]).take(picks))
