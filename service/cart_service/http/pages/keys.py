"""Making and revoking API keys."""

from flask import Response

from cart_engine import InputError
from cart_service.errors import Conflict
from cart_service.governance import access
from cart_service.http.api.keys import KeyRequest
from cart_service.http.api.resource import Query
from cart_service.http.call import Call
from cart_service.http.pages.page import PAGE_SIZE, Paged, checked, page, render, see, url
from cart_service.registry import keys


@page("GET", "/keys", "admin", Paged)
def list_keys(call: Call, query: Query) -> Response:
    return _keys_page(call, offset=query["offset"])


@page("POST", "/keys", "admin")
def create_key(call: Call, query: Query) -> Response:
    """The secret is stored nowhere, so this answer shows it in place of leading to another page."""
    try:
        given = checked(KeyRequest(), call.form)
        if call.caller == access.LOCAL_CALLER and given["role"] != "admin":
            raise InputError("The first key ends local access, so make an admin key first.")
        made = access.create_key(call.runtime.db, actor=call.actor, **given)
    except (InputError, Conflict) as error:
        return _keys_page(call, error)
    return _keys_page(call, made=made)


@page("POST", "/keys/<name>/revoke", "admin")
def revoke_key(call: Call, query: Query, name: str) -> Response:
    try:
        access.revoke_key(call.runtime.db, name, call.actor)
    except Conflict as error:
        return _keys_page(call, error)
    return see(url("list_keys"))


def _keys_page(
    call: Call, error: InputError | Conflict | None = None, made: access.NewKey | None = None, offset: int = 0
) -> Response:
    status = 200 if error is None else error.status if isinstance(error, Conflict) else 422
    listed = keys.listing(call.runtime.db, PAGE_SIZE, offset)
    shown = {"keys": listed, "offset": offset, "made": made, "typed": call.form if error else {}}
    return render(call, "keys.html", status, **shown, problem=error and str(error))
