"""Turning rows into records, pages and batches."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import fields
from math import inf
from typing import Any, TypeVar

import sqlalchemy as sa

from cart_service.registry.database import Reader
from cart_service.registry.records import Page

T = TypeVar("T")
PAGE_SIZE = 100


def select_fields(table: sa.Table, record: type) -> sa.Select:
    """Select the columns that `record` has as fields, in its order."""
    return sa.select(*(table.c[field.name] for field in fields(record)))


def equal_to(table: sa.Table, **values: Any) -> list[sa.ColumnElement[bool]]:
    """Return a condition for each filter that was given."""
    return [table.c[name] == value for name, value in values.items() if value is not None]


def count_of(db: Reader, query: sa.Select) -> int:
    count = query.with_only_columns(sa.func.count(), maintain_column_froms=True).order_by(None)
    return db.execute(count).scalar_one()


def first(db: Reader, query: sa.Select, build: Callable[..., T]) -> T | None:
    row = db.execute(query).mappings().first()
    return build(**row) if row else None


def page(db: Reader, query: sa.Select, build: Callable[..., T], limit: int, offset: int) -> Page[T]:
    total = count_of(db, query)
    rows = db.execute(query.limit(limit).offset(offset)).mappings().all()
    return Page(total, [build(**row) for row in rows])


def in_batches(items: Iterable[T], bytes_of: Callable[[T], int], enough: int, most: float = inf) -> Iterator[list[T]]:
    """End each batch once it has `enough` bytes, or the `most` items."""
    batch, size = [], 0
    for item in items:
        batch.append(item)
        if (size := size + bytes_of(item)) >= enough or len(batch) == most:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch
