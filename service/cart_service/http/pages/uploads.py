"""The tables that pages take: a file from a form, or one that is stored."""

from marshmallow import Schema

from cart_engine import InputError
from cart_service.http.api import dataset_routes
from cart_service.http.api.validation import Text
from cart_service.http.call import Call
from cart_service.registry import datasets
from cart_service.registry.records import Dataset
from cart_service.training import submitting

MOST_LISTED = 50


class UploadForm(Schema):
    csrf_token = Text()


def sent_file(call: Call) -> datasets.Upload:
    if not (file := call.files.get("data")):
        raise InputError("Choose a file.")
    return submitting.upload(call.runtime, file.stream, file.filename)


def store_file(call: Call) -> str:
    return datasets.store(call.runtime.db, sent_file(call), call.actor).id


def stored_tables(call: Call) -> list[Dataset]:
    """List the newest of those that still have their rows."""
    return [each for each in dataset_routes.list_datasets(call, {"limit": MOST_LISTED}).items if not each.erased_at]
