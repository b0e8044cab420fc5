"""Exports: a subtree as a file to download."""

from flask import Response

from cart_engine.export import SQL_OUTPUTS
from cart_service.http.api.resource import BINARY, Query, Resource
from cart_service.http.api.schemas import SubtreeChoice
from cart_service.http.api.validation import count, one_of
from cart_service.http.api.version_routes import VERSION, identity_headers
from cart_service.http.call import Call
from cart_service.reports import exports
from cart_service.runtime import choosing

routes = Resource("exports", "An export answers as the service does, or is refused with the reason.")

FORMATS = exports.FORMATS
# A generated client reads every answer as the first of these, so that one must be binary.
MEDIA_TYPES = ("application/octet-stream", "text/plain", "image/svg+xml", "text/vnd.graphviz", "text/html")
# Should a browser show a download in place, it runs nothing and has no access to the service's origin.
INERT = "default-src 'none'; style-src 'unsafe-inline'; sandbox"
DOWNLOAD_HEADERS = {"Content-Security-Policy": INERT, "Cache-Control": "no-store"}


class ExportQuery(SubtreeChoice):
    format = one_of(
        FORMATS,
        "An `artifact` or a `bundle` is the whole version, whichever subtree is chosen.",
        required=True,
        error_messages={"required": f"Give one of: {', '.join(FORMATS)}."},
    )
    tree = count("The forest's member. Rules and drawings of a forest require it.")
    output = one_of(
        SQL_OUTPUTS, "What an SQL expression gives: the `label` (the default), the `probability`, or the leaf's `node`."
    )


@routes.operation(
    "GET", f"{VERSION}/export", "read", query=ExportQuery, answers={200: dict.fromkeys(MEDIA_TYPES, BINARY)}
)
def export(call: Call, query: Query, name: str, ref: str) -> Response:
    """Download a subtree as rules, SQL, a drawing, ONNX or a report, or the version as its artifact or a bundle."""
    served = choosing.choose(call.runtime, name, ref, query)
    file = exports.export(call.runtime, served, query)
    headers = {
        "Content-Disposition": f'attachment; filename="{file.name}"',
        **DOWNLOAD_HEADERS,
        **identity_headers(served),
    }
    return Response(file.content, content_type=file.media_type, headers=headers)
