"""From a stored table and settings to the engine's training."""

from dataclasses import dataclass
from typing import Any

from cart_engine import Settings, Training
from cart_service import tables
from cart_service.limits import enforce
from cart_service.registry import datasets, versions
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
    settings = Settings.as_stored(**part_for(Settings, version.settings)).to_dict()
    return prepare(runtime, version.model, version.dataset, version.parent, version.requested_settings, settings)
