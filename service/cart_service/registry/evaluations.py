"""Saved evaluations. Each is kept as it was answered, and sealed by its audit event."""

import uuid
from collections.abc import Callable
from operator import itemgetter
from typing import Any, TypeVar

import sqlalchemy as sa

from cart_service.errors import NotFound
from cart_service.registry import audit
from cart_service.registry.database import Database
from cart_service.registry.queries import PAGE_SIZE, equal_to, first, page
from cart_service.registry.records import Page
from cart_service.registry.schema import evaluations
from cart_service.registry.values import timestamp

Figures = dict[str, Any]  # an evaluation as plain JSON values
Group = TypeVar("Group")

FEWEST_PRIVATE_ROWS = 10  # totals over fewer rows would give single rows away
DETAILS = ("steps", "confusion_matrix", "cutoffs", "calibration", "leaves", "segments")

_SUMMARIES = sa.select(*evaluations.c["id", "dataset", "created_at", "created_by", "summary"])


def save(db: Database, figures: Figures, dataset: str, actor: str) -> Figures:
    """Store an evaluation, and return the members that saving adds to it."""
    if "decided" in figures:  # no erasure of decisions reaches a saved evaluation, so it must tell of no single row
        figures = without_small_groups(figures)
    model, version, n_rows = figures["model"], figures["version"], figures["rows"]
    summary = {name: value for name, value in figures.items() if name not in DETAILS}
    details = {name: figures[name] for name in DETAILS}
    with db.change() as connection:
        added = {"id": uuid.uuid4().hex, "dataset": dataset, "created_at": timestamp(), "created_by": actor}
        row = {"model": model, "version": version, "n_rows": n_rows, "summary": summary, "details": details}
        facts = {"version": version, "subtree": figures["subtree"], "dataset": dataset, "rows": n_rows}
        write = evaluations.insert().values(row | added)
        audit.record(connection, actor, "evaluation.saved", model, added["id"], write, **facts)
    return added


def listing(
    db: Database, model: str, version: int, fewest_rows: int, limit: int = PAGE_SIZE, offset: int = 0
) -> Page[Figures]:
    """List the summaries of those that cover at least so many rows, newest first."""
    wanted = *equal_to(evaluations, model=model, version=version), evaluations.c.n_rows >= fewest_rows
    query = _SUMMARIES.where(*wanted).order_by(evaluations.c.created_at.desc())
    return page(db, query, _figures, limit, offset)


def get(db: Database, model: str, version: int, id: str) -> Figures:
    query = _SUMMARIES.add_columns(evaluations.c.details).filter_by(model=model, version=version, id=id)
    if found := first(db, query, _figures):
        return found
    raise NotFound(f"Version {version} of {model!r} has no evaluation {id!r}.")


def redact(connection: sa.Connection, dataset: str, actor: str) -> None:
    """Remove the small groups from the evaluations of a dataset that is being erased."""
    query = sa.select(*evaluations.c["id", "model", "details"]).where(evaluations.c.dataset == dataset)
    for id, model, details in connection.execute(query).all():
        if (kept := without_small_groups(details)) != details:
            write = evaluations.update().where(evaluations.c.id == id).values(details=kept)
            audit.record(connection, actor, "evaluation.redacted", model, id, write, dataset=dataset)


def without_small_groups(figures: Figures) -> Figures:
    """Leave out the leaves and segments of so few rows that their figures would be those of single rows."""
    parts = {
        name: large_groups(figures[name], itemgetter("rows")) for name in ("leaves", "segments") if figures.get(name)
    }
    return figures | {name: list(map(without_small_groups, groups)) for name, groups in parts.items()}


def large_groups(groups: list[Group], rows_of: Callable[[Group], int]) -> list[Group]:
    """Leave out the small groups. Their total follows by subtraction, so more go until they have enough rows."""
    hidden, n_hidden = set(), 0
    for n_rows, place in sorted((rows_of(group), place) for place, group in enumerate(groups)):
        if n_rows < FEWEST_PRIVATE_ROWS or 0 < n_hidden < FEWEST_PRIVATE_ROWS:
            hidden.add(place)
            n_hidden += n_rows
    return [group for place, group in enumerate(groups) if place not in hidden]


def _figures(summary: Figures, details: Figures | None = None, **columns: Any) -> Figures:
    return columns | summary | (details or {})
