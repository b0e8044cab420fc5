"""Importing a bundle: all of it is checked before it becomes a version."""

import re
import shutil
import tempfile
from datetime import datetime
from pathlib import Path
from typing import IO

from cart_engine import ArtifactError, InputError, Model
from cart_engine.artifact.file import bytes_when_read
from cart_service import tables
from cart_service.contract.names import NAME_PATTERN, check_name
from cart_service.contract.settings import part_for
from cart_service.limits import Limits, enforce
from cart_service.registry import steps, versions
from cart_service.registry.blobs import Blob
from cart_service.registry.records import Version
from cart_service.registry.values import to_json
from cart_service.runtime.process import Runtime
from cart_service.tables.readings import EDITION, Readings
from cart_service.training import inheriting, storing
from cart_service.training.bundles import Manifest, damaged

_HASH = "[0-9a-f]{64}"


def import_version(runtime: Runtime, name: str, manifest: Manifest, artifact: IO[bytes], actor: str) -> Version:
    """Store the next version of a model. All that the artifact can tell is taken from it, not from the manifest."""
    check_name("a model", name)
    _check_claims(manifest)
    inheriting.check(manifest.requested_settings, runtime.limits)
    with runtime.analysis(), tempfile.NamedTemporaryFile(prefix="cart-") as file:
        shutil.copyfileobj(artifact, file)
        if (blob := Blob.of("artifact", file)).digest != manifest.digest:
            raise damaged("its artifact is cut off, or does not match its digest.")
        fit = _fit_of(runtime, manifest, Path(file.name), blob)
        number = versions.add_imported(runtime.db, name, fit, manifest.origin, actor)
    return versions.get(runtime.db, name, number)


def _check_claims(manifest: Manifest) -> None:
    """The origin cannot be proved, but each of its values must have a form that a registry could have written."""
    origin = manifest.origin
    forms = {
        "model": (origin.model, NAME_PATTERN),
        "version": (origin.version, r"[1-9]\d{0,8}"),
        "dataset": (origin.dataset, _HASH),
        "created_at": (origin.created_at, r"[\d-]{10}T[\d:]{8}\.\d{6}Z"),
        "created_by": (origin.created_by, r"[^\0-\x1f]{1,200}"),
        "event_hash": (origin.event_hash, _HASH),
        "engine_version": (manifest.engine_version, r"[\w.+!-]{1,100}"),
        "n_rows": (manifest.n_rows, r"[1-9]\d{0,14}"),
    }
    for member, (value, form) in forms.items():
        if not re.fullmatch(form, str(value), re.ASCII):
            raise damaged(f"`{member}` is not of its form.")
    try:
        datetime.fromisoformat(origin.created_at)
    except ValueError:
        raise damaged("`created_at` is no time.") from None


def _fit_of(runtime: Runtime, manifest: Manifest, path: Path, blob: Blob) -> versions.Fit:
    try:
        artifact = path.read_bytes()
        enforce(runtime.limits, "max_upload_bytes", bytes_when_read(artifact), "The model unpacks to {} bytes")
        model = Model.from_bytes(artifact)
    except ArtifactError as error:
        raise damaged(f"its artifact does not load. {error}") from None
    _enforce_limits(model, runtime.limits)
    _check_fits_the_registry(model)
    _check_readings(model, Readings.from_json(manifest.readings))
    if not storing.answers_in_numbers(runtime, model, manifest.readings):
        raise damaged("its model gives answers that are not numbers.")
    known = part_for(("readings", "n_rows", "notes", "engine_version"), vars(manifest))
    fit = storing.fit_of(model, blob, manifest.requested_settings, **known)
    if (fit.fingerprint, steps.digest(fit.steps)) != (manifest.fingerprint, manifest.steps_digest):
        raise damaged("its model has other splits or steps than the manifest says.")
    return fit


def _enforce_limits(model: Model, limits: Limits) -> None:
    """Refuse a model that could not have been trained here."""
    enforce(limits, "max_columns", len(model.features), "The model has {} features")
    enforce(limits, "max_levels", max(len(each.levels) for each in model.features), "A feature has {} levels")
    enforce(limits, "max_classes", len(model.classes or ()), "The target has {} classes")
    enforce(limits, "max_trees", model.n_trees, "The model has {} trees")


def _check_fits_the_registry(model: Model) -> None:
    """Refuse values that the engine can load, but that no training gives and a record could not hold."""
    ends = [end for each in model.features if each.type == "date" for end in (each.minimum, each.maximum) if end]
    if any(abs(end) >= 2**63 for end in ends) or model.steps.columns["depth"].max() >= 2**31:
        raise damaged("a date or a depth is out of range.")
    try:
        to_json([model.classes, model.features, model.settings.to_dict(), list(model.steps.metrics)])
    except TypeError:
        raise damaged("a text is not Unicode, or a number is too large.") from None


def _check_readings(model: Model, readings: Readings) -> None:
    if not 1 <= readings.edition <= EDITION:
        raise InputError("A later release wrote this bundle, and reads tables in another way. Upgrade.")
    roles = (readings.target, *filter(None, (readings.weight, readings.exposure)))
    if not {*roles, *(feature.name for feature in model.features)} <= readings.columns.keys():
        raise damaged("it does not say how each of its columns is read.")
    try:
        dialect = readings.dialect
        tables.ReadOptions(encoding=dialect.encoding, delimiter=dialect.delimiter, header=dialect.header)
        for each in readings.columns.values():
            tables.ReadOptions(decimal=each.decimal, date_order=each.date_order, letter_case=each.letter_case)
    except InputError as error:
        raise damaged(str(error)) from None
