"""The web pages: short views over the use cases that the API calls, rendered on the server."""

from importlib import import_module
from pkgutil import iter_modules

from flask import Flask

from cart_service.http.pages.page import pages


def install(app: Flask) -> None:
    for module in iter_modules(__path__):  # each adds its routes as it is imported
        if module.name.endswith("_pages"):
            import_module(f"{__name__}.{module.name}")
    app.register_blueprint(pages)
