"""Takes a prediction to its view without Flask's request context, which costs more than predicting one row does.

The route, the guard, the view and the error answers are the ones that Flask would use. But Flask's own hooks do not
run, and such a view cannot use `flask.request`, `g` or `url_for`, and must answer with whole bytes.
"""

from collections.abc import Callable
from contextlib import closing
from functools import lru_cache
from typing import Any, cast

from flask import Flask, Response
from werkzeug.exceptions import HTTPException

from cart_service.http import guard, problems
from cart_service.http.call import Call


def install(app: Flask, finish: Callable[[Call, Response], Response]) -> None:
    """Serve each POST whose view has a `shortcut(call, **path_values)`. `finish` replaces Flask's hooks."""
    through_flask, call_class = app.wsgi_app, cast(type[Call], app.request_class)

    @lru_cache(maxsize=1024)
    def route(path: str) -> tuple[Any, Any, Any] | None:
        try:
            url_rule, path_values = app.url_map.bind("").match(path, "POST", return_rule=True)
        except HTTPException:
            return None
        view = app.view_functions[url_rule.endpoint]
        return (url_rule, view, path_values) if hasattr(view, "shortcut") and path.isascii() else None

    def serve(environ: dict[str, Any], start_response: Any) -> Any:
        if not (found := environ["REQUEST_METHOD"] == "POST" and route(environ["PATH_INFO"])):
            return through_flask(environ, start_response)
        with closing(call_class(environ, populate_request=False)) as call:
            call.url_rule, view, path_values = found
            call.view_args = path_values
            try:
                guard.admit(call, view.requirement)
                response = view.shortcut(call, **path_values)
            except Exception as error:
                response = problems.answer(call, error)
            response = finish(call, response)
            start_response(response.status, response.headers.to_wsgi_list())
            return response.response

    app.wsgi_app = serve  # type: ignore[method-assign]
