"""Who counts as a second person. The registry knows keys and not people, so it goes by who made which key."""

from collections.abc import Iterable
from dataclasses import dataclass

import sqlalchemy as sa

from cart_service.errors import Forbidden
from cart_service.registry import audit, keys
from cart_service.registry.schema import api_keys, audit_events, versions


@dataclass(frozen=True)
class Approval:
    proposal_id: int
    approved_by: str


def check(connection: sa.Connection, model: str, approver: str, proposer: str, new_versions: Iterable[int]) -> None:
    """Refuse an approver who could be the proposer, or the trainer of a version that would start to serve."""
    if cause := _why_not(connection, model, approver, proposer, new_versions):
        raise Forbidden(f"This needs a second person, and {cause}", code="not_a_second_person")


def _why_not(
    connection: sa.Connection, model: str, approver: str, proposer: str, new_versions: Iterable[int]
) -> str | None:
    added = sa.select(*versions.c["version", "created_by", "origin"]).filter_by(model=model)
    parts = {}
    for version, actor, origin in connection.execute(added.where(versions.c.version.in_(new_versions))):
        if origin and origin["created_by"] == approver:
            return f"{approver!r} trained version {version} in another registry, as its bundle says."
        parts[actor] = f"{'imported' if origin else 'trained'} version {version}"
    parts[proposer] = "proposed it"
    line = _makers(connection, approver)
    if approver in parts:
        return f"{approver!r} {parts[approver]}."
    for maker in line[1:]:
        # All keys descend from the one that the local caller made, so only that first key counts as the same person.
        if maker in parts and (maker != keys.LOCAL_ACTOR or maker == line[1]):
            return f"the key {approver!r} comes from {maker!r}, who {parts[maker]}."
    since = _guarded_since(connection, model)
    proposing = _holders(connection, _makers(connection, proposer), since)
    if shared := [holder for holder in _holders(connection, line, since) if holder in proposing]:
        made = " and ".join(repr(key) for key in (proposer, approver) if key != shared[0])
        return (
            f"{shared[0]!r} is behind {made}, made after approvals were turned on, so one person may hold both keys. "
            "Use a key that is older, or one that another admin or `cart keys create` made."
        )
    return None


def _makers(connection: sa.Connection, actor: str) -> list[str]:
    """List the actor, the key that made it, and so on, up to a key that `cart keys create` made."""
    line = [actor]
    while maker := connection.scalar(sa.select(api_keys.c.created_by).filter_by(name=line[-1])):
        if maker.startswith(keys.COMMAND_PREFIX) or maker in line:
            break
        line.append(maker)
    return line


def _holders(connection: sa.Connection, line: list[str], since: int) -> list[str]:
    """List those who may hold the key that starts `line`.

    A key that was made under approvals counts as its maker too. Otherwise one admin could make two keys, and use both.
    """
    event = audit_events.c
    made = sa.select(event.subject).where(event.action == "key.created", event.id > since)
    recent = set(connection.scalars(made))
    return line[: next((place + 1 for place, key in enumerate(line) if key not in recent), len(line))]


def _guarded_since(connection: sa.Connection, model: str) -> int:
    """Return the id of the event that last turned approvals on."""
    changes = audit.as_stored(audit_events).where(
        audit_events.c.model == model, audit_events.c.action == "policy.changed"
    )
    since = 0
    for event in connection.execute(changes.order_by(audit_events.c.id.desc())).all():
        if not audit.details_of(event.details).get("approvals"):
            break
        since = event.id
    return since
