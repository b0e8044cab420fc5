"""A subtree, or the version behind it, as a file to hand over."""

from dataclasses import dataclass

from cart_engine import export as engine
from cart_engine.errors import misfit
from cart_service.contract.settings import Given
from cart_service.registry import versions
from cart_service.reports import report
from cart_service.runtime.choosing import Served
from cart_service.runtime.process import Runtime
from cart_service.training import bundles

FORMATS = (*engine.FORMATS, "report", "artifact", "bundle")
_WHOLE = ("artifact", "bundle")
_DOES_NOT_TAKE = {"report": ("output",), **dict.fromkeys(_WHOLE, ("tree", "threshold", "output"))}
_HOLDS = {
    "report": "a description and no expression",
    **dict.fromkeys(_WHOLE, "the whole version, with every tree and step"),
}


@dataclass(frozen=True)
class File:
    """`name` is made of a model's name and numbers, so it is safe in a header and as a file's name."""

    name: str
    media_type: str
    content: bytes


def export(runtime: Runtime, served: Served, given: Given) -> File:
    """`given` has the `format`, and may have a `tree`, an `output` and a `threshold`."""
    version, format, tree = served.loaded.version, given["format"], given.get("tree")
    for name in _DOES_NOT_TAKE.get(format, ()):
        if given.get(name) is not None:
            message = f"{name} does not apply to format={format}, which holds {_HOLDS[format]}. Leave out `{name}`."
            raise misfit(name, message)
    if format in _WHOLE:
        name = f"{version.model}-v{version.version}.{'bundle' if format == 'bundle' else 'safetensors'}"
        content = bundles.pack(runtime, served.loaded) if format == "bundle" else versions.artifact(runtime.db, version)
        return File(name, "application/octet-stream", content)
    parts = {"v": version.version, "step": served.choice.step, "threshold": served.choice.threshold, "tree": tree}
    name = "-".join([version.model, *(f"{part}{value}" for part, value in parts.items() if value is not None)])
    if format == "report":
        return File(f"{name}.html", "text/html; charset=utf-8", report.write(runtime, served, tree).encode())
    title = f"{version.model}, version {version.version}"
    written = engine.export(served.subtree, format, tree, given.get("output"), title)
    return File(name + written.suffix, written.media_type, written.content)
