"""A training's settings: what can be checked before its table is read, and what a retraining inherits."""

from collections.abc import Iterable, Mapping
from typing import Any

from cart_engine import InputError, Settings
from cart_engine.data.casting import check_types
from cart_engine.settings import SETTINGS
from cart_service.contract.settings import ROLE_COLUMNS, Given, part_for, without_nulls
from cart_service.limits import Limits, enforce
from cart_service.registry.records import Version
from cart_service.tables import read_options
from cart_service.tables.table import name_key

# New data does not inherit these. Where its file leaves one of them open, the parent's readings decide.
ABOUT_ONE_FILE = ("encoding", "delimiter", "header", "decimal", "date_order")
_ABOUT_THE_TARGET = [name for name, setting in SETTINGS.items() if setting.about_target]


def check(settings: Given, limits: Limits) -> None:
    """Refuse all that can be refused without reading the data."""
    if not settings.get("target"):
        raise InputError("Say which column to predict, with `target`.", setting="target")
    _check_for_the_engine(settings)
    check_types(settings.get("types", {}))
    read_options(settings)
    enforce(limits, "max_trees", settings.get("n_trees", 0), "n_trees is {}")
    enforce(limits, "max_folds", folds := settings.get("cv_folds", 0), "cv_folds is {}")
    enforce(limits, "max_folds", folds * settings.get("cv_repeats", 1), "cv_folds times cv_repeats is {}")


def inherit(parent: Version, changes: Given, *, new_data: bool) -> dict[str, Any]:
    """Apply `changes` to the settings that were requested for the parent. A null resets a setting to its default.

    The parent's defaults are not inherited, so that another algorithm gets its own.
    """
    not_inherited = {"note", *changes, *(ABOUT_ONE_FILE if new_data else ())}
    inherited = {name: value for name, value in parent.requested_settings.items() if name not in not_inherited}
    if (target := changes.get("target")) and _is_another_target(target, parent):
        for name in _ABOUT_THE_TARGET:
            inherited.pop(name, None)
        if "features" in inherited:
            inherited["features"] = without(inherited["features"], [target])
    else:
        inherited |= {} if "task" in changes else {"task": parent.task}
        # In new rows the other class may be the rarer one, which would turn each of the parent's directions around.
        if "monotone" in inherited and "positive" in parent.settings and "positive" not in changes:
            inherited["positive"] = parent.settings["positive"]
    if changes.get("features"):
        inherited.pop("ignore", None)
    settings = _merge(inherited, without_nulls(changes))

    # The parent's target, weight or fold column must not become a feature by being left unmentioned.
    roles = {settings.get(role) for role in ROLE_COLUMNS}
    released = any(parent.requested_settings.get(role) not in {None, *roles} for role in ROLE_COLUMNS)
    if released and "features" not in settings and "features" not in changes:
        settings["features"] = without(parent.feature_names, filter(None, roles))
    return settings


def _is_another_target(name: str, parent: Version) -> bool:
    return name in parent.feature_names or name_key(name) != name_key(parent.settings["target"])


def without(columns: list[str], names: Iterable[str]) -> list[str]:
    """Remove the named columns. A name matches in any letter case, unless some column has its exact spelling."""
    exact = set(names)
    loose = {name_key(name) for name in exact.difference(columns)}
    return [column for column in columns if column not in exact and name_key(column) not in loose]


def _merge(inherited: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    """Leave out the inherited settings that the changes rule out, such as `n_trees` once it is no forest."""
    merged = {name: inherited[name] for name in ("algorithm", "task") if name in inherited} | changes
    if _agree(inherited | changes):
        return inherited | changes
    for _ in range(2):  # twice, since one setting may be valid only together with a later one
        for name, value in inherited.items():
            if _agree(merged | {name: value}):
                merged[name] = value
    _check_for_the_engine(merged)  # the changes may be at fault by themselves
    return merged


def _check_for_the_engine(settings: Given) -> None:
    """A structure that names a version has no nodes until the job runs, so its ref stands in for them."""
    given = part_for(SETTINGS, settings)
    if isinstance(given.get("structure"), Mapping):
        given["structure"] = str(given["structure"]["ref"])
    Settings.check(**given)


def _agree(settings: Given) -> bool:
    try:
        _check_for_the_engine(settings)
    except InputError:
        return False
    return True
