"""What the forms that change a model share: their fields, their refusals and where they lead."""

from collections.abc import Iterator
from contextlib import contextmanager

from flask import Response

from cart_engine import InputError
from cart_service.errors import Conflict, Forbidden, NotFound
from cart_service.governance.approvals import Proposed
from cart_service.http.api.alias_routes import MoveRequest
from cart_service.http.call import Call
from cart_service.http.pages.page import checked, see, showing_refusals, url
from cart_service.registry.aliases import Change


def change_in_form(call: Call, model: str, alias: str) -> Change:
    return Change(model, alias, call.actor, **checked(MoveRequest(), call.form))


@contextmanager
def keeping_refusals(call: Call) -> Iterator[None]:
    wording = "Nothing was changed. {} This page is now up to date."
    with showing_refusals(call, InputError, Forbidden), showing_refusals(call, Conflict, NotFound, wording=wording):
        yield


def see_outcome(outcome: object, model: str, view: str = "show_model") -> Response:
    """Lead to the page that shows the change, or to its proposal if it has to wait."""
    if isinstance(outcome, Proposed):
        return see(url("show_proposal", name=model, id=outcome.proposal.id))
    return see(url(view, name=model))
