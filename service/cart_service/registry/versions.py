"""Versions: written once, with their artifact and their steps, in one transaction."""

from collections.abc import Callable
from dataclasses import dataclass, fields
from functools import partial
from typing import Any, TypeVar

import sqlalchemy as sa

from cart_engine import Model
from cart_service.contract.settings import PRODUCTION
from cart_service.errors import Conflict, Gone, NotFound
from cart_service.registry import aliases, artifacts, audit, blobs, jobs, models, proposals, schema, steps
from cart_service.registry.database import Database
from cart_service.registry.queries import PAGE_SIZE, equal_to, first, page
from cart_service.registry.records import Choice, Job, Origin, Page, Version, VersionSummary
from cart_service.registry.schema import fingerprints, versions
from cart_service.registry.targets import Destination
from cart_service.registry.values import timestamp

V = TypeVar("V", bound=VersionSummary)


@dataclass(frozen=True)
class Fit:
    """What a training gives the registry. `description` holds the columns of `versions` that come from the model."""

    artifact: blobs.Blob
    fingerprint: str
    steps: steps.Columns
    subtree: Choice
    best_cv_score: float | None
    description: dict[str, Any]


def add(db: Database, job: Job, fit: Fit) -> int | None:
    """Store the job's version. Return None if the job has ended meanwhile: it was cancelled, or it ran twice."""
    own = {"dataset": job.dataset, "parent": job.parent, "job": job.id}
    with blobs.staged(db, fit.artifact), db.change() as connection:
        if not jobs.succeed(connection, job):
            return None
        number = _insert(connection, job.model, fit, job.created_by, "version.trained", own)
        connection.execute(schema.jobs.update().where(schema.jobs.c.id == job.id).values(version=number))
        if number == 1 and aliases.may_move_alone(connection, job.model, job.created_by):
            change = aliases.Change(job.model, PRODUCTION, job.created_by, "The first version of the model.")
            aliases.point(connection, change, Destination(number, fit.subtree, {}, fit.best_cv_score))
    return number


def add_imported(db: Database, model: str, fit: Fit, origin: Origin, actor: str) -> int:
    """Store a version from a bundle. No alias moves, since a bundle does not say which subtree was serving."""
    with blobs.staged(db, fit.artifact), db.change() as connection:
        return _insert(connection, model, fit, actor, "version.imported", {"origin": origin})


def _insert(
    connection: sa.Connection, model: str, fit: Fit, actor: str, action: audit.Action, source: dict[str, Any]
) -> int:
    """Write the model's next version. `source` has the columns that say where it came from."""
    number = models.next_version(connection, model, actor, now := timestamp())
    note, digest = fit.description["requested_settings"].get("note"), fit.artifact.digest
    facts = source | {"digest": digest, "engine_version": fit.description["engine_version"], "note": note}
    row = {
        "model": model,
        "version": number,
        "n_steps": len(fit.steps["cp"]),
        "subtree": fit.subtree,
        "created_at": now,
        "created_by": actor,
        "artifact_bytes": fit.artifact.size,
        "steps_digest": steps.digest(fit.steps),
    }
    blobs.complete(connection, fit.artifact)
    artifacts.record_fingerprint(connection, digest, fit.fingerprint)
    steps.insert(connection, model, number, fit.steps)
    write = versions.insert().values(fit.description | facts | row)
    audit.record(connection, actor, action, model, number, write, **facts, fingerprint=fit.fingerprint)
    return number


def add_reproduction(db: Database, job: Job, result: dict[str, Any]) -> None:
    with db.change() as connection:
        if jobs.succeed(connection, job, result):
            facts = {name: result[name] for name in audit.OF_REPRODUCTION}
            audit.record(connection, job.created_by, "version.reproduced", job.model, result["version"], **facts)


def get(db: Database, model: str, version: int) -> Version:
    if found := first(db, _select(Version).filter_by(model=model, version=version), partial(_build, Version)):
        return found
    raise NotFound(f"Model {model!r} has no version {version}.")


def find(db: Database, model: str, ref: str) -> Version:
    """Get the version that a number, an alias or `latest` refers to."""
    return get(db, model, models.resolve(db, model, ref).version)


def dataset_of(version: VersionSummary) -> str:
    if version.dataset is None:
        raise Gone(
            f"Version {version.version} of {version.model!r} was imported, and a bundle holds no training rows. "
            "Retrain it on new data, or reproduce it where it was trained."
        )
    return version.dataset


def purged(model: str, version: int) -> Gone:
    return Gone(f"Version {version} of {model!r} was purged. Only its record and its steps are left.")


def load(db: Database, version: Version, on_load: Callable[[], None] = lambda: None) -> Model:
    if version.purged_at:
        raise purged(version.model, version.version)
    return artifacts.load_on_demand(db, version.digest, on_load)


def artifact(db: Database, version: VersionSummary) -> bytes:
    return blobs.read(db, "artifact", version.digest)


def listing(db: Database, model: str, limit: int = PAGE_SIZE, offset: int = 0) -> Page[VersionSummary]:
    query = _select(VersionSummary).where(versions.c.model == model)
    models.require(db, model)
    newest_first = query.order_by(versions.c.version.desc())
    return page(db, newest_first, partial(_build, VersionSummary), limit, offset)


def numbers_in_use(db: Database, model: str) -> list[int]:
    query = sa.select(versions.c.version).where(versions.c.model == model, versions.c.archived_at.is_(None))
    return list(db.scalars(query.order_by(versions.c.version)))


def archive(db: Database, model: str, version: int, actor: str, reason: str | None = None) -> Version:
    alias = schema.aliases.c
    on_either_side = (alias.version == version) | (alias.challenger_version == version)
    pointing = sa.select(alias.name).where(alias.model == model, on_either_side).order_by(alias.name)
    with db.change() as connection:
        if names := ", ".join(map(repr, connection.scalars(pointing))):
            raise Conflict(f"Version {version} serves under the alias {names}. Move or remove that first.")
        live = *equal_to(versions, model=model, version=version), versions.c.archived_at.is_(None)
        if connection.scalar(sa.select(versions.c.version).where(*live)):
            write = versions.update().where(*live).values(archived_at=timestamp())
            audit.record(connection, actor, "version.archived", model, version, write, reason=reason)
            cause = f"Version {version} was archived."
            proposals.lapse(connection, model, actor, cause, lambda it: it.move and version in it.move.target.versions)
    return get(db, model, version)


def _select(record: type[VersionSummary]) -> sa.Select:
    of_artifact = sa.select(fingerprints.c.fingerprint).where(fingerprints.c.digest == versions.c.digest)
    own = (versions.c[field.name] for field in fields(record) if field.name in versions.c)
    return sa.select(*own, of_artifact.scalar_subquery().label("fingerprint"))


def _build(record: type[V], subtree: dict[str, Any], **columns: Any) -> V:
    if columns.get("origin"):
        columns["origin"] = Origin(**columns["origin"])
    return record(subtree=Choice(**subtree), **columns)
