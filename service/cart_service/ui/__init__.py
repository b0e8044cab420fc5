"""The web pages: short views over the use cases that the API calls, rendered on the server."""

from flask import Flask

from cart_service.ui import explorer, jobs, models, promotion, signing_in, training
from cart_service.ui.page import pages

__all__ = ["explorer", "install", "jobs", "models", "promotion", "signing_in", "training"]  # each adds its routes


def install(app: Flask) -> None:
    app.register_blueprint(pages)
