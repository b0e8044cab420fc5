"""Reviewing and promoting a subtree as an alias's champion or challenger, and archiving or purging a version."""

from typing import Any

from flask import Response
from marshmallow import fields, validate

from cart_service.contract.names import check_alias
from cart_service.contract.settings import PRODUCTION, part_for
from cart_service.errors import Conflict, NotFound
from cart_service.governance import approvals, promotion
from cart_service.http.api.resource import Query
from cart_service.http.api.schemas import OptionalReason, SubtreeChoice
from cart_service.http.api.validation import Text
from cart_service.http.api.version_routes import VERSION
from cart_service.http.call import Call
from cart_service.http.pages.alias_pages import change_in_form, see_outcome
from cart_service.http.pages.model_pages import show_record
from cart_service.http.pages.page import checked, page, render, see, url
from cart_service.registry import compatibility, models, moves, policies, versions
from cart_service.registry.targets import Move
from cart_service.runtime import choosing
from cart_service.runtime.choosing import Served, selector_in


class PromotionQuery(SubtreeChoice):
    alias = Text(load_default=PRODUCTION)
    percent = fields.Float(validate=validate.Range(0, 100))  # of the requests, as a challenger


@page("GET", f"{VERSION}/promote", "read", PromotionQuery)
def review(call: Call, query: Query, name: str, ref: str) -> Response:
    """Compare with where the alias points; for a new alias, with production."""
    runtime, alias = call.runtime, query["alias"]
    check_alias(alias)
    last = moves.last(runtime.db, name, alias)
    standing = approvals.baseline_of(runtime, name, last)
    candidate = _candidate(call, query, name, ref, last)
    choice, number = candidate.choice, candidate.loaded.version.version
    selector = selector_in(query) or ({"step": choice.step} if candidate.alias else {"rule": choice.chosen_by})
    asked = {**selector, "threshold": choice.threshold, **part_for(["percent"], query)}
    evidence, change, obstacle = None, None, None
    try:
        target = promotion.destination(runtime, name, alias, *_request(str(number), asked)).target
        assert target
        evidence = approvals.evidence_for(runtime, name, target, standing, may_read_rows=call.may_read_rows)
        change = compatibility.change_for_callers(runtime.db, name, alias, target)
    except Conflict as refusal:
        obstacle = str(refusal)
    except NotFound:
        obstacle = f"There is no alias {alias} to challenge. Promote a subtree to it first."
    return render(
        call,
        "promote.html",
        version=versions.get(runtime.db, name, number),  # the loaded record may predate its archiving
        version_of=lambda number: versions.get(runtime.db, name, number),
        candidate=candidate,
        selector=selector,
        percent=query.get("percent"),
        alias=alias,
        known_aliases=list(models.get(runtime.db, name).aliases),
        needs_approval=policies.get(runtime.db, name).approvals,
        revision=last.revision if last else 0,
        standing=standing,
        evidence=evidence,
        change=change,
        obstacle=obstacle,
    )


@page("POST", f"{VERSION}/promote", "admin", PromotionQuery, back_to=review)
def promote(call: Call, query: Query, name: str, ref: str) -> Response:
    change = change_in_form(call, name, query["alias"])
    return see_outcome(promotion.promote(call.runtime, change, *_request(ref, query)), name)


@page("POST", f"{VERSION}/archive", "admin", back_to=show_record)
def archive(call: Call, query: Query, name: str, ref: str) -> Response:
    reason = checked(OptionalReason(), call.form)
    return see_outcome(promotion.archive(call.runtime, name, ref, call.actor, **reason), name)


@page("POST", f"{VERSION}/purge", "admin", back_to=show_record)
def purge(call: Call, query: Query, name: str, ref: str) -> Response:
    version = promotion.purge(call.runtime, name, ref, call.actor, **checked(OptionalReason(), call.form))
    return see(url("show_record", name=name, ref=version.version))


def _candidate(call: Call, query: Query, model: str, ref: str, last: Move | None) -> Served:
    """An alias that pins a threshold for the same positive class keeps it, unless the address gives one, or a blank."""
    candidate = choosing.choose(call.runtime, model, ref, query)
    pinned = last.subtree.threshold if last and last.subtree else None
    if not last or pinned is None or candidate.choice.threshold is not None or "threshold" in call.args:
        return candidate
    is_alike = candidate.positive == choosing.choose(call.runtime, model, str(last.version), {}).positive
    return choosing.choose(call.runtime, model, ref, {**query, "threshold": pinned}) if is_alike else candidate


def _request(ref: str, query: Query) -> tuple[str | None, dict[str, Any]]:
    """Return the version and the fields that the API would be sent for this page's query."""
    if "percent" not in query:
        return ref, dict(query)
    return None, {"challenger": {**query, "version": ref, "share": round(query["percent"] / 100, 12)}}
