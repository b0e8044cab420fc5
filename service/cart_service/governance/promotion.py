"""Deciding what serves. When one of these functions returns, no process serves the old target."""

from dataclasses import replace

from cart_service.contract.names import check_alias
from cart_service.contract.settings import Given
from cart_service.errors import Conflict, Damaged
from cart_service.governance.approvals import Proposed, propose
from cart_service.registry import aliases, models, moves, purging, versions
from cart_service.registry.aliases import Change
from cart_service.registry.proposals import NeedsApproval
from cart_service.registry.records import Version
from cart_service.registry.targets import Challenger, Destination, Move
from cart_service.runtime import choosing
from cart_service.runtime.cache import best_cv_score
from cart_service.runtime.leases import outlasting_leases
from cart_service.runtime.process import Runtime


@outlasting_leases()
def promote(runtime: Runtime, change: Change, ref: str | None, given: Given) -> Move | Proposed:
    """Point an alias at a step of `ref`. The selector is resolved now, and the alias keeps the step.

    With no `ref` the alias keeps its subtree, and only its challenger changes.
    """
    check_alias(change.alias)
    if ref is None:
        change = change.after(moves.last(runtime.db, change.model, change.alias))
    to = destination(runtime, change.model, change.alias, ref, given)
    try:
        return aliases.move(runtime.db, change, to)
    except NeedsApproval:
        return propose(runtime, change, to)


def destination(runtime: Runtime, model: str, alias: str, ref: str | None, given: Given) -> Destination:
    if ref is None:
        to = Destination.of(aliases.get(runtime.db, model, alias))
    else:
        served = choosing.choose(runtime, model, ref, given)
        loaded, selector = served.loaded, choosing.selector_in(given)
        to = Destination(loaded.version.version, served.choice, selector, best_cv_score(loaded.model))
    return replace(to, challenger=_challenger(runtime, model, to, given.get("challenger")))


@outlasting_leases()
def roll_back(runtime: Runtime, change: Change) -> Move | Proposed:
    """Undo the last move, unless that would leave the alias on a version that cannot answer."""
    last = moves.last(runtime.db, change.model, change.alias)
    back = aliases.rollback_target(runtime.db, change.model, change.alias)
    for side in back.target.sides if back and back.target else ():
        try:
            runtime.cache.ready(change.model, side)
        except Damaged as error:
            raise Conflict(
                f"The rollback would go to version {side.version}, which cannot be served. "
                f"Archive it, and a rollback will pass over it. {error}"
            ) from error
    try:
        return aliases.roll_back(runtime.db, change)
    except NeedsApproval:
        if not (last and back):
            raise
        return propose(runtime, change.after(last), Destination.of(back), back.revision)


@outlasting_leases()
def remove_alias(runtime: Runtime, change: Change) -> Move:
    return aliases.remove(runtime.db, change)


@outlasting_leases()
def archive(runtime: Runtime, model: str, ref: str, actor: str, reason: str | None = None) -> Version:
    return versions.archive(runtime.db, model, models.resolve(runtime.db, model, ref).version, actor, reason)


def _challenger(runtime: Runtime, model: str, champion: Destination, given: Given | None) -> Challenger | None:
    if not given:
        return None
    served = choosing.choose(runtime, model, given["version"], given)
    other = choosing.choose(runtime, model, str(champion.version), {})
    if served.classes == other.classes and served.positive != other.positive:
        raise Conflict(
            f"The challenger's positive class is {served.positive!r} and the champion's is {other.positive!r}, so a "
            "threshold or a reason would mean the opposite on each side. Retrain it with the same `positive`.",
            code="incompatible",
            setting="challenger",
        )
    return Challenger(served.loaded.version.version, served.choice.step, served.choice.threshold, given["share"])


@outlasting_leases()
def purge(runtime: Runtime, model: str, ref: str, actor: str, reason: str | None = None) -> Version:
    return purging.purge(runtime.db, model, models.resolve(runtime.db, model, ref).version, actor, reason)
