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
        from cart_engine.drawing.notebook import listed_tree  # numpy is slow to import

        return listed_tree(self)._repr_html_()


class Evaluation(dict[str, Any]):
    def _repr_html_(self) -> str:
        return notebook.evaluation(self)._repr_html_()


class Drift(dict[str, Any]):
    def _repr_html_(self) -> str:
        return notebook.drift(self)._repr_html_()
