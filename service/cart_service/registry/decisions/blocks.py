"""How decisions are kept: many to a row of the database, by column, with an index of their ids."""

import time
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from itertools import chain, groupby, pairwise
from typing import Any, NamedTuple

import numpy as np
import orjson
import pyarrow as pa
import pyarrow.compute as pc
import sqlalchemy as sa

from cart_service.registry.database import PADDING, Reader, insert_many
from cart_service.registry.decisions.schema import blocks, contents, index, outcomes
from cart_service.registry.queries import in_batches

# A user's column may have any name, so each kind of them has a prefix.
INPUT, KEPT, PROBABILITY, OUTCOME = "input:", "kept:", "probability:", "outcome:"
# Every block opens with these columns, which are all that a search reads. `row` is the place in the request, from 1.
KEYS = pa.schema({"at": "int64", "row": "int32", "request_id": "string", "id": "string"})

FEWEST_PACKED_ROWS = 1024
MOST_BLOCK_ROWS, MOST_BLOCK_BYTES = 4096, 2**22  # a look-up and an erasure unpack a whole block
MOST_BATCH_BLOCKS, MOST_BATCH_BYTES = 2048, 2**24
BUCKETS = 64

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_COMPRESSED = pa.ipc.IpcWriteOptions(compression="zstd", use_threads=False)
_WHOLE = pa.ipc.IpcReadOptions(use_threads=False)
_KEYS_ONLY = pa.ipc.IpcReadOptions(use_threads=False, included_fields=list(range(len(KEYS))))


class Source(NamedTuple):
    """What the decisions of a block have in common."""

    model: str
    kind: str
    version: int
    alias: str | None
    side: str | None


class Head(NamedTuple):
    """A stored block, without its decisions."""

    id: int
    source: Source
    is_packed: bool
    first_at: int
    last_at: int
    n_rows: int
    n_bytes: int


@dataclass(slots=True)
class Block:
    """A block on its way into the database."""

    row: dict[str, Any]
    contents: bytes | None = None
    hashes: np.ndarray | None = None
    outcomes: bytes | None = None


def microseconds(moment: datetime) -> int:
    return (moment - _EPOCH) // timedelta(microseconds=1)


def now() -> int:
    return time.time_ns() // 1000


def moment_at(microseconds: int) -> datetime:
    return _EPOCH + timedelta(microseconds=microseconds)


def loose(source: Source, columns: dict[str, list[Any]], types: list[str]) -> Block:
    """Keep a few decisions as JSON: Arrow would take longer than predicting them did. `types` are Arrow's names."""
    data, at = orjson.dumps([types, columns]), columns["at"]
    return Block(_row(source, False, at[0], at[0], len(at), len(data), data))


def packed(source: Source, table: pa.Table) -> Iterator[Block]:
    """Cut a table of decisions, and of their outcomes if it has any, into blocks of even size."""
    n_blocks = max(-(-len(table) // MOST_BLOCK_ROWS), -(-table.nbytes // MOST_BLOCK_BYTES))
    size, known = -(-len(table) // max(n_blocks, 1)), named(table, OUTCOME)
    for start in range(0, len(table), max(size, 1)):
        part = table.slice(start, size).combine_chunks()
        first, last = pc.min_max(part["at"]).as_py().values()
        row = _row(source, True, first, last, len(part), part.nbytes, None)
        hashes = np.concatenate([hashes_of(part["id"]), hashes_of(part["request_id"].unique())])
        yield Block(row, encode(part.drop_columns(known)), hashes, encode(part.select(known)) if known else None)


def insert(connection: sa.Connection, new: Sequence[Block]) -> None:
    if rows := [block.row for block in new if block.hashes is None]:
        connection.execute(blocks.insert(), rows)
    entries = []
    for block in new:
        if block.hashes is not None:
            id = connection.scalar(blocks.insert().returning(blocks.c.id), block.row)
            connection.execute(contents.insert(), {"block": id, "data": block.contents})
            entries += [(block.row["model"], bucket, id, part.tobytes()) for bucket, part in _by_bucket(block.hashes)]
            if block.outcomes:
                connection.execute(outcomes.insert(), {"block": id, "written_at": now(), "data": block.outcomes})
    if entries:
        insert_many(connection, index, entries)


def delete(connection: sa.Connection, old: Sequence[Head]) -> None:
    """Delete a batch of one model's blocks."""
    ids, indexed = [head.id for head in old], [head.id for head in old if head.is_packed]
    entries = index.c.model == old[0].source.model, index.c.bucket.in_(range(BUCKETS)), index.c.block.in_(indexed)
    connection.execute(index.delete().where(*entries))
    connection.execute(contents.delete().where(contents.c.block.in_(indexed)))
    connection.execute(outcomes.delete().where(outcomes.c.block.in_(ids)))
    connection.execute(blocks.delete().where(blocks.c.id.in_(ids)))


def scrub(connection: sa.Connection) -> None:
    """Write SQLite's table of blocks anew. Loose ones have no padding, so its pages may hold copies of deleted ones."""
    if connection.dialect.name == "sqlite":
        rows = list(map(tuple, connection.execute(sa.select(blocks))))
        connection.execute(blocks.delete())
        if rows:
            insert_many(connection, blocks, rows)


def heads(db: Reader, *conditions: sa.ColumnElement[bool]) -> list[Head]:
    query = sa.select(*blocks.c[("id", *Source._fields, *Head._fields[2:])]).where(*conditions)
    return [Head(row[0], Source(*row[1:6]), *row[6:]) for row in db.execute(query).all()]


def batches(found: Iterable[Head]) -> Iterator[list[Head]]:
    """Group blocks by their source, oldest first, into as many at a time as memory should hold."""
    by_source: dict[Source, list[Head]] = defaultdict(list)
    for head in sorted(found, key=lambda head: (head.first_at, head.id)):
        by_source[head.source].append(head)
    for of_source in by_source.values():
        yield from in_batches(of_source, lambda head: head.n_bytes, MOST_BATCH_BYTES, MOST_BATCH_BLOCKS)


def load(db: Reader, batch: Sequence[Head]) -> pa.Table:
    """Read the decisions of these blocks, in order, with their outcomes."""
    table = joined(_tables(db, batch, keys_only=False))
    if stored := data_of(db, outcomes.c.block, batch):
        # A block with no outcomes has only this column, and gets nulls for the others.
        parts = (decode(stored[head.id]) if head.id in stored else _rows_of(head) for head in batch)
        known = joined(parts)
        for name in named(known, OUTCOME):
            table = table.append_column(name, known[name])
    return table


def load_keys(connection: sa.Connection, batch: Sequence[Head]) -> pa.Table:
    """Read the `KEYS` of these blocks, with each decision's `block` and its `place` there."""
    table, sizes = joined(_tables(connection, batch, keys_only=True)), [head.n_rows for head in batch]
    places = np.arange(len(table)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    ids = np.repeat([head.id for head in batch], sizes)
    return table.append_column("block", pa.array(ids)).append_column("place", pa.array(places))


def indexed_with(connection: sa.Connection, model: str, texts: pa.Array) -> set[int]:
    """Return the packed blocks that may hold one of these ids or request ids."""
    found = set()
    for bucket, wanted in _by_bucket(hashes_of(texts)):
        query = sa.select(index.c.block, index.c.hashes).where(index.c.model == model, index.c.bucket == bucket)
        if entries := connection.execute(query).all():
            ids, parts = zip(*entries, strict=True)
            places = np.flatnonzero(np.isin(np.frombuffer(b"".join(parts), wanted.dtype), wanted))
            ends = np.cumsum(list(map(len, parts))) // wanted.itemsize
            found.update(np.unique(np.take(ids, np.searchsorted(ends, places, "right"))).tolist())
    return found


def hashes_of(texts: pa.Array | pa.ChunkedArray) -> np.ndarray:
    return np.fromiter(map(zlib.crc32, texts.drop_null().cast(pa.binary()).to_numpy(zero_copy_only=False)), "<u4")


def data_of(db: Reader, block_id: sa.Column, batch: Sequence[Head]) -> dict[int, bytes]:
    query = sa.select(block_id, block_id.table.c.data).where(block_id.in_([head.id for head in batch]))
    return dict(db.execute(query).all()) if batch else {}


def named(table: pa.Table, prefix: str) -> list[str]:
    return [name for name in table.column_names if name.startswith(prefix)]


def joined(parts: Iterable[pa.Table]) -> pa.Table:
    """Stack tables. A column that some lack is null there, and one whose type differs between them becomes text."""
    parts = list(parts)
    try:
        return pa.concat_tables(parts, promote_options="permissive")
    except (pa.ArrowTypeError, pa.ArrowInvalid):
        types = defaultdict(set)
        for field in chain.from_iterable(part.schema for part in parts):
            types[field.name].add(field.type)
        common = {name: found.pop() if len(found) == 1 else pa.string() for name, found in types.items()}
        return joined(part.cast(pa.schema({name: common[name] for name in part.column_names})) for part in parts)


def encode(table: pa.Table) -> bytes:
    with pa.ipc.new_stream(sink := pa.BufferOutputStream(), table.schema, options=_COMPRESSED) as writer:
        writer.write_table(table)
    return PADDING + sink.getvalue()


def decode(data: bytes, options: pa.ipc.IpcReadOptions = _WHOLE) -> pa.Table:
    return pa.ipc.open_stream(memoryview(data)[len(PADDING) :], options=options).read_all()


def _row(source: Source, *about: Any) -> dict[str, Any]:
    return dict(zip((*Source._fields, *Head._fields[2:], "data"), (*source, *about), strict=True))


def _rows_of(head: Head) -> pa.Table:
    return pa.table({"row": pa.nulls(head.n_rows)})


def _tables(db: Reader, batch: Sequence[Head], keys_only: bool) -> Iterator[pa.Table]:
    stored = data_of(db, blocks.c.id, [head for head in batch if not head.is_packed])
    stored |= data_of(db, contents.c.block, [head for head in batch if head.is_packed])
    for is_packed, run in groupby(batch, lambda head: head.is_packed):
        of_run = (stored.pop(head.id) for head in run)
        if is_packed:
            yield from (decode(data, _KEYS_ONLY if keys_only else _WHOLE) for data in of_run)
            continue
        for (types, names), alike in groupby(map(orjson.loads, of_run), lambda block: (block[0], list(block[1]))):
            requests = [columns for _, columns in alike]
            wanted = list(zip(names, types, strict=True))[: len(KEYS) if keys_only else None]
            yield pa.table(
                {name: pa.array([value for each in requests for value in each[name]], kind) for name, kind in wanted}
            )


def _by_bucket(hashes: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
    """A hash's first bits name its bucket, so that sorting them groups them."""
    hashes = np.sort(hashes)
    edges = np.searchsorted(hashes, np.arange(BUCKETS + 1) * (2**32 // BUCKETS)).tolist()
    return ((bucket, hashes[start:end]) for bucket, (start, end) in enumerate(pairwise(edges)) if start < end)
