"""An alias's target as the columns of a row, and back."""

from collections.abc import Mapping
from dataclasses import asdict, fields
from typing import Any

from cart_service.registry.records import Challenger, Target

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
