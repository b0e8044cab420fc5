"""A model as bytes: a safetensors file of arrays, with one JSON description. It holds data and nothing else."""

import json
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from math import isfinite
from typing import Any, TypeVar, get_args

import numpy as np
import safetensors.numpy

from cart_engine.artifact import format_1
from cart_engine.artifact.container import Container, ReadStart, faults_named, require
from cart_engine.artifact.on_demand import Check, TreesOnDemand
from cart_engine.artifact.packing import Packed, Shape, pack
from cart_engine.artifact.profile import SIZES, pack_profile, unpack_profile
from cart_engine.data.columns import HOURS_IN, ColumnType, Feature, Label
from cart_engine.errors import ArtifactError
from cart_engine.kernels.layout import LEVEL, NODE, SPLIT
from cart_engine.kernels.predict.hot import MAX_FEATURES
from cart_engine.losses import Loss, loss_for
from cart_engine.settings import CLASSIFICATION, Settings
from cart_engine.trees.ensemble import Trees
from cart_engine.trees.fitted import Fitted
from cart_engine.trees.steps import Scores, Steps

FORMAT = 2
_KEY = "cart_engine"
_STEP_COLUMNS = {"alpha_min": "f8", "cp": "f8", "leaves": "i8", "depth": "i8", "risk": "f8"}
_SCORE_COLUMNS = {"cv_score": "f8", "cv_se": "f8"}

Kind = TypeVar("Kind", bound=Fitted)


def write(model: Fitted) -> bytes:
    description = {
        "format": FORMAT,
        "settings": model.settings.to_dict(),
        "features": [vars(feature) for feature in model.features],
        "classes": model.classes,
        "notes": model.notes,
        "knows_empty_rows": model.knows_empty_rows,
        "serves_estimates": model.trees.observed is not None,
    }
    columns = {f"steps.{name}": model.steps.columns[name] for name in _STEP_COLUMNS | _SCORE_COLUMNS}
    columns |= {f"metrics.{name}": column for name, column in model.steps.metrics.items()}
    if model.steps.scores and model.steps.scores.paired_error is not None:
        columns["steps.paired_se"] = model.steps.scores.paired_error
    if model.steps.scores and model.steps.scores.best_by_repeat:
        columns["steps.best_by_repeat"] = np.array(model.steps.scores.best_by_repeat, np.int64)
    if model.profile:
        columns |= pack_profile(model.profile)
    columns["limits"] = model.limits.astype(np.int32)
    arrays = pack(model.trees, model.limits) | {name: np.ascontiguousarray(column) for name, column in columns.items()}
    return safetensors.numpy.save(arrays, {_KEY: json.dumps(description, sort_keys=True, allow_nan=False)})


def read_whole(data: bytes, kind: type[Kind]) -> Kind:
    with faults_named():
        file = Container(lambda size: data)
        require(file.size == len(data), "length")
        return _rebuild(file, kind, None)


def bytes_when_read(data: bytes) -> int:
    """Return about how much memory `read_whole` would take, which may be many times the artifact's size."""
    with faults_named():
        file = Container(lambda size: data)
        if "layers" not in file.names:
            return len(data)
        n_values = len(json.loads(file.metadata[_KEY])["classes"] or [0])
        sizes = file.array("layers", np.int64)[-1, :, :3].sum(axis=0, dtype=np.float64)
        return int(sizes @ (NODE.itemsize + 8 * n_values, SPLIT.itemsize, LEVEL.itemsize))


def read_on_demand(read: ReadStart, kind: type[Kind], on_load: Callable[[], None]) -> Kind:
    with faults_named():
        return _rebuild(Container(read), kind, on_load)


def _rebuild(file: Container, kind: type[Kind], on_load: Callable[[], None] | None) -> Kind:
    description = json.loads(file.metadata[_KEY])
    if description["format"] == 1:
        description |= {"knows_empty_rows": False, "serves_estimates": False}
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
    knows_empty_rows, serves_estimates = description["knows_empty_rows"], description["serves_estimates"]
    require(isinstance(knows_empty_rows, bool) and isinstance(serves_estimates, bool), "description")
    keeps_empty_rows, blends = settings.missing_rule == "learned" and not knows_empty_rows, settings.algorithm == "c45"
    shape = Shape(features, settings.n_trees or 1, len(classes or [0]), blends, keeps_empty_rows, serves_estimates)
    require(shape.n_trees == 1 or not blends, "number of trees")
    on_load = on_load if description["format"] == FORMAT and shape.n_trees > 1 else None
    file.start(file.size - file.n_bytes("tape") if on_load else file.size)  # in one read
    steps = _read_steps(file)
    profile = unpack_profile(file, features, len(steps)) if SIZES in file.names else None
    check = partial(_check_steps, steps, loss_for(settings, classes))
    if description["format"] == 1:
        check(trees := format_1.read_trees(file, shape), None)
    else:
        trees = _read_trees(file, shape, steps, check, on_load)
    require(steps.cv_paired is not None or settings.rule != "cv_paired", "rule")
    require(steps.metrics or settings.rule == "unpruned", "rule")
    model = kind(settings, features, classes, trees, steps, notes, knows_empty_rows, profile)
    require(model.loss.metric in model.loss.metrics, "metric")  # making the loss checks its criterion, priors and costs
    return model


def _read_trees(file: Container, shape: Shape, steps: Steps, check: Check, on_load: Callable[[], None] | None) -> Trees:
    packed, limits = Packed(file, shape), file.array("limits", np.int64, (len(steps), shape.n_trees))
    if on_load:
        file.release()
        return TreesOnDemand(packed, steps.columns["alpha_min"], limits, check, on_load)
    check(trees := packed.whole(), limits)
    return trees


def _check_steps(steps: Steps, loss: Loss, trees: Trees, stored_limits: np.ndarray | None) -> None:
    """The steps must be those of the trees: an explanation's working space is only as large as a step's depth."""
    limits = trees.limits_at(alphas := steps.columns["alpha_min"])
    require(stored_limits is None or (limits == stored_limits).all(), "limits")
    with np.errstate(all="ignore"):  # the risks are measured too, and may be anything
        found = Steps.measured(trees, alphas, limits, loss)
    require(all((found.columns[name] == steps.columns[name]).all() for name in ("leaves", "depth")), "sizes of steps")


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


def _read_steps(file: Container) -> Steps:
    names, alphas = file.names, file.array("steps.alpha_min", np.float64)

    def column(name: str, dtype: str) -> np.ndarray:
        return file.array(name, dtype, (len(alphas),))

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
        chosen = (
            file.array("steps.best_by_repeat", np.int64) if "steps.best_by_repeat" in names else np.empty(0, np.int64)
        )
        require(((paired >= 0) & (paired < np.inf)).all(), "paired errors")
        require(chosen.ndim == 1 and ((chosen >= 0) & (chosen < len(alphas))).all(), "repeats")
        scores = replace(scores, paired_error=paired, best_by_repeat=tuple(chosen.tolist()))
    return Steps(columns, scores if metrics else None)
