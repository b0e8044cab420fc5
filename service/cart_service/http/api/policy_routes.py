"""A model's policy."""

from typing import Any

from marshmallow import Schema, fields, validate

from cart_service.governance.approvals import set_policy
from cart_service.http.api.proposal_routes import PROPOSED, done_or_proposed
from cart_service.http.api.resource import Query, Resource
from cart_service.http.api.schemas import reason
from cart_service.http.api.validation import Text, about, count
from cart_service.http.call import Call
from cart_service.registry import policies
from cart_service.registry.records import Policy

routes = Resource("policies", "What is recorded of a model's answers, and whether its aliases need approval.")

POLICY = "/models/<name>/policy"
MOST_KEPT_COLUMNS, MOST_KEPT_DAYS = 1000, 100_000
_A_NAME = [validate.Regexp(r"\s*\S", error="Name a column."), validate.Length(max=1000)]


class PolicyRequest(Schema):
    record = fields.Boolean(**about("Record every answer."))
    id = Text(allow_none=True, validate=_A_NAME, **about("The column that says whom a row is about."))
    keep_columns = fields.List(
        Text(validate=_A_NAME),
        validate=validate.Length(max=MOST_KEPT_COLUMNS),
        **about("Columns to record besides the version's features."),
    )
    keep_days = count("Erase decisions once they are this old; null keeps them.", 1, MOST_KEPT_DAYS, allow_none=True)
    approvals = fields.Boolean(**about("A move of an alias needs a second person's approval."))
    reason = reason(required=True)


@routes.operation("GET", POLICY, "read")
def get_policy(call: Call, query: Query, name: str) -> Policy:
    """Show a model's policy."""
    return policies.get(call.runtime.db, name)


@routes.operation("PUT", POLICY, "admin", body=PolicyRequest, answers={200: Policy, 202: PROPOSED})
def put_policy(call: Call, query: Query, name: str) -> Any:
    """Change a model's policy. What is not given stays as it is.

    Once this has answered, every process follows it. Turning `approvals` off needs approval, and gives a proposal.
    """
    return done_or_proposed(set_policy(call.runtime, name, call.actor, **query))
