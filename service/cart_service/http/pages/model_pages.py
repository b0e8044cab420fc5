"""The registry's pages: the models, one model and one version's record."""

from dataclasses import dataclass
from functools import partial

from flask import Response

from cart_service.http.api.model_routes import ModelFilter
from cart_service.http.api.resource import Query
from cart_service.http.api.validation import count
from cart_service.http.api.version_routes import VERSION
from cart_service.http.call import Call
from cart_service.http.pages.explorer_pages import ExplorerQuery, view_of
from cart_service.http.pages.page import PAGE_SIZE, Paged, page, render, url
from cart_service.registry import aliases, audit, compatibility, jobs, models, moves, proposals, versions
from cart_service.registry.database import Database
from cart_service.registry.targets import Move
from cart_service.reports.record import record_of

MOST_PENDING_SHOWN = 5


@dataclass(frozen=True)
class AliasCard:
    """An alias's last move, where a rollback would go `back` to, and what that would take."""

    move: Move
    back: Move | None
    back_needs_approval: bool
    back_changes: str | None  # what its callers would have to be ready for


class ModelQuery(Paged):
    events = count("How many events to skip.", load_default=0)


@page("GET", "/", "read", ModelFilter, scope="filtered")
def list_models(call: Call, query: Query) -> Response:
    db = call.runtime.db
    found = models.listing(db, PAGE_SIZE, query["offset"], call.scope, query["archived"])
    in_use, every = (models.listing(db, 0, 0, call.scope, archived).total for archived in (False, True))
    newest = {model.name: versions.listing(db, model.name, 1).items[0] for model in found.items}
    pending = proposals.count_pending(db, list(newest))
    return render(call, "models.html", models=found, newest=newest, pending=pending, n_archived=every - in_use, **query)


@page("GET", "/models/<name>", "read", ModelQuery)
def show_model(call: Call, query: Query, name: str, **_: str) -> Response:
    db, offset, events = call.runtime.db, query.get("offset", 0), query.get("events", 0)
    live_first = sorted(moves.last_of_each(db, name), key=lambda move: not move.target)
    return render(
        call,
        "model.html",
        model=models.get(db, name),
        cards=[_card(db, move) for move in live_first],
        pending=proposals.listing(db, name, MOST_PENDING_SHOWN, status="pending").items,
        versions=versions.listing(db, name, PAGE_SIZE, offset),
        timeline=audit.events(db, model=name, limit=PAGE_SIZE, offset=events),
        unfinished=sum(jobs.listing(db, model=name, status=status, limit=0).total for status in ("queued", "running")),
        offset=offset,
        events=events,
        link=partial(url, "show_model", name=name, offset=offset or None, events=events or None),
    )


@page("GET", f"{VERSION}/record", "read", ExplorerQuery)
def show_record(call: Call, query: Query, name: str, ref: str) -> Response:
    db, view = call.runtime.db, view_of(call, query, name, ref)
    version = versions.find(db, name, ref)
    serves_under = [alias for alias, to in models.get(db, name).aliases.items() if version.version in to.versions]
    record = record_of(db, version)
    return render(call, "version.html", version=version, record=record, serves_under=serves_under, view=view)


def _card(db: Database, move: Move) -> AliasCard:
    back = aliases.rollback_target(db, move.model, move.alias)
    if back is None or back.target is None:
        return AliasCard(move, back, False, None)
    changes = compatibility.change_for_callers(db, move.model, move.alias, back.target)
    return AliasCard(move, back, aliases.rollback_needs_approval(db, back), changes)
