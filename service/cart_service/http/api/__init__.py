"""The HTTP API: one blueprint a resource, each a set of short views over the use cases."""

from flask import Flask

from cart_service.http.api import (
    aliases,
    audit,
    datasets,
    docs,
    exports,
    health,
    jobs,
    keys,
    models,
    predictions,
    versions,
)

PREFIX = "/api/v1"
RESOURCES = (models, versions, predictions, exports, jobs, aliases, datasets, audit, keys)


def install(app: Flask) -> None:
    mounted = [*((PREFIX, resource.routes) for resource in RESOURCES), ("", health.routes)]
    for prefix, routes in mounted:
        app.register_blueprint(routes, url_prefix=prefix or None)
    docs.install(app, mounted)
