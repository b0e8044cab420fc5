"""From a stored table and settings to the engine's training, and from its model to what the registry keeps."""

import tempfile
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError

import cart_engine
from cart_engine import Feature, Model, Settings, Training
from cart_service import tables
from cart_service.errors import StorageFull
from cart_service.limits import enforce
from cart_service.loading import best_cv_score, choice_of
from cart_service.registry import datasets, versions
from cart_service.registry.blobs import Blob
from cart_service.registry.records import Version
from cart_service.runtime import Runtime
from cart_service.settings import Given, part_for, read_options


@dataclass(frozen=True)
class Prepared:
    """A training that is checked, encoded and within the limits."""

    training: Training
    requested: Given
    readings: dict[str, Any]
    notes: tuple[str, ...]

    @property
    def cells(self) -> int:
        """Rows times columns times trees: a measure of the work, before cross-validation."""
        training = self.training
        return training.n_rows * len(training.features) * (training.settings.n_trees or 1)


@dataclass(frozen=True)
class Reproduction:
    """Whether refitting a version gave the very same artifact."""

    model: str
    version: int
    same: bool
    digest: str
    refit_digest: str
    engine_version: str
    refit_engine_version: str


def stored_table(runtime: Runtime, dataset: str, options: tables.ReadOptions) -> tables.Table:
    return tables.read_file(datasets.read(runtime.db, dataset), options, runtime.limits)


def prepare(
    runtime: Runtime, model: str, dataset: str, parent: int | None, requested: Given, filled_in: Given | None = None
) -> Prepared:
    limits, options = runtime.limits, read_options(requested)
    inherited = versions.get(runtime.db, model, parent).readings if parent else None
    roles = tables.Roles(**part_for(tables.Roles, requested))
    read = tables.for_training(stored_table(runtime, dataset, options), roles, options, limits, inherited)
    settings = part_for(Settings, filled_in or requested) | read.settings
    if validation := requested.get("validation_dataset"):
        held_out = stored_table(runtime, validation, options)
        settings["validation_dataset"] = tables.for_validation(held_out, read, options)
    training = Training(read.X, read.y, **settings)
    enforce(limits, "max_classes", len(training.classes or ()), "The target has {} classes")
    enforce(limits, "max_trees", training.settings.n_trees or 1, "n_trees is {}")
    enforce(limits, "max_folds", training.n_folds, "There are {} folds")
    needed = training.estimated_bytes(runtime.config.training_threads)
    enforce(limits, "max_training_bytes", needed, "This training is estimated to need {} bytes of memory")
    return Prepared(training, requested, read.readings, read.notes)


def prepare_again(runtime: Runtime, version: Version) -> Prepared:
    """Rebuild a version's training with the defaults that it had, whatever they are today."""
    return prepare(
        runtime, version.model, version.dataset, version.parent, version.requested_settings, version.settings
    )


def describe(prepared: Prepared, model: Model) -> versions.Fit:
    """The caller closes the artifact's file."""
    settings = {**prepared.requested, **model.settings.to_dict()}
    if "validation_dataset" in prepared.requested:
        settings["validation_dataset"] = prepared.requested["validation_dataset"]
    description = {
        "algorithm": settings["algorithm"],
        "task": settings["task"],
        "n_rows": prepared.training.n_rows,
        "n_trees": model.n_trees,
        "engine_version": cart_engine.__version__,
        "settings": settings,
        "notes": [*prepared.notes, *model.notes],
        "classes": model.classes,
        "features": [_shown(feature) for feature in model.features],
        "readings": prepared.readings,
    }
    default = choice_of(model.subtree())
    return versions.Fit(_artifact(model), model.steps.columns, default, best_cv_score(model), description)


def compare_refit(version: Version, refit: Model) -> Reproduction:
    with closing((artifact := _artifact(refit)).file):
        digest = artifact.digest
    engines = version.engine_version, cart_engine.__version__
    return Reproduction(version.model, version.version, digest == version.digest, version.digest, digest, *engines)


def _shown(feature: Feature) -> dict[str, Any]:
    """Describe a feature for people: the range of a date as dates."""
    shown = vars(feature).copy()
    for end in ("minimum", "maximum"):
        if feature.type == "date" and shown[end] is not None:
            shown[end] = str(np.datetime64(int(shown[end]), "s")).removesuffix("T00:00:00")
    return shown


def _artifact(model: Model) -> Blob:
    """Write the model to a file that has no name, so that it is neither in memory twice nor left behind."""
    with tempfile.TemporaryDirectory(prefix="cart-") as folder:
        path = Path(folder, "artifact")
        try:
            model.save(path)
        except SafetensorError as error:  # its form of an OSError
            raise StorageFull(f"The model cannot be written to the temporary folder (TMPDIR). {error}.") from error
        file = path.open("rb")
    return Blob.of("artifact", file)
