"""The Monitor page: how an alias has done on its recorded decisions."""

from typing import Any

from flask import Response

from cart_engine.charts.sequence import marks_of
from cart_engine.wording import percent
from cart_service.errors import NotFound
from cart_service.http.api import monitoring_routes
from cart_service.http.api.resource import Query
from cart_service.http.call import Call
from cart_service.http.pages.page import explorer_url, page, render, url
from cart_service.monitoring.records import CurrentRecord, Monitoring
from cart_service.registry import models, policies, versions
from cart_service.reports import outline
from cart_service.reports.trends import live_leaf_rates, live_overlay

CARDS, MARKED_LEAVES = 17, 6


@page("GET", "/models/<name>/monitor", "read", monitoring_routes.MonitorQuery)
def show_monitor(call: Call, query: Query, name: str) -> Response:
    db, found, current = call.runtime.db, None, {}
    model = models.get(db, name)
    if "alias" not in call.args and query["alias"] not in model.aliases:
        query = {**query, "alias": next(iter(model.aliases), query["alias"])}
    try:
        found = monitoring_routes.monitor(call, query, name)
    except NotFound:
        if model.aliases:
            raise
    if found and found.current and (found.current.drift or found.current.outcomes):
        current = _of_current(call, found, found.current)
    return render(
        call, "monitor.html", model=model, policy=policies.get(db, name), query=query, found=found, now=current
    )


def _of_current(call: Call, found: Monitoring, current: CurrentRecord) -> dict[str, Any]:
    """Draw the subtree that serves: its steps' live scores, its leaves' outcomes, and the leaves that drifted."""
    model, version = call.runtime.cache.get(found.model, current.version).model, current.version
    subtree = model.subtree(step=current.step, threshold=current.threshold)

    def open_node(node: int) -> str:
        return url("explore", name=found.model, ref=version, step=current.step, threshold=current.threshold, root=node)

    shown: dict[str, Any] = {
        "version": versions.get(call.runtime.db, found.model, version),
        "steps": model.steps,
        "marks": marks_of(model.steps, {found.alias: subtree.step.step}),
        "link": lambda step: explorer_url(found.model, version, step, current.threshold),
    }
    if live := current.outcomes:
        shown |= {"overlay": live_overlay(live), "leaf_rates": live_leaf_rates(live, model, open_node)}
    if current.drift and model.n_trees == 1:
        drifted = [each for each in current.drift.leaves.bins if each.drifted]
        drifted.sort(key=lambda each: -abs(each.share - each.training_share))
        marks = {each.node or 0: f"now {percent(each.share)} of rows" for each in drifted[:MARKED_LEAVES]}
        shown |= {"drawing": outline.draw(subtree, 0, CARDS, link=open_node, marks=marks), "drifted": drifted}
        shown["n_marked"] = len(marks)
    return shown
