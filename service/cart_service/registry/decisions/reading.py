"""A window of decisions is a table. It is read in batches, or a page of it by id."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import numpy as np
import orjson
import pyarrow as pa
import pyarrow.compute as pc
import sqlalchemy as sa

from cart_service.registry.database import Database
from cart_service.registry.decisions import blocks, schema
from cart_service.registry.decisions.blocks import (
    INPUT,
    KEPT,
    OUTCOME,
    PROBABILITY,
    Head,
    Source,
    microseconds,
    moment_at,
)
from cart_service.registry.queries import equal_to
from cart_service.registry.records import DecisionKind, Page

DECIDED_AT = "decided_at"
NEWEST_FIRST = [(name, "descending") for name in ("at", "request_id", "row")]


@dataclass(frozen=True)
class Window:
    """Some of a model's decisions. Both ends of the time are included, and None is any."""

    model: str
    since: datetime | None = None
    until: datetime | None = None
    alias: str | None = None
    version: int | None = None
    side: str | None = None
    id: str | None = None
    request_id: str | None = None
    kind: DecisionKind | None = "prediction"

    def overlapping(self) -> list[sa.ColumnElement[bool]]:
        """Return the conditions on a block's source and time. That on `is_packed` only lets the index be used."""
        block, (first, last) = schema.blocks.c, self.ends
        of_source = equal_to(schema.blocks, **{name: getattr(self, name) for name in Source._fields})
        return [*of_source, block.is_packed.in_([False, True]), block.last_at >= first, block.first_at <= last]

    def heads(self, connection: sa.Connection) -> list[Head]:
        """Find the blocks that may hold some of the window."""
        block, wanted = schema.blocks.c, self.overlapping()
        if (text := self.request_id if self.id is None else self.id) is None:
            return blocks.heads(connection, *wanted)
        # Loose blocks are not in the index, but they are few, and their JSON can be searched as it is.
        loose = sa.select(block.id, block.data).where(*wanted, block.is_packed == sa.false())
        spelled, ids = orjson.dumps(text), blocks.indexed_with(connection, self.model, pa.array([text]))
        ids.update(id for id, data in connection.execute(loose.execution_options(yield_per=1000)) if spelled in data)
        return blocks.heads(connection, *wanted, block.id.in_(sa.bindparam("ids", list(ids), literal_execute=True)))

    def covers(self, head: Head) -> bool:
        """Say whether all of a block that `heads` gave is in the window."""
        first, last = self.ends
        return self.id is None and self.request_id is None and first <= head.first_at and head.last_at <= last

    def holds(self, table: pa.Table) -> np.ndarray:
        """Say which of the decisions from such blocks are in the window."""
        at, (first, last) = table["at"].to_numpy(), self.ends
        chosen = (first <= at) & (at <= last)
        for name in ("id", "request_id"):
            if (text := getattr(self, name)) is not None:
                chosen &= pc.equal(table[name], text).fill_null(False).to_numpy()
        return chosen

    @property
    def ends(self) -> tuple[int, int]:
        return microseconds(self.since) if self.since else 0, microseconds(self.until) if self.until else 2**63 - 1


@dataclass(frozen=True)
class Decisions:
    """Decisions from one source.

    The table has `at`, `row`, `request_id`, `id`, `key`, `step`, `threshold` and `prediction`, and the groups below.
    """

    source: Source
    table: pa.Table

    def __len__(self) -> int:
        return len(self.table)

    @property
    def at(self) -> pa.ChunkedArray:
        return self.table["at"].cast(pa.timestamp("us", "UTC"))

    @property
    def inputs(self) -> dict[str, pa.ChunkedArray]:
        """The version's features as it read them: numbers, timestamps, and levels as text."""
        return self._group(INPUT)

    @property
    def kept(self) -> dict[str, pa.ChunkedArray]:
        """The policy's `keep_columns`, as text."""
        return self._group(KEPT)

    @property
    def probabilities(self) -> dict[str, pa.ChunkedArray]:
        return self._group(PROBABILITY)

    @property
    def outcomes(self) -> dict[str, pa.ChunkedArray]:
        """The target, and the weight and the exposure if they came with it. Empty until a decision here has one."""
        return self._group(OUTCOME)

    def as_table(self, id_column: str | None, target: str) -> pa.Table:
        """Lay the decisions out as a user's table would be. A decision with no outcome has a null target."""
        columns: dict[str, Any] = {id_column: self.table["id"]} if id_column else {}
        columns |= self.inputs
        for name, values in (*self.kept.items(), (DECIDED_AT, self.at)):
            columns.setdefault(name, values)
        known = {target: pa.nulls(len(self))} | self.outcomes
        for name in known.keys() & self.kept.keys() - {target}:  # a weight may come with the row or with its outcome
            known[name] = pc.coalesce(known[name].cast(pa.string()), self.kept[name])
        return pa.table(columns | known)

    def _group(self, prefix: str) -> dict[str, pa.ChunkedArray]:
        return {name.removeprefix(prefix): self.table[name] for name in blocks.named(self.table, prefix)}


def read(db: Database, window: Window) -> Iterator[Decisions]:
    """Yield the window as it is at one moment, some 16 MB at a time: source by source, and about oldest first."""
    with db.decision_log.snapshot() as connection:
        for batch in blocks.batches(window.heads(connection)):
            table = blocks.load(connection, batch)
            if len(table := table if all(map(window.covers, batch)) else table.filter(window.holds(table))):
                yield Decisions(batch[0].source, table)


def span(db: Database, window: Window) -> tuple[datetime, datetime] | None:
    """Return two times, as close as the blocks tell, between which the whole window lies. It may yet be empty."""
    block = schema.blocks.c
    query = sa.select(sa.func.min(block.first_at), sa.func.max(block.last_at)).where(*window.overlapping())
    first, last = db.decision_log.execute(query).one()
    return first and (moment_at(max(first, window.ends[0])), moment_at(min(last, window.ends[1])))


def count(db: Database, window: Window) -> int:
    with db.decision_log.snapshot() as connection:
        return count_in(connection, window, window.heads(connection))


def count_in(connection: sa.Connection, window: Window, found: list[Head]) -> int:
    edges = blocks.batches(head for head in found if not window.covers(head))
    whole = sum(head.n_rows for head in found if window.covers(head))
    return whole + sum(int(window.holds(blocks.load_keys(connection, batch)).sum()) for batch in edges)


def page(db: Database, window: Window, limit: int, offset: int) -> Page[Decisions]:
    """Return a page of the window, newest first. It comes in parts, whose column `rank` gives the order."""
    with db.decision_log.snapshot() as connection:
        found = window.heads(connection)
        near = _newest_blocks(window, found, offset + limit)
        keys = [blocks.load_keys(connection, batch) for batch in blocks.batches(near)]
        keys = [table.filter(window.holds(table)) for table in keys]
        total = sum(map(len, keys)) + count_in(connection, window, list(set(found) - set(near)))
        if not keys:
            return Page(total, [])
        chosen = pa.concat_tables(keys).sort_by(NEWEST_FIRST).slice(offset, limit)
        needed, places, parts = set(chosen["block"].unique().to_pylist()), chosen["place"].to_numpy(), []
        for batch in blocks.batches(head for head in near if head.id in needed):
            sizes = [head.n_rows for head in batch]
            in_batch = pc.index_in(chosen["block"], pa.array([head.id for head in batch]))
            ranks = np.flatnonzero(in_batch.is_valid())
            starts = (np.cumsum(sizes) - sizes)[in_batch.drop_null()]
            table = blocks.load(connection, batch).take(starts + places[ranks])
            parts.append(Decisions(batch[0].source, table.append_column("rank", pa.array(ranks))))
    return Page(total, parts)


def _newest_blocks(window: Window, found: list[Head], n_rows: int) -> list[Head]:
    """Leave out the blocks that are too old to hold any of the window's newest `n_rows` decisions."""
    for head in sorted(filter(window.covers, found), key=lambda head: -head.first_at):
        if (n_rows := n_rows - head.n_rows) <= 0:
            return [other for other in found if other.last_at >= head.first_at]
    return found
