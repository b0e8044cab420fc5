"""Importing a bundle."""

from flask import Response
from marshmallow import Schema

from cart_service.governance.access import check_model
from cart_service.http.api.bundle_routes import take_in
from cart_service.http.api.resource import Query
from cart_service.http.api.validation import Text
from cart_service.http.call import Call
from cart_service.http.pages.page import page, render, see, url
from cart_service.http.pages.uploads import file_in_form


class IntoModel(Schema):
    model = Text()


@page("GET", "/import", "train", IntoModel, scope="nothing")
def choose_bundle(call: Call, query: Query) -> Response:
    return render(call, "import.html", model=call.form.get("model", query.get("model", "")))


@page("POST", "/import", "train", upload=True, scope="filtered", back_to=choose_bundle)
def import_bundle(call: Call, query: Query) -> Response:
    file, model = file_in_form(call), call.form.get("model", "").strip()
    check_model(call.caller, model)
    return see(url("show_record", name=model, ref=take_in(call, model, file.stream).version))
