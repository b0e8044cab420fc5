"""A model as bytes: a safetensors file of plain arrays, with one JSON description. It holds data and nothing else."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, replace
from math import isfinite
from os import PathLike
from typing import Any, TypeVar, get_args

import numpy as np
import safetensors.numpy

from cart_engine.artifact.packing import Take, pack, require, take_checked, unpack
from cart_engine.artifact.profile import ROWS, pack_profile, unpack_profile
from cart_engine.data.columns import HOURS_IN, ColumnType, Feature, Label
from cart_engine.errors import ArtifactError
from cart_engine.kernels.layout import UNPLACED
from cart_engine.kernels.predict.hot import MAX_FEATURES
from cart_engine.settings import CLASSIFICATION, Settings
from cart_engine.trees.ensemble import Trees
from cart_engine.trees.fitted import Fitted
from cart_engine.trees.steps import Scores, Steps

FORMAT = 2
_KEY = "cart_engine"
_STEP_COLUMNS = {"alpha_min": "f8", "cp": "f8", "leaves": "i8", "depth": "i8", "risk": "f8"}
_SCORE_COLUMNS = {"cv_score": "f8", "cv_se": "f8"}

Kind = TypeVar("Kind", bound=Fitted)


def contents(model: Fitted) -> dict[str, Any]:
    """Return what safetensors is to write."""
    description = {
        "format": FORMAT,
        "settings": model.settings.to_dict(),
        "features": [asdict(feature) for feature in model.features],
        "classes": model.classes,
        "notes": model.notes,
        "knows_empty_rows": model.knows_empty_rows,
    }
    columns = {f"steps.{name}": model.steps.columns[name] for name in _STEP_COLUMNS | _SCORE_COLUMNS}
    columns |= {f"metrics.{name}": column for name, column in model.steps.metrics.items()}
    if model.steps.scores and model.steps.scores.paired_error is not None:
        columns["steps.paired_se"] = model.steps.scores.paired_error
    if model.steps.scores and model.steps.scores.best_by_repeat:
        columns["steps.best_by_repeat"] = np.array(model.steps.scores.best_by_repeat, np.int64)
    if model.trees.observed is not None:
        columns["observed"] = model.trees.observed
    if model.profile:
        columns |= pack_profile(model.profile)
    arrays = pack(model.trees.forest) | {name: np.ascontiguousarray(column) for name, column in columns.items()}
    return {"tensor_dict": arrays, "metadata": {_KEY: json.dumps(description, sort_keys=True, allow_nan=False)}}


def read_bytes(data: bytes, kind: type[Kind]) -> Kind:
    with _faults_named():
        arrays = safetensors.numpy.load(bytes(data))
        header = json.loads(bytes(data[8 : 8 + int.from_bytes(data[:8], "little")]))
        return _rebuild(header["__metadata__"], list(arrays), arrays.pop, kind)


def read_file(path: str | PathLike[str], kind: type[Kind]) -> Kind:
    with _faults_named(), safetensors.safe_open(path, "numpy") as file:
        return _rebuild(file.metadata(), file.keys(), file.get_tensor, kind)


@contextmanager
def _faults_named() -> Iterator[None]:
    try:
        yield
    except ArtifactError:
        raise
    except (safetensors.SafetensorError, ValueError, TypeError, LookupError, AttributeError, RecursionError) as error:
        raise ArtifactError(f"This is not a whole model artifact ({type(error).__name__}: {error}).") from error


def _rebuild(metadata: dict[str, str], names: list[str], take: Take, kind: type[Kind]) -> Kind:
    description = json.loads(metadata[_KEY])
    if description["format"] == 1:
        description, take = {**description, "knows_empty_rows": False}, _as_format_2(take)
    elif description["format"] != FORMAT:
        raise ArtifactError(f"The artifact has format {description['format']!r}; this release reads 1 to {FORMAT}.")
    settings = Settings.as_stored(**description["settings"])
    features = tuple(Feature(**{**feature, "levels": tuple(feature["levels"])}) for feature in description["features"])
    require(0 < len({feature.name for feature in features}) == len(features) <= MAX_FEATURES, "list of features")
    require(all(map(_is_sound, features)), "feature")
    require(settings.task and settings.prune_by and settings.rule, "settings")
    classes = tuple(description["classes"]) if settings.task == CLASSIFICATION else None
    require(classes is None or (classes and _are_labels(classes)), "classes")
    notes = tuple(description["notes"])
    require(all(isinstance(note, str) for note in notes), "notes")
    knows_empty_rows = description["knows_empty_rows"]
    require(isinstance(knows_empty_rows, bool), "knows_empty_rows")
    forest = unpack(take, features, len(classes or [0]), settings.algorithm == "c45")
    trees = Trees(forest, features, settings.missing_rule == "learned" and not knows_empty_rows)
    require(len(trees) == (settings.n_trees or 1), "number of trees")
    if "observed" in names:
        trees.observed = take_checked(take, "observed", np.float64, forest.tables.values.shape).astype(np.float64)
        require(np.isfinite(trees.observed).all(), "observed values")
    steps = _read_steps(take, names)
    require(steps.cv_paired is not None or settings.rule != "cv_paired", "rule")
    require(steps.metrics or settings.rule == "unpruned", "rule")
    profile = unpack_profile(take, features) if ROWS in names else None
    model = kind(settings, features, classes, trees, steps, notes, knows_empty_rows, profile)
    require(model.loss.metric in model.loss.metrics, "metric")  # making the loss checks its criterion, priors and costs
    return model


def _as_format_2(take: Take) -> Take:
    """Format 1 has no branches for missing values, and does not say how much each surrogate routed."""
    features = take("splits.feature")
    added = {
        "splits.feature": features,
        "splits.missing_branch": np.full(features.shape, UNPLACED, np.int8),
        "splits.routed": np.full(features.shape, np.nan, np.float32),
    }
    return lambda name: added.pop(name) if name in added else take(name)


def _are_labels(labels: tuple[Any, ...]) -> bool:
    return all(isinstance(label, Label) for label in labels) and len(set(labels)) == len(labels)


def _is_sound(feature: Feature) -> bool:
    numbers = (feature.minimum or 0.0, feature.maximum or 0.0, feature.missing_share)
    return (
        isinstance(feature.name, str)
        and feature.type in get_args(ColumnType)
        and (feature.type == "categorical" or not feature.levels)
        and _are_labels(feature.levels)
        and feature.unit in ((None, *HOURS_IN) if feature.type == "numeric" else (None,))
        and (feature.minimum is None) == (feature.maximum is None)
        and all(isinstance(number, float) and isfinite(number) for number in numbers)
    )


def _read_steps(take: Take, names: list[str]) -> Steps:
    alphas = take("steps.alpha_min").astype(np.float64)

    def column(name: str, dtype: str) -> np.ndarray:
        return take_checked(take, name, dtype, (len(alphas),)).astype(dtype)

    kinds = _STEP_COLUMNS | _SCORE_COLUMNS
    columns = {name: alphas if name == "alpha_min" else column(f"steps.{name}", kinds[name]) for name in kinds}
    metrics = {name.removeprefix("metrics."): column(name, "f8") for name in names if name.startswith("metrics.")}
    require(not any(np.isinf(scores).any() for scores in metrics.values()), "metrics")
    for name in kinds if metrics else _STEP_COLUMNS:
        require(((columns[name] >= 0) & (columns[name] < np.inf)).all(), name)
    require(alphas.ndim == 1 and alphas[0] == 0 == columns["cp"][0] and (np.diff(alphas) > 0).all(), "order of steps")
    scores = Scores(columns["cv_score"], columns["cv_se"], metrics)
    if "steps.paired_se" in names:
        paired = column("steps.paired_se", "f8")
        chosen = take("steps.best_by_repeat") if "steps.best_by_repeat" in names else np.empty(0, np.int64)
        require(((paired >= 0) & (paired < np.inf)).all(), "paired errors")
        require(
            chosen.dtype == np.int64 and chosen.ndim == 1 and ((chosen >= 0) & (chosen < len(alphas))).all(), "repeats"
        )
        scores = replace(scores, paired_error=paired, best_by_repeat=tuple(chosen.tolist()))
    return Steps(columns, scores if metrics else None)
