"""Makes a Flask view of a function that takes the call, and returns a response or what to send as JSON."""

from collections.abc import Callable
from typing import Any, Literal

from flask import Response

from cart_service.http.call import Call, current_call, json_response
from cart_service.http.guard import requires
from cart_service.registry.records import Role

View = Callable[..., Any]


def guarded(view: View, role: Role | Literal["public"], *, status: int = 200, shortcut: bool = False) -> Any:
    """Serve `view(call, **path_values)` to those who have the role. For `shortcut`, see `web.shortcut`."""

    def respond(call: Call, **path_values: str) -> Response:
        answer = view(call, **path_values)
        return answer if isinstance(answer, Response) else json_response(answer, status)

    serve: Any = requires(role)(lambda **path_values: respond(current_call(), **path_values))
    if shortcut:
        serve.shortcut = respond
    return serve
