"""What the registry knows of one version: where it came from, and what was decided about it."""

from dataclasses import dataclass

from cart_service.registry import audit, datasets, models, versions
from cart_service.registry.database import Database
from cart_service.registry.records import Dataset, Event, Version
from cart_service.registry.targets import Target

EVERY = 2**31 - 1


@dataclass(frozen=True)
class Provenance:
    version: Version
    dataset: Dataset | None  # None if the version was imported
    events: list[Event]  # newest first, so the last is the training
    audit_head: Event | None  # None if someone has emptied the log
    parent: Version | None


def record_of(db: Database, version: Version) -> Provenance:
    events = audit.of_version(db, version.model, version.version)
    head = next(iter(audit.events(db, limit=1).items), None)
    parent = versions.get(db, version.model, version.parent) if version.parent else None
    dataset = datasets.as_used(db, version.dataset, version.model, version.created_by) if version.dataset else None
    return Provenance(version, dataset, events, head, parent)


def aliases_of(db: Database, version: Version) -> dict[str, Target]:
    """Return the target of each alias that points at this version."""
    targets = models.get(db, version.model).aliases
    return {alias: target for alias, target in targets.items() if target.version == version.version}
