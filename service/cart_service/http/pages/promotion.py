"""Deciding what serves: a promotion and its review, a rollback, removing an alias, and archiving."""

from contextlib import suppress

from flask import Response
from marshmallow import Schema

from cart_engine import InputError
from cart_service.contract.names import check_alias
from cart_service.contract.settings import PRODUCTION
from cart_service.errors import Conflict, NotFound
from cart_service.governance import comparison, promotion
from cart_service.http.api.aliases import MoveRequest
from cart_service.http.api.resource import Query
from cart_service.http.api.schemas import OptionalReason, Selection, selector_in
from cart_service.http.api.validation import Text, count
from cart_service.http.call import Call
from cart_service.http.pages.explorer import VERSION
from cart_service.http.pages.models import model_page, record_page
from cart_service.http.pages.page import checked, page, render, see, url
from cart_service.prediction import answering
from cart_service.registry import aliases, models, versions
from cart_service.registry.records import Move

ALIAS = "/models/<name>/aliases/<alias>"


class PromotionQuery(Selection):
    alias = Text(load_default=PRODUCTION)


class RollbackQuery(Schema):
    to_revision = count("The earlier move that the form named as its target.")


@page("GET", f"{VERSION}/promote", "read", PromotionQuery)
def review(call: Call, query: Query, name: str, ref: str) -> Response:
    return _review(call, query, name, ref)


@page("POST", f"{VERSION}/promote", "admin", PromotionQuery)
def promote(call: Call, query: Query, name: str, ref: str) -> Response:
    try:
        promotion.promote(call.runtime, _order(call, name, query["alias"]), ref, selector_in(query))
    except (InputError, Conflict) as error:
        return _review(call, query, name, ref, *_refusal(error))
    return see(url("show_model", name=name))


@page("POST", f"{ALIAS}/rollback", "admin", RollbackQuery)
def roll_back(call: Call, query: Query, name: str, alias: str) -> Response:
    try:
        order = _order(call, name, alias)
        _check_rollback_target(call, order, query.get("to_revision"))
        promotion.roll_back(call.runtime, order)
    except (InputError, Conflict) as error:
        return model_page(call, name, *_refusal(error))
    return see(url("show_model", name=name))


@page("POST", f"{ALIAS}/remove", "admin")
def remove_alias(call: Call, query: Query, name: str, alias: str) -> Response:
    try:
        promotion.remove_alias(call.runtime, _order(call, name, alias))
    except (InputError, Conflict) as error:
        return model_page(call, name, *_refusal(error))
    return see(url("show_model", name=name))


@page("POST", f"{VERSION}/archive", "admin")
def archive(call: Call, query: Query, name: str, ref: str) -> Response:
    try:
        promotion.archive(call.runtime, name, ref, call.actor, **checked(OptionalReason(), call.form))
    except (InputError, Conflict) as error:
        return record_page(call, name, ref, *_refusal(error))
    return see(url("show_model", name=name))


def _refusal(error: InputError | Conflict) -> tuple[int, str]:
    if isinstance(error, Conflict):
        return error.status, f"Nothing was changed. {error} This page is now up to date."
    return 422, str(error)


def _check_rollback_target(call: Call, order: aliases.Order, named: int | None) -> None:
    """Archiving a version changes where a rollback goes, and leaves the alias's revision as it is."""
    target = aliases.rollback_target(call.runtime.db, order.model, order.alias)
    last = _last_move(call, order.model, order.alias)
    if target and last and named not in (None, target.revision) and last.revision == order.expected_revision:
        raise Conflict("The version that this rollback named has been archived since.")


def _review(call: Call, query: Query, name: str, ref: str, status: int = 200, problem: str | None = None) -> Response:
    """Compare with where the alias points; for a new alias, with production."""
    runtime, alias, selector = call.runtime, query["alias"], selector_in(query)
    check_alias(alias)
    candidate = answering.choose(runtime, name, ref, selector)
    last = _last_move(call, name, alias)
    standing = last if last and last.subtree else _last_move(call, name, PRODUCTION)
    version, compared, baseline = candidate.loaded.version, None, None
    if standing and standing.subtree:
        baseline = answering.choose(runtime, name, str(standing.version), {"step": standing.subtree.step})
        compared = comparison.compare(runtime, baseline, candidate, may_read_rows=call.may_read_rows)
    return render(
        call,
        "promote.html",
        status,
        version=versions.get(runtime.db, name, version.version),  # the loaded record may predate its archiving
        baseline=baseline and baseline.loaded.version,
        change=aliases.incompatibility(runtime.db, name, alias, version.version),
        step=candidate.subtree.step,
        selector=selector
        or ({"step": candidate.choice.step} if candidate.alias else {"rule": candidate.choice.chosen_by}),
        alias=alias,
        known_aliases=list(models.get(runtime.db, name).aliases),
        revision=last.revision if last else 0,
        standing=standing,
        compared=compared,
        problem=problem,
        reason=call.form.get("reason", "") if problem else "",
    )


def _last_move(call: Call, model: str, alias: str) -> Move | None:
    with suppress(NotFound):
        return aliases.history(call.runtime.db, model, alias, limit=1).items[0]
    return None


def _order(call: Call, model: str, alias: str) -> aliases.Order:
    return aliases.Order(model, alias, call.actor, **checked(MoveRequest(), call.form))
