"""What a model's page shows of each alias."""

from dataclasses import dataclass

from cart_service.registry import aliases, compatibility, moves
from cart_service.registry.database import Database
from cart_service.registry.targets import Move


@dataclass(frozen=True)
class AliasCard:
    """An alias's last move, where a rollback would go `back` to, and what that would take."""

    move: Move
    back: Move | None
    back_needs_approval: bool
    back_changes: str | None  # what its callers would have to be ready for


def alias_cards(db: Database, model: str) -> list[AliasCard]:
    """List the live aliases, and then the removed ones."""
    return [_card(db, move) for move in sorted(moves.last_of_each(db, model), key=lambda move: not move.target)]


def _card(db: Database, move: Move) -> AliasCard:
    back = aliases.rollback_target(db, move.model, move.alias)
    if back is None or back.target is None:
        return AliasCard(move, back, False, None)
    changes = compatibility.change_for_callers(db, move.model, move.alias, back.target)
    return AliasCard(move, back, aliases.rollback_needs_approval(db, back), changes)
