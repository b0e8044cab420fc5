"""An alias's history, and the moves that need no review: a rollback, the end of a challenge and a removal."""

from flask import Response
from marshmallow import Schema

from cart_service.errors import Conflict
from cart_service.governance import promotion
from cart_service.governance.approvals import Proposed
from cart_service.http.api.alias_routes import ALIAS, MoveRequest
from cart_service.http.api.resource import Query
from cart_service.http.api.validation import count
from cart_service.http.call import Call
from cart_service.http.pages.model_pages import show_model
from cart_service.http.pages.page import PAGE_SIZE, Paged, checked, page, render, see, url
from cart_service.registry import aliases, moves


class RollbackQuery(Schema):
    to_revision = count("The earlier move that the form named as its target.")


@page("GET", ALIAS, "read", Paged)
def show_history(call: Call, query: Query, name: str, alias: str) -> Response:
    history = aliases.history(call.runtime.db, name, alias, PAGE_SIZE, query["offset"])
    return render(call, "history.html", model=name, alias=alias, history=history, **query)


@page("POST", f"{ALIAS}/rollback", "admin", RollbackQuery, back_to=show_model)
def roll_back(call: Call, query: Query, name: str, alias: str) -> Response:
    _check_rollback_target(call, change := change_in_form(call, name, alias), query.get("to_revision"))
    return see_outcome(promotion.roll_back(call.runtime, change), name)


@page("POST", f"{ALIAS}/challenger/remove", "admin", back_to=show_model)
def end_challenge(call: Call, query: Query, name: str, alias: str) -> Response:
    return see_outcome(promotion.promote(call.runtime, change_in_form(call, name, alias), None, {}), name)


@page("POST", f"{ALIAS}/remove", "admin", back_to=show_model)
def remove_alias(call: Call, query: Query, name: str, alias: str) -> Response:
    return see_outcome(promotion.remove_alias(call.runtime, change_in_form(call, name, alias)), name)


def change_in_form(call: Call, model: str, alias: str) -> aliases.Change:
    return aliases.Change(model, alias, call.actor, **checked(MoveRequest(), call.form))


def see_outcome(outcome: object, model: str, view: str = "show_model") -> Response:
    """Lead to the page that shows the change, or to its proposal if it has to wait."""
    if isinstance(outcome, Proposed):
        return see(url("show_proposal", name=model, id=outcome.proposal.id))
    return see(url(view, name=model))


def _check_rollback_target(call: Call, change: aliases.Change, named: int | None) -> None:
    """Archiving a version changes where a rollback goes, and leaves the alias's revision as it is."""
    target = aliases.rollback_target(call.runtime.db, change.model, change.alias)
    last = moves.last(call.runtime.db, change.model, change.alias)
    if target and last and named not in (None, target.revision) and last.revision == change.expected_revision:
        raise Conflict("The version that this rollback named has been archived since.")
