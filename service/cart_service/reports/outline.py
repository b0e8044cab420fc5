"""A readable outline of one tree: a drawing to a depth, the path to it, and the commonest rules."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from markupsafe import Markup

from cart_engine import InputError, Node, Subtree
from cart_engine.drawing.selection import nodes_by_depth
from cart_engine.export import Rule, gap_policy, to_svg
from cart_engine.export.rules import rules_of
from cart_engine.trees.conditions import condition
from cart_engine.trees.listing import describe_splits

MOST_CARDS = 1100  # ten full levels
MOST_BRANCHES_DRAWN, MOST_BRANCHES_LISTED = 30, 200

Link = Callable[[int], str]  # gives the address that opens a node


@dataclass(frozen=True)
class Drawing:
    """Where the root has more branches than are drawn, `branches` lists the largest."""

    svg: Markup
    depth: int
    is_whole: bool
    can_deepen: bool
    path: list[tuple[int, str]]  # each node from below the tree's root down to the drawn one, with its test
    branches: list[Node]


@dataclass(frozen=True)
class RuleList:
    """The rules that cover the most training weight, of the `total`."""

    listed: list[Rule]
    total: int
    missing_values: str  # a sentence on how the rules treat them


def nearest_node(subtree: Subtree, tree: int, node: int) -> int:
    """Return the node, or if this step has pruned it, the leaf that stands in its place."""
    member, limit = subtree.member(tree)
    if node >= len(member.parents):
        raise InputError(f"This tree has no node {node}.", setting="root")
    while node >= limit:
        node = int(member.parents[node])
    return node


def draw(
    subtree: Subtree,
    tree: int,
    cards: int,
    root: int = 0,
    depth: int | None = None,
    link: Link | None = None,
    lit: Collection[int] = (),
    marks: Mapping[int, str] | None = None,
) -> Drawing:
    """Draw `depth` levels below `root`, or else as many as about `cards` nodes allow. See `to_svg` for the rest."""
    totals = nodes_by_depth(subtree, tree, root, MOST_CARDS, MOST_BRANCHES_DRAWN)
    deepest = sum(total <= MOST_CARDS for total in totals) - 1
    depth = min(depth or max(sum(total <= cards for total in totals) - 1, 1), deepest)
    scope: dict[str, Any] = {"root": root, "max_depth": depth, "max_branches": MOST_BRANCHES_DRAWN}
    svg = Markup(to_svg(subtree, tree, **scope, lit=lit, marks=marks, embedded=True, link=link))
    member, limit = subtree.member(tree)
    branches = []
    if len(member.children_of(root, limit)) > MOST_BRANCHES_DRAWN:
        branches = sorted(subtree.nodes(tree, root, 1)[1:], key=lambda node: -node.rows)[:MOST_BRANCHES_LISTED]
    return Drawing(svg, depth, depth == len(totals) - 1, depth < deepest, _path(subtree, tree, root), branches)


def commonest_rules(subtree: Subtree, tree: int, most: int, root: int = 0) -> RuleList:
    """List the rules of the leaves below `root`."""
    member, limit = subtree.member(tree)
    is_below = [node == root for node in range(limit)]
    for node, parent in enumerate(member.parents[root + 1 : limit].tolist(), root + 1):
        is_below[node] = is_below[parent]
    leaves = np.flatnonzero(is_below & (member.first_children[:limit] >= limit))
    commonest = leaves[np.argsort(-member.shares[leaves], kind="stable")[:most]].tolist()
    rules = rules_of(subtree, tree, commonest)
    return RuleList(sorted(rules, key=lambda rule: -rule.share), len(leaves), gap_policy(subtree))


def _path(subtree: Subtree, tree: int, node: int) -> list[tuple[int, str]]:
    model, member, path = subtree.model, subtree.model.trees[tree], []
    while node:
        parent = int(member.parents[node])
        split, branch = describe_splits(member, parent, model.features)[0], node - int(member.first_children[parent])
        path.append((node, condition(split, branch, model.features_by_name[split.feature], brief=True)))
        node = parent
    return path[::-1]
