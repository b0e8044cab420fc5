"""Checks the tables that have no seals, since they only restate what sealed rows and events say."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime, timedelta
from typing import Any

import sqlalchemy as sa

from cart_service.errors import Damaged
from cart_service.registry import audit, moves
from cart_service.registry.records import Event
from cart_service.registry.schema import alias_moves, audit_events, jobs, models, versions
from cart_service.registry.values import to_json

ROWS_AT_A_TIME = 5000
# The first release read the clock once for a model and again for its first version, in one transaction.
CREATION_LEEWAY = timedelta(minutes=1)
MANGLED = (Damaged, AttributeError, LookupError, TypeError, ValueError)


def changed_models(connection: sa.Connection) -> Iterator[str]:
    """Check that each model was created with its first version, and that its counter is its last version."""
    version = versions.c
    lasts = sa.select(version.model, sa.func.max(version.version)).group_by(version.model)
    newest = dict(connection.execute(lasts).all())
    firsts = sa.select(version.model, version.created_by, version.created_at).where(version.version == 1)
    makers = {model: rest for model, *rest in connection.execute(firsts)}
    for name, last_version, created_at, created_by in connection.execute(audit.as_stored(models)).all():
        maker, made_at = makers.get(name, (None, None))
        if (last := newest.pop(name, None)) is None:
            yield f"Model {name!r} is stored, but no version made it."
        elif (last_version, created_by) != (last, maker) or not _just_before(created_at, made_at):
            yield f"Model {name!r} was changed outside the service."
    yield from (f"Model {name!r} was deleted outside the service." for name in newest)


def changed_moves(connection: sa.Connection) -> Iterator[str]:
    """Check that each event of an alias has one row in the history, with the same contents."""
    event, n_columns, names = audit_events.c, len(audit_events.c), alias_moves.c.keys()
    of_alias = event.action.startswith("alias.")
    pairs = audit.as_stored(audit_events).add_columns(*audit.as_stored(alias_moves).selected_columns)
    pairs = pairs.outerjoin_from(audit_events, alias_moves, alias_moves.c.event == event.id).where(of_alias)
    for pair in map(tuple, connection.execute(pairs.execution_options(yield_per=ROWS_AT_A_TIME))):
        number, at, actor, action, model, alias, details, *hashes = pair[:n_columns]
        said = Event(number, at, actor, action, model, alias, audit.details_of(details), *hashes)
        if _expected_move(connection, said) != dict(zip(names, pair[n_columns:], strict=True)):
            yield f"The history of alias {alias} of {model!r} does not agree with event {number}."
    unrecorded = ~sa.exists().where(event.id == alias_moves.c.event, of_alias)
    moved = sa.select(alias_moves.c.model, alias_moves.c.alias).where(unrecorded).distinct()
    for model, alias in connection.execute(moved):
        yield f"The history of alias {alias} of {model!r} has a move that no event made."


def changed_jobs(connection: sa.Connection) -> Iterator[str]:
    """Check that each finished job matches one audit event, and that a training's job matches its version."""
    unmatched: Counter[tuple] = Counter(_endings_in_the_log(connection))
    for job in connection.execute(audit.as_stored(jobs).execution_options(yield_per=ROWS_AT_A_TIME)):
        if job.status in ("queued", "running") and job.finished_at is None:
            continue
        if unmatched[ending := _ending(job)]:
            unmatched[ending] -= 1
        else:
            yield f"Job {job.id} did not end as its record says."
    for action, model, subject, *_ in +unmatched:
        yield f"No job stands behind the event {action} for {subject} of {model!r}."
    same = [jobs.c[name].is_not_distinct_from(versions.c[name]) for name in ("dataset", "parent")]
    trainings = sa.select(jobs.c.id).join(versions, versions.c.job == jobs.c.id)
    differing = trainings.where(~sa.and_(*same, jobs.c.settings == versions.c.requested_settings))
    for changed in connection.scalars(differing):
        yield f"Job {changed} does not agree with the version that it trained."


def _just_before(earlier: Any, later: Any) -> bool:
    with suppress(*MANGLED):
        return abs(datetime.fromisoformat(later) - datetime.fromisoformat(earlier)) < CREATION_LEEWAY
    return False


def _expected_move(connection: sa.Connection, event: Event) -> dict[str, Any] | None:
    with suppress(*MANGLED):
        row = moves.row_of(event)
        if event.action == "alias.rolled_back" and row["restores"] is None:  # the first release undid exactly one move
            (undone,) = moves.up_to(connection, row["model"], row["alias"], row["revision"] - 1, 1)
            row["restores"] = vars(moves.before(connection, undone))["revision"]
        return row | {name: to_json(row[name]) for name in ("subtree", "selector") if row[name] is not None}
    return None


def _endings_in_the_log(connection: sa.Connection) -> Iterator[tuple]:
    endings = audit_events.c.action.in_(("version.trained", "version.reproduced", "job.failed", "job.cancelled"))
    query = audit.as_stored(audit_events).where(endings).execution_options(yield_per=ROWS_AT_A_TIME)
    for event in connection.execute(query):
        details, about = audit.details_of(event.details), (event.action, event.model, event.subject)
        match event.action:
            case "version.trained":
                yield *about, event.actor, str(details.get("job"))
            case "version.reproduced":
                yield *about, event.actor, _verdict(details)
            case "job.failed":
                yield *about, event.actor, str(details.get("status"))
            case _:
                yield about


def _ending(job: sa.Row) -> tuple:
    """Return what `_endings_in_the_log` gives for this job's event."""
    match job.status, job.kind:
        case "succeeded", "train":
            return "version.trained", job.model, str(job.version), job.created_by, job.id
        case "succeeded", "reproduce":
            verdict = _verdict(audit.details_of(job.result))
            return "version.reproduced", job.model, str(job.version), job.created_by, verdict
        case "failed", _:
            return "job.failed", job.model, job.id, job.created_by, str(job.error_status)
    return f"job.{job.status}", job.model, job.id


def _verdict(reproduction: dict[str, Any]) -> str:
    return to_json([reproduction.get(name) for name in audit.OF_REPRODUCTION])
