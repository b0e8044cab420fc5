"""Turn a table into the matrix that a model's trees read: numbers, seconds since 1970, level indexes, and NaN."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from cart_engine.data.casting import as_coded, as_numbers, missing_in, places_of, type_of
from cart_engine.data.columns import Coded, Column, Feature, Label, Measured
from cart_engine.data.frames import as_column, is_named, named_columns
from cart_engine.data.novelty import Novelty
from cart_engine.errors import InputError, did_you_mean
from cart_engine.kernels.layout import MAX_TARGET
from cart_engine.parallel import blocks

_ROWS_A_BLOCK = 1000


def encode(table: Any, features: Sequence[Feature], strict: bool = False, knows_empty_rows: bool = False) -> np.ndarray:
    """Bind columns by name, or an array's by place. `strict` refuses whatever training never saw."""
    is_matrix = type(table) is np.ndarray and table.dtype.kind in "iuf" and table.shape[1:] == (len(features),)
    if is_matrix and not strict and not any(feature.levels for feature in features):
        return table
    if is_matrix:  # an array of numbers has no other way to hold a date than as seconds
        features = [replace(each, type="numeric") if each.type == "date" else each for each in features]
    columns = named_columns(table)
    if not is_named(table) and len(columns) == len(features):
        columns = {feature.name: column for feature, column in zip(features, columns.values(), strict=True)}
    for feature in features:
        if feature.name not in columns:
            hint = did_you_mean(feature.name, columns) if is_named(table) else f" Give {len(features)} columns."
            raise InputError(
                f"The feature {feature.name!r} is missing.{hint}", code="missing_column", column=feature.name
            )
    given = {feature.name: as_column(feature.name, columns[feature.name]) for feature in features}
    check_lengths(given)
    matrix = side_by_side([_encode_column(given[feature.name], feature, strict) for feature in features])
    if strict:
        novelty = Novelty(features, knows_empty_rows)
        for warning in novelty.warnings(matrix.T, novelty.absent(matrix.T), len(matrix))[:1]:
            raise novelty.refusal(warning, lambda name, row: _quoted(given[name], row))
    return matrix


def _encode_column(column: Column, feature: Feature, mark_unseen: bool) -> np.ndarray:
    if feature.type == "categorical":
        return _encode_levels(column, feature.levels, len(feature.levels) if mark_unseen else np.nan)
    return as_numbers(feature.name, _in_unit_of(feature, column) if feature.type == "numeric" else column, feature.type)


def _encode_levels(column: Column, levels: Sequence[Label], unseen: float) -> np.ndarray:
    """Return each row's place among `levels`. Empty text is a missing value."""
    coded = column if isinstance(column, Coded) else as_coded(column)
    places = np.array(places_of(coded.levels, levels))
    otherwise = np.where([level == "" for level in coded.levels], np.nan, unseen)
    return np.append(np.where(places < 0, otherwise, places), np.nan)[coded.codes]


def _quoted(column: Column, row: int) -> str:
    if isinstance(column, Coded):
        return repr(column.levels[column.codes[row]])
    return str((column.numbers if isinstance(column, Measured) else column)[row])


def _in_unit_of(feature: Feature, column: Column) -> Column:
    """Dates and durations are numbers only by a convention, which training must have shared."""
    if isinstance(column, Measured) and feature.unit:
        return column.in_unit(feature.unit)
    if isinstance(column, Measured) or type_of(column) == "date":
        what = "a duration or a time" if isinstance(column, Measured) else "a date"
        refuse_rows(~missing_in(column), f"held numbers in training, but row {{}} holds {what}.", feature.name)
    return column


def encode_amounts(column: Column) -> np.ndarray:
    """Return a numeric target, with NaN where it is missing."""
    numbers = finite_numbers("target", column)
    refuse_rows(
        np.abs(numbers) > MAX_TARGET, f"The target must stay within {MAX_TARGET:g}, and row {{}} does not. Rescale it."
    )
    return numbers


def encode_classes(column: Column, classes: Sequence[Label]) -> np.ndarray:
    """Return each row's class index, with NaN where it is missing."""
    codes = _encode_levels(column, classes, unseen=-1)
    for row in np.flatnonzero(codes < 0)[:1]:
        message = f"The target has a class that training never saw: {_quoted(column, row)}, in row {row + 1}."
        raise InputError(message, code="unseen_level", row=row + 1)
    return codes


def encode_weights(name: str, column: Column) -> np.ndarray:
    weights = finite_numbers(name, column)
    for row in np.flatnonzero(~(weights >= 0))[:1]:
        fault = "missing" if np.isnan(weights[row]) else f"negative ({weights[row]:g})"
        raise InputError(f"The weight in column {name!r}, row {row + 1}, is {fault}.", column=name, row=row + 1)
    if not weights.any():
        raise InputError(f"Every weight in column {name!r} is zero.", column=name)
    return weights


def finite_numbers(name: str, column: Column, kind: str = "numeric") -> np.ndarray:
    numbers = as_numbers(name, column, kind)
    refuse_rows(np.isinf(numbers), "holds infinity in row {}.", name)
    return numbers


def refuse_rows(faulty: np.ndarray, message: str, column: str | None = None, setting: str | None = None) -> None:
    """Refuse the first faulty row. Its number takes the place of {} in the message, which a column's name opens."""
    for row in np.flatnonzero(faulty)[:1] + 1:
        opening = "" if column is None else f"Column {column!r} "
        raise InputError(opening + message.format(row), setting=setting, column=column, row=row)


def check_lengths(columns: dict[str, Any]) -> None:
    first = next(iter(columns))
    for name, column in columns.items():
        if len(column) != len(columns[first]):
            raise InputError(
                f"Column {name!r} has {len(column)} rows, but {first!r} has {len(columns[first])}.", column=name
            )


def side_by_side(columns: Sequence[np.ndarray]) -> np.ndarray:
    matrix, upright = np.empty((len(columns[0]), len(columns))), [column[:, None] for column in columns]
    for block in blocks(len(matrix), _ROWS_A_BLOCK):  # a block stays in the cache while its columns are filled
        np.concatenate([column[block] for column in upright], axis=1, out=matrix[block])
    return matrix
