"""What every page shares: its role, its query, the check of its form, its headers and its error page."""

import hashlib
import secrets
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import wraps
from typing import Any
from urllib.parse import urlencode

from flask import Blueprint, Response, url_for
from marshmallow import Schema
from werkzeug.datastructures import ImmutableMultiDict, MultiDict

from cart_engine import InputError, did_you_mean
from cart_service.contract.settings import READING
from cart_service.errors import Conflict, NotFound, Refusal, Unauthenticated
from cart_service.governance.access import LOCAL_CALLER, roles_of
from cart_service.http import problems
from cart_service.http.api import bodies
from cart_service.http.api.validation import count, from_text, load, once_each
from cart_service.http.call import Call, current_call
from cart_service.http.guard import Access, Requirement, RouteScope, signed_in
from cart_service.http.pages import assets, cookie
from cart_service.http.pages.unsent import Unsent, address_of
from cart_service.limits import MB
from cart_service.reports.templating import environment

View = Callable[..., Response]
LARGEST_FORM = 4 * MB
PAGE_SIZE = 50
DAMAGED_FORM = "The form is damaged. Reload the page."
OUT_OF_DATE = "Nothing was changed. {} This page is now up to date."
HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cache-Control": "no-store",
}

pages = Blueprint("pages", __name__)
pages.add_url_rule("/assets/<name>", "asset", Requirement("public")(assets.serve))
_templates = environment("cart_service.http.pages")


class Paged(Schema):
    offset = count("How many to skip.", load_default=0)


def page(
    methods: str,
    path: str,
    role: Access,
    query: type[Schema] = Schema,
    upload: bool = False,
    scope: RouteScope | None = None,
    back_to: View | None = None,
) -> Callable[[View], View]:
    """Register `view(call, query, **path_values)`. With `upload`, its form may carry a file.

    Each form must prove that it came from these pages. A public view checks its own.
    If the view is refused, the view `back_to` answers in its place, and shows why.
    """
    schema = query()

    def register(view: View) -> View:
        @wraps(view)
        def serve(**path_values: str) -> Response:
            call = current_call()
            if call.method == "POST":
                _allow_a_form(call)
                if upload and call.mimetype == bodies.MULTIPART:
                    bodies.parse_form(call)
                if role != "public":
                    cookie.check_form(call)
            else:  # some clients keep a form's Content-Type when they follow its redirect
                call.form, call.files = ImmutableMultiDict(), ImmutableMultiDict()
            given = checked(schema, _meant_for(schema, call.args), "query parameter")
            if back_to is None:
                return view(call, given, **path_values)
            with showing_refusals(call), showing_refusals(call, (Conflict, NotFound), OUT_OF_DATE):
                return view(call, given, **path_values)
            return back_to(call, given, **path_values)

        pages.add_url_rule(path, view_func=Requirement(role, scope, session=True)(serve), methods=methods.split())
        return view

    return register


def _allow_a_form(call: Call) -> None:
    call.max_content_length = call.max_form_memory_size = LARGEST_FORM


def _meant_for(schema: Schema, query: MultiDict) -> dict[str, str]:
    """Leave out what mail and chat programs add to a link. A name close to one of ours stays, and is refused."""
    names = [name for name in query if name in schema.fields or did_you_mean(name, schema.fields)]
    return once_each(MultiDict([(name, text) for name in names for text in query.getlist(name)]), "parameter")


def checked(schema: Schema, given: Mapping[str, str], noun: str = "field") -> dict[str, Any]:
    """Check a form or a query as the API would. A field left blank is not given."""
    filled = {name: text.replace("\r\n", "\n") for name, text in given.items() if text and name != cookie.FIELD}
    return load(schema, from_text(schema, MultiDict(filled), noun), noun)


@contextmanager
def showing_refusals(
    call: Call, kinds: tuple[type[Exception], ...] = (InputError, Refusal), wording: str = "{}"
) -> Iterator[None]:
    """Keep a refusal of one of these kinds, for the page that is rendered next to show."""
    try:
        yield
    except kinds as error:
        call.problem = replace(problems.describe(call, error), detail=wording.format(error))


def render(call: Call, template: str, /, **values: Any) -> Response:
    response, caller = Response(status=call.problem.status if call.problem else 200, mimetype="text/html"), call.caller
    if caller is None:  # on a public page too, the header says who is signed in
        with suppress(Refusal):
            caller = signed_in(call)
    shared: dict[str, Any] = {
        "caller": caller,
        "is_signed_in": caller not in (None, LOCAL_CALLER),
        "roles": roles_of(caller),
        "csrf_token": cookie.form_token(call, response),
        "path": call.path,
        "method": call.method,
        "problem": call.problem,
        "typed": call.form if call.problem else {},  # so that a refused form comes back as it was sent
        "nonce": secrets.token_hex(16),
        "facts": _templates.get_template("record.html").module,
    }
    shared["controls"] = _templates.get_template("controls.html").make_module(shared)
    response.set_data(_templates.get_template(template).render(shared | values))
    return response


def url(view: str, /, **values: Any) -> str:
    return url_for(f"pages.{view}", **values)


def see(address: str) -> Response:
    return Response(status=303, headers={"Location": address})


def explorer_url(model: str, version: int | str, step: int | None = None, threshold: float | None = None) -> str:
    return url("explore", name=model, ref=version, step=step, threshold=threshold)


def here(**changes: Any) -> str:
    """Return this page's address with some of its query changed. None removes a parameter."""
    call = current_call()
    return with_query(url_for(str(call.endpoint), **call.view_args or {}), **{**call.args, **changes})


def with_query(address: str, /, **query: Any) -> str:
    """For a page's hundreds of links to itself, this is far quicker than `url`."""
    given = {name: value for name, value in query.items() if value is not None}
    return f"{address}?{urlencode(given)}".removesuffix("?")


def submission_key(call: Call) -> str:
    """Name a form's submission. A form holds a random `nonce`, so a double click is one submission and not two."""
    return hashlib.sha256(repr((call.full_path, list(call.form.lists()))).encode()).hexdigest()


_templates.globals |= {
    "url": url,
    "here": here,
    "explorer_url": explorer_url,
    "asset": lambda name: url("asset", name=name, v=assets.fingerprint(name)),
    "page_size": PAGE_SIZE,
    "reading_settings": READING,
}


@pages.after_request
def add_headers(response: Response) -> Response:
    for name, value in HEADERS.items():
        response.headers.setdefault(name, value)
    return response


@pages.errorhandler(Exception)
def show_error(error: Exception) -> Response:
    call = current_call()
    call.problem = problem = problems.describe(call, error)
    problems.log_refusal(call, problem.status)
    _allow_a_form(call)
    if isinstance(error, Unauthenticated):
        destination, unsent = address_of(call) if call.method == "GET" else "", Unsent.of(call)
        return render(call, "sign_in.html", destination=destination, unsent=unsent.text if unsent else "", problem=None)
    if isinstance(error, cookie.StaleForm) and (unsent := Unsent.of(call)):
        return render(call, "unsent.html", unsent=unsent)
    return render(call, "error.html", status=problem.status, detail=problem.detail, request_id=call.id)
