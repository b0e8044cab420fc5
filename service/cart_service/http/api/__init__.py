"""The HTTP API: one blueprint a resource, each a set of short views over the use cases."""

from importlib import import_module

from flask import Flask

from cart_service.http.api import docs, health_routes

PREFIX = "/api/v1"
# Each has its module NAME_routes.py. /docs lists them in this order.
RESOURCES = (
    "model",
    "version",
    "prediction",
    "evaluation",
    "export",
    "bundle",
    "job",
    "alias",
    "proposal",
    "policy",
    "decision",
    "monitoring",
    "dataset",
    "audit",
    "key",
)


def install(app: Flask) -> None:
    mounted = [(PREFIX, import_module(f"{__name__}.{resource}_routes").routes) for resource in RESOURCES]
    mounted.append(("", health_routes.routes))
    for prefix, routes in mounted:
        app.register_blueprint(routes, url_prefix=prefix or None)
    docs.install(app, mounted)
