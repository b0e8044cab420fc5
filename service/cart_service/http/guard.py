"""Lets a request through only if its route states a rule and the caller meets it."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from ipaddress import ip_address
from typing import Any, Literal, TypeVar

from flask import Flask

from cart_service.errors import Forbidden, NotFound, Unauthenticated
from cart_service.governance.access import LOCAL_CALLER, check_model, check_role, limited_to
from cart_service.http.call import Call
from cart_service.registry import datasets, jobs, keys, sessions
from cart_service.registry.records import Key, Role

View = TypeVar("View", bound=Callable[..., Any])
Access = Role | Literal["public"]
# What a route is about, which decides what a key that is limited to some models may do there.
RouteScope = Literal[
    "model",  # the model that is named in its path
    "job",  # the job whose `id` is in its path
    "dataset",  # the dataset whose `id` is in its path
    "filtered",  # several models; the view leaves out those outside `call.scope`
    "registry",  # all models at once, so a limited key is refused
    "nothing",  # no model
]
MODEL_IN_PATH = "/models/<name>"
SESSION_COOKIE = "cart_session"
PROXY_HEADER = re.compile(r"HTTP_(FORWARDED|VIA|X_REAL_IP|X_FORWARDED_.*)")


@dataclass(frozen=True)
class Requirement:
    """The lowest role that may call a route, and its scope. A path with a model's name needs no `scope`.

    With `password`, a browser may send the key as a Basic password. With that or `session`, its cookie is enough.
    """

    role: Access
    scope: RouteScope | None = None
    password: bool = False
    session: bool = False

    def __call__(self, view: View) -> View:
        """Mark a view with this requirement."""
        view.requirement = self  # type: ignore[attr-defined]
        return view


def requirement_of(app: Flask, endpoint: str | None) -> Requirement | None:
    """Return what a route asks. An unknown path asks for any key, so that strangers learn nothing."""
    return getattr(app.view_functions[endpoint], "requirement", None) if endpoint else Requirement("predict", "nothing")


def scope_of(requirement: Requirement, path: str) -> RouteScope | None:
    return requirement.scope or (
        "model" if MODEL_IN_PATH in path else "nothing" if requirement.role == "public" else None
    )


def admit(call: Call, requirement: Requirement | None) -> None:
    if requirement is None:
        raise Forbidden("This route states no access rule, so nobody may call it.")
    if (scope := scope_of(requirement, call.url_rule.rule if call.url_rule else "")) is None:
        raise Forbidden("This route states no scope, so nobody may call it.")
    if requirement.role != "public":
        call.caller = _identify(call, requirement)
        check_role(call.caller, requirement.role)
    if "\0" in call.path:  # no name holds a NUL, and PostgreSQL fails on a query with one
        raise NotFound("There is nothing at this path.")
    if call.caller and call.caller.models is not None:
        _check_scope(call, call.caller, scope, call.view_args or {})


def _check_scope(call: Call, key: Key, scope: RouteScope, path_values: dict[str, Any]) -> None:
    """No refusal depends on whether the thing exists, so that nothing is learnt by guessing."""
    match scope:
        case "model":
            check_model(key, path_values["name"])
        case "registry":
            raise Forbidden(f"{limited_to(key)}, and this call needs one for all models.", code="out_of_scope")
        case "job":
            jobs.get(call.runtime.db, path_values["id"], call.scope)
        case "dataset":
            datasets.get(call.runtime.db, path_values["id"], call.scope)


@lru_cache(maxsize=256)
def is_loopback(host: str) -> bool:
    try:
        return ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def signed_in(call: Call) -> Key | None:
    """Return the key of the browser's session, if it has one."""
    token = call.cookies.get(SESSION_COOKIE)
    return sessions.key_of(call.runtime.db, token) if token else None


def _identify(call: Call, requirement: Requirement) -> Key:
    runtime = call.runtime
    if requirement.password:
        call.challenge = 'Basic realm="API key"'
    scheme, _, secret = call.environ.get("HTTP_AUTHORIZATION", "").partition(" ")
    if scheme.lower() != "bearer":
        # A browser repeats a Basic password unasked, for other sites too, so only harmless routes take one.
        secret = requirement.password and call.authorization and call.authorization.password
    if secret:
        if (key := runtime.leases.read(keys.by_secret, secret.strip())) is None:
            raise Unauthenticated("This API key is unknown or revoked.")
        if key.has_expired:
            raise Unauthenticated(f"This API key expired at {key.expires_at}.")
        return key
    if (requirement.session or requirement.password) and (key := signed_in(call)):
        return key
    if not runtime.config.open_to_local_callers or runtime.leases.read(keys.ever_existed):
        raise Unauthenticated("Send an API key as `Authorization: Bearer KEY`. `cart keys create` makes one.")
    if cause := _why_not_local(call.environ):
        raise Forbidden(f"Without an API key only local callers are served, and {cause}. `cart keys create` makes one.")
    return LOCAL_CALLER


def _why_not_local(environ: dict[str, Any]) -> str | None:
    host = environ.get("HTTP_HOST", "")
    if not is_loopback(environ.get("REMOTE_ADDR", "")) or any(map(PROXY_HEADER.fullmatch, environ)):
        return "this request came from elsewhere or through a proxy"
    if not is_loopback(re.sub(r":\d+$", "", host)):  # a web page can point its own name at 127.0.0.1
        return "the Host header is not a loopback address"
    embedded = environ.get("HTTP_SEC_FETCH_DEST") != "document"
    if environ.get("HTTP_ORIGIN", f"http://{host}") != f"http://{host}" or (
        embedded and environ.get("HTTP_SEC_FETCH_SITE") in ("cross-site", "same-site")
    ):
        return "this request has another web page as its Origin"
    return None
