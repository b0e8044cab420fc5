"""The pages' style sheets, script and icon. An address holds a hash of the file, so a browser may keep it for good."""

import hashlib
from functools import cache
from importlib.resources import files

from flask import Response

from cart_service.errors import NotFound

_STATIC = files("cart_service") / "http" / "pages" / "static"
_ASSETS = {
    "charts.css": (files("cart_engine.charts"), "text/css"),
    "document.css": (files("cart_service") / "reports" / "templates", "text/css"),
    "pages.css": (_STATIC, "text/css"),
    "pages.js": (_STATIC, "text/javascript"),
    "icon.svg": (_STATIC, "image/svg+xml"),
}


def serve(name: str) -> Response:
    if name not in _ASSETS:
        raise NotFound("There is no such file.")
    headers = {"Cache-Control": "max-age=31536000, immutable"}
    return Response(_content(name), mimetype=_ASSETS[name][1], headers=headers)


def fingerprint(name: str) -> str:
    return hashlib.sha256(_content(name)).hexdigest()[:12]


@cache
def _content(name: str) -> bytes:
    return (_ASSETS[name][0] / name).read_bytes()
