"""The explorer's evaluation panel: the labelled rows that it offers, and the chosen subtree's figures on them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, Literal

from cart_engine import InputError
from cart_engine.charts.evaluation import typed_thresholds
from cart_engine.wording import counted
from cart_service.contract.settings import READING, part_for
from cart_service.contract.wording import moment
from cart_service.errors import Problem, Refusal
from cart_service.http.api import bodies
from cart_service.http.api.schemas import Reading
from cart_service.http.call import Call
from cart_service.http.pages.page import checked
from cart_service.http.pages.uploads import sent_rows, stored_tables
from cart_service.http.problems import describe
from cart_service.prediction import evaluating
from cart_service.registry import datasets
from cart_service.registry.decisions import outcomes
from cart_service.registry.evaluations import Figures
from cart_service.registry.records import Version
from cart_service.runtime.choosing import Served

Kind = Literal["held-out", "training", "validation", "decisions", "saved", "table", "upload"]

# Past these, a table is scored only when asked for, so that moving along the curve stays quick.
QUICK_BYTES, QUICK_DESCENTS = 4_000_000, 500_000
MOST_SAVED = 20


@dataclass(frozen=True)
class Source:
    kind: Kind
    label: str
    id: str | None = None  # of the dataset, or of the saved evaluation

    @property
    def name(self) -> str:
        """Its value in the query parameter `rows`."""
        return f"{self.kind}-{self.id}" if self.kind in ("saved", "table") else self.kind


@dataclass
class Panel:
    source: Source | None
    offered: list[Source]
    figures: Figures | None = None
    problem: Problem | None = None
    digest: str | None = None  # of the rows

    @property
    def may_be_saved(self) -> bool:
        """A saved evaluation names a whole table, which the held-out rows are not."""
        return bool(self.figures and self.source and self.source.kind not in ("saved", "held-out", "upload"))

    def links(self, pick: Callable[..., str]) -> tuple[Callable[[float], str], Callable[[int], str]]:
        """Give the addresses of a cut-off and of a leaf. A saved evaluation's keep its own step."""
        assert self.figures
        step, threshold = map(self.figures["subtree"].get, ("step", "threshold"))
        typed = typed_thresholds(self.figures)
        return (
            lambda cutoff: pick(step=step, threshold=typed[cutoff]),
            lambda node: pick(step=step, threshold=threshold, root=node) + "#tree",
        )


def fill(call: Call, served: Served, view: Mapping[str, Any], to_save: bool = False) -> Panel:
    """Score the subtree on a file that was sent, on the rows that `view` names, or on its own table if quick."""
    version = served.loaded.version
    own = _own_tables(call, version)
    panel = Panel(None, [*own, *_decisions(call, version), *_saved(call, version), *_other_tables(call, own)])
    if "data" in call.files and not call.problem:
        panel.source = Source("upload", "The file that you sent")
    elif "rows" in view:
        panel.source = _named(view["rows"], panel.offered)
    elif own and _is_quick(call, own[0], version):
        panel.source = own[0]
    if panel.source:
        try:
            panel.figures, panel.digest = _figures(call, served, panel.source, view, to_save)
        except (InputError, Refusal) as error:
            panel.problem = describe(call, error)
    return panel


def _own_tables(call: Call, version: Version) -> list[Source]:
    """List the version's tables that still have their rows, those that it did not learn from first."""
    if version.origin:  # its tables stayed in the other registry
        return []
    tables = [
        Source("validation", "The validation table", version.settings.get("validation_dataset")),
        Source("held-out", "The held-out rows", version.settings.get("validation_fraction") and version.dataset),
        Source("training", "The training table", version.dataset),
    ]
    return [each for each in tables if each.id and not datasets.get(call.runtime.db, each.id).erased_at]


def _decisions(call: Call, version: Version) -> list[Source]:
    has_outcomes = outcomes.totals(call.runtime.db, version.model).matched
    return [Source("decisions", "The recorded decisions")] if has_outcomes else []


def _saved(call: Call, version: Version) -> list[Source]:
    found = evaluating.listing(call.runtime, version.model, str(version.version), call.may_read_rows, limit=MOST_SAVED)

    def label(saved: Figures) -> str:
        step, rows = saved["subtree"]["step"], counted(saved["rows"], "row")
        return f"Saved {moment(saved['created_at'])} UTC: step {step}, {rows}"

    return [Source("saved", label(each), each["id"]) for each in found.items]


def _other_tables(call: Call, own: list[Source]) -> list[Source]:
    tables, taken = stored_tables(call) if call.may_read_rows else [], {each.id for each in own}
    return [Source("table", f"Table {each.name or each.id[:12]}", each.id) for each in tables if each.id not in taken]


def _named(name: str, offered: list[Source]) -> Source | None:
    """Find the source that `rows` names. It may be one that is not offered, or the version's own table by its id."""
    for source in reversed(offered):
        if name in (source.name, f"table-{source.id}"):
            return source
    kind, _, id = name.partition("-")
    if kind == "saved":
        return Source("saved", f"Saved evaluation {id[:8]}", id)
    return Source("table", f"Table {id[:12]}", id) if kind == "table" else None


def _is_quick(call: Call, source: Source, version: Version) -> bool:
    size = datasets.get(call.runtime.db, str(source.id)).bytes
    return size <= QUICK_BYTES and version.n_rows * version.n_trees <= QUICK_DESCENTS


def _figures(call: Call, served: Served, source: Source, view: Mapping[str, Any], to_save: bool) -> tuple[Figures, str]:
    version = served.loaded.version
    if source.kind == "saved":
        saved = evaluating.get(call.runtime, version.model, str(version.version), str(source.id), call.may_read_rows)
        return saved, saved["dataset"]
    if source.kind == "upload":
        sent = sent_rows(call)
        return evaluating.evaluate(served, sent), sent.digest
    options = checked(Reading(), part_for(READING, view) if source.kind == "table" else {})
    every_step = to_save or source.kind in ("table", "decisions")  # only new rows are drawn over the curve
    table: dict[str, Any] = {"dataset": source.id} if source.id else {"decisions": _not_trained_on(call, version)}
    with bodies.open_rows(call, bodies.Body(table), options, version) as rows:
        figures = evaluating.evaluate(served, rows, only_held_out=source.kind == "held-out", every_step=every_step)
        return figures, source.id or rows.digest


def _not_trained_on(call: Call, version: Version) -> dict[str, datetime]:
    """Return the window of the decisions that came after any in the version's own table."""
    span = datasets.decided(call.runtime.db, version.dataset) if version.dataset else None
    return {"since": datetime.fromisoformat(span[1]) + timedelta(microseconds=1)} if span else {}
