"""A subtree in other forms: rules, SQL, drawings and ONNX. Each answers as the model does, or is refused."""

from collections.abc import Callable
from dataclasses import dataclass

from cart_engine.errors import check_choice, misfit
from cart_engine.export.drawings import to_dot, to_svg
from cart_engine.export.onnx import to_onnx
from cart_engine.export.rules import Condition, Rule, gap_policy, list_rules, to_rules
from cart_engine.export.sql import SQL_OUTPUTS, to_sql
from cart_engine.model import Subtree

__all__ = [
    "FORMATS",
    "SQL_OUTPUTS",
    "Condition",
    "Export",
    "Rule",
    "export",
    "gap_policy",
    "list_rules",
    "to_dot",
    "to_onnx",
    "to_rules",
    "to_sql",
    "to_svg",
]


_WRITERS: dict[str, tuple[Callable[..., str | bytes], str, str]] = {
    "rules": (to_rules, "text/plain; charset=utf-8", ".txt"),
    "sql": (to_sql, "text/plain; charset=utf-8", ".sql"),
    "svg": (to_svg, "image/svg+xml", ".svg"),
    "dot": (to_dot, "text/vnd.graphviz; charset=utf-8", ".dot"),
    "onnx": (to_onnx, "application/octet-stream", ".onnx"),
}
FORMATS = tuple(_WRITERS)


@dataclass(frozen=True)
class Export:
    content: bytes
    media_type: str
    suffix: str


def export(
    subtree: Subtree, format: str, tree: int | None = None, output: str | None = None, title: str = ""
) -> Export:
    """Write a subtree, or the member `tree` of a forest. `title` names the model inside the file.

    Raise InputError where the format cannot hold it.
    """
    check_choice("format", format, FORMATS)
    write, media_type, suffix = _WRITERS[format]
    if output is not None and format != "sql":
        raise misfit("output", f"output applies to format=sql, and not to {format}.")
    content = write(subtree, tree, title=title) if output is None else to_sql(subtree, tree, output, title=title)
    return Export(content.encode() if isinstance(content, str) else content, media_type, suffix)
