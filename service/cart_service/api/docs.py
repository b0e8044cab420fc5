"""Serves the specification, and a page that tries it out with no outside assets."""

from functools import cache

import orjson
import yaml
from apispec import APISpec
from flask import Flask, Response
from flask_swagger_ui import get_swaggerui_blueprint

from cart_service.web.guard import requires


def install(app: Flask, spec: APISpec) -> None:
    for_any_key = requires("predict", password=True)

    @cache
    def as_yaml() -> str:
        plain = orjson.loads(orjson.dumps(spec.to_dict(), option=orjson.OPT_NON_STR_KEYS))  # no anchors or tags
        return yaml.safe_dump(plain, sort_keys=False, width=120)

    @app.get("/openapi.yaml")
    @for_any_key
    def specification() -> Response:
        return Response(as_yaml(), mimetype="application/yaml")

    config = {"app_name": "cart-service", "layout": "BaseLayout", "validatorUrl": None}
    app.register_blueprint(get_swaggerui_blueprint("/docs", "/openapi.yaml", config, blueprint_name="docs"))
    app.add_url_rule("/docs", "docs.show")
    for_any_key(app.view_functions["docs.show"])
