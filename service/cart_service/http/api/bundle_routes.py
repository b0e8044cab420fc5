"""Importing a bundle, which an export of another registry has written."""

from dataclasses import replace
from typing import IO

from marshmallow import Schema

from cart_engine import InputError
from cart_service.contract.settings import READING, TRAINING, without_nulls
from cart_service.http.api import bodies
from cart_service.http.api.resource import Query, Resource
from cart_service.http.api.schemas import TrainingRequest
from cart_service.http.api.validation import load
from cart_service.http.call import Call
from cart_service.registry.records import Version
from cart_service.training import bundles, importing

routes = Resource("bundles", "A bundle carries one version to another registry, with no training rows.")

SETTINGS = TrainingRequest(only=(*TRAINING, *READING))


@routes.operation("POST", "/models/<name>/import", "train", bare_file=True, answers={201: Version})
def import_bundle(call: Call, query: Query, name: str) -> Version:
    """Make a bundle the model's next version.

    Creates the model on first use. No alias moves. The version answers as it did where it was exported. It has no
    rows here, so it cannot be reproduced, and a retraining needs new data.
    """
    file = bodies.read(call, Schema()).file if call.mimetype == bodies.MULTIPART else bodies.spooled(call)
    return take_in(call, name, file)


def take_in(call: Call, name: str, file: IO[bytes] | None) -> Version:
    """A later retraining inherits the bundle's settings, so they are checked as those of a request are."""
    if file is None:
        raise InputError("Send the bundle as the body, or as a file in the part `data`.")
    manifest = bundles.read_manifest(file, call.runtime.limits)
    settings = without_nulls(load(SETTINGS, manifest.requested_settings, "setting in the bundle"))
    if not isinstance(settings.get("structure", []), list):
        raise bundles.damaged("its `structure` is no list of nodes.")
    settings = {name: settings[name] for name in manifest.requested_settings if name in settings}
    return importing.import_version(
        call.runtime, name, replace(manifest, requested_settings=settings), file, call.actor
    )
