"""Puts the web application together."""

from flask import Flask, Response

from cart_service import api
from cart_service.config import Config
from cart_service.runtime import Runtime
from cart_service.web import guard, problems
from cart_service.web.call import Call, current_call


def create_app(config: Config) -> Flask:
    """Build the application. It opens no connection and starts no thread, so it may be built before a fork."""

    class BoundCall(Call):
        runtime = Runtime(config)

    app = Flask(__name__, static_folder=None)
    app.request_class = BoundCall
    app.extensions["runtime"] = BoundCall.runtime
    guard.install(app)
    problems.install(app)
    api.install(app)

    @app.after_request
    def add_headers(response: Response) -> Response:
        response.headers.add("X-Request-Id", current_call().id)
        response.headers.add("X-Content-Type-Options", "nosniff")
        return response

    return app
