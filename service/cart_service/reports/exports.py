"""A subtree, or the version behind it, as a file to hand over."""

from dataclasses import dataclass

from cart_engine import InputError
from cart_engine import export as engine
from cart_service.prediction.answering import Served
from cart_service.registry import versions
from cart_service.reports import report
from cart_service.runtime.process import Runtime

FORMATS = (*engine.FORMATS, "report", "artifact")


@dataclass(frozen=True)
class File:
    """`name` is made of a model's name and numbers, so it is safe in a header and as a file's name."""

    name: str
    media_type: str
    content: bytes


def export(runtime: Runtime, served: Served, format: str, tree: int | None = None) -> File:
    version = served.loaded.version
    if format == "report":
        page = report.write(runtime, served, tree)
        return File(_name(served, tree, ".html"), "text/html; charset=utf-8", page.encode())
    if format != "artifact":
        written = engine.export(served.subtree, format, tree)
        return File(_name(served, tree, written.suffix), written.media_type, written.content)
    if tree is not None:
        raise InputError(
            "An artifact holds the whole version, with every tree and step. Leave out `tree`.", setting="tree"
        )
    name = f"{version.model}-v{version.version}.safetensors"
    return File(name, "application/octet-stream", versions.artifact(runtime.db, version))


def _name(served: Served, tree: int | None, suffix: str) -> str:
    version, member = served.loaded.version, "" if tree is None else f"-tree{tree}"
    return f"{version.model}-v{version.version}-step{served.choice.step}{member}{suffix}"
