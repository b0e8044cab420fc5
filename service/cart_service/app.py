"""Puts the web application together."""

from flask import Flask, Response

from cart_service import api
from cart_service.config import Config
from cart_service.runtime import Runtime
from cart_service.web import guard, problems, shortcut
from cart_service.web.call import Call, current_call


def create_app(config: Config) -> Flask:
    """Build the application. It opens no connection and starts no thread, so it may be built before a fork."""

    class BoundCall(Call):
        runtime = Runtime(config)

    app = Flask(__name__, static_folder=None)
    app.request_class = BoundCall
    app.extensions["runtime"] = BoundCall.runtime
    app.before_request(lambda: guard.admit(call := current_call(), guard.rule_of(app, call.endpoint)))
    app.register_error_handler(Exception, lambda error: problems.answer(current_call(), error))
    app.after_request(lambda response: finish(current_call(), response))
    api.install(app)
    shortcut.install(app, finish)
    return app


def finish(call: Call, response: Response) -> Response:
    """Every answer passes through here, by the shortcut too."""
    response.headers.add("X-Request-Id", call.id)
    response.headers.add("X-Content-Type-Options", "nosniff")
    return response
