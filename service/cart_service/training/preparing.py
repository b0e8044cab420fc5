"""From a stored table and settings to the engine's training."""

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from cart_engine import Column, InputError, Settings, Training
from cart_engine.settings import SETTINGS
from cart_service import tables
from cart_service.contract.settings import Given, part_for
from cart_service.limits import enforce
from cart_service.registry import datasets, versions
from cart_service.registry.records import Version
from cart_service.runtime.process import Runtime
from cart_service.tables import read_options
from cart_service.training.inheriting import ABOUT_ONE_FILE
from cart_service.training.structures import with_nodes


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


def stored_table(
    runtime: Runtime, dataset: str, options: tables.ReadOptions, expected: tables.Expected = tables.NOTHING_EXPECTED
) -> tables.Table:
    return tables.read_file(datasets.read(runtime.db, dataset), options, runtime.limits, expected)


def expected_of_child(parent: Version | None) -> tables.Expected:
    """Read a retraining's file with the parent's readings, but by this release's rules."""
    if parent is None:
        return tables.NOTHING_EXPECTED
    return replace(tables.expected_by(parent.feature_names, parent.readings), edition=tables.NOTHING_EXPECTED.edition)


def prepare(runtime: Runtime, model: str, dataset: str, parent: int | None, requested: Given) -> Prepared:
    version = versions.get(runtime.db, model, parent) if parent else None
    options, expected = read_options(requested), expected_of_child(version)
    inherited = version.readings if version else None
    read = tables.for_training(stored_table(runtime, dataset, options, expected), requested, runtime.limits, inherited)
    settings = with_nodes(runtime, model, part_for(SETTINGS, requested))
    return _prepared(runtime, read, requested, settings, to_refit=False)


def prepare_again(runtime: Runtime, version: Version) -> Prepared:
    """Rebuild a version's training with the features, readings and defaults that it had, whatever they are today."""
    requested, names = version.requested_settings, version.feature_names
    options = tables.as_read_before(read_options(requested), version.readings)
    expected = tables.expected_by(names, version.readings, to_refit=True)
    table = stored_table(runtime, versions.dataset_of(version), options, expected)
    read = tables.for_refit(table, requested, names, version.readings)
    settings = Settings.as_stored(**part_for(SETTINGS, version.settings)).to_dict()
    return _prepared(runtime, read, requested, settings, to_refit=True)


def _prepared(
    runtime: Runtime, read: tables.TrainingTable, requested: Given, settings: Given, to_refit: bool
) -> Prepared:
    limits, settings = runtime.limits, {**settings, **read.settings}
    if dataset := requested.get("validation_dataset"):
        expected = tables.expected_by(read.settings["features"], read.readings, to_refit=to_refit)
        settings["validation_dataset"] = _held_out(runtime, dataset, read, read_options(requested), expected)
    training = Training(read.X, read.y, **settings)
    enforce(limits, "max_classes", len(training.classes or ()), "The target has {} classes")
    enforce(limits, "max_trees", training.settings.n_trees or 1, "n_trees is {}")
    enforce(limits, "max_folds", training.n_folds, "There are {} folds")
    needed = training.estimated_bytes(runtime.config.training_threads)
    enforce(limits, "max_training_bytes", needed, "This training is estimated to need {} bytes of memory")
    return Prepared(training, requested, read.readings, read.notes)


def _held_out(
    runtime: Runtime, dataset: str, read: tables.TrainingTable, told: tables.ReadOptions, expected: tables.Expected
) -> tuple[dict[str, Column], Column]:
    """Read the validation table. The training file's options apply to it only if it cannot be read without them."""

    def read_with(options: tables.ReadOptions) -> tuple[dict[str, Column], Column]:
        return tables.for_validation(stored_table(runtime, dataset, options, expected), read, options)

    own = replace(told, **dict.fromkeys(ABOUT_ONE_FILE))
    if own != told and not expected.no_questions:
        with suppress(InputError):
            return read_with(own)
    return read_with(told)
