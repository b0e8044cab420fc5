"""Signing in with a key, and out."""

import re

from flask import Response

from cart_service.access import ROLES
from cart_service.api.resource import Query
from cart_service.registry import keys, sessions
from cart_service.ui import cookie
from cart_service.ui.page import page, see, sign_in_form, url
from cart_service.web.call import Call

OWN_PATH = re.compile(r"/(?![/\\])[!-~]*")  # to a browser, //host and /\host are other sites


@page("GET", "/sign-in", "public")
def ask_for_key(call: Call, query: Query) -> Response:
    return sign_in_form(call, 200, "")


@page("POST", "/sign-in", "public")
def sign_in(call: Call, query: Query) -> Response:
    db, destination = call.runtime.db, call.form.get("destination", "")
    if (key := keys.by_secret(db, call.form.get("key", "").strip())) is None:
        return sign_in_form(call, 422, destination, "This key is unknown or revoked.")
    if ROLES.index(key.role) < ROLES.index("read"):
        return sign_in_form(call, 403, destination, f"The pages need the role read; this key has {key.role}.")
    sessions.end(db, cookie.token_of(call))
    response = see(destination if OWN_PATH.fullmatch(destination) else url("list_models"))
    cookie.give(call, response, sessions.start(db, key))
    return response


@page("POST", "/sign-out", "public")
def sign_out(call: Call, query: Query) -> Response:
    sessions.end(call.runtime.db, cookie.token_of(call))
    return see(url("ask_for_key"))
