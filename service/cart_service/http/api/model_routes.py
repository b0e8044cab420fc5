"""Models, and the comparison of two of a model's subtrees."""

from contextlib import nullcontext

from marshmallow import fields

from cart_service.contract.names import LATEST
from cart_service.contract.settings import PRODUCTION
from cart_service.governance import comparison
from cart_service.http.api import bodies
from cart_service.http.api.resource import Query, Resource
from cart_service.http.api.schemas import AnyTable, Paging, Reading, SubtreeChoice, SubtreeRef
from cart_service.http.api.validation import about, flag
from cart_service.http.call import Call
from cart_service.registry import models
from cart_service.registry.models import Model
from cart_service.registry.records import Page
from cart_service.runtime import choosing

routes = Resource("models", "A model is a named line of versions.")


class ModelFilter(Paging):
    archived = flag("Also list the models that have only archived versions.")


class Contender(SubtreeRef, SubtreeChoice):
    pass


class ComparisonRequest(AnyTable, Reading):
    baseline = fields.Nested(Contender, **about("What serves now; the alias `production` by default."))
    candidate = fields.Nested(Contender, **about("What might take its place; `latest` by default."))


@routes.operation("GET", "/models", "read", scope="filtered", query=ModelFilter)
def list_models(call: Call, query: Query) -> Page[Model]:
    """List the models that are in use, by name."""
    return models.listing(call.runtime.db, scope=call.scope, **query)


@routes.operation("GET", "/models/<name>", "read")
def get_model(call: Call, query: Query, name: str) -> Model:
    """Show a model and where its aliases point."""
    return models.get(call.runtime.db, name)


@routes.operation("POST", "/models/<name>/compare", "read", table=ComparisonRequest)
def compare(call: Call, query: Query, name: str) -> comparison.Comparison:
    """Compare two subtrees.

    Shows the differences in settings, features, size and scores, and which decisions flip on the given rows,
    or else on the candidate's training data, or failing that the baseline's.
    """
    body = bodies.read(call, ComparisonRequest())
    sides = body.fields.get("baseline", {"ref": PRODUCTION}), body.fields.get("candidate", {"ref": LATEST})
    baseline, candidate = (choosing.choose(call.runtime, name, side["ref"], side) for side in sides)
    with bodies.open_rows(call, body, query, candidate.loaded.version) if body.tables else nullcontext() as rows:
        return comparison.compare(call.runtime, baseline, candidate, rows, may_read_rows=call.may_read_rows)
