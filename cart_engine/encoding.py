"""Turn a table into the matrix that a model's trees read: numbers, seconds since 1970, level indexes, NaN for gaps."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from cart_engine.columns import Coded, Column, Feature, Label
from cart_engine.errors import InputError, did_you_mean
from cart_engine.frames import as_coded, as_column, as_numbers, gaps_in, is_named, named_columns, recode
from cart_engine.kernels.layout import MAX_TARGET
from cart_engine.parallel import blocks

_ROWS_A_BLOCK = 1000


def encode(table: Any, features: Sequence[Feature], strict: bool = False) -> np.ndarray:
    """Bind columns by name, or an array's by place. `strict` refuses unseen levels and numbers out of range."""
    is_matrix = isinstance(table, np.ndarray) and table.dtype.kind in "iuf" and table.shape[1:] == (len(features),)
    if is_matrix and not strict and not any(feature.levels for feature in features):
        return table
    columns = named_columns(table)
    if not is_named(table) and len(columns) == len(features):
        columns = {feature.name: column for feature, column in zip(features, columns.values(), strict=True)}
    for feature in features:
        if feature.name not in columns:
            hint = did_you_mean(feature.name, columns) if is_named(table) else f" Give {len(features)} columns."
            raise InputError(f"The feature {feature.name!r} is missing.{hint}")
    encoded = {f.name: _encode_column(as_column(f.name, columns[f.name]), f, strict) for f in features}
    check_lengths(encoded)
    return side_by_side(list(encoded.values()))


def _encode_column(column: Column, feature: Feature, strict: bool) -> np.ndarray:
    if feature.type == "categorical":
        coded = column if isinstance(column, Coded) else as_coded(column)
        codes = recode(coded, feature.levels)
        if strict:
            _refuse_unknown(coded, codes, f"Column {feature.name!r} has a level that training never saw")
        return np.where(codes < 0, np.nan, codes)
    numbers = as_numbers(feature.name, column, feature.type)
    if strict and feature.minimum is not None:
        for row in np.flatnonzero((numbers < feature.minimum) | (numbers > feature.maximum))[:1]:
            raise InputError(f"Column {feature.name!r} is outside its training range in row {row + 1}: {numbers[row]}.")
    return numbers


def encode_targets(column: Column, classes: Sequence[Label] | None) -> np.ndarray:
    """Return numbers or class indexes, with NaN for a gap."""
    if classes is None:
        numbers = finite_numbers("target", column)
        for row in np.flatnonzero(np.abs(numbers) > MAX_TARGET)[:1]:
            raise InputError(f"The target must stay within {MAX_TARGET:g}, and row {row + 1} does not. Rescale it.")
        return numbers
    coded = column if isinstance(column, Coded) else as_coded(column)
    codes = recode(coded, classes)
    _refuse_unknown(coded, codes, "The target has a class that training never saw")
    return np.where(codes < 0, np.nan, codes)


def encode_weights(name: str, column: Column) -> np.ndarray:
    weights = finite_numbers(name, column)
    for row in np.flatnonzero(~(weights >= 0))[:1]:
        fault = "missing" if np.isnan(weights[row]) else f"negative ({weights[row]:g})"
        raise InputError(f"The weight in column {name!r}, row {row + 1}, is {fault}.")
    if not weights.any():
        raise InputError(f"Every weight in column {name!r} is zero.")
    return weights


def finite_numbers(name: str, column: Column, kind: str = "numeric") -> np.ndarray:
    numbers = as_numbers(name, column, kind)
    for row in np.flatnonzero(np.isinf(numbers))[:1]:
        raise InputError(f"Column {name!r} holds infinity in row {row + 1}.")
    return numbers


def check_lengths(columns: dict[str, Any]) -> None:
    first = next(iter(columns))
    for name, column in columns.items():
        if len(column) != len(columns[first]):
            raise InputError(f"Column {name!r} has {len(column)} rows, but {first!r} has {len(columns[first])}.")


def side_by_side(columns: Sequence[np.ndarray]) -> np.ndarray:
    matrix, upright = np.empty((len(columns[0]), len(columns))), [column[:, None] for column in columns]
    for block in blocks(len(matrix), _ROWS_A_BLOCK):  # a block stays in the cache while its columns are filled
        np.concatenate([column[block] for column in upright], axis=1, out=matrix[block])
    return matrix


def _refuse_unknown(column: Coded, codes: np.ndarray, message: str) -> None:
    for row in np.flatnonzero((codes < 0) & ~gaps_in(column))[:1]:
        raise InputError(f"{message}: {column.levels[column.codes[row]]!r}, in row {row + 1}.")
