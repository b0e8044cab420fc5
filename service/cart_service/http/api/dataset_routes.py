"""Datasets: tables stored once, to train or validate on often."""

import tempfile

from flask import Response, send_file

from cart_service.http.api import bodies
from cart_service.http.api.export_routes import DOWNLOAD_HEADERS
from cart_service.http.api.resource import BINARY, Query, Resource
from cart_service.http.api.schemas import InlineTable, OptionalReason, Paging
from cart_service.http.call import Call
from cart_service.logs import log
from cart_service.registry import datasets
from cart_service.registry.records import Dataset, Page

routes = Resource("datasets", "A dataset's id is the SHA-256 of its bytes, so the same file is stored once.")


@routes.operation(
    "POST", "/datasets", "train", scope="filtered", table=InlineTable, bare_file=True, answers={201: Dataset}
)
def store_dataset(call: Call, query: Query) -> Dataset:
    """Store a table. It is read when it is used, with the reading options given then."""
    upload = bodies.take_data(call, bodies.read(call, InlineTable(), bare_file=True))
    if not isinstance(upload, datasets.Upload):
        raise bodies.no_table()
    return datasets.store(call.runtime.db, upload, call.actor)


@routes.operation("GET", "/datasets", "train", scope="filtered", query=Paging)
def list_datasets(call: Call, query: Query) -> Page[Dataset]:
    """List the datasets, newest first."""
    return datasets.listing(call.runtime.db, scope=call.scope, **query)


@routes.operation("GET", "/datasets/<id>", "train", scope="dataset")
def get_dataset(call: Call, query: Query, id: str) -> Dataset:
    """Show a dataset's record."""
    return datasets.get(call.runtime.db, id, call.scope)


@routes.operation("GET", "/datasets/<id>/data", "train", scope="dataset", answers={200: {bodies.ANY_FILE: BINARY}})
def download_dataset(call: Call, query: Query, id: str) -> Response:
    """Download a dataset, byte for byte as it was stored."""
    dataset = datasets.get(call.runtime.db, id, call.scope)
    file = tempfile.TemporaryFile(prefix="cart-")  # noqa: SIM115 - the response closes it
    datasets.write_to(call.runtime.db, id, file)  # checked whole before any of it is sent
    file.seek(0)
    log("download", request_id=call.id, key=call.actor, dataset=id)
    response = send_file(file, bodies.ANY_FILE, as_attachment=True, download_name=dataset.name or id, conditional=False)
    response.headers.update({**DOWNLOAD_HEADERS, "Content-Length": str(dataset.bytes)})
    return response


@routes.operation("POST", "/datasets/<id>/erase", "admin", scope="registry", body=OptionalReason)
def erase_dataset(call: Call, query: Query, id: str) -> Dataset:
    """Erase a dataset's rows.

    Its hash stays. Its versions still predict, but cannot be reproduced until the same file is stored again.
    Any team may have stored the same bytes, so this needs a key for all models.
    """
    return datasets.erase(call.runtime.db, id, call.actor, **query)
