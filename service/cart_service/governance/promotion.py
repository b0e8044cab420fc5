"""Deciding what serves. When one of these returns, no process serves the old target."""

from cart_service.contract.names import check_alias
from cart_service.errors import Conflict, Damaged
from cart_service.prediction import answering
from cart_service.registry import aliases, models, versions
from cart_service.registry.aliases import Order
from cart_service.registry.records import Move, Version
from cart_service.runtime import leases
from cart_service.runtime.cache import Selector, best_cv_score
from cart_service.runtime.process import Runtime


def promote(runtime: Runtime, order: Order, ref: str, selector: Selector) -> Move:
    """Point an alias at a step of `ref`. The selector is resolved against that version, once and for good."""
    check_alias(order.alias)
    served = answering.choose(runtime, order.model, ref, selector)
    loaded = served.loaded
    destination = aliases.Destination(
        loaded.version.version, served.choice, dict(selector), best_cv_score(loaded.model)
    )
    move = aliases.move(runtime.db, order, destination)
    leases.wait_out()
    return move


def roll_back(runtime: Runtime, order: Order) -> Move:
    """Undo the last move, unless that would leave the alias on a version that cannot answer."""
    if (back := aliases.rollback_target(runtime.db, order.model, order.alias)) and back.version:
        try:
            runtime.cache.get(order.model, back.version)
        except Damaged as error:
            raise Conflict(
                f"The rollback would go to version {back.version}, which cannot be served. "
                f"Archive it, and a rollback will pass over it. {error}"
            ) from error
    move = aliases.roll_back(runtime.db, order)
    leases.wait_out()
    return move


def remove_alias(runtime: Runtime, order: Order) -> Move:
    move = aliases.remove(runtime.db, order)
    leases.wait_out()
    return move


def archive(runtime: Runtime, model: str, ref: str, actor: str, reason: str | None = None) -> Version:
    version = versions.archive(runtime.db, model, models.resolve(runtime.db, model, ref).version, actor, reason)
    leases.wait_out()
    return version
