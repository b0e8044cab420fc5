"""A table's drift from a version's training rows."""

from contextlib import nullcontext
from dataclasses import replace
from operator import attrgetter
from typing import Any
from weakref import WeakKeyDictionary

from cart_engine import Drift, InputError
from cart_engine.analysis.drift import DriftMeter, Stability
from cart_engine.data.novelty import unseen_levels
from cart_engine.data.profile import Profile
from cart_engine.parallel import thread_count
from cart_service.errors import Gone, TooLarge
from cart_service.prediction import evaluating
from cart_service.prediction.rows import Rows
from cart_service.registry.evaluations import Figures, large_groups
from cart_service.runtime.cache import Loaded
from cart_service.runtime.choosing import Served
from cart_service.runtime.process import Runtime
from cart_service.training import preparing

_rebuilt: WeakKeyDictionary[Loaded, Profile] = WeakKeyDictionary()


def profile_of(runtime: Runtime, loaded: Loaded, *, has_turn: bool = False) -> Profile | None:
    """A version of release 0.1 kept no profile, so one is taken from its training table, if that can still be read.

    That takes a turn among the analyses, unless the caller has one.
    """
    if profile := loaded.model.profile or _rebuilt.get(loaded):
        return profile
    version = loaded.version
    settings, requested = map(_without_validation, (version.settings, version.requested_settings))
    alone = replace(version, settings=settings, requested_settings=requested)
    try:
        with nullcontext() if has_turn else runtime.analysis():
            _rebuilt[loaded] = preparing.prepare_again(runtime, alone).training.profile()
    except (Gone, InputError, TooLarge):
        return None
    return _rebuilt[loaded]


def drift(served: Served, profile: Profile | None, rows: Rows) -> Figures:
    batch, meter = rows.encode(served.loaded), DriftMeter(served.subtree, profile)
    found = meter.judge(meter.count(batch.matrix, unseen_levels(batch.warnings), thread_count(None)))
    warnings = batch.warnings
    if rows.is_private:
        evaluating.check_totals(found.rows)
        found, warnings = without_small_bins(found), tuple(replace(each, rows=[]) for each in warnings)
    notes = [] if profile else [no_profile(served.loaded.version.version)]
    return {**served.identity(), **vars(found), "warnings": warnings, "notes": notes}


def without_small_bins(found: Drift) -> Drift:
    def hide(part: Stability) -> Stability:
        return replace(part, bins=large_groups(part.bins, attrgetter("rows")))

    features = list(map(hide, found.features))
    return replace(found, features=features, leaves=hide(found.leaves), predictions=hide(found.predictions))


def no_profile(version: int) -> str:
    return (
        f"Version {version} was trained by release 0.1, which kept no profile, and its training rows can no longer be "
        "read. So its features have no PSI, and the status rests on its leaves and predictions. A retrained version "
        "has a profile."
    )


def _without_validation(settings: dict[str, Any]) -> dict[str, Any]:
    """The validation table is no part of the profile, and may have been erased."""
    return {name: value for name, value in settings.items() if name != "validation_dataset"}
