"""Deciding what serves. When one of these functions returns, no process serves the old target."""

from cart_service.contract.names import check_alias
from cart_service.errors import Conflict, Damaged
from cart_service.prediction import answering
from cart_service.registry import aliases, models, versions
from cart_service.registry.aliases import Change
from cart_service.registry.records import Move, Version
from cart_service.runtime.cache import best_cv_score
from cart_service.runtime.leases import outlasting_leases
from cart_service.runtime.process import Runtime
from cart_service.training.inheriting import Given


@outlasting_leases()
def promote(runtime: Runtime, change: Change, ref: str, given: Given) -> Move:
    """Point an alias at a step of `ref`. The selector is resolved against that version, once and for good."""
    check_alias(change.alias)
    served = answering.choose(runtime, change.model, ref, given)
    loaded, selector = served.loaded, answering.selector_in(given)
    destination = aliases.Destination(loaded.version.version, served.choice, selector, best_cv_score(loaded.model))
    return aliases.move(runtime.db, change, destination)


@outlasting_leases()
def roll_back(runtime: Runtime, change: Change) -> Move:
    """Undo the last move, unless that would leave the alias on a version that cannot answer."""
    if (back := aliases.rollback_target(runtime.db, change.model, change.alias)) and back.version:
        try:
            runtime.cache.get(change.model, back.version)
        except Damaged as error:
            raise Conflict(
                f"The rollback would go to version {back.version}, which cannot be served. "
                f"Archive it, and a rollback will pass over it. {error}"
            ) from error
    return aliases.roll_back(runtime.db, change)


@outlasting_leases()
def remove_alias(runtime: Runtime, change: Change) -> Move:
    return aliases.remove(runtime.db, change)


@outlasting_leases()
def archive(runtime: Runtime, model: str, ref: str, actor: str, reason: str | None = None) -> Version:
    return versions.archive(runtime.db, model, models.resolve(runtime.db, model, ref).version, actor, reason)
