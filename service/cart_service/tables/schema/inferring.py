"""Turn a table into the engine's X and y: give each column its role, read it, and record how."""

from dataclasses import dataclass, replace
from typing import Any

from cart_engine import Coded, Column, InputError
from cart_engine.data import keys
from cart_service.limits import Limits, enforce
from cart_service.tables.cells import shown
from cart_service.tables.options import SIDE_ROLES, ReadOptions, Roles
from cart_service.tables.readings import EDITION, Readings
from cart_service.tables.schema.applying import Rereader
from cart_service.tables.schema.drafting import Draft, draft
from cart_service.tables.schema.finishing import Finisher
from cart_service.tables.schema.leaks import refuse_totals, why_left_out
from cart_service.tables.schema.target import draft_target, with_typed_labels
from cart_service.tables.table import Table, name_key
from cart_service.tables.values.numbers import Numbers


@dataclass(frozen=True)
class TrainingTable:
    X: dict[str, Column]  # the features, then the weight, fold, group and time columns
    y: Column
    notes: tuple[str, ...]
    settings: dict[str, Any]  # the engine's settings that name columns, as X spells them
    readings: dict[str, Any]  # plain JSON, to be stored with the version


@dataclass(frozen=True)
class _Cast:
    """The roles, bound to the table's own names."""

    target: str
    sides: dict[str, str]
    types: dict[str, str]
    candidates: list[str]
    asked_for: set[str]


def for_training(
    table: Table, roles: Roles, options: ReadOptions, limits: Limits, inherited: dict[str, Any] | None = None
) -> TrainingTable:
    """Read a table to train on. `inherited` is the parent version's `readings`."""
    cast = _bind(table, roles)
    refuse_totals(table)
    drafts, notes = _draft_columns(table, cast, roles.task, options, Readings.from_json(inherited))
    features = [name for name in cast.candidates if name in drafts]
    if not features:
        raise InputError(" ".join(["The table has no column to predict the target from.", *notes[:3]]))
    for name in (*features, cast.target):
        count = 0 if drafts[name].parsed else len(drafts[name].cells.distinct.texts)
        if count > 4 * limits.max_levels + 100:  # merging spellings takes time, and cannot save such a column
            _enforce_levels(name, count, name == cast.target, limits)

    finisher = Finisher(drafts.values(), table.form, options)
    finished = dict(zip(drafts, table.each(finisher.finish, drafts.values()), strict=True))
    finished[cast.target] = with_typed_labels(*finished[cast.target], drafts[cast.target].cells, table.form)
    for name in (*features, cast.target):
        if isinstance(column := finished[name][0], Coded):
            _enforce_levels(name, len(column.levels), name == cast.target, limits)
    readings = Readings(
        {name: reading for name, (_, reading) in finished.items()}, cast.target, cast.sides.get("weight"), table.dialect
    )
    return TrainingTable(
        X={name: finished[name][0] for name in (*features, *cast.sides.values())},
        y=finished[cast.target][0],
        notes=(*table.notes, *notes, *(note for each in drafts.values() for note in each.notes)),
        settings={"features": features, **cast.sides},
        readings=readings.to_json(),
    )


def for_validation(table: Table, read: TrainingTable, options: ReadOptions) -> tuple[dict[str, Column], Column]:
    """Read held-out rows as the training table was read. Their weights are optional."""
    readings = Readings.from_json(read.readings)
    levels = {name: column.levels for name, column in read.X.items() if isinstance(column, Coded)}
    reader = Rereader(readings, levels)
    try:
        X = reader.read(table, read.settings["features"], "a feature", options)
        y, weight = reader.labels(table, options, need_weights=False)
    except InputError as error:
        raise InputError(f"In `validation_dataset`: {error}") from None
    if readings.weight is not None and weight is not None:
        X[readings.weight] = weight
    return X, y


def _bind(table: Table, roles: Roles) -> _Cast:
    target = table.require(roles.target, "`target`")
    sides = {role: table.require(name, f"`{role}`") for role in SIDE_ROLES if (name := getattr(roles, role))}
    types = {table.require(name, "in `types`"): kind for name, kind in (roles.types or {}).items()}
    ignored = {table.require(name, "in `ignore`") for name in roles.ignore or ()}
    listed = [table.require(name, "in `features`") for name in roles.features or ()]
    for role, name in (*sides.items(), *(("features", name) for name in listed)):
        if name == target:
            raise InputError(f"The target {shown(target)} cannot also be in `{role}`.")
    others = {target, *sides.values()}
    candidates = listed if roles.features is not None else [name for name in table.names if name not in others]
    return _Cast(
        target, sides, types, [name for name in dict.fromkeys(candidates) if name not in ignored], {*listed, *types}
    )


def _draft_columns(
    table: Table, cast: _Cast, task: str | None, options: ReadOptions, inherited: Readings
) -> tuple[dict[str, Draft], list[str]]:
    """Draft the columns that are used, and note those that are left out."""
    by_key = {name_key(name): reading for name, reading in inherited.columns.items()}
    candidates = set(cast.candidates)

    def draft_one(name: str) -> tuple[Draft, str | None]:
        cells, kind = table.cells(name), cast.types.get(name)
        parent = inherited.columns.get(name, by_key.get(name_key(name)))
        if name == cast.target:
            was_target = name_key(name) == name_key(inherited.target or "")
            return draft_target(cells, table.form, kind, task, options, parent if was_target else None), None
        if name == cast.sides.get("weight"):
            return draft(cells, "numeric", options, parent), None
        if name not in candidates and name != cast.sides.get("cv_time_column") and kind is None:
            found = draft(cells, None, options, None)  # folds and groups only have to be told apart
            if not isinstance(found.parsed, Numbers) or found.parsed.plain is None:
                found = draft(cells, "categorical", replace(options, letter_case=options.letter_case or "fold"), None)
            return found, None
        found = draft(cells, kind, options, parent)
        # A parent's choice of features stands, unless it was made before keys were known under any name.
        was_kept = parent is not None and (parent.edition == EDITION or found.is_empty or found.parsed is None)
        is_wanted = name in cast.asked_for or name not in candidates or was_kept
        return found, None if is_wanted else why_left_out(found)

    names = list(dict.fromkeys([cast.target, *cast.candidates, *cast.sides.values()]))
    drafted = dict(zip(names, table.each(draft_one, names), strict=True))
    reasons = keys.spare_the_last({name: drafted[name][1] for name in cast.candidates})
    notes = [keys.left_out(name, reason) for name, reason in reasons.items() if reason]
    return {name: found for name, (found, _) in drafted.items() if not reasons.get(name)}, notes


def _enforce_levels(name: str, count: int, is_target: bool, limits: Limits) -> None:
    limit, what = ("max_classes", "classes") if is_target else ("max_levels", "levels")
    enforce(limits, limit, count, f"Column {shown(name)} has {{}} {what}")
