"""The browser's one cookie, and the proof that a form came from one of these pages.

The cookie holds a random token. Signing in replaces it with one that the registry knows. A form carries a hash of it,
which another site cannot read or compute, so the web processes need no shared secret.
"""

import hashlib
import hmac

from flask import Response

from cart_service.errors import Forbidden
from cart_service.http.call import Call
from cart_service.http.guard import SESSION_COOKIE
from cart_service.registry import sessions

FIELD = "csrf_token"


def token_of(call: Call) -> str:
    return call.cookies.get(SESSION_COOKIE, "")


def give(call: Call, response: Response, token: str) -> str:
    # Behind a proxy that ends TLS, only the form's Origin tells that the browser is on HTTPS.
    secure = call.is_secure or (call.origin or "").startswith("https:")
    response.set_cookie(SESSION_COOKIE, token, httponly=True, samesite="Lax", secure=secure)
    return token


def form_token(call: Call, response: Response) -> str:
    return proof(token_of(call) or give(call, response, sessions.new_token()))


class StaleForm(Forbidden):
    """The form came from these pages, but its token is from before the last sign-in."""


def check_form(call: Call) -> None:
    if not is_proven(call):
        refusal = StaleForm if call.headers.get("Sec-Fetch-Site") == "same-origin" else Forbidden
        raise refusal("This form has expired, or came from another site. Go back, reload the page and send it again.")


def is_proven(call: Call) -> bool:
    if call.authorization and call.authorization.type == "bearer" and call.authorization.token:
        return True  # a browser never adds this header by itself
    token, sent = token_of(call), call.form.get(FIELD, "")
    return bool(token) and not is_from_elsewhere(call) and hmac.compare_digest(sent.encode(), proof(token).encode())


def is_from_elsewhere(call: Call) -> bool:
    """A neighbouring host or port can plant a cookie of its own, so the origin that the browser reports counts too."""
    return call.headers.get("Sec-Fetch-Site", "same-origin") != "same-origin"


def proof(token: str) -> str:
    return hmac.new(token.encode(), b"form", hashlib.sha256).hexdigest()
