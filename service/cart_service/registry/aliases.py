"""Aliases: where each points, its history, and the one gate that every move passes."""

from dataclasses import dataclass, replace
from datetime import datetime
from typing import NoReturn

import sqlalchemy as sa

from cart_service.errors import Conflict, Forbidden, NotFound
from cart_service.registry import approvers, audit, compatibility, keys, models, moves, policies, proposals, targets
from cart_service.registry.approvers import Approval
from cart_service.registry.database import Database, Reader
from cart_service.registry.proposals import NeedsApproval
from cart_service.registry.queries import PAGE_SIZE, page
from cart_service.registry.records import Page
from cart_service.registry.schema import alias_moves, aliases, versions
from cart_service.registry.targets import NOWHERE, Destination, Move, Target
from cart_service.registry.values import timestamp


@dataclass(frozen=True)
class Change:
    """Who moves which alias, and why. With `expected_revision`, only if nobody has moved it since."""

    model: str
    alias: str
    actor: str
    reason: str
    expected_revision: int | None = None
    allow_incompatible: bool = False

    def after(self, last: Move | None) -> "Change":
        """Make the change fail if the alias moves after `last`, unless it already expects a revision."""
        revision = last.revision if last else 0
        return replace(self, expected_revision=revision) if self.expected_revision is None else self


def move(db: Database, change: Change, destination: Destination) -> Move:
    with db.change() as connection:
        done = _already_done(connection, change, "alias.moved")
        if done and done.target == destination.target:
            return done
        return point(connection, change, destination)


def remove(db: Database, change: Change) -> Move:
    with db.change() as connection:
        if done := _already_done(connection, change, "alias.removed"):
            return done
        if models.target_of(connection, change.model, change.alias) is None:
            models.no_such_alias(connection, change.model, change.alias)
        return point(connection, change, NOWHERE)


def roll_back(db: Database, change: Change) -> Move:
    """Undo the last move that has not been undone, so a second rollback goes further back."""
    with db.change() as connection:
        if done := _already_done(connection, change, "alias.rolled_back"):
            return done
        if (back := rollback_target(connection, change.model, change.alias)) is None:
            _check_revision(change, moves.last(connection, change.model, change.alias))
            nothing_to_undo(change.alias)
        return point(connection, change, Destination.of(back), back.revision)


def point(
    connection: sa.Connection,
    change: Change,
    to: Destination,
    restores: int | None = None,
    approval: Approval | None = None,
) -> Move:
    """Move an alias. This is the one gate that every move passes. Call it inside `Database.change`.

    A rollback gives the revision that it `restores`.
    """
    model, alias, target = change.model, change.alias, to.target
    revision, is_incompatible = check(connection, change, to)
    previous, guarded = models.target_of(connection, model, alias), policies.of(connection, model).approvals
    if approval and target:
        approvers.check(connection, model, approval.approved_by, change.actor, target.new_versions(previous))
    elif _needs_approval(connection, model, alias, target, restores):
        raise NeedsApproval(f"The policy of {model!r} asks a second person to approve this move.")
    writes: list[sa.Executable] = [aliases.delete().where(aliases.c.model == model, aliases.c.name == alias)]
    if target:
        writes.append(aliases.insert().values(model=model, name=alias, **targets.as_columns(target)))
    action: audit.Action = "alias.rolled_back" if restores else "alias.moved" if target else "alias.removed"
    details = {"revision": revision + 1, **vars(to), "previous": previous, "reason": change.reason}
    marks = {"restores": restores, "allow_incompatible": is_incompatible, "guarded": guarded}
    details |= {name: mark for name, mark in marks.items() if mark} | (vars(approval) if approval else {})
    moved = moves.add(connection, audit.record(connection, change.actor, action, model, alias, *writes, **details))
    cause = f"The alias {alias!r} moved to revision {moved.revision}."
    proposals.lapse(connection, model, change.actor, cause, lambda proposal: proposal.alias == alias)
    return moved


def check(connection: sa.Connection, change: Change, to: Destination) -> tuple[int, bool]:
    """Refuse a move that no approval could allow. Return the alias's revision, and whether its callers must change."""
    model, alias = change.model, change.alias
    if not keys.is_admin(connection, change.actor):
        raise Forbidden(f"Moving an alias needs the role 'admin', which {change.actor!r} does not have.")
    _check_revision(change, latest := moves.last(connection, model, alias))
    difference = None
    if target := to.target:
        for version in target.versions:
            if _is_archived(connection, model, version):
                raise Conflict(f"Version {version} of {model!r} is archived, so no alias can point at it.")
        difference = compatibility.change_for_callers(connection, model, alias, target)
    if difference and not change.allow_incompatible:
        advice = "If its callers are ready for that, ask again with `allow_incompatible`."
        raise Conflict(f"{difference} {advice}", code="incompatible", setting="allow_incompatible")
    return latest.revision if latest else 0, bool(difference)


def may_move_alone(connection: sa.Connection, model: str, actor: str) -> bool:
    return keys.is_admin(connection, actor) and not policies.of(connection, model).approvals


def rollback_target(db: Reader, model: str, alias: str) -> Move | None:
    """Return the earlier move that a rollback would restore, if there is one. It may be a removal."""
    back = moves.before(db, _last_move(db, model, alias))
    if back and back.version:  # archived versions are passed over, and so are the removals before them
        while back and (back.version is None or _is_archived(db, model, back.version)):
            back = moves.before(db, back)
    if back and back.challenger and _is_archived(db, model, back.challenger.version):
        return replace(back, challenger=None)
    return back


def rollback_needs_approval(db: Database, back: Move) -> bool:
    return _needs_approval(db, back.model, back.alias, back.target, back.revision)


def nothing_to_undo(alias: str) -> NoReturn:
    raise Conflict(f"Alias {alias!r} has no earlier target that is not archived, so there is no move to undo.")


def get(db: Database, model: str, alias: str, at: datetime | None = None) -> Move:
    """Return the move that is in force now, or was at the time `at`."""
    found = moves.last(db, model, alias, at)
    if found and found.version:
        return found
    if at is None:
        models.no_such_alias(db, model, alias)
    models.require(db, model)
    raise NotFound(f"Model {model!r} had no alias {alias!r} at {timestamp(at)}.")


def listing(db: Database, model: str, limit: int = PAGE_SIZE, offset: int = 0) -> Page[Move]:
    """List the live aliases, each as its last move."""
    with db.snapshot() as connection:
        models.require(connection, model)
        has_moved = sa.exists().where(alias_moves.c.model == model, alias_moves.c.alias == aliases.c.name)
        names = sa.select(aliases.c.name).where(aliases.c.model == model, has_moved).order_by(aliases.c.name)
        return page(connection, names, lambda name: _last_move(connection, model, name), limit, offset)


def history(db: Database, model: str, alias: str, limit: int = PAGE_SIZE, offset: int = 0) -> Page[Move]:
    with db.snapshot() as connection:
        total = _last_move(connection, model, alias).revision  # revisions count the moves
        return Page(total, moves.up_to(connection, model, alias, total - offset, limit))


def _needs_approval(db: Reader, model: str, alias: str, to: Target | None, restores: int | None) -> bool:
    """One key alone may remove an alias, end a challenge or go back to what was approved, as an incident needs."""
    if to is None or not policies.of(db, model).approvals:
        return False
    if (live := models.target_of(db, model, alias)) and live.challenger and live.champion == to:
        return False
    return not (restores and moves.was_replaced_under_approvals(db, model, alias, restores))


def _last_move(db: Reader, model: str, alias: str) -> Move:
    return moves.last(db, model, alias) or models.no_such_alias(db, model, alias)


def _already_done(connection: sa.Connection, change: Change, action: audit.Action) -> Move | None:
    """Return the last move if this very change made it: a double click, or a retry after a lost answer."""
    last, same = moves.last(connection, change.model, change.alias), (change.actor, action, change.reason)
    if last and last.revision - 1 == change.expected_revision and (last.actor, last.action, last.reason) == same:
        return last
    return None


def _check_revision(change: Change, last: Move | None) -> None:
    revision = last.revision if last else 0
    if change.expected_revision in (None, revision):
        return
    news = ""
    if last:
        did = f"pointed it at version {last.version}, step {last.subtree.step}" if last.subtree else "removed it"
        did += f", with version {last.challenger.version} as a challenger" if last.challenger else ""
        news = f" {last.actor!r} {did}, with the reason {last.reason!r}."
    raise Conflict(
        f"Alias {change.alias!r} is at revision {revision}, not {change.expected_revision}.{news} "
        "Read it again before moving it.",
        code="stale_revision",
        setting="expected_revision",
    )


def _is_archived(db: Reader, model: str, version: int) -> bool:
    query = sa.select(versions.c.archived_at).where(versions.c.model == model, versions.c.version == version)
    return db.scalar(query) is not None
