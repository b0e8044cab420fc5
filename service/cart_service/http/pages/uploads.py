"""The tables that pages take: a file from a form, or one that is stored."""

from werkzeug.datastructures import FileStorage

from cart_engine import InputError
from cart_service.contract.settings import READING
from cart_service.http.api import bodies, dataset_routes
from cart_service.http.api.schemas import Reading
from cart_service.http.call import Call
from cart_service.http.pages.page import checked
from cart_service.prediction.rows import Rows
from cart_service.registry import datasets
from cart_service.registry.records import Dataset
from cart_service.training import submitting

MOST_LISTED = 50


def file_in_form(call: Call) -> FileStorage:
    if not (file := call.files.get("data")):
        raise InputError("Choose a file.")
    return file


def reading_in_form(call: Call) -> dict[str, str]:
    """Return the reading options that the form has, as they were typed."""
    return {name: call.form[name] for name in READING if call.form.get(name)}


def sent_rows(call: Call) -> Rows:
    """Take the form's file to answer for, without storing it."""
    return bodies.take_rows(call, bodies.Body({}, file_in_form(call).stream), checked(Reading(), reading_in_form(call)))


def sent_file(call: Call) -> datasets.Upload:
    file = file_in_form(call)
    return submitting.upload(call.runtime, file.stream, file.filename)


def store_file(call: Call) -> str:
    return datasets.store(call.runtime.db, sent_file(call), call.actor).id


def stored_tables(call: Call) -> list[Dataset]:
    """List the newest of those that still have their rows."""
    return [each for each in dataset_routes.list_datasets(call, {"limit": MOST_LISTED}).items if not each.erased_at]
