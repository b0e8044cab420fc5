"""Signing in with a key, and out."""

from flask import Response

from cart_engine import InputError
from cart_service.errors import Forbidden, problem_of
from cart_service.governance.access import roles_of
from cart_service.http.api.resource import Query
from cart_service.http.call import Call
from cart_service.http.guard import signed_in
from cart_service.http.pages import cookie
from cart_service.http.pages.page import page, render, see, url
from cart_service.http.pages.unsent import OWN_PATH, Unsent
from cart_service.registry import keys, sessions


@page("GET", "/sign-in", "public")
def ask_for_key(call: Call, query: Query) -> Response:
    return render(call, "sign_in.html", destination="", unsent="")


@page("POST", "/sign-in", "public")
def sign_in(call: Call, query: Query) -> Response:
    db, destination, unsent = call.runtime.db, call.form.get("destination", ""), call.form.get("unsent", "")
    if cookie.is_from_elsewhere(call):
        raise Forbidden("This form came from another site.")
    key = keys.by_secret(db, call.form.get("key", "").strip())
    onward = see(destination if OWN_PATH.fullmatch(destination) else url("list_models"))
    if not cookie.is_proven(call):
        if key and key == signed_in(call):  # a double click, or a second tab
            return onward
        return _ask_again(call, Forbidden("This form has expired. Enter the key again."))
    if key is None:
        return _ask_again(call, InputError("This key is unknown or revoked."), destination, unsent)
    if key.has_expired:
        return _ask_again(call, InputError(f"This key expired at {key.expires_at}."), destination, unsent)
    if "read" not in roles_of(key):
        return _ask_again(
            call, Forbidden(f"The pages need the role read; this key has {key.role}."), destination, unsent
        )
    sessions.end(db, cookie.token_of(call))
    token = sessions.start(db, key)
    if form := Unsent.from_text(unsent):
        call.caller = key
        onward = render(call, "unsent.html", unsent=form, csrf_token=cookie.proof(token))
    cookie.give(call, onward, token)
    return onward


@page("POST", "/sign-out", "public")
def sign_out(call: Call, query: Query) -> Response:
    """The form's token is not checked: a tab from before the last sign-in has an old one, and must still sign out."""
    if cookie.is_from_elsewhere(call):
        raise Forbidden("This form came from another site.")
    sessions.end(call.runtime.db, cookie.token_of(call))
    return see(url("ask_for_key"))


def _ask_again(call: Call, refusal: Exception, destination: str = "", unsent: str = "") -> Response:
    call.problem = problem_of(refusal)
    return render(call, "sign_in.html", destination=destination, unsent=unsent)
