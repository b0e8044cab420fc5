"""Turn a table into the engine's X and y: give each column its role, read it, and record how."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from cart_engine import Coded, Column, InputError
from cart_engine.data import keys
from cart_engine.settings import ROLES
from cart_engine.wording import spell
from cart_service.limits import Limits, enforce
from cart_service.tables.cells import quote, tidy
from cart_service.tables.options import ReadOptions, Roles
from cart_service.tables.readings import EDITION, Readings
from cart_service.tables.schema.applying import StoredReader
from cart_service.tables.schema.drafting import Draft, draft
from cart_service.tables.schema.finishing import Finisher
from cart_service.tables.schema.leaks import refuse_totals, why_left_out
from cart_service.tables.schema.target import draft_target, with_typed_labels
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


@dataclass(frozen=True)
class BoundRoles:
    """The roles, bound to the table's own names."""

    target: str
    sides: dict[str, str]
    types: dict[str, str]
    candidates: list[str]
    asked_for: set[str]
    by_column: dict[str, dict[str, Any]]  # `monotone` and `order`, where they are given


def for_training(
    table: Table, roles: Roles, options: ReadOptions, limits: Limits, inherited: dict[str, Any] | None = None
) -> TrainingTable:
    """Read a table to train on. `inherited` is the parent version's `readings`."""
    bound = bind(table, roles)
    refuse_totals(table)
    draft_one = drafter(table, bound, roles.task, options, Readings.from_json(inherited))
    drafts, notes = _draft_columns(table, bound, draft_one)
    features = [name for name in bound.candidates if name in drafts]
    if not features:
        raise InputError(" ".join(["The table has no column to predict the target from.", *notes[:3]]))
    for name in (*features, bound.target):
        count = 0 if drafts[name].parsed else len(drafts[name].cells.distinct.texts)
        if count > 4 * limits.max_levels + 100:  # merging spellings takes time, and cannot save such a column
            _enforce_levels(name, count, name == bound.target, limits)

    finisher = Finisher(drafts.values(), table.form, options)
    finished = dict(zip(drafts, table.each(finisher.finish, drafts.values()), strict=True))
    finished[bound.target] = with_typed_labels(*finished[bound.target], drafts[bound.target].cells, table.form)
    for name in (*features, bound.target):
        if isinstance(column := finished[name][0], Coded):
            _enforce_levels(name, len(column.levels), name == bound.target, limits)
    columns = {name: reading for name, (_, reading) in finished.items()}
    readings = Readings(columns, bound.target, bound.sides.get("weight"), bound.sides.get("exposure"), table.dialect)
    for name, levels in bound.by_column.get("order", {}).items():
        if name in features and isinstance(column := finished[name][0], Coded):
            bound.by_column["order"][name] = _as_spelled_in(KnownLevels(column.levels, columns[name]), levels)
    return TrainingTable(
        X={name: finished[name][0] for name in (*features, *bound.sides.values())},
        y=finished[bound.target][0],
        notes=(*table.notes, *notes, *(note for each in drafts.values() for note in each.notes)),
        settings={"features": features, **bound.sides, **bound.by_column},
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


def side_columns(table: Table, roles: Roles) -> dict[str, str]:
    return {role: table.named_in(role, name) for role in ROLES if (name := getattr(roles, role))}


def _as_spelled_in(known: KnownLevels, levels: list[Any]) -> list[Any]:
    """Write a user's levels as the table does. One that it lacks stays as it is."""
    codes = [known.find(tidy(spell(level))) for level in levels]
    return [known.levels[at] if 0 <= at < len(known.levels) else level for at, level in zip(codes, levels, strict=True)]


def bind(table: Table, roles: Roles) -> BoundRoles:
    """Find the columns that the roles name. Only a preview may have no target yet."""
    target, sides = roles.target and table.named_in("target", roles.target), side_columns(table, roles)
    types, monotone, order = (
        {table.named_in(setting, name): value for name, value in (getattr(roles, setting) or {}).items()}
        for setting in ("types", "monotone", "order")
    )
    ignored = {table.named_in("ignore", name) for name in roles.ignore or ()}
    listed = [table.named_in("features", name) for name in roles.features or ()]
    for role, name in (*sides.items(), *(("features", name) for name in listed)):
        if name == target:
            raise InputError(f"The target {quote(target)} cannot also be in `{role}`.", setting=role, column=target)
    others = {target, *sides.values()}
    candidates = listed if roles.features is not None else [name for name in table.names if name not in others]
    candidates = [name for name in dict.fromkeys(candidates) if name not in ignored]
    by_column = {setting: given for setting, given in (("monotone", monotone), ("order", order)) if given}
    types = dict.fromkeys(order, "categorical") | types
    return BoundRoles(target, sides, types, candidates, {*listed, *types, *monotone}, by_column)


def drafter(
    table: Table, bound: BoundRoles, task: str | None, options: ReadOptions, inherited: Readings
) -> Callable[[str], tuple[Draft, str | None]]:
    """Return the function that drafts a column for its role, and gives the reason if it is to be left out."""
    by_key = {name_key(name): reading for name, reading in inherited.columns.items()}
    candidates = set(bound.candidates)

    def draft_one(name: str) -> tuple[Draft, str | None]:
        cells, kind = table.cells(name), bound.types.get(name)
        parent = inherited.columns.get(name, by_key.get(name_key(name)))
        if name == bound.target:
            was_target = name_key(name) == name_key(inherited.target or "")
            return draft_target(cells, table.form, kind, task, options, parent if was_target else None), None
        if name in map(bound.sides.get, _AMOUNTS):
            return draft(cells, "numeric", options, parent), None
        if name not in candidates and name != bound.sides.get("cv_time_column") and kind is None:
            found = draft(cells, None, options, None)  # folds and groups only have to be told apart
            if not isinstance(found.parsed, Numbers) or found.parsed.plain is None:
                found = draft(cells, "categorical", replace(options, letter_case=options.letter_case or "fold"), None)
            return found, None
        found = draft(cells, kind, options, parent)
        # A parent's choice of features stands, unless it was made before keys were known under any name.
        was_kept = parent is not None and (parent.edition == EDITION or found.is_empty or found.parsed is None)
        is_wanted = name in bound.asked_for or name not in candidates or was_kept
        return found, None if is_wanted else why_left_out(found)

    return draft_one


def _draft_columns(
    table: Table, bound: BoundRoles, draft_one: Callable[[str], tuple[Draft, str | None]]
) -> tuple[dict[str, Draft], list[str]]:
    """Draft the columns that are used, and note those that are left out."""
    names = list(dict.fromkeys([bound.target, *bound.candidates, *bound.sides.values()]))
    drafted = dict(zip(names, table.each(draft_one, names), strict=True))
    reasons = keys.spare_the_last({name: drafted[name][1] for name in bound.candidates})
    notes = [keys.left_out(name, reason) for name, reason in reasons.items() if reason]
    return {name: found for name, (found, _) in drafted.items() if not reasons.get(name)}, notes


def _enforce_levels(name: str, count: int, is_target: bool, limits: Limits) -> None:
    limit, what = ("max_classes", "classes") if is_target else ("max_levels", "levels")
    enforce(limits, limit, count, f"Column {quote(name)} has {{}} {what}")
