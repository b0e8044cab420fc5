"""The tables that pages take: a file from a form, or one that is stored."""

from collections.abc import Mapping
from typing import Any

from werkzeug.datastructures import FileStorage

from cart_engine import InputError
from cart_service.http.api import bodies, dataset_routes
from cart_service.http.api.schemas import Reading
from cart_service.http.api.validation import Text
from cart_service.http.call import Call
from cart_service.prediction.rows import Rows
from cart_service.registry import datasets
from cart_service.registry.records import Dataset
from cart_service.training import submitting

MOST_LISTED = 50


class RowsForm(Reading):
    """The fields of a form that carries a table."""

    csrf_token = Text()


def sent_rows(call: Call, form: Mapping[str, Any]) -> Rows:
    """Take the form's file to answer for, without storing it."""
    rows = bodies.take_rows(call, bodies.Body({}, _file(call).stream), form)
    assert rows, "the body has a file"
    return rows


def sent_file(call: Call) -> datasets.Upload:
    file = _file(call)
    return submitting.upload(call.runtime, file.stream, file.filename)


def store_file(call: Call) -> str:
    return datasets.store(call.runtime.db, sent_file(call), call.actor).id


def stored_tables(call: Call) -> list[Dataset]:
    """List the newest of those that still have their rows."""
    return [each for each in dataset_routes.list_datasets(call, {"limit": MOST_LISTED}).items if not each.erased_at]


def _file(call: Call) -> FileStorage:
    if not (file := call.files.get("data")):
        raise InputError("Choose a file.")
    return file
