"""A `structure` that names a version. The request pins it to one step, and the worker reads that step's nodes."""

from collections.abc import Mapping
from typing import Any

from cart_engine import InputError
from cart_service.contract.settings import Given
from cart_service.errors import NotFound
from cart_service.registry import versions
from cart_service.runtime.choosing import choose
from cart_service.runtime.process import Runtime


def pinned(runtime: Runtime, model: str, settings: Given) -> dict[str, Any]:
    """Name the version by its number and the subtree by its step, so that no later move of an alias changes the job."""
    if not isinstance(structure := settings.get("structure"), Mapping):
        return dict(settings)
    try:
        source = choose(runtime, model, str(structure["ref"]), structure)
    except (NotFound, InputError) as error:
        raise InputError(f"In `structure`: {error}", setting="structure") from None
    if (version := source.loaded.version).n_trees > 1:
        message = f"structure takes one tree, and version {version.version} is a forest. Send one member's nodes."
        raise InputError(message, setting="structure")
    return {**settings, "structure": {"ref": version.version, "step": source.choice.step}}


def with_nodes(runtime: Runtime, model: str, settings: Given) -> Given:
    """Replace a pinned structure by its nodes. The new version keeps them, so it reproduces without the old one."""
    if not isinstance(structure := settings.get("structure"), Mapping):
        return settings
    source = versions.load(runtime.db, versions.get(runtime.db, model, structure["ref"]))
    return {**settings, "structure": source.subtree(step=structure["step"]).nodes()}
