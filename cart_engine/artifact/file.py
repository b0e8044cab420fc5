"""A model as bytes: a safetensors file of arrays, with one JSON description. It holds data and nothing else."""

import json
from collections.abc import Callable
from math import isfinite
from typing import Any, TypeVar, get_args

import numpy as np
import safetensors.numpy

from cart_engine.artifact import format_1
from cart_engine.artifact.container import Container, ReadStart, faults_named, require
from cart_engine.artifact.on_demand import TreesOnDemand
from cart_engine.artifact.packing import Packed, Shape, pack
from cart_engine.artifact.profile import SIZES, pack_profile, unpack_profile
from cart_engine.artifact.steps import check_steps, pack_steps, unpack_steps
from cart_engine.data.columns import HOURS_IN, ColumnType, Feature, Label
from cart_engine.errors import ArtifactError
from cart_engine.kernels.layout import LEVEL, NODE, SPLIT
from cart_engine.kernels.predict.hot import MAX_FEATURES
from cart_engine.losses import loss_for
from cart_engine.settings import CLASSIFICATION, Settings
from cart_engine.trees.fitted import Fitted

FORMAT = 2
_KEY = "cart_engine"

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
    columns = pack_steps(model.steps) | {"limits": model.limits.astype(np.int32)}
    if model.profile:
        columns |= pack_profile(model.profile)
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
    """With `on_load`, a forest of the current format is read only as far as it is used."""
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
    loss = loss_for(settings, classes)  # which checks the criterion, the priors and the costs
    require(loss.metric in loss.metrics, "metric")
    keeps_empty_rows, blends = settings.missing_rule == "learned" and not knows_empty_rows, settings.algorithm == "c45"
    shape = Shape(features, settings.n_trees or 1, loss.n_values, blends, keeps_empty_rows, serves_estimates)
    require(shape.n_trees == 1 or not blends, "number of trees")

    on_load = on_load if description["format"] == FORMAT and shape.n_trees > 1 else None
    file.start(file.size - file.n_bytes("tape") if on_load else file.size)  # fetch all that is needed in one read
    steps = unpack_steps(file)
    require(steps.cv_paired is not None or settings.rule != "cv_paired", "rule")
    require(steps.metrics or settings.rule == "unpruned", "rule")
    profile = unpack_profile(file, features, len(steps)) if SIZES in file.names else None
    if description["format"] == 1:
        check_steps(steps, loss, trees := format_1.read_trees(file, shape), None)
    else:
        packed, limits = Packed(file, shape), file.array("limits", np.int64, (len(steps), shape.n_trees))
        if on_load:
            trees = TreesOnDemand(packed, steps, loss, limits, on_load)
        else:
            check_steps(steps, loss, trees := packed.whole(), limits)
    file.release()
    return kind(settings, features, classes, trees, steps, notes, knows_empty_rows, profile)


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
