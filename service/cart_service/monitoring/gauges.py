"""The monitor's headline figures. They are stored, so that a scrape of /metrics only has to read them."""

import time
from contextlib import suppress
from typing import Any

from cart_service.errors import Refusal, StorageFull, Unavailable
from cart_service.monitoring.monitor import Asked, monitor
from cart_service.monitoring.records import Monitoring
from cart_service.registry import moves, policies
from cart_service.registry.decisions import tallies
from cart_service.registry.evaluations import FEWEST_PRIVATE_ROWS
from cart_service.runtime.process import Runtime

_MOST_FEATURES = 50  # those that have drifted most get a series each


def refresh(runtime: Runtime) -> None:
    """Work the figures out again for each alias of each model that records."""
    models = [policy.model for policy in policies.listing(runtime.db) if policy.record]
    watched = {(model, move.alias) for model in models for move in moves.last_of_each(runtime.db, model) if move.target}
    tallies.keep_headlines(runtime.db, watched)
    for model, alias in sorted(watched):
        with suppress(Refusal):  # the other aliases go on, and `updated_seconds` shows that this one is stale
            publish(runtime, monitor(runtime, model, Asked(alias), may_read_rows=False))


def publish(runtime: Runtime, found: Monitoring) -> None:
    with suppress(StorageFull, Unavailable):
        tallies.put_headline(runtime.db, found.model, found.alias, _series(found))


def _series(found: Monitoring) -> list[dict[str, Any]]:
    """Name each figure as in `metrics.MONITOR_GAUGES`. Any key with the role `read` may scrape them."""

    def gauge(name: str, value: float | None, **labels: str) -> dict[str, Any]:
        return {"name": name, "value": value, "labels": labels}

    series = [gauge(name, getattr(found, name)) for name in ("decisions", "without_outcome", "unmatched_outcomes")]
    series += [gauge("recommendation", 1, action=found.recommendation.action), gauge("updated_seconds", time.time())]
    drift, live = (found.current.drift, found.current.outcomes) if found.current else (None, None)
    if drift and drift.rows >= FEWEST_PRIVATE_ROWS:
        series += [gauge("net_psi", part.net_psi, of=part.name) for part in (drift.leaves, drift.predictions)]
        features = sorted(drift.features, key=lambda each: -(each.net_psi or 0))[:_MOST_FEATURES]
        series += [gauge("net_psi", each.net_psi, of="feature", feature=each.name) for each in features]
    if live and live.rows >= FEWEST_PRIVATE_ROWS:
        series += [gauge(name, getattr(live, name)) for name in ("predicted", "observed", "best_step")]
        series += [gauge(name, getattr(live, name), metric=live.metric) for name in ("score", "gain", "gain_se")]
    return [each for each in series if each["value"] is not None]
