"""Choosing the version and the subtree that a request means."""

from dataclasses import dataclass
from typing import Any

from cart_engine import SELECTORS, Label, Subtree
from cart_service.contract.names import LATEST
from cart_service.contract.settings import Given, part_for
from cart_service.errors import Gone
from cart_service.registry import models, versions
from cart_service.registry.records import Choice, Side
from cart_service.registry.targets import Challenger
from cart_service.runtime.cache import Loaded
from cart_service.runtime.process import Runtime


@dataclass(slots=True)
class Served:
    """The version and the subtree that answer a request."""

    loaded: Loaded
    subtree: Subtree
    choice: Choice
    alias: str | None
    side: Side | None = None  # only while the alias has a challenger
    challenger: Challenger | None = None  # the other side, if this is the champion
    champion: Loaded | None = None  # the other side, if this is the challenger

    @property
    def classes(self) -> tuple[Label, ...] | None:
        return self.loaded.model.classes

    @property
    def positive(self) -> Label | None:
        """The class that a threshold refers to. Only a model of two classes has one."""
        return None if not self.classes or (index := self.loaded.model.positive) is None else self.classes[index]

    def identity(self) -> dict[str, Any]:
        version = self.loaded.version
        named = {"model": version.model, "version": version.version, "alias": self.alias, "side": self.side}
        return named | {"digest": version.digest, "subtree": self.choice}


def selector_in(given: Given) -> dict[str, Any]:
    return part_for(SELECTORS, given)


def choose(runtime: Runtime, model: str, ref: str, given: Given, *, to_predict: bool = False) -> Served:
    """Find the subtree: that of the selector among `given`, else the alias's, else the version's default.

    An alias's threshold holds for any of the version's steps, unless `given` has its own, which may be None.
    """
    # `latest` is not leased, so that a training need not wait before it answers.
    found = models.resolve(runtime.db, model, ref) if ref == LATEST else runtime.leases.read(models.resolve, model, ref)
    if found.purged:  # this process may still hold its model
        raise versions.purged(model, found.version)
    if found.archived and to_predict:
        raise Gone(f"Version {found.version} of {model!r} is archived, and no longer predicts.")
    loaded, selector = runtime.cache.get(model, found.version), selector_in(given)
    target = found.target
    if target and not selector:
        selector = {"chosen_by": "alias", "step": target.step}
    threshold = given.get("threshold", target.threshold if target else None)
    subtree, choice = loaded.pick(**selector, threshold=threshold)
    if target and target.challenger:
        return Served(loaded, subtree, choice, ref, "champion", target.challenger)
    return Served(loaded, subtree, choice, ref if target else None)
