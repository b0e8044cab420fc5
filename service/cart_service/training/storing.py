"""From a fitted model to what the registry keeps of it."""

import io
from dataclasses import dataclass
from typing import Any

import numpy as np

import cart_engine
from cart_engine import ArtifactError, Feature, Model
from cart_service.contract.settings import Given, part_for
from cart_service.errors import Damaged
from cart_service.registry import blobs, versions
from cart_service.registry.blobs import Blob
from cart_service.registry.records import Version
from cart_service.registry.values import as_plain_json
from cart_service.runtime.cache import best_cv_score, choice_of, reader_for
from cart_service.runtime.process import Runtime
from cart_service.training.preparing import Prepared

NOT_STORED = "so no version was stored. This is a fault in the service."
_LEAVES_TRIED = 100  # of each tree, so that a forest need not be read whole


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


def describe(runtime: Runtime, prepared: Prepared, model: Model) -> versions.Fit:
    """Write the artifact, which checks every tree, and describe the model once that has opened and answered."""
    try:
        artifact = model.to_bytes()
        opened = Model.on_demand(lambda size: artifact)
        if not answers_in_numbers(runtime, opened, prepared.readings):
            raise Damaged(f"The fitted model gives answers that are not numbers, {NOT_STORED}")
    except ArtifactError as error:
        raise Damaged(f"The fitted model does not load, {NOT_STORED} {error}") from error
    return fit_of(
        model,
        Blob.of("artifact", io.BytesIO(artifact)),
        prepared.requested,
        readings=prepared.readings,
        n_rows=prepared.training.n_rows,
        notes=[*prepared.notes, *model.notes],
        engine_version=cart_engine.__version__,
    )


def fit_of(model: Model, artifact: Blob, requested: Given, **known: Any) -> versions.Fit:
    """`known` has the columns of a version's record that its artifact cannot tell."""
    # The engine knows only that there was a validation table, and not its id.
    settings = {**requested, **model.settings.to_dict(), **part_for(["validation_dataset"], requested)}
    description = known | {
        "algorithm": settings["algorithm"],
        "task": settings["task"],
        "n_trees": model.n_trees,
        "settings": settings,
        "requested_settings": requested,
        "classes": model.classes,
        "features": [_shown(feature) for feature in model.features],
    }
    default = choice_of(model.subtree())
    return versions.Fit(artifact, model.fingerprint, model.steps.columns, default, best_cv_score(model), description)


def compare_refit(runtime: Runtime, version: Version, refit: Model) -> Reproduction:
    """Compare the fingerprints. A refit with exactly the version's bytes also repairs its stored artifact."""
    artifact = Blob.of("artifact", io.BytesIO(refit.to_bytes()))
    if artifact.digest == version.digest and not version.purged_at:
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


def answers_in_numbers(runtime: Runtime, model: Model, readings: dict[str, Any]) -> bool:
    """Do what a web process will do: make the model's reader, and answer a row of missing values and a row of zeros."""
    reader_for(model, as_plain_json(readings), runtime.limits)
    rows = np.repeat([[np.nan], [0.0]], len(model.features), axis=1)
    subtree = model.subtree(max_leaves=_LEAVES_TRIED * model.n_trees)
    return bool(np.isfinite(subtree.values(rows)).all())


def _shown(feature: Feature) -> dict[str, Any]:
    """Describe a feature for people: the range of a date as dates."""
    shown = vars(feature).copy()
    for end in ("minimum", "maximum"):
        if feature.type == "date" and shown[end] is not None:
            shown[end] = str(np.datetime64(int(shown[end]), "s")).removesuffix("T00:00:00")
    return shown
