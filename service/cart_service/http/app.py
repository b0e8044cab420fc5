"""Puts the web application together."""

import time

from flask import Flask, Response

from cart_service.config import Config
from cart_service.http import api, guard, kserve, pages, problems, shortcut
from cart_service.http.call import Call, current_call
from cart_service.logs import log
from cart_service.runtime.process import Runtime


def create_app(config: Config) -> Flask:
    """Build the application. It opens no connection and starts no thread, so it may be built before a fork."""

    class BoundCall(Call):
        runtime = Runtime(config)

    app = Flask(__name__, static_folder=None)
    app.request_class = BoundCall
    app.extensions["runtime"] = BoundCall.runtime
    app.before_request(lambda: guard.admit(call := current_call(), guard.requirement_of(app, call.endpoint)))
    app.register_error_handler(Exception, lambda error: problems.answer(current_call(), error))
    app.after_request(lambda response: finish(current_call(), response))
    api.install(app)
    app.register_blueprint(kserve.routes)
    pages.install(app)
    shortcut.install(app, finish)
    return app


def finish(call: Call, response: Response) -> Response:
    """Every answer passes through here, by the shortcut too."""
    response.headers.add("X-Request-Id", call.id)
    response.headers.add("X-Content-Type-Options", "nosniff")
    seconds, status, rule = time.perf_counter() - call.started, response.status_code, call.url_rule
    if status == 401:
        response.headers["WWW-Authenticate"] = call.challenge
    version = call.served.loaded.version if call.served else None
    # Only known routes, methods and versions become labels, so a caller cannot make the series grow.
    route = (call.method, rule.rule) if rule else ("", "")
    call.runtime.metrics.count_request(route, status, version, seconds)
    if call.caller and not version and status < 400 and call.method != "GET":  # answers and refusals log themselves
        facts = {"method": call.method, "path": call.path, "status": status, "location": response.location}
        log("request", request_id=call.id, key=call.actor, **facts, seconds=round(seconds, 3))
    return response
