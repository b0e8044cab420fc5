"""A model's recorded decisions: the latest, or all those of one customer or request, with their reasons."""

from flask import Response

from cart_service.contract.settings import part_for
from cart_service.http.api.decision_routes import Id
from cart_service.http.api.resource import Query
from cart_service.http.api.validation import Text
from cart_service.http.call import Call
from cart_service.http.pages.page import PAGE_SIZE, Paged, page, render
from cart_service.monitoring import lookup
from cart_service.registry import models, policies
from cart_service.registry.decisions.reading import Window


class DecisionSearch(Paged):
    id = Id()
    request_id = Text()


@page("GET", "/models/<name>/decisions", "train", DecisionSearch)
def show_decisions(call: Call, query: Query, name: str) -> Response:
    db, sought = call.runtime.db, part_for(("id", "request_id"), query)
    model = models.get(db, name)
    found = lookup.look_up(call.runtime, Window(name, **sought), PAGE_SIZE, query["offset"], explain=bool(sought))
    shown = {"policy": policies.get(db, name), "sought": sought, "offset": query["offset"]}
    return render(call, "decisions.html", model=model, decisions=found, **shown)
