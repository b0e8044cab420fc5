"""Purging an archived version: its artifact goes, and its record, its steps and its number stay."""

from contextlib import suppress
from typing import Any

import numpy as np
import sqlalchemy as sa

from cart_engine.trees.steps import Scores, Steps
from cart_service.errors import Conflict, Damaged
from cart_service.registry import audit, blobs, space, steps, versions
from cart_service.registry.database import Database
from cart_service.registry.queries import equal_to
from cart_service.registry.records import Version
from cart_service.registry.schema import chunks
from cart_service.registry.schema import versions as table
from cart_service.registry.values import timestamp

SHRINK_SECONDS = 2.0  # how long to wait for open reads; after that, the file shrinks at a later checkpoint


def purge(db: Database, model: str, number: int, actor: str, reason: str | None = None) -> Version:
    """Delete the artifact, unless another version has the same one. A second call finishes an interrupted purge."""
    version = versions.get(db, model, number)
    if version.archived_at is None:
        raise Conflict(f"Version {number} is not archived. Archive it first.")
    scores = None if version.purged_at else _scores_of(db, version)
    unpurged = *equal_to(table, model=model, version=number), table.c.purged_at.is_(None)
    with db.change() as connection:
        if connection.scalar(sa.select(table.c.version).where(*unpurged)):
            write = table.update().where(*unpurged).values(purged_at=timestamp(), step_scores=scores)
            facts = {"digest": version.digest, "bytes": version.artifact_bytes, "reason": reason}
            audit.record(connection, actor, "version.purged", model, number, write, **facts)
    blobs.delete_unused(db, chunks.c.kind == "artifact", chunks.c.digest == version.digest)
    space.give_back(db)
    space.flush_journal(db, SHRINK_SECONDS)
    return versions.get(db, model, number)


def steps_of(db: Database, version: Version) -> Steps:
    """Put a purged version's pruning sequence together again."""
    which: dict[str, Any] = {"model": version.model, "version": version.version}
    columns = steps.read(db, **which)
    kept = db.scalar(sa.select(table.c.step_scores).filter_by(**which)) or {}
    if version.subtree.cv_score is None:
        return Steps(columns, None)
    metrics = {name: np.array(scores, float) for name, scores in kept.get("metrics", {}).items()}
    paired = None if kept.get("paired_error") is None else np.array(kept["paired_error"], float)
    by_repeat = tuple(kept.get("best_by_repeat", ()))
    return Steps(columns, Scores(columns["cv_score"], columns["cv_se"], metrics, paired, by_repeat))


def _scores_of(db: Database, version: Version) -> dict[str, Any] | None:
    """Return what the artifact knows of its steps beyond their rows. One that does not load can still be purged."""
    with suppress(Damaged):
        if scores := versions.load(db, version).steps.scores:
            return {name: getattr(scores, name) for name in ("metrics", "paired_error", "best_by_repeat")}
    return None
