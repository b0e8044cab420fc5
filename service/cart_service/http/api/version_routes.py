"""Versions, and what is inside one: its steps, its nodes and its importances."""

from typing import Any

from cart_engine import Label, Node
from cart_service.contract.shapes import shape
from cart_service.governance import promotion
from cart_service.http.api.resource import Query, Resource
from cart_service.http.api.schemas import OptionalReason, Paging, Selection, SubtreeChoice
from cart_service.http.api.validation import count, one_of
from cart_service.http.call import Call
from cart_service.prediction import inspecting
from cart_service.registry import versions
from cart_service.registry.records import Choice, Page, Side, Version, VersionSummary
from cart_service.runtime import choosing
from cart_service.runtime.choosing import Served

routes = Resource("versions", "A version is one immutable fit. `ref` is its number, an alias or `latest`.")

VERSION = "/models/<name>/versions/<ref>"
IDENTITY: dict[str, Any] = {
    "model": str,
    "version": int,
    "alias": str | None,
    "side": Side | None,
    "digest": str,
    "subtree": Choice,
}
TREE = shape("Tree", **IDENTITY, tree=int, classes=list[Label] | None, nodes=list[Node])
IMPORTANCES = shape(
    "Importances", **IDENTITY, method=str, importances=dict[str, float], surrogate_use=dict[str, float | None]
)


def identity_headers(served: Served) -> dict[str, str]:
    """Name the subtree behind an answer that is not JSON."""
    version = served.loaded.version
    headers = {
        "Cart-Model": version.model,
        "Cart-Version": version.version,
        "Cart-Digest": version.digest,
        "Cart-Step": served.choice.step,
        "Cart-Threshold": served.choice.threshold,
        "Cart-Alias": served.alias,
        "Cart-Side": served.side,
    }
    return {name: str(value) for name, value in headers.items() if value is not None}


class StepsQuery(Paging):
    limit = count("How many to list.", most=1_000_000, load_default=inspecting.STEPS_PAGE)
    tree = count("List this forest member's own sequence.")


class TreeQuery(SubtreeChoice):
    tree = count("The forest's member.", load_default=0)
    root = count("The node to start from.", load_default=0)
    max_depth = count("How many levels to show below it; all by default.")


class ImportancesQuery(Selection):
    method = one_of(
        ["impurity", "permutation"],
        "`permutation` shuffles each column among a forest's out-of-bag rows.",
        load_default="impurity",
    )


@routes.operation("GET", "/models/<name>/versions", "read", query=Paging)
def list_versions(call: Call, query: Query, name: str) -> Page[VersionSummary]:
    """List a model's versions, newest first."""
    return versions.listing(call.runtime.db, name, **query)


@routes.operation("GET", VERSION, "read")
def get_version(call: Call, query: Query, name: str, ref: str) -> Version:
    """Show a version."""
    return versions.find(call.runtime.db, name, ref)


@routes.operation("GET", f"{VERSION}/steps", "read", query=StepsQuery)
def list_steps(call: Call, query: Query, name: str, ref: str) -> inspecting.Sequence:
    """List the pruning sequence, with each step's alpha interval and scores."""
    return inspecting.sequence(call.runtime, name, ref, **query)


@routes.operation("GET", f"{VERSION}/tree", "read", query=TreeQuery, answers={200: TREE})
def get_tree(call: Call, query: Query, name: str, ref: str) -> dict[str, Any]:
    """Show a subtree's nodes as a flat list, parents first."""
    served = choosing.choose(call.runtime, name, ref, query)
    nodes = served.subtree.nodes(query["tree"], query["root"], query.get("max_depth"))
    return {**served.identity(), "tree": query["tree"], "classes": served.classes, "nodes": nodes}


@routes.operation("GET", f"{VERSION}/importances", "read", query=ImportancesQuery, answers={200: IMPORTANCES})
def get_importances(call: Call, query: Query, name: str, ref: str) -> dict[str, Any]:
    """Show how much each feature matters to a subtree.

    `surrogate_use` is the share of the impurity removed for which a feature routed rows in another's place. It is null
    for a surrogate in a version that did not record it.
    """
    served = choosing.choose(call.runtime, name, ref, query)
    importances = inspecting.importances(call.runtime, served, query["method"], call.may_read_rows)
    found = {"method": query["method"], "importances": importances, "surrogate_use": served.subtree.surrogate_use()}
    return {**served.identity(), **found}


@routes.operation("POST", f"{VERSION}/archive", "admin", body=OptionalReason)
def archive_version(call: Call, query: Query, name: str, ref: str) -> Version:
    """Retire a version.

    It keeps its record and its number, and no longer predicts. Refused while an alias points at it.
    """
    return promotion.archive(call.runtime, name, ref, call.actor, **query)


@routes.operation("POST", f"{VERSION}/purge", "admin", body=OptionalReason)
def purge_version(call: Call, query: Query, name: str, ref: str) -> Version:
    """Delete an archived version's artifact, for good.

    Its record, its steps and its number stay. It no longer explains or exports.
    """
    return promotion.purge(call.runtime, name, ref, call.actor, **query)
