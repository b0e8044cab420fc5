"""Turning rows into records and pages."""

from collections.abc import Callable
from dataclasses import fields
from typing import Any, TypeVar

import sqlalchemy as sa

from cart_service.registry.records import Page

T = TypeVar("T")
PAGE_SIZE = 100


def select_fields(table: sa.Table, record: type) -> sa.Select:
    """Select the columns that `record` has as fields, in its order."""
    return sa.select(*(table.c[field.name] for field in fields(record)))


def equal_to(table: sa.Table, **values: Any) -> list[sa.ColumnElement[bool]]:
    """Return a condition for each filter that was given."""
    return [table.c[name] == value for name, value in values.items() if value is not None]


def count_of(connection: sa.Connection, query: sa.Select) -> int:
    count = query.with_only_columns(sa.func.count(), maintain_column_froms=True).order_by(None)
    return connection.execute(count).scalar_one()


def first(connection: sa.Connection, query: sa.Select, build: Callable[..., T]) -> T | None:
    row = connection.execute(query).mappings().first()
    return build(**row) if row else None


def page(connection: sa.Connection, query: sa.Select, build: Callable[..., T], limit: int, offset: int) -> Page[T]:
    total = count_of(connection, query)
    rows = connection.execute(query.limit(limit).offset(offset)).mappings().all()
    return Page(total, [build(**row) for row in rows])
