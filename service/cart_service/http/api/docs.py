"""Serves the specification, and a page that tries it out with no outside assets."""

from functools import cache

from flask import Flask, Response
from flask_swagger_ui import get_swaggerui_blueprint

from cart_service.http.api.resource import Resource
from cart_service.http.guard import Requirement


def install(app: Flask, mounted: list[tuple[str, Resource]]) -> None:
    """`mounted` gives each resource with the prefix of its paths."""
    for_any_key = Requirement("predict", "nothing", password=True)

    @cache
    def as_yaml() -> str:
        from cart_service.http.api import specification  # only here, so that a server starts without apispec and yaml

        return specification.as_yaml(mounted)

    @app.get("/openapi.yaml")
    @for_any_key
    def specification() -> Response:
        return Response(as_yaml(), mimetype="application/yaml")

    config = {"app_name": "cart-service", "layout": "BaseLayout", "validatorUrl": None}
    app.register_blueprint(get_swaggerui_blueprint("/docs", "/openapi.yaml", config, blueprint_name="docs"))
    app.add_url_rule("/docs", "docs.show")
    for_any_key(app.view_functions["docs.show"])
