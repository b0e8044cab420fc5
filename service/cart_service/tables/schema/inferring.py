"""Turn a table into the engine's X and y: give each column its role, read it, and record how."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from cart_engine import Coded, Column, InputError
from cart_engine.data import keys
from cart_engine.wording import spell
from cart_service.contract.settings import Given
from cart_service.limits import Limits, enforce
from cart_service.tables.cells import quote, tidy
from cart_service.tables.options import ReadOptions, read_options
from cart_service.tables.readings import EDITION, Readings
from cart_service.tables.schema.applying import StoredReader
from cart_service.tables.schema.drafting import Draft, draft
from cart_service.tables.schema.finishing import Finisher
from cart_service.tables.schema.leaks import refuse_totals, why_left_out
from cart_service.tables.schema.roles import Roles, roles_in
from cart_service.tables.schema.target import draft_target
from cart_service.tables.table import Table, name_key
from cart_service.tables.values.levels import KnownLevels
from cart_service.tables.values.numbers import Numbers

_AMOUNTS = ("weight", "exposure")  # the roles whose columns are numbers


@dataclass(frozen=True)
class TrainingTable:
    X: dict[str, Column]  # the features, then the columns that have a role, such as the weights
    y: Column
    notes: tuple[str, ...]
    settings: dict[str, Any]  # the engine's settings that name columns, as X spells them
    readings: dict[str, Any]  # plain JSON, to be stored with the version


def for_training(
    table: Table, settings: Given, limits: Limits, inherited: dict[str, Any] | None = None
) -> TrainingTable:
    """Read a table to train on. `inherited` is the parent version's `readings`."""
    roles = roles_in(table, settings)
    refuse_totals(table)
    drafts = dict(zip(roles.used, table.each(drafter(table, roles, settings, inherited), roles.used), strict=True))
    reasons = keys.spare_the_last({name: drafts[name].why_left_out for name in roles.candidates})
    notes = [keys.left_out(name, reason) for name, reason in reasons.items() if reason]
    drafts = {name: found for name, found in drafts.items() if not reasons.get(name)}
    features = [name for name in roles.candidates if name in drafts]
    if not features:
        raise InputError(" ".join(["The table has no column to predict the target from.", *notes[:3]]))
    for name in (*features, roles.target):
        count = 0 if drafts[name].parsed else len(drafts[name].cells.distinct.texts)
        if count > 4 * limits.max_levels + 100:  # merging spellings takes time, and cannot save such a column
            _enforce_levels(name, count, name == roles.target, limits)

    finisher = Finisher(drafts.values(), table.form, read_options(settings), roles.target)
    finished = dict(zip(drafts, table.each(finisher.finish, drafts.values()), strict=True))
    for name in (*features, roles.target):
        if isinstance(column := finished[name][0], Coded):
            _enforce_levels(name, len(column.levels), name == roles.target, limits)
    columns = {name: reading for name, (_, reading) in finished.items()}
    readings = Readings(columns, roles.target, roles.others.get("weight"), roles.others.get("exposure"), table.dialect)
    for name, levels in roles.by_column.get("order", {}).items():
        if name in features and isinstance(column := finished[name][0], Coded):
            roles.by_column["order"][name] = _as_spelled_in(KnownLevels(column.levels, columns[name]), levels)
    return TrainingTable(
        X={name: finished[name][0] for name in (*features, *roles.others.values())},
        y=finished[roles.target][0],
        notes=(*table.notes, *notes, *(note for each in drafts.values() for note in each.notes)),
        settings={"features": features, **roles.others, **roles.by_column},
        readings=readings.to_json(),
    )


def for_validation(table: Table, read: TrainingTable, options: ReadOptions) -> tuple[dict[str, Column], Column]:
    """Read held-out rows as the training table was read. Their weights are optional."""
    readings = Readings.from_json(read.readings)
    levels = {name: column.levels for name, column in read.X.items() if isinstance(column, Coded)}
    reader = StoredReader(readings, levels)
    try:
        X = reader.read(table, read.settings["features"], "a feature", options)
        labels = reader.labels(table, options, need_weights=False)
    except InputError as error:
        raise error.within("validation_dataset") from None
    return X | {read.settings[role]: labels[role] for role in _AMOUNTS if role in labels}, labels["y"]


def _as_spelled_in(known: KnownLevels, levels: list[Any]) -> list[Any]:
    """Write a user's levels as the table does. One that it lacks stays as it is."""
    codes = [known.find(tidy(spell(level))) for level in levels]
    return [known.levels[at] if 0 <= at < len(known.levels) else level for at, level in zip(codes, levels, strict=True)]


def drafter(table: Table, roles: Roles, settings: Given, stored: dict[str, Any] | None) -> Callable[[str], Draft]:
    """Return the function that drafts a column for its role. `stored` is the parent version's `readings`."""
    options, task, inherited = read_options(settings), settings.get("task"), Readings.from_json(stored)
    by_key = {name_key(name): reading for name, reading in inherited.columns.items()}
    candidates = set(roles.candidates)

    def draft_one(name: str) -> Draft:
        cells, kind = table.cells(name), roles.types.get(name)
        parent = inherited.columns.get(name, by_key.get(name_key(name)))
        if name == roles.target:
            was_target = name_key(name) == name_key(inherited.target or "")
            return draft_target(cells, table.form, kind, task, options, parent if was_target else None)
        if name in map(roles.others.get, _AMOUNTS):
            return draft(cells, "numeric", options, parent)
        if name not in candidates and name != roles.others.get("cv_time_column") and kind is None:
            found = draft(cells, None, options, None)  # folds and groups only have to be told apart
            if not isinstance(found.parsed, Numbers) or found.parsed.plain is None:
                found = draft(cells, "categorical", replace(options, letter_case=options.letter_case or "fold"), None)
            return found
        found = draft(cells, kind, options, parent)
        # A parent's choice of features stands, unless it was made before keys were known under any name.
        was_kept = parent is not None and (parent.edition == EDITION or found.is_empty or found.parsed is None)
        is_wanted = name in roles.asked_for or name not in candidates or was_kept
        found.why_left_out = None if is_wanted else why_left_out(found)
        return found

    return draft_one


def _enforce_levels(name: str, count: int, is_target: bool, limits: Limits) -> None:
    limit, what = ("max_classes", "classes") if is_target else ("max_levels", "levels")
    enforce(limits, limit, count, f"Column {quote(name)} has {{}} {what}")
