"""From a fitted model to what the registry keeps of it."""

import tempfile
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError

import cart_engine
from cart_engine import Feature, Model
from cart_service.errors import StorageFull
from cart_service.fitting import Prepared
from cart_service.loading import best_cv_score, choice_of, read_model
from cart_service.registry import versions
from cart_service.registry.blobs import Blob
from cart_service.registry.records import Version
from cart_service.runtime import Runtime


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


def compare_refit(runtime: Runtime, version: Version, refit: Model) -> Reproduction:
    original = read_model(runtime.db, version).fingerprint
    with closing((artifact := _artifact(refit)).file):
        digest = artifact.digest
    return Reproduction(
        model=version.model,
        version=version.version,
        same=refit.fingerprint == original,
        fingerprint=original,
        refit_fingerprint=refit.fingerprint,
        digest=version.digest,
        refit_digest=digest,
        engine_version=version.engine_version,
        refit_engine_version=cart_engine.__version__,
    )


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
