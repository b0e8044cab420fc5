"""Deciding what serves: a promotion and its review, a rollback, removing an alias, and archiving."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from flask import Response
from marshmallow import Schema

from cart_engine import InputError
from cart_service.contract.names import check_alias
from cart_service.contract.settings import PRODUCTION
from cart_service.errors import Conflict, NotFound
from cart_service.governance import comparison, promotion
from cart_service.http.api.alias_routes import ALIAS, MoveRequest
from cart_service.http.api.resource import Query
from cart_service.http.api.schemas import Decision, OptionalReason
from cart_service.http.api.validation import Text, count
from cart_service.http.api.version_routes import VERSION
from cart_service.http.call import Call
from cart_service.http.pages.model_pages import show_model, show_record
from cart_service.http.pages.page import checked, page, render, see, showing_refusals, url
from cart_service.prediction import answering
from cart_service.prediction.answering import selector_in
from cart_service.registry import aliases, models, versions
from cart_service.registry.records import Move, Target


class PromotionQuery(Decision):
    alias = Text(load_default=PRODUCTION)


class RollbackQuery(Schema):
    to_revision = count("The earlier move that the form named as its target.")


@page("GET", f"{VERSION}/promote", "read", PromotionQuery)
def review(call: Call, query: Query, name: str, ref: str) -> Response:
    """Compare with where the alias points; for a new alias, with production.

    An alias that pins a threshold for the same positive class keeps it, unless the address gives another.
    """
    runtime, alias, selector = call.runtime, query["alias"], selector_in(query)
    check_alias(alias)
    candidate = answering.choose(runtime, name, ref, query)
    last = _last_move(call, name, alias)
    standing = last if last and last.subtree else _last_move(call, name, PRODUCTION)
    version, compared, baseline = candidate.loaded.version, None, None
    if standing and standing.subtree:
        baseline = answering.choose(runtime, name, str(standing.version), vars(standing.subtree))
        inherits = standing is last and candidate.positive is not None and candidate.positive == baseline.positive
        if inherits and candidate.choice.threshold is None and "threshold" not in query:
            candidate = answering.choose(runtime, name, ref, {**query, "threshold": baseline.choice.threshold})
        compared = comparison.compare(runtime, baseline, candidate, may_read_rows=call.may_read_rows)
    choice = candidate.choice
    selector = selector or ({"step": choice.step} if candidate.alias else {"rule": choice.chosen_by})
    selector |= {} if choice.threshold is None else {"threshold": choice.threshold}
    return render(
        call,
        "promote.html",
        version=versions.get(runtime.db, name, version.version),  # the loaded record may predate its archiving
        baseline=baseline and baseline.loaded.version,
        change=aliases.incompatibility(runtime.db, name, alias, Target(version.version, choice.step)),
        step=candidate.subtree.step,
        candidate=candidate,
        selector=selector,
        alias=alias,
        known_aliases=list(models.get(runtime.db, name).aliases),
        revision=last.revision if last else 0,
        standing=standing,
        compared=compared,
        reason=call.form.get("reason", "") if call.problem else "",
    )


@page("POST", f"{VERSION}/promote", "admin", PromotionQuery)
def promote(call: Call, query: Query, name: str, ref: str) -> Response:
    with _showing_refusals(call):
        promotion.promote(call.runtime, _change(call, name, query["alias"]), ref, query)
        return see(url("show_model", name=name))
    return review(call, query, name, ref)


@page("POST", f"{ALIAS}/rollback", "admin", RollbackQuery)
def roll_back(call: Call, query: Query, name: str, alias: str) -> Response:
    with _showing_refusals(call):
        _check_rollback_target(call, change := _change(call, name, alias), query.get("to_revision"))
        promotion.roll_back(call.runtime, change)
        return see(url("show_model", name=name))
    return show_model(call, query, name)


@page("POST", f"{ALIAS}/remove", "admin")
def remove_alias(call: Call, query: Query, name: str, alias: str) -> Response:
    with _showing_refusals(call):
        promotion.remove_alias(call.runtime, _change(call, name, alias))
        return see(url("show_model", name=name))
    return show_model(call, query, name)


@page("POST", f"{VERSION}/archive", "admin")
def archive(call: Call, query: Query, name: str, ref: str) -> Response:
    with _showing_refusals(call):
        promotion.archive(call.runtime, name, ref, call.actor, **checked(OptionalReason(), call.form))
        return see(url("show_model", name=name))
    return show_record(call, query, name, ref)


@contextmanager
def _showing_refusals(call: Call) -> Iterator[None]:
    wording = "Nothing was changed. {} This page is now up to date."
    with showing_refusals(call, InputError), showing_refusals(call, Conflict, wording=wording):
        yield


def _check_rollback_target(call: Call, change: aliases.Change, named: int | None) -> None:
    """Archiving a version changes where a rollback goes, and leaves the alias's revision as it is."""
    target = aliases.rollback_target(call.runtime.db, change.model, change.alias)
    last = _last_move(call, change.model, change.alias)
    if target and last and named not in (None, target.revision) and last.revision == change.expected_revision:
        raise Conflict("The version that this rollback named has been archived since.")


def _last_move(call: Call, model: str, alias: str) -> Move | None:
    with suppress(NotFound):
        return aliases.history(call.runtime.db, model, alias, limit=1).items[0]
    return None


def _change(call: Call, model: str, alias: str) -> aliases.Change:
    return aliases.Change(model, alias, call.actor, **checked(MoveRequest(), call.form))
