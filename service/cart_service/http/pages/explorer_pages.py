"""The pruning explorer. Its whole state is in its address, and its size does not grow with the model's."""

from functools import partial
from typing import Any

from flask import Response
from marshmallow import fields

from cart_engine import SELECTORS, InputError
from cart_service.contract.settings import READING
from cart_service.governance.access import check_role
from cart_service.http.api.export_routes import ExportQuery, export
from cart_service.http.api.resource import Query
from cart_service.http.api.schemas import Reading, Selection, SubtreeChoice
from cart_service.http.api.validation import Text, count, one_of
from cart_service.http.api.version_routes import VERSION
from cart_service.http.call import Call
from cart_service.http.pages import evaluation_panel
from cart_service.http.pages.page import checked, page, render, see, showing_refusals, url, with_query
from cart_service.http.pages.uploads import reading_in_form, store_file
from cart_service.registry import evaluations, models
from cart_service.reports import outline, report
from cart_service.reports.templating import spelled
from cart_service.runtime import choosing
from cart_service.runtime.choosing import Served, selector_in

CARDS, RULES, STEPS = 17, 30, 15  # how many of each the page shows at first
KEPT = ("tree", "root", "depth", "zoom", "rows")


class ExplorerQuery(SubtreeChoice, Reading):
    by = one_of(SELECTORS)  # with `value`, a selector as a plain form can send it
    value = Text()
    tree = count("The forest's member.")
    root = count("The node to draw from.", load_default=0)
    depth = count("How many levels to draw.", least=1)
    zoom = fields.Boolean()
    rows = Text()  # the labelled rows to score on, which the reading options are about


def view_of(call: Call, query: Query, name: str, ref: str) -> dict[str, Any]:
    """Return the query by which a link to another of this version's pages keeps the chosen subtree and branch.

    Links name the version by number, so that they keep their meaning when an alias moves. So an alias gives its
    step and its threshold.
    """
    selector = selector_in(query)
    if "by" in query:
        selector |= checked(Selection(), {query["by"]: query.get("value", "")})
    if target := models.resolve(call.runtime.db, name, ref).target:
        selector, query = selector or {"step": target.step}, {"threshold": target.threshold, **query}
    if query.get("threshold") is not None:
        selector["threshold"] = query["threshold"]
    reading = {option: spelled(query[option]) for option in READING if query.get(option) is not None}
    return selector | {option: query[option] for option in KEPT if query.get(option)} | reading


def in_view(call: Call, query: Query, name: str, ref: str) -> tuple[dict[str, Any], Served]:
    """Return that query, and the subtree that it chooses."""
    view = view_of(call, query, name, ref)
    return view, choosing.choose(call.runtime, name, ref, {"threshold": None} | view)


@page("GET", VERSION, "read", ExplorerQuery)
def explore(call: Call, query: Query, name: str, ref: str) -> Response:
    if (found := models.resolve(call.runtime.db, name, ref)).purged:
        return see(url("show_record", name=name, ref=found.version))
    with showing_refusals(call):  # such as a typed step that the version lacks
        return _explorer(call, query, name, ref)
    return _explorer(call, {}, name, ref)


def _explorer(call: Call, query: Query, name: str, ref: str) -> Response:
    asked, served = in_view(call, query, name, ref)
    subtree, steps, tree = served.subtree, served.loaded.model.steps, asked.get("tree", 0)
    # The open branch stays in the links even at a step that prunes it, so that it opens again at a larger one.
    kept = {option: value for option, value in asked.items() if option not in SELECTORS}
    pick = partial(with_query, url("explore", name=name, ref=served.loaded.version.version), **kept)
    selector = selector_in(asked) or {"rule": served.choice.chosen_by}
    view = partial(pick, **selector)
    root = outline.nearest_node(subtree, tree, asked.get("root", 0))
    first = max(min(subtree.step.step - STEPS // 2, len(steps) - STEPS), 0)
    return render(
        call,
        "explorer.html",
        **report.overview(call.runtime, served),
        panel=evaluation_panel.fill(call, served, asked),
        sent=call.form,
        listed=steps[first : first + STEPS],
        selector=selector,
        tree=tree,
        root=root,
        drawing=outline.draw(subtree, tree, CARDS, root, asked.get("depth"), lambda node: view(root=node)),
        rules=outline.commonest_rules(subtree, tree, RULES, root),
        kept=kept,
        pick=pick,
        link=lambda step: pick(step=step),
        view=view,
    )


@page("POST", VERSION, "read", ExplorerQuery, upload=True)
def score_file(call: Call, query: Query, name: str, ref: str) -> Response:
    """Score the subtree on a file. With `keep` it is stored, so that other steps can be scored on it too."""
    if call.caller and "keep" in call.form:
        check_role(call.caller, "train")
        with showing_refusals(call):
            view = {option: value for option, value in view_of(call, query, name, ref).items() if option not in READING}
            view |= reading_in_form(call) | {"rows": f"table-{store_file(call)}"}
            return see(url("explore", name=name, ref=ref, **view))
    return explore(call, query, name, ref)


@page("POST", f"{VERSION}/evaluations", "train", ExplorerQuery)
def save_evaluation(call: Call, query: Query, name: str, ref: str) -> Response:
    view, served = in_view(call, query, name, ref)
    panel = evaluation_panel.fill(call, served, view, to_save=True)
    if panel.may_be_saved and panel.figures and panel.digest:
        saved = evaluations.save(call.runtime.db, {"request_id": call.id} | panel.figures, panel.digest, call.actor)
        view["rows"] = f"saved-{saved['id']}"
    return see(url("explore", name=name, ref=ref, **view))


@page("GET", f"{VERSION}/export", "read", ExportQuery)
def download(call: Call, query: Query, name: str, ref: str) -> Response:
    """The API's own download takes no cookie, so the pages have this one."""
    with showing_refusals(call, (InputError,), "That export cannot be made. {}"):
        return export(call, query, name, ref)
    return explore(call, query, name, ref)
