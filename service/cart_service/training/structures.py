"""A `structure` that names a version. The request pins it to one step, and the worker reads that step's nodes."""

from collections.abc import Mapping
from typing import Any

from cart_engine import InputError
from cart_service.errors import NotFound
from cart_service.registry import models, versions
from cart_service.runtime.process import Runtime
from cart_service.training.inheriting import Given


def pinned(runtime: Runtime, model: str, settings: Given) -> dict[str, Any]:
    """Name the version by its number and the subtree by its step, so that no later move of an alias changes the job."""
    if not isinstance(structure := settings.get("structure"), Mapping):
        return dict(settings)
    selector = {name: value for name, value in structure.items() if name != "ref"}
    try:
        found = models.resolve(runtime.db, model, str(structure["ref"]))
        source = runtime.cache.get(model, found.version).model
        step = source.subtree(**selector or ({"step": found.target.step} if found.target else {})).step.step
    except (NotFound, InputError) as error:
        raise InputError(f"In `structure`: {error}", setting="structure") from None
    if source.n_trees > 1:
        message = f"structure takes one tree, and version {found.version} is a forest. Send one member's nodes."
        raise InputError(message, setting="structure")
    return {**settings, "structure": {"ref": found.version, "step": step}}


def with_nodes(runtime: Runtime, model: str, settings: Given) -> Given:
    """The new version keeps these nodes among its settings, so it reproduces without the version that they are from."""
    if not isinstance(structure := settings.get("structure"), Mapping):
        return settings
    source = versions.load(runtime.db, versions.get(runtime.db, model, structure["ref"]))
    return {**settings, "structure": source.subtree(step=structure["step"]).nodes()}
