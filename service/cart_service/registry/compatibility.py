"""Whether an alias's callers could go on as they are, if another version answered them."""

from typing import Any

import sqlalchemy as sa

from cart_service.errors import Conflict
from cart_service.registry import models
from cart_service.registry.database import Reader
from cart_service.registry.schema import versions
from cart_service.registry.targets import Target
from cart_service.registry.values import to_json

MOST_NAMED = 10


def change_for_callers(db: Reader, model: str, alias: str, target: Target) -> str | None:
    """Say what the callers of a live alias would have to be ready for, if it pointed at `target`.

    A challenger that no caller could be ready for is refused.
    """
    _check_challenger(db, model, target)
    if (live := models.target_of(db, model, alias)) is None:
        return None
    old, new, changes = _version(db, model, live.version), _version(db, model, target.version), []
    if _outcomes_differ(old, new):
        changes.append(f"Alias {alias!r} predicts {_outcome(old)}, and version {new.version} predicts {_outcome(new)}.")
    # A column that only the challenger needs would fail a share of requests, which is easily missed.
    if target.challenger and target.challenger.version not in live.versions:
        sent = {feature["name"] for feature in (*old.features, *new.features)}
        challenger = _version(db, model, target.challenger.version)
        if added := [feature["name"] for feature in challenger.features if feature["name"] not in sent]:
            changes.append(f"The challenger, version {challenger.version}, also needs the columns {_some(added)}.")
    return " ".join(changes) or None


def _check_challenger(db: Reader, model: str, target: Target) -> None:
    if (challenger := target.challenger) is None:
        return
    if (challenger.version, challenger.step, challenger.threshold) == (target.version, target.step, target.threshold):
        raise Conflict("The challenger is the very subtree that it would challenge.", setting="challenger")
    old, new = (_version(db, model, version) for version in target.versions)
    if _outcomes_differ(old, new):
        raise Conflict(
            f"A challenger must predict what its champion does. Version {old.version} predicts {_outcome(old)}, "
            f"and version {new.version} predicts {_outcome(new)}.",
            code="incompatible",
            setting="challenger",
        )


def _version(db: Reader, model: str, version: int) -> sa.Row:
    query = sa.select(*versions.c["version", "settings", "classes", "features"])
    return db.execute(query.filter_by(model=model, version=version)).one()


def _outcomes_differ(old: sa.Row, new: sa.Row) -> bool:
    # As JSON, since Python takes true for 1 and a caller does not.
    return old.settings["target"] != new.settings["target"] or to_json(old.classes) != to_json(new.classes)


def _outcome(version: sa.Row) -> str:
    kind = "as a number" if version.classes is None else f"with the classes {_some(version.classes)}"
    return f"{version.settings['target']!r} {kind}"


def _some(values: list[Any]) -> str:
    more = f" and {len(values) - MOST_NAMED:,} more" if len(values) > MOST_NAMED else ""
    return ", ".join(map(to_json, values[:MOST_NAMED])) + more
