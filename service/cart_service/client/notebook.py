"""Answers that a notebook draws. To a program they are the plain JSON."""

from types import SimpleNamespace
from typing import Any

from cart_engine.charts import notebook

_COLUMNS = ("alpha_min", "leaves", "depth", "risk", "cv_score", "cv_se")


class Sequence(dict[str, Any]):
    def _repr_html_(self) -> str | None:
        if len(self["steps"]) < self["total"]:  # one page of it makes no curve
            return None
        steps = SimpleNamespace(**self, columns={name: [step[name] for step in self["steps"]] for name in _COLUMNS})
        return notebook.sequence(steps, f"{self['model']}, version {self['version']}", self["cv_metric"])._repr_html_()


class Tree(dict[str, Any]):
    def _repr_html_(self) -> str:
        # These import numpy, which is slow.
        from cart_engine.drawing import boxes, parts
        from cart_engine.trees.nodes import Node

        listed = {fields["id"]: Node.from_json(fields) for fields in self["nodes"]}
        children = {id: [child for child in node.children if child in listed] for id, node in listed.items()}
        kept = parts.heaviest(min(listed), children.__getitem__, lambda id: listed[id].share, parts.NOTEBOOK_NODES)
        caption = f"{self['model']}, version {self['version']}, step {self['subtree']['step']}, tree {self['tree']}"
        drawing = boxes.Drawing([node for id, node in listed.items() if id in kept], self["classes"], caption)
        return parts.in_parts(drawing, parts.NOTEBOOK_CELL)._repr_html_()


class Evaluation(dict[str, Any]):
    def _repr_html_(self) -> str:
        return notebook.evaluation(self)._repr_html_()


class Drift(dict[str, Any]):
    def _repr_html_(self) -> str:
        return notebook.drift(self)._repr_html_()
