"""A bundle: one version as a file for another registry. It holds data only, and no training rows.

The first line is `cart-bundle`, the format's number and the SHA-256 of the second line. The second is the manifest, as
JSON. The rest is the artifact as it was stored, whose SHA-256 the manifest gives.
"""

import hashlib
import io
import re
from dataclasses import MISSING, dataclass, fields, is_dataclass
from types import UnionType
from typing import IO, Any, Literal, Union, get_args, get_origin, get_type_hints

from cart_engine import InputError
from cart_service import tables
from cart_service.contract.settings import READING, TRAINING
from cart_service.errors import Damaged
from cart_service.limits import Limits, enforce
from cart_service.registry import audit, steps, versions
from cart_service.registry.records import Origin, Version
from cart_service.registry.values import to_json
from cart_service.runtime.cache import Loaded
from cart_service.runtime.process import Runtime
from cart_service.tables.readings import Readings

FORMAT = 1
_FIRST_LINE = re.compile(rb"cart-bundle (\d{1,4}) ([0-9a-f]{64})\n")


@dataclass(frozen=True)
class Manifest:
    """What a registry knows of a version beyond its artifact, and the hashes by which another checks what it loads."""

    origin: Origin
    digest: str
    fingerprint: str
    steps_digest: str
    engine_version: str
    n_rows: int
    notes: list[str]
    requested_settings: dict[str, Any]
    readings: dict[str, Any]


def damaged(cause: str) -> InputError:
    return InputError(f"This bundle is damaged or was edited: {cause} Export it again.", code="bad_bundle")


def pack(runtime: Runtime, loaded: Loaded) -> bytes:
    """Write a version's bundle. Its bytes are always the same, also from a registry that has imported it."""
    version, model = loaded.version, loaded.model
    requested = {name: value for name, value in version.requested_settings.items() if name in TRAINING | READING}
    if "structure" in requested:  # a version's number would name another tree there
        requested["structure"] = version.settings["structure"]
    manifest = Manifest(
        origin=version.origin or _origin_of(runtime, version),
        digest=version.digest,
        fingerprint=version.fingerprint or model.fingerprint,
        steps_digest=steps.digest(model.steps.columns),
        engine_version=version.engine_version,
        n_rows=version.n_rows,
        notes=version.notes,
        requested_settings=requested,
        readings=version.readings,
    )
    text, artifact = f"{to_json(manifest)}\n".encode(), versions.artifact(runtime.db, version)
    return b"cart-bundle %d %s\n%s%s" % (FORMAT, hashlib.sha256(text).hexdigest().encode(), text, artifact)


def read_manifest(file: IO[bytes], limits: Limits) -> Manifest:
    """Check the manifest's checksum and types, and leave the file at the start of the artifact."""
    enforce(limits, "max_upload_bytes", file.seek(0, io.SEEK_END), "The bundle has {} bytes")
    file.seek(0)
    if not (first := _FIRST_LINE.fullmatch(file.readline(100))):
        raise InputError("This file is not a bundle. Export a version with format=bundle.", code="bad_bundle")
    if (format := int(first[1])) != FORMAT:
        raise InputError(f"The bundle has format {format}; this release reads {FORMAT}. Upgrade.", code="bad_bundle")
    text = file.readline(limits.max_json_bytes + 1)
    enforce(limits, "max_json_bytes", len(text), "The bundle's manifest has at least {} bytes")
    if hashlib.sha256(text).hexdigest().encode() != first[2]:
        raise damaged("its manifest does not match its checksum.")
    given = tables.parse_json(text, limits)
    _check_type(given, Manifest, "manifest")
    _check_type(given["readings"], Readings, "readings")
    return Manifest(Origin(**given.pop("origin")), **given)


def _origin_of(runtime: Runtime, version: Version) -> Origin:
    about: dict[str, Any] = {"model": version.model, "action": "version.trained", "subject": str(version.version)}
    if not (trainings := audit.events(runtime.db, **about).items):
        raise Damaged(f"The audit log lacks the training of version {version.version}. Verify the registry.")
    made = version.created_at, version.created_by
    return Origin(version.model, version.version, versions.dataset_of(version), *made, trainings[0].hash)


def _check_type(value: Any, hint: Any, name: str) -> None:
    """Check that JSON has the types of the dataclass that it was written from."""
    origin, arguments = get_origin(hint), get_args(hint)
    if is_dataclass(hint) and isinstance(value, dict):
        hints = get_type_hints(hint)
        required = {each.name for each in fields(hint) if each.default is MISSING is each.default_factory}
        if odd := (required - value.keys()) | (value.keys() - hints.keys()):
            raise damaged(f"`{name}` lacks {min(odd)[:100]!r}, or must not have it.")
        for member, each in value.items():
            _check_type(each, hints[member], member)
    elif origin is dict and isinstance(value, dict):
        for each in value.values():
            _check_type(each, arguments[1], name)
    elif origin in (list, tuple) and isinstance(value, list):
        for each in value:
            _check_type(each, arguments[0], name)
    elif not (hint is Any or (value in arguments if origin is Literal else type(value) in _scalars(hint))):
        raise damaged(f"`{name}` has the wrong type.")


def _scalars(hint: Any) -> tuple[Any, ...]:
    return get_args(hint) if get_origin(hint) in (Union, UnionType) else (hint,)
