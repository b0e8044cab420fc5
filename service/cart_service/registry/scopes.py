"""What a key that is limited to some models may see of the registry."""

from collections.abc import Sequence
from dataclasses import dataclass

import sqlalchemy as sa

from cart_service.registry.database import Reader
from cart_service.registry.schema import api_keys, audit_events, jobs

Conditions = list[sa.ColumnElement[bool]]


@dataclass(frozen=True)
class Scope:
    """An actor and its models: each a name, or the start of one and then `*`. None stands for all."""

    actor: str = ""
    models: Sequence[str] | None = None

    @property
    def is_limited(self) -> bool:
        return self.models is not None

    def covers(self, model: str) -> bool:
        """`model` may itself be a pattern, all of whose names must then be covered."""
        return self.models is None or any(
            model.startswith(pattern[:-1]) if pattern.endswith("*") else model == pattern for pattern in self.models
        )

    def covers_all(self, models: Sequence[str] | None) -> bool:
        return not self.is_limited if models is None else all(map(self.covers, models))

    def on(self, model: sa.ColumnElement[str]) -> Conditions:
        """Return `covers` in SQL. LIKE would not do, since SQLite's ignores case."""
        if self.models is None:
            return []
        starts = [pattern[:-1] for pattern in self.models if pattern.endswith("*")]
        return [sa.or_(model.in_(self.models), *(sa.func.substr(model, 1, len(start)) == start for start in starts))]

    def arrivals(self) -> sa.Subquery:
        """Select each time that a dataset came into the scope: the actor stored it, or a job of its models read it."""
        event, of_models = audit_events.c, self.on(jobs.c.model)
        stored = sa.select(event.subject.label("dataset"), event.at, event.actor).where(*self._storings)
        read = (
            sa.select(dataset, jobs.c.created_at, jobs.c.created_by).where(dataset.is_not(None), *of_models)
            for dataset in (jobs.c.dataset, jobs.c.validation_dataset)
        )
        return sa.union_all(stored, *read).subquery()

    def on_events(self, connection: sa.Connection) -> Conditions:
        """Keep the events of its models and of the keys that it covers, and those that store or erase its datasets."""
        if self.models is None:
            return []
        event, arrival = audit_events.c, self.arrivals().c
        every_key = connection.execute(sa.select(api_keys.c.name, api_keys.c.models))
        keys = [name for name, models in every_key if self.covers_all(models)]
        had_arrived = sa.exists().where(arrival.dataset == event.subject, arrival.at <= event.at)
        visible = (
            *self.on(event.model),
            event.action.startswith("key.") & event.subject.in_(keys),
            sa.and_(*self._storings),
            (event.action == "dataset.erased") & had_arrived,
        )
        return [sa.or_(*visible)]

    @property
    def _storings(self) -> Conditions:
        return [audit_events.c.actor == self.actor, audit_events.c.action == "dataset.stored"]


EVERYTHING = Scope()


def of_actor(db: Reader, actor: str) -> Scope:
    """A key's models never change, and an actor that has no key is not limited."""
    return Scope(actor, db.scalar(sa.select(api_keys.c.models).where(api_keys.c.name == actor)))
