"""Which side of an alias answers a request: its champion, or its challenger."""

import hashlib
import random
from contextlib import suppress

from cart_service.contract.settings import Given
from cart_service.errors import NotFound
from cart_service.registry import models
from cart_service.runtime.choosing import Served, choose, selector_in
from cart_service.runtime.process import Runtime


def serve(
    runtime: Runtime, model: str, ref: str, given: Given, retry_key: str | None = None, *, to_predict: bool = True
) -> Served:
    """Choose the subtree that answers for rows. With no `route`, the attempts that share a `retry_key` take one side.

    A selector picks among the champion's steps, so a request that gives one never goes to the challenger.
    """
    served = choose(runtime, model, ref, given, to_predict=to_predict)
    if (challenger := served.challenger) is None:
        return _on_behalf_of_alias(runtime, served, given) if "alias" in given and not served.alias else served
    if selector_in(given) or position(model, given.get("route") or retry_key) >= challenger.share:
        return served
    loaded, threshold = runtime.cache.get(model, challenger.version), given.get("threshold", challenger.threshold)
    subtree, choice = loaded.pick(chosen_by="alias", step=challenger.step, threshold=threshold)
    return Served(loaded, subtree, choice, ref, "challenger", champion=served.loaded)


def position(model: str, route: str | None) -> float:
    """Place a request between 0 and 1. The challenger takes those below its share.

    A route's place depends on nothing but the model's name, so a larger share only adds routes to the challenger.
    """
    if not route:
        return random.random()
    digest = hashlib.sha256(f"{model}/{route}".encode(errors="replace")).digest()
    return int.from_bytes(digest[:6]) / 2**48


def _on_behalf_of_alias(runtime: Runtime, served: Served, given: Given) -> Served:
    """Credit a request that names a version to the alias that it gives, if that side still is this version."""
    version, side = served.loaded.version, given.get("side")
    with suppress(NotFound):
        target = runtime.leases.read(models.resolve, version.model, given["alias"]).target
        serving = target and (target.challenger if side == "challenger" else target)
        if target and serving and serving.version == version.version:
            served.alias, served.side = given["alias"], (side or "champion") if target.challenger else None
    return served
