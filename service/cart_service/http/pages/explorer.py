"""The pruning explorer. Its whole state is in its address, and its size does not grow with the model's."""

from functools import partial
from typing import Any

from flask import Response
from marshmallow import fields, validate

from cart_engine import SELECTORS, InputError
from cart_service.http.api import exports
from cart_service.http.api.resource import Query
from cart_service.http.api.schemas import Selection, selector_in
from cart_service.http.api.validation import Text, count
from cart_service.http.call import Call
from cart_service.http.pages.page import checked, page, render, url
from cart_service.prediction import answering, inspecting
from cart_service.registry import models
from cart_service.reports import curve, outline
from cart_service.reports.record import aliases_of

VERSION = "/models/<name>/versions/<ref>"
CARDS, RULES, STEPS = 17, 30, 15  # how many of each the page shows at first


class ExplorerQuery(Selection):
    by = Text(validate=validate.OneOf(SELECTORS))  # with `value`, a selector as a plain form can send it
    value = Text()
    tree = count("The forest's member.")
    root = count("The node to draw from.", load_default=0)
    depth = count("How many levels to draw.", least=1)
    zoom = fields.Boolean()


def view_of(call: Call, query: Query, name: str, ref: str) -> dict[str, Any]:
    """Return the query by which a link to another of this version's pages keeps the chosen subtree and branch.

    Links name the version by number, so that they keep their meaning when an alias moves. So an alias gives its step.
    """
    selector = selector_in(query)
    if "by" in query:
        selector |= checked(Selection(), {query["by"]: query.get("value", "")})
    if not selector and (step := models.resolve(call.runtime.db, name, ref).step) is not None:
        selector = {"step": step}
    return selector | {option: query[option] for option in ("tree", "root", "depth", "zoom") if query.get(option)}


@page("GET", VERSION, "read", ExplorerQuery)
def explore(call: Call, query: Query, name: str, ref: str) -> Response:
    return _explorer(call, view_of(call, query, name, ref), name, ref)


@page("GET", f"{VERSION}/export", "read", exports.ExportQuery)
def download(call: Call, query: Query, name: str, ref: str) -> Response:
    """The API's own download, which takes no cookie."""
    try:
        return exports.export(call, query, name, ref)
    except InputError as error:
        return _explorer(call, view_of(call, query, name, ref), name, ref, f"That export cannot be made. {error}")


def _explorer(call: Call, asked: dict[str, Any], name: str, ref: str, problem: str | None = None) -> Response:
    runtime, selector = call.runtime, selector_in(asked)
    served = answering.choose(runtime, name, ref, selector)
    version, steps, subtree = served.loaded.version, served.loaded.model.steps, served.subtree
    chosen, tree = subtree.step.step, asked.get("tree", 0)
    aliases = aliases_of(runtime.db, version)
    marks = curve.marks_of(steps, aliases)
    # The open branch stays in the links even at a step that prunes it, so that it opens again at a larger one.
    kept = {option: value for option, value in asked.items() if option not in selector}
    pick = partial(url, "explore", name=name, ref=version.version, **kept)
    selector = selector or {"rule": served.choice.chosen_by}
    view = partial(pick, **selector)
    root = outline.nearest_node(subtree, tree, asked.get("root", 0))
    drawing = outline.draw(
        subtree, tree, cards=CARDS, root=root, depth=asked.get("depth"), link=lambda node: view(root=node)
    )
    first = max(min(chosen - STEPS // 2, len(steps) - STEPS), 0)
    return render(
        call,
        "explorer.html",
        422 if problem else 200,
        version=version,
        is_archived=models.resolve(runtime.db, name, str(version.version)).archived,
        steps=steps,
        step=subtree.step,
        listed=steps[first : first + STEPS],
        selector=selector,
        aliases=aliases,
        marks=marks,
        curve=curve.lay_out(steps, chosen, marks, asked.get("zoom", False)),
        tree=tree,
        root=root,
        drawing=drawing,
        rules=outline.commonest_rules(subtree, tree, RULES, root),
        importances=inspecting.importances(runtime, served),
        surrogate_use=subtree.surrogate_use(),
        kept=kept,
        pick=pick,
        link=lambda step: pick(step=step),
        view=view,
        problem=problem,
    )
