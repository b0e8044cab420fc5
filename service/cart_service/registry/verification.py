"""Checks the audit chain, and everything stored against it."""

from collections.abc import Iterator
from functools import cache
from itertools import chain, islice

import sqlalchemy as sa

from cart_service.errors import Damaged
from cart_service.registry import artifacts, audit, blobs, consistency, steps
from cart_service.registry.database import Database, tolerating_bad_text
from cart_service.registry.records import Verification
from cart_service.registry.schema import audit_events, audit_head, datasets, fingerprints, versions

MOST_PROBLEMS = 100
DOES_NOT_LOAD = "does not load"
Subject = tuple[str, str | None, str]  # kind, model, name


def verify(db: Database, kept_head: str | None = None) -> Verification:
    """Check the whole registry. `kept_head` is an earlier head hash, which the chain must still pass through."""
    with db.snapshot() as connection, tolerating_bad_text(connection):
        walk = _Walk(connection, kept_head and kept_head.strip().lower())
        problems = chain(
            walk.problems,
            _changed_rows(connection, walk.seals),
            consistency.changed_models(connection),
            consistency.changed_moves(connection),
            consistency.changed_jobs(connection),
            _changed_contents(connection),
        )
        found = list(islice(problems, MOST_PROBLEMS))
    return Verification(not found, walk.head, walk.count, found)


class _Walk:
    """One pass over the chain, which also learns the last seal of every subject."""

    def __init__(self, connection: sa.Connection, kept_head: str | None) -> None:
        self.problems: list[str] = []
        self.seals: dict[Subject, str] = {}
        self.head, self.count = audit.GENESIS, 0
        last, last_at, passed_kept_head = 0, "", kept_head in (None, audit.GENESIS)
        query = audit.as_stored(audit_events).order_by(audit_events.c.id).execution_options(yield_per=5000)
        for *columns, stored_hash in connection.execute(query):
            number, last_at, _, action, model, subject, _, before, after = columns
            if number != last + 1:
                self.problems.append(f"Events are missing between {last} and {number}.")
            elif audit.link(self.head, columns) != stored_hash:
                self.problems.append(f"Event {number} was edited or moved.")
            about = str(action).partition(".")[0], model, str(subject)
            if before != self.seals.pop(about, None):
                self.problems.append(f"{_name(about)} was changed outside the service, before event {number}.")
            if after:
                self.seals[about] = after
            passed_kept_head = passed_kept_head or stored_hash == kept_head
            last, self.head, self.count = number, str(stored_hash), self.count + 1
        if connection.execute(sa.select(audit_head)).all() != [(last, last_at, self.head)]:
            self.problems.append(f"The log ends at event {last}, which is not its recorded head.")
        if not passed_kept_head:
            self.problems.append(f"No event has the hash {kept_head}: the log was cut short or rewritten.")


def _changed_rows(connection: sa.Connection, seals: dict[Subject, str]) -> Iterator[str]:
    for kind, column in audit.SEALED.items():
        for row in connection.execute(audit.as_stored(column.table).execution_options(yield_per=100)).mappings():
            subject = kind, row.get("model"), str(row[column.name])
            if (sealed := seals.pop(subject, None)) is None:
                yield f"{_name(subject)} is stored, but no event made it."
            elif sealed != audit.seal(row):
                yield f"{_name(subject)} was changed outside the service."
    yield from (f"{_name(subject)} was deleted outside the service." for subject in seals)


def _changed_contents(connection: sa.Connection) -> Iterator[str]:
    stored_fingerprints = dict(connection.execute(audit.as_stored(fingerprints)).all())

    @cache
    def fault_of(digest: str) -> str | None:
        try:
            fingerprint = artifacts.load(connection, digest).fingerprint
        except Damaged:
            return DOES_NOT_LOAD if _is_sound(connection, "artifact", digest) else "does not match its digest"
        if fingerprint != stored_fingerprints.get(digest):
            return "does not have the fingerprint that is stored for it"
        return None

    row = versions.c
    query = sa.select(row.model, row.version, row.digest, row.steps_digest, row.archived_at, row.purged_at)
    for model, version, digest, steps_digest, archived_at, purged_at in connection.execute(query).all():
        # An artifact that was faulty when stored cannot be repaired, so archiving its version ends the report.
        if not purged_at and (fault := fault_of(digest)) and not (fault == DOES_NOT_LOAD and archived_at):
            yield f"The artifact of version {version} of {model!r} {fault}."
        if steps.stored_digest(connection, model, version) != steps_digest:
            yield f"The step rows of version {version} of {model!r} were changed."
    for model, version in steps.without_a_version(connection):
        yield f"There are step rows for version {version} of {model!r}, which is not stored."
    for digest in connection.scalars(sa.select(datasets.c.id).where(datasets.c.erased_at.is_(None))).all():
        if not _is_sound(connection, "dataset", digest):
            yield f"The rows of dataset {digest} do not match its hash."


def _is_sound(connection: sa.Connection, kind: blobs.Kind, digest: str) -> bool:
    return blobs.digest_of(blobs.pieces(connection, kind, digest)) == digest


def _name(subject: Subject) -> str:
    kind, model, name = subject
    return f"{kind.capitalize()} {name}" + (f" of {model!r}" if model else "")
