"""From a fitted model to what the registry keeps of it."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import orjson
from safetensors import SafetensorError

import cart_engine
from cart_engine import ArtifactError, Feature, Model
from cart_service.errors import Damaged, StorageFull
from cart_service.registry import blobs, versions
from cart_service.registry.blobs import Blob
from cart_service.registry.records import Version
from cart_service.registry.schema import to_json
from cart_service.runtime.cache import best_cv_score, choice_of, reader_for
from cart_service.runtime.process import Runtime
from cart_service.training.inheriting import Given
from cart_service.training.preparing import Prepared

NOT_STORED = "so no version was stored. This is a fault in the service."


@dataclass(frozen=True)
class Reproduction:
    """Whether refitting a version gave the same model: `same` compares the fingerprints."""

    model: str
    version: int
    same: bool
    fingerprint: str
    refit_fingerprint: str
    digest: str
    refit_digest: str
    engine_version: str
    refit_engine_version: str


@dataclass(frozen=True)
class Told:
    """What a version's record has that its artifact does not."""

    requested: Given
    readings: dict[str, Any]
    n_rows: int
    notes: list[str]


@contextmanager
def saved(model: Model) -> Iterator[Path]:
    """Write the artifact to a temporary file. This keeps no hold on the model, so that its memory can be freed."""
    with tempfile.TemporaryDirectory(prefix="cart-") as folder:
        path = Path(folder, "artifact")
        try:
            model.save(path)
        except SafetensorError as error:  # its form of an OSError
            raise StorageFull(f"The model cannot be written to the temporary folder (TMPDIR). {error}.") from error
        del model
        yield path


def describe(runtime: Runtime, prepared: Prepared, artifact: Path) -> versions.Fit:
    """Describe the model that the artifact holds, once it has loaded and answered. The caller closes the file."""
    model = _tried(runtime, prepared, artifact)
    told = Told(prepared.requested, prepared.readings, prepared.training.n_rows, [*prepared.notes, *model.notes])
    return fit_of(model, Blob.of("artifact", artifact.open("rb")), told)


def fit_of(model: Model, artifact: Blob, told: Told) -> versions.Fit:
    settings = {**told.requested, **model.settings.to_dict()}
    if "validation_dataset" in told.requested:
        settings["validation_dataset"] = told.requested["validation_dataset"]
    description = {
        "algorithm": settings["algorithm"],
        "task": settings["task"],
        "n_rows": told.n_rows,
        "n_trees": model.n_trees,
        "engine_version": cart_engine.__version__,
        "settings": settings,
        "requested_settings": told.requested,
        "notes": told.notes,
        "classes": model.classes,
        "features": [_shown(feature) for feature in model.features],
        "readings": told.readings,
    }
    default = choice_of(model.subtree())
    return versions.Fit(artifact, model.fingerprint, model.steps.columns, default, best_cv_score(model), description)


def compare_refit(runtime: Runtime, version: Version, refit: Model) -> Reproduction:
    """Compare the fingerprints. A refit with exactly the version's bytes also repairs its stored artifact."""
    with saved(refit) as path, path.open("rb") as file:
        if (artifact := Blob.of("artifact", file)).digest == version.digest and not version.purged_at:
            blobs.store(runtime.db, artifact)
    original = version.fingerprint or versions.load(runtime.db, version).fingerprint
    return Reproduction(
        model=version.model,
        version=version.version,
        same=refit.fingerprint == original,
        fingerprint=original,
        refit_fingerprint=refit.fingerprint,
        digest=version.digest,
        refit_digest=artifact.digest,
        engine_version=version.engine_version,
        refit_engine_version=cart_engine.__version__,
    )


def _tried(runtime: Runtime, prepared: Prepared, artifact: Path) -> Model:
    try:
        model = Model.load(artifact)
    except ArtifactError as error:
        raise Damaged(f"The fitted model does not load, {NOT_STORED} {error}") from error
    if not answers_in_numbers(runtime, model, prepared.readings):
        raise Damaged(f"The fitted model gives answers that are not numbers, {NOT_STORED}")
    return model


def answers_in_numbers(runtime: Runtime, model: Model, readings: dict[str, Any]) -> bool:
    """Do what a web process will do: make the model's reader, and answer a row of missing values and a row of zeros."""
    reader_for(model, orjson.loads(to_json(readings)), runtime.limits)
    rows = np.repeat([[np.nan], [0.0]], len(model.features), axis=1)
    subtrees = model.subtree(), model.subtree(step=0)
    return all(np.isfinite(each.values(rows, runtime.config.training_threads)).all() for each in subtrees)


def _shown(feature: Feature) -> dict[str, Any]:
    """Describe a feature for people: the range of a date as dates."""
    shown = vars(feature).copy()
    for end in ("minimum", "maximum"):
        if feature.type == "date" and shown[end] is not None:
            shown[end] = str(np.datetime64(int(shown[end]), "s")).removesuffix("T00:00:00")
    return shown
