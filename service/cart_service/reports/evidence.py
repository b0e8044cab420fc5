"""What speaks for and against a version: its saved evaluations and its proposals.

A report is handed around, so whoever exports it, it holds only what a `read` key may see.
"""

from dataclasses import dataclass

from cart_service.errors import NotFound
from cart_service.prediction import evaluating
from cart_service.prediction.answering import Served
from cart_service.registry import datasets, proposals
from cart_service.registry.evaluations import Figures
from cart_service.registry.records import Page, Proposal, Version
from cart_service.reports.record import EVERY
from cart_service.runtime.process import Runtime

MOST_LISTED, MOST_IN_FULL = 100, 3


@dataclass(frozen=True)
class SavedEvaluations:
    listed: Page[Figures]  # their summaries, newest first
    in_full: list[Figures]  # the newest, those of the report's own subtree first
    table_names: dict[str, str | None]  # by dataset


def saved_evaluations(runtime: Runtime, served: Served) -> SavedEvaluations:
    model, ref, own = served.loaded.version.model, str(served.loaded.version.version), served.choice

    def distance(summary: Figures) -> tuple[bool, bool]:
        return summary["subtree"]["step"] != own.step, summary["subtree"]["threshold"] != own.threshold

    listed = evaluating.listing(runtime, model, ref, may_read_rows=False, limit=MOST_LISTED)
    nearest = sorted(listed.items, key=distance)[:MOST_IN_FULL]
    in_full = [evaluating.get(runtime, model, ref, each["id"], may_read_rows=False) for each in nearest]
    names = {id: _table_name(runtime, id) for id in {each["dataset"] for each in listed.items}}
    return SavedEvaluations(listed, in_full, names)


def proposals_for(runtime: Runtime, version: Version) -> list[Proposal]:
    """List those that would make the version serve, as the champion or as a challenger, newest first."""
    every = proposals.listing(runtime.db, version.model, limit=EVERY).items
    return [each for each in every if each.move and version.version in each.move.target.versions]


def _table_name(runtime: Runtime, dataset: str) -> str | None:
    try:
        return datasets.get(runtime.db, dataset).name
    except NotFound:  # rows that came with the request are not stored
        return None
