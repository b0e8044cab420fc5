"""Importing a bundle, and purging an archived version."""

from flask import Response
from marshmallow import Schema

from cart_engine import InputError
from cart_service.errors import Busy, Conflict, Forbidden, TooLarge
from cart_service.governance import promotion
from cart_service.governance.access import check_model
from cart_service.http.api.bundle_routes import take_in
from cart_service.http.api.resource import Query
from cart_service.http.api.schemas import OptionalReason
from cart_service.http.api.validation import Text
from cart_service.http.api.version_routes import VERSION
from cart_service.http.call import Call
from cart_service.http.pages.model_pages import show_record
from cart_service.http.pages.page import checked, page, render, see, showing_refusals, url


class IntoModel(Schema):
    model = Text(load_default="")


class ImportForm(IntoModel):
    csrf_token = Text()


@page("GET", "/import", "train", IntoModel, scope="nothing")
def choose_bundle(call: Call, query: Query) -> Response:
    return render(call, "import.html", model=query["model"])


@page("POST", "/import", "train", upload=ImportForm, scope="filtered")
def import_bundle(call: Call, query: Query) -> Response:
    model = call.form.get("model", "").strip()
    with showing_refusals(call, InputError, Busy, Forbidden, TooLarge):
        if not (file := call.files.get("data")):
            raise InputError("Choose a file.")
        check_model(call.caller, model)
        return see(url("show_record", name=model, ref=take_in(call, model, file.stream).version))
    return choose_bundle(call, {"model": model})


@page("POST", f"{VERSION}/purge", "admin")
def purge(call: Call, query: Query, name: str, ref: str) -> Response:
    with showing_refusals(call, InputError, Conflict):
        version = promotion.purge(call.runtime, name, ref, call.actor, **checked(OptionalReason(), call.form))
        return see(url("show_record", name=name, ref=version.version))
    return show_record(call, query, name, ref)
