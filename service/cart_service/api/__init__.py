"""The HTTP API: one blueprint a resource, each a set of short views over the use cases."""

from flask import Flask
from flask_smorest import Api

from cart_service.api import aliases, audit, datasets, docs, exports, health, jobs, keys, models, predictions, versions
from cart_service.api.shapes import shape
from cart_service.web.problems import PROBLEM_TYPE, Problem

PREFIX = "/api/v1"
RESOURCES = (models, versions, predictions, exports, jobs, aliases, datasets, audit, keys)
PROBLEM = shape("Problem", ("job", "dataset"), **Problem.__annotations__, job=str, dataset=str)


class _Api(Api):
    DEFAULT_ERROR_RESPONSE_NAME = "Problem"

    def _register_error_handlers(self) -> None:
        """Leave errors to `web.problems`."""


def install(app: Flask) -> None:
    about = {
        "title": "cart-service",
        "version": "1",
        "openapi_version": "3.1.0",
        "info": {"description": "Train decision trees and forests, and predict with any of their pruned subtrees."},
        "security": [{"key": []}],
    }
    api = _Api(app, spec_kwargs=about)
    api.spec.components.security_scheme("key", {"type": "http", "scheme": "bearer"})
    problem = {"description": "The request failed.", "content": {PROBLEM_TYPE: {"schema": PROBLEM}}}
    api.spec.components.response("Problem", problem)
    for resource in RESOURCES:
        api.register_blueprint(resource.routes, url_prefix=PREFIX)
    api.register_blueprint(health.routes)
    docs.install(app, api.spec)
