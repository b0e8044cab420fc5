"""Aliases: where each points, now or at any time, and its moves."""

from typing import Any

from marshmallow import Schema, ValidationError, fields, validate, validates_schema

from cart_service.governance import promotion
from cart_service.http.api.proposal_routes import PROPOSED, done_or_proposed
from cart_service.http.api.resource import Query, Resource
from cart_service.http.api.schemas import Paging, Ref, SubtreeChoice, reason
from cart_service.http.api.validation import Member, Moment, about, count
from cart_service.http.call import Call
from cart_service.registry import aliases
from cart_service.registry.records import Page
from cart_service.registry.targets import Move

routes = Resource("aliases", "An alias points at one step of one version. Every move needs a reason.")

ALIAS = "/models/<name>/aliases/<alias>"


class RemovalRequest(Schema):
    reason = reason(required=True)
    expected_revision = count(
        "Move only if the alias is still at this revision; 0 if it has never existed. "
        "With it, the same request sent twice acts once."
    )


class MoveRequest(RemovalRequest):
    allow_incompatible = fields.Boolean(**about("Move a live alias to a version with another target or other classes."))


class ChallengerRequest(SubtreeChoice, Member):
    version = Ref(required=True)
    share = fields.Float(
        required=True,
        validate=validate.Range(0, 1, error="Give a share from 0 to 1, such as 0.1 for a tenth."),
        **about("The share of the alias's requests that it answers."),
    )


class PromotionRequest(MoveRequest, SubtreeChoice):
    version = Ref()
    challenger = fields.Nested(
        ChallengerRequest, allow_none=True, **about("A second subtree, which answers a share of the requests.")
    )

    @validates_schema
    def need_a_version(self, given: Query, **_: Any) -> None:
        if "version" not in given and ("challenger" not in given or given.keys() & SubtreeChoice().fields):
            raise ValidationError("Say which version. Only a change of `challenger` alone needs none.", "version")


class AsOf(Schema):
    at = Moment(**about("Show where the alias pointed at this time."))


@routes.operation("GET", "/models/<name>/aliases", "read", query=Paging)
def list_aliases(call: Call, query: Query, name: str) -> Page[Move]:
    """List a model's aliases, each with its last move."""
    return aliases.listing(call.runtime.db, name, **query)


@routes.operation("GET", ALIAS, "read", query=AsOf)
def get_alias(call: Call, query: Query, name: str, alias: str) -> Move:
    """Show where an alias points, who put it there and why."""
    return aliases.get(call.runtime.db, name, alias, **query)


@routes.operation("PUT", ALIAS, "admin", body=PromotionRequest, answers={200: Move, 202: PROPOSED})
def promote(call: Call, query: Query, name: str, alias: str) -> Any:
    """Point an alias at a version, and at most one selector's subtree of it.

    The alias pins the `threshold` that is given, or else that of the alias which `version` names, or else none.
    It has a `challenger` only if one is given. With that and no `version`, it keeps its subtree.
    Once this has answered, no process serves the old target. Under the policy `approvals`, the answer is a proposal.
    """
    change = _change(call, name, alias, query)
    return done_or_proposed(promotion.promote(call.runtime, change, query.get("version"), query))


@routes.operation("DELETE", ALIAS, "admin", query=RemovalRequest)
def remove_alias(call: Call, query: Query, name: str, alias: str) -> Move:
    """Remove an alias. Its history stays, and a rollback brings it back."""
    return promotion.remove_alias(call.runtime, _change(call, name, alias, query))


@routes.operation("GET", f"{ALIAS}/history", "read", query=Paging, lists="history")
def list_moves(call: Call, query: Query, name: str, alias: str) -> Page[Move]:
    """List every move of an alias, newest first."""
    return aliases.history(call.runtime.db, name, alias, **query)


@routes.operation("GET", f"{ALIAS}/rollback", "read")
def get_rollback_target(call: Call, query: Query, name: str, alias: str) -> Move:
    """Show the earlier move that a rollback would restore."""
    return aliases.rollback_target(call.runtime.db, name, alias) or aliases.nothing_to_undo(alias)


@routes.operation("POST", f"{ALIAS}/rollback", "admin", body=MoveRequest, answers={200: Move, 202: PROPOSED})
def roll_back(call: Call, query: Query, name: str, alias: str) -> Any:
    """Undo the last move. A second rollback undoes the one before. Archived versions are passed over.

    It needs approval only to reach a target that never served under the policy `approvals`, or was itself rolled back.
    """
    return done_or_proposed(promotion.roll_back(call.runtime, _change(call, name, alias, query)))


def _change(call: Call, model: str, alias: str, given: Query) -> aliases.Change:
    terms = {name: value for name, value in given.items() if name in MoveRequest().fields}
    return aliases.Change(model, alias, call.actor, **terms)
