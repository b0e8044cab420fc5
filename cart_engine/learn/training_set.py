"""The training table: which columns and rows take part, checked and encoded once for every fold and tree."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import isfinite
from typing import Any

import numpy as np

from cart_engine.analysis.labelled import Labelled
from cart_engine.data.casting import as_coded, as_numbers, check_types, in_sorted_order, missing_in, take, type_of
from cart_engine.data.checks import as_amounts, as_weights, check_lengths, finite_numbers
from cart_engine.data.columns import Coded, Column, ColumnType, Feature, Label, Measured
from cart_engine.data.encoder import Encoder
from cart_engine.data.frames import as_column, named_columns
from cart_engine.errors import InputError
from cart_engine.kernels.layout import MAX_CLASSES, MAX_TARGET
from cart_engine.kernels.predict.hot import MAX_FEATURES
from cart_engine.learn.constraints import check_names, in_given_order
from cart_engine.learn.features import read_features
from cart_engine.losses import Loss
from cart_engine.losses.poisson import Poisson
from cart_engine.parallel import blocks
from cart_engine.settings import CLASSIFICATION, HOLDOUTS, REGRESSION, ROLES, SETTINGS, Settings
from cart_engine.trees.ensemble import read_only

_MAX_AMBIGUOUS_VALUES = 20
_ROWS_A_BLOCK = 1000
_MAX_LEVEL_BYTES = 96_000_000  # safetensors takes a header of 100 MB
_LEAST_WEIGHT = 1e-100  # beside the greatest: a lighter row is absent, as its square would be 0


@dataclass(frozen=True)
class EncodedRows:
    """Encoded rows. A classifier's targets are class indexes."""

    matrix: np.ndarray
    targets: np.ndarray
    weights: np.ndarray

    def only(self, rows: np.ndarray) -> "EncodedRows":
        return EncodedRows(self.matrix[rows], self.targets[rows], self.weights[rows])


@dataclass(frozen=True)
class TrainingSet(EncodedRows):
    features: tuple[Feature, ...]
    classes: tuple[Label, ...] | None
    holdout_column: Column | None  # the folds, groups or times
    notes: tuple[str, ...]
    order: dict[str, list[Label]]  # the levels of each ordered feature
    mean_exposure: float


def read_training_set(
    columns: dict[str, Any],
    y: Any,
    settings: Settings,
    features: Sequence[str] | None,
    ignore: Sequence[str] | None,
    types: Mapping[str, ColumnType] | None,
) -> TrainingSet:
    ordered: dict[str, ColumnType] = {name: "categorical" for name in settings.order or () if name in columns}
    types = {**ordered, **(types or {})}
    roles = {role: name for role in ROLES if (name := getattr(settings, role))}
    names = _feature_names(list(columns), roles, features, ignore or (), types)
    chosen, notes = read_features({name: columns[name] for name in names}, types, keep_all=features is not None)
    used = {name: as_column(name, columns[name]) for name in roles.values()}
    target = as_column("target", y)
    check_lengths({"the target": target, **chosen, **used})
    weights = as_weights(settings.weight, used[settings.weight]) if settings.weight else np.ones(len(target))
    unlabelled, mean_exposure = missing_in(target), 1.0
    if settings.criterion == "poisson":
        exposure = as_weights(settings.exposure, used[settings.exposure]) if settings.exposure else None
        mean_exposure = 1.0 if exposure is None else float(np.average(exposure, weights=weights / weights.max()))
        target, weights = Poisson.rows(as_amounts(target), weights, exposure)
    kept = np.flatnonzero(~unlabelled & (weights > _LEAST_WEIGHT * weights.max(initial=0)))
    if len(kept) == 0:
        raise InputError("No row has both a target and a weight above 0." if len(target) else "The table has no rows.")
    if unlabelled.any():
        notes.insert(0, f"Rows dropped because their target is missing: {unlabelled.sum()}.")

    holdout = None
    for role, name in roles.items():
        if role in HOLDOUTS:
            holdout = take(used[name], kept)
            for row in kept[missing_in(holdout)][:1]:
                raise InputError(f"{role} {name!r} is missing in row {row + 1}.", column=name, row=row + 1)
    targets, classes = _read_target(target, kept, settings)
    order = _orders(chosen, settings)
    described = [_read_feature(name, column, types.get(name), kept, order.get(name)) for name, column in chosen.items()]
    _limit_level_text({feature.name: feature.levels for feature, _ in described} | {"the target": classes or ()})
    matrix = read_only(_side_by_side([numbers for _, numbers in described]))
    found = tuple(feature for feature, _ in described)
    return TrainingSet(matrix, targets, weights[kept], found, classes, holdout, tuple(notes), order, mean_exposure)


def _orders(columns: Mapping[str, Column], settings: Settings) -> dict[str, list[Label]]:
    """Return the orders that are given, and those that ordered categories imply."""
    check_names("order", settings.order or (), columns)
    applies = SETTINGS["order"].applies_to(settings.algorithm)
    implied = {
        name: each.levels for name, each in columns.items() if applies and isinstance(each, Coded) and each.ordered
    }
    return {name: list(levels) for name, levels in sorted({**implied, **(settings.order or {})}.items())}


def read_validation(X: Any, y: Any, table: TrainingSet, loss: Loss) -> EncodedRows:
    try:
        matrix, columns = Encoder(table.features).encode(X), named_columns(X)
        roles = (columns.get(name) if name else None for name in (loss.settings.weight, loss.settings.exposure))
        rows = Labelled.of(loss, matrix, y, *roles)
    except InputError as error:
        raise error.within("validation_dataset") from None
    return EncodedRows(matrix[rows.places], rows.targets, rows.weights)


def _feature_names(
    names: list[str],
    roles: dict[str, str],
    features: Sequence[str] | None,
    ignore: Sequence[str],
    types: Mapping[str, str],
) -> list[str]:
    mentions = {"features": features or (), "ignore": ignore, "types": types} | {r: [n] for r, n in roles.items()}
    for setting, mentioned in mentions.items():
        if isinstance(mentioned, str):
            raise InputError(f"{setting} must be a list of columns, not the text {mentioned!r}.", setting=setting)
        check_names(setting, mentioned, names, "column")
    check_types(types)
    left_out = {*ignore, *(roles.values() if features is None else ())}
    chosen = [name for name in dict.fromkeys(names if features is None else features) if name not in left_out]
    if not 0 < len(chosen) <= MAX_FEATURES:
        raise InputError(f"A model takes 1 to {MAX_FEATURES} features, and this table leaves {len(chosen)}.")
    return chosen


def _read_feature(
    name: str, column: Column, kind: ColumnType | None, kept: np.ndarray, order: list[Label] | None
) -> tuple[Feature, np.ndarray]:
    kind, every_row = kind or type_of(column), len(kept) == len(column)
    if order and kind != "categorical":
        raise InputError(f"order is for levels, and `types` makes {name!r} {kind}.", setting="order", column=name)
    if kind == "categorical":
        column = column if every_row else take(column, kept)
        coded = in_given_order(name, column, order) if order else as_coded(column)
        return Feature(name, kind, coded.levels, missing_share=float((coded.codes < 0).mean())), coded.encoded()
    if kind == "numeric" and type_of(column) == "date":
        raise InputError(
            f"Column {name!r} holds dates, so `types` cannot make it numeric.", setting="types", column=name
        )
    numbers = np.ascontiguousarray(as_numbers(name, column, kind))
    unit = column.unit if isinstance(column, Measured) else None
    low, high = float(numbers.min()) + 0.0, float(numbers.max()) + 0.0
    if every_row and isfinite(low) and isfinite(high):
        return Feature(name, kind, (), low, high, 0.0, unit), numbers
    numbers = finite_numbers(name, numbers)[kept]
    missing = int(np.count_nonzero(np.isnan(numbers))) / len(numbers)
    if missing == 1:
        return Feature(name, kind, missing_share=missing, unit=unit), numbers
    low, high = float(np.fmin.reduce(numbers)) + 0.0, float(np.fmax.reduce(numbers)) + 0.0
    return Feature(name, kind, (), low, high, missing, unit), numbers


def _side_by_side(columns: Sequence[np.ndarray]) -> np.ndarray:
    matrix, upright = np.empty((len(columns[0]), len(columns))), [column[:, None] for column in columns]
    for block in blocks(len(matrix), _ROWS_A_BLOCK):  # a block stays in the cache while its columns are filled
        np.concatenate([column[block] for column in upright], axis=1, out=matrix[block])
    return matrix


def _limit_level_text(levels: dict[str, tuple[Label, ...]]) -> None:
    """Measure the levels as an artifact holds them: as JSON inside JSON."""
    sizes = {name: len(json.dumps(json.dumps(each))) for name, each in levels.items() if each}
    if (size := sum(sizes.values())) > _MAX_LEVEL_BYTES:
        raise InputError(
            f"The levels take {size:,} bytes as text, and a model holds up to {_MAX_LEVEL_BYTES:,}. Most are in "
            f"{max(sizes, key=sizes.__getitem__)!r}. Leave out columns of free text with `ignore`.",
            setting="ignore",
        )


def _read_target(target: Column, kept: np.ndarray, settings: Settings) -> tuple[np.ndarray, tuple[Label, ...] | None]:
    if type_of(target) == "date":
        raise InputError("The target holds dates. Give it as numbers, such as days, or as classes.")
    target = target.numbers if isinstance(target, Measured) else target
    task = settings.task or settings.implied_task or _infer_task(take(target, kept))
    if task == REGRESSION or not isinstance(target, Coded):
        numbers = as_amounts(target)[kept]
    if task == CLASSIFICATION:
        coded = in_sorted_order(take(target, kept))
        if len(coded.levels) > MAX_CLASSES:
            raise InputError(f"A model takes up to {MAX_CLASSES} classes, and the target has {len(coded.levels)}.")
        return coded.codes.astype(np.float64), coded.levels
    if 0 < np.ptp(numbers) < 1 / MAX_TARGET:
        raise InputError(f"The target varies by less than {1 / MAX_TARGET:g}. Rescale it.")
    return numbers, None


def _infer_task(target: Column) -> str:
    if isinstance(target, Coded):
        return CLASSIFICATION
    distinct = np.unique(as_numbers("target", target))
    if len(distinct) == 2:
        return CLASSIFICATION
    if 2 < len(distinct) <= _MAX_AMBIGUOUS_VALUES and (distinct == np.round(distinct)).all():
        raise InputError(
            f"The target holds {len(distinct)} different whole numbers, which may be classes or amounts. "
            "Set task to classification or regression.",
            code="ambiguous",
            setting="task",
        )
    return REGRESSION
