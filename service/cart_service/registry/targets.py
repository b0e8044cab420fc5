"""What an alias points at, and its moves: as records, and as the columns of a row."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields, replace
from typing import Any

from cart_service.registry.records import Choice, Time


@dataclass(frozen=True)
class Challenger:
    """A second subtree on an alias, which answers this share of its requests."""

    version: int
    step: int
    threshold: float | None
    share: float


@dataclass(frozen=True)
class Target:
    """What an alias points at: a step of a version, any threshold that it pins, and any challenger."""

    version: int
    step: int
    threshold: float | None = None
    challenger: Challenger | None = None

    @property
    def sides(self) -> "list[Target | Challenger]":
        return [side for side in (self, self.challenger) if side]

    @property
    def versions(self) -> list[int]:
        return [side.version for side in self.sides]

    @property
    def champion(self) -> "Target":
        return replace(self, challenger=None)

    def new_versions(self, previous: "Target | None") -> list[int]:
        """List the versions that this puts forward: all but a champion that stays as it is."""
        return self.versions[1:] if previous and previous.champion == self.champion else self.versions


@dataclass(frozen=True)
class Move:
    """One move of an alias.

    `best_cv_score` is that of the version's CV optimum. A removal has no `version`. A rollback `restores` a revision.
    The `actor` and the `reason` of an approved move are those of its proposal.
    """

    model: str
    alias: str
    revision: int
    action: str
    version: int | None
    subtree: Choice | None
    selector: dict[str, Any]
    best_cv_score: float | None
    challenger: Challenger | None
    previous: Target | None
    restores: int | None
    reason: str
    actor: str
    proposal_id: int | None
    approved_by: str | None
    at: Time

    @property
    def target(self) -> Target | None:
        return Destination.of(self).target


@dataclass(frozen=True)
class ProposedMove:
    """A move that waits for approval. It holds only while the alias is at `revision`, and points at `previous`."""

    revision: int
    previous: Target | None
    version: int
    subtree: Choice
    selector: dict[str, Any]
    best_cv_score: float | None
    challenger: Challenger | None
    restores: int | None
    allow_incompatible: bool

    @property
    def target(self) -> Target:
        return Target(self.version, self.subtree.step, self.subtree.threshold, self.challenger)


@dataclass(frozen=True)
class Destination:
    """Where an alias is to point, and how that was chosen."""

    version: int | None
    subtree: Choice | None
    selector: dict[str, Any]
    best_cv_score: float | None
    challenger: Challenger | None = None

    @classmethod
    def of(cls, move: Move | ProposedMove) -> "Destination":
        return cls(move.version, move.subtree, move.selector, move.best_cv_score, move.challenger)

    @property
    def target(self) -> Target | None:
        to = self.subtree
        return Target(self.version, to.step, to.threshold, self.challenger) if self.version and to else None


NOWHERE = Destination(None, None, {}, None)
_CHAMPION = ("version", "step", "threshold")
_CHALLENGER = tuple(field.name for field in fields(Challenger))


def as_columns(target: Target | Mapping[str, Any] | None, prefix: str = "") -> dict[str, Any]:
    """Flatten a target, or its JSON. With none, every column is null."""
    champion = asdict(target) if isinstance(target, Target) else target or {}
    challenger = champion.get("challenger") or {}
    columns = {prefix + name: champion.get(name) for name in _CHAMPION}
    return columns | {f"{prefix}challenger_{name}": challenger.get(name) for name in _CHALLENGER}


def from_columns(row: Mapping[Any, Any], prefix: str = "") -> Target:
    challenger = Challenger(*(row[f"{prefix}challenger_{name}"] for name in _CHALLENGER))
    version, step, threshold = (row[prefix + name] for name in _CHAMPION)
    return Target(version, step, threshold, challenger if challenger.version else None)
