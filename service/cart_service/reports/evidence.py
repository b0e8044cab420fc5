"""What speaks for and against a version: its saved evaluations, its proposals and how it has done in production.

A report is handed around, so whoever exports it, it holds only what a `read` key may see.
"""

from dataclasses import dataclass

from cart_service.errors import NotFound
from cart_service.monitoring.monitor import Asked, monitor
from cart_service.monitoring.records import Monitoring
from cart_service.prediction import evaluating
from cart_service.registry import datasets, moves, proposals
from cart_service.registry.decisions import reading
from cart_service.registry.decisions.reading import Window
from cart_service.registry.evaluations import Figures
from cart_service.registry.proposals import Proposal
from cart_service.registry.records import Page, Version
from cart_service.reports.record import EVERY
from cart_service.runtime.choosing import Served
from cart_service.runtime.process import Runtime

MOST_LISTED, MOST_IN_FULL = 100, 3


@dataclass(frozen=True)
class SavedEvaluations:
    listed: Page[Figures]  # their summaries, newest first
    in_full: list[Figures]  # the newest, those of the report's own subtree first
    table_names: dict[str, str | None]  # by dataset


@dataclass(frozen=True)
class InService:
    """The version's recorded decisions."""

    by_alias: list[Monitoring]
    other_decisions: int  # asked for by the version's number, so that no alias monitors them


def saved_evaluations(runtime: Runtime, served: Served) -> SavedEvaluations:
    model, ref, own = served.loaded.version.model, str(served.loaded.version.version), served.choice

    def distance(summary: Figures) -> tuple[bool, bool]:
        return summary["subtree"]["step"] != own.step, summary["subtree"]["threshold"] != own.threshold

    listed = evaluating.listing(runtime, model, ref, may_read_rows=False, limit=MOST_LISTED)
    nearest = sorted(listed.items, key=distance)[:MOST_IN_FULL]
    in_full = [evaluating.get(runtime, model, ref, each["id"], may_read_rows=False) for each in nearest]
    names = {each["dataset"]: _table_name(runtime, each) for each in listed.items}
    return SavedEvaluations(listed, in_full, names)


def proposals_for(runtime: Runtime, version: Version) -> list[Proposal]:
    """List those that would make the version serve, as the champion or as a challenger, newest first."""
    every = proposals.listing(runtime.db, version.model, limit=EVERY).items
    return [each for each in every if each.move and version.version in each.move.target.versions]


def in_service(runtime: Runtime, served: Served) -> InService:
    model, number = served.loaded.version.model, served.loaded.version.version
    others, by_alias = reading.count(runtime.db, Window(model, version=number)), []
    for move in moves.last_of_each(runtime.db, model) if others else ():
        if decisions := reading.count(runtime.db, Window(model, alias=move.alias, version=number)):
            others -= decisions
            by_alias.append(monitor(runtime, model, Asked(move.alias, version=number), may_read_rows=False))
    return InService(by_alias, max(others, 0))  # decisions may arrive between the counts


def _table_name(runtime: Runtime, saved: Figures) -> str | None:
    try:
        return datasets.as_used(runtime.db, saved["dataset"], saved["model"], saved["created_by"]).name
    except NotFound:  # rows that came with the request are not stored
        return None
