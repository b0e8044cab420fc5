"""Training settings: their values, where each applies, and their defaults."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from math import ceil, isfinite, sqrt
from numbers import Integral, Real
from statistics import fmean
from typing import Any

import numpy as np

from cart_engine.columns import Feature
from cart_engine.errors import InputError, did_you_mean

CLASSIFICATION, REGRESSION = "classification", "regression"
RULES = ("cv_min", "cv_1se", "unpruned")
ROLES = ("weight", "cv_fold_column", "cv_group_column", "cv_time_column")
HOLDOUTS = ("cv_fold_column", "cv_group_column", "cv_time_column", "validation_fraction", "validation_dataset")

# How the engine behaved before each of these settings was added.
_BEFORE_THEY_EXISTED: dict[str, Any] = {"missing_rule": "surrogates", "level_penalty": 0.0}

# For a forest's defaults; docs/method.md gives the measurements.
_GAPS_WORTH_SURROGATES = 0.1  # as a share of all cells
_ROWS_FOR_EACH_ROW_IN_A_LEAF = 60_000  # so that a tree's size stays bounded as tables grow


@dataclass(frozen=True)
class Settings:
    """How to train. None means "not given" and, once resolved, "does not apply" or "no limit"."""

    algorithm: str = "cart"
    task: str | None = None
    criterion: str | None = None
    min_samples_leaf: int | None = None
    min_samples_split: int | None = None
    max_depth: int | None = None
    max_leaf_nodes: int | None = None
    min_impurity_decrease: float | None = None
    categorical_split: str | None = None
    level_penalty: float | None = None
    missing_rule: str | None = None
    max_surrogates: int | None = None
    confidence: float | None = None
    weight: str | None = None
    priors: Mapping[str, float] | str | None = None
    costs: Mapping[str, Mapping[str, float]] | None = None
    prune_by: str | None = None
    cv_folds: int | None = None
    cv_fold_column: str | None = None
    cv_group_column: str | None = None
    cv_time_column: str | None = None
    validation_fraction: float | None = None
    validation_dataset: bool | None = None
    cv_metric: str | None = None
    rule: str | None = None
    n_trees: int | None = None
    max_features: int | float | str | None = None
    sample_fraction: float | None = None
    seed: int = 0

    @classmethod
    def check(cls, **given: Any) -> "Settings":
        """Make the checks that need no data, and return the settings as plain values."""
        for name in given.keys() - _VALUES.keys():
            raise InputError(f"There is no setting {name!r}.{did_you_mean(name, _VALUES)}")
        given = {name: value for name, value in given.items() if value is not None}
        if "validation_dataset" in given:
            given["validation_dataset"] = True
        for name, value in given.items():
            if not _VALUES[name].accepts(value):
                raise InputError(f"{name} must be {_VALUES[name].wording}, not {value!r:.80}.")
        settings = cls(**{name: _plain(name, value) for name, value in given.items()})
        settings._refuse_what_does_not_apply()
        return settings

    @classmethod
    def as_stored(cls, **stored: Any) -> "Settings":
        """Read the resolved settings of a stored model. One that they lack means what it did before it existed."""
        known = cls.check(**stored)
        misfits = _NOT_FOR[known.algorithm]
        earlier = {name: value for name, value in _BEFORE_THEY_EXISTED.items() if name not in misfits}
        return replace(known, **{name: value for name, value in earlier.items() if getattr(known, name) is None})

    def resolved(self, task: str, features: Sequence[Feature], n_rows: int) -> "Settings":
        """Return these settings with every default filled in for a table."""
        settings = replace(self, task=task)
        settings._refuse_what_does_not_apply()
        defaults = _defaults(settings, features, n_rows)
        settings = replace(settings, **{name: value for name, value in defaults.items() if getattr(self, name) is None})
        if settings.max_features is None:
            return settings
        return replace(settings, max_features=_count_features(settings.max_features, len(features)))

    def to_dict(self) -> dict[str, Any]:
        return {field.name: value for field in fields(self) if (value := getattr(self, field.name)) is not None}

    def _refuse_what_does_not_apply(self) -> None:
        given = self.to_dict()
        for context, misfits in ((self.algorithm, _NOT_FOR[self.algorithm]), (self.task, _NOT_FOR.get(self.task, {}))):
            for name, values in misfits.items():
                if name in given and (values is ... or given[name] in values):
                    what = name if values is ... else f"{name}={given[name]}"
                    raise InputError(f"{what} does not apply to {context}.")
        holdouts = [name for name in HOLDOUTS if name in given]
        if len(holdouts) > 1:
            raise InputError(f"Give at most one way to hold rows out, not {' and '.join(holdouts)}.")
        if holdouts and self.cv_folds is not None and (self.cv_folds == 0 or holdouts[0] not in _CUT_INTO_FOLDS):
            raise InputError(f"cv_folds={self.cv_folds} does not apply with {holdouts[0]}.")
        if self.cv_folds == 0 and (self.cv_metric or self.rule not in (None, "unpruned")):
            what = "cv_metric" if self.cv_metric else f"rule={self.rule}"
            raise InputError(f"{what} does not apply with cv_folds=0, which scores nothing.")
        if self.cv_metric == "cost" and not self.costs:
            raise InputError("cv_metric=cost does not apply without costs.")


def spell(label: Any) -> str:
    """Return a class label as a JSON key would hold it."""
    return label if isinstance(label, str) else json.dumps(label.item() if isinstance(label, np.generic) else label)


@dataclass(frozen=True)
class _Values:
    wording: str
    accepts: Callable[[Any], bool]


def _is_number(value: Any, kind: type = Real) -> bool:
    return isinstance(value, kind) and not isinstance(value, bool) and abs(value) < 1e300 and isfinite(value)  # type: ignore[arg-type]


def _one_of(*choices: str) -> _Values:
    return _Values(f"one of {', '.join(choices)}", lambda value: isinstance(value, str) and value in choices)


def _whole(least: int, most: int = 2**31 - 1) -> _Values:
    wording = f"a whole number from {least} to {most}"
    return _Values(wording, lambda value: _is_number(value, Integral) and least <= value <= most)


def _number(wording: str, fits: Callable[[float], bool]) -> _Values:
    return _Values(f"a number {wording}", lambda value: _is_number(value) and fits(value))


def _by_class(value: Any, accepts: Callable[[Any], bool]) -> bool:
    return isinstance(value, Mapping) and len(value) > 0 and all(map(accepts, value.values()))


_SHARE = _number("above 0 and at most 1", lambda value: 0 < value <= 1)
_PRIOR = _number("", lambda value: 1e-30 <= value <= 1e30)
_COST = _number("", lambda value: value == 0 or 1e-30 <= value <= 1e30)
_NAME = _Values("a column's name", lambda value: isinstance(value, str))
_VALUES = {
    "algorithm": _one_of("cart", "forest", "id3", "c45"),
    "task": _one_of(CLASSIFICATION, REGRESSION),
    "criterion": _one_of("gini", "entropy", "error", "squared_error"),
    "min_samples_leaf": _whole(1),
    "min_samples_split": _whole(2),
    "max_depth": _whole(1),
    "max_leaf_nodes": _whole(2),
    "min_impurity_decrease": _number("of at least 0", lambda value: value >= 0),
    "categorical_split": _one_of("subset", "one_vs_rest"),
    "level_penalty": _number("from 0 to 100", lambda value: 0 <= value <= 100),
    "missing_rule": _one_of("learned", "surrogates"),
    "max_surrogates": _whole(0),
    "confidence": _number("above 0 and at most 0.5", lambda value: 1e-12 < value <= 0.5),
    "priors": _Values(
        '"balanced", or a positive number for each class',
        lambda value: value == "balanced" if isinstance(value, str) else _by_class(value, _PRIOR.accepts),
    ),
    "costs": _Values(
        'like {"true class": {"predicted class": 5}}, with no negative cost',
        lambda value: _by_class(value, lambda row: _by_class(row, _COST.accepts)),
    ),
    "prune_by": _one_of("impurity", "error"),
    "cv_folds": _Values("0, or a whole number of at least 2", lambda value: _whole(0).accepts(value) and value != 1),
    "validation_fraction": _number("between 0 and 1", lambda value: 0 < value < 1),
    "validation_dataset": _Values("a table", bool),
    "cv_metric": _one_of("brier", "error", "cost", "mse", "mae"),
    "rule": _one_of(*RULES),
    "n_trees": _whole(1),
    "max_features": _Values(
        'a number of columns, a share of them, "sqrt" or "all"',
        lambda value: any(kind.accepts(value) for kind in (_whole(1), _SHARE, _one_of("sqrt", "all"))),
    ),
    "sample_fraction": _SHARE,
    "seed": _whole(0, 2**63 - 1),
    **dict.fromkeys(ROLES, _NAME),
}

# By algorithm or task: the settings that are refused, whatever their value (...) or with these values.
_FOREST_ONLY = dict.fromkeys(("n_trees", "max_features", "sample_fraction"), ...)
_NOT_MULTIWAY = {
    **_FOREST_ONLY,
    "categorical_split": ...,
    "level_penalty": ...,
    "missing_rule": ...,
    "max_surrogates": ...,
    "criterion": ("gini", "error", "squared_error"),
    "task": (REGRESSION,),
}
_NOT_FOR: dict[str | None, Mapping[str, Any]] = {
    "cart": {**_FOREST_ONLY, "confidence": ...},
    "forest": {"confidence": ...},
    "id3": {**_NOT_MULTIWAY, "confidence": ...},
    "c45": _NOT_MULTIWAY,
    CLASSIFICATION: {"criterion": ("squared_error",), "cv_metric": ("mse", "mae")},
    REGRESSION: {
        "criterion": ("gini", "entropy", "error"),
        "priors": ...,
        "costs": ...,
        "prune_by": ("error",),
        "cv_metric": ("brier", "error", "cost"),
    },
}
_CUT_INTO_FOLDS = ("cv_group_column", "cv_time_column")
_FRACTIONAL = (
    *("min_impurity_decrease", "level_penalty", "confidence"),
    *("validation_fraction", "sample_fraction", "priors", "costs"),
)


def _plain(name: str, value: Any) -> Any:
    """Give equal settings one spelling, so that they give equal artifacts."""
    if isinstance(value, Mapping):
        return dict(sorted((spell(label), _plain(name, inner)) for label, inner in value.items()))
    if _is_number(value):
        return int(value) if isinstance(value, Integral) and name not in _FRACTIONAL else float(value)
    return value


def _defaults(settings: Settings, features: Sequence[Feature], n_rows: int) -> dict[str, Any]:
    classify, algorithm = settings.task == CLASSIFICATION, settings.algorithm
    defaults: dict[str, Any] = {"min_samples_split": 2, "min_impurity_decrease": 0.0, "prune_by": "impurity"}
    if algorithm in ("id3", "c45"):
        defaults |= {"criterion": "entropy", "min_samples_leaf": 1 if algorithm == "id3" else 2}
    else:
        defaults |= {"criterion": "gini" if classify else "squared_error", "categorical_split": "subset"}
        defaults |= {"min_samples_leaf": 3, "max_surrogates": 5, "missing_rule": "learned", "level_penalty": 2.0}
    if algorithm == "forest":
        many_gaps = fmean(feature.missing_share for feature in features) >= _GAPS_WORTH_SURROGATES
        defaults |= {"n_trees": 100, "sample_fraction": 1.0, "max_surrogates": 3 if many_gaps else 0}
        defaults["min_samples_leaf"] = ceil(n_rows / _ROWS_FOR_EACH_ROW_IN_A_LEAF)
        defaults["max_features"] = "sqrt" if classify else ceil(len(features) / 2)

    holdout = next((name for name in HOLDOUTS if getattr(settings, name)), None)
    if holdout in _CUT_INTO_FOLDS or (holdout is None and algorithm != "forest"):
        defaults["cv_folds"] = 10
    if settings.cv_folds != 0:
        defaults["cv_metric"] = "cost" if settings.costs else "brier" if classify else "mse"
    defaults["rule"] = "unpruned" if algorithm == "id3" or settings.cv_folds == 0 else "cv_min"
    return defaults


def _count_features(wanted: int | float | str, n_features: int) -> int:
    if isinstance(wanted, str):
        return n_features if wanted == "all" else ceil(sqrt(n_features))
    if isinstance(wanted, float):
        return max(1, round(wanted * n_features))
    if wanted > n_features:
        raise InputError(f"max_features is {wanted}, but there are only {n_features} features.")
    return wanted
