"""The web pages: short views over the use cases that the API calls, rendered on the server."""

from flask import Flask

from cart_service.http.pages import audit, explorer, jobs, keys, models, promotion, signing_in, training, trying
from cart_service.http.pages.page import pages

# Each module adds its routes as it is imported.
__all__ = ["audit", "explorer", "install", "jobs", "keys", "models", "promotion", "signing_in", "training", "trying"]


def install(app: Flask) -> None:
    app.register_blueprint(pages)
