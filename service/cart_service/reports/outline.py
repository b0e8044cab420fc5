"""A readable outline of one tree: a drawing to a depth, the path to it, and the commonest rules."""

import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass

from markupsafe import Markup

from cart_engine import InputError, Node, Subtree
from cart_engine.drawing.selection import nodes_by_depth
from cart_engine.export import Rule, gap_policy, list_rules, to_svg
from cart_engine.trees.conditions import condition
from cart_engine.trees.nodes import describe_splits

MOST_CARDS = 1100  # ten full levels
MOST_LEAVES_FOR_RULES = 2000
MOST_BRANCHES_DRAWN, MOST_BRANCHES_LISTED = 30, 200
PAPER_WIDTH = 740  # in pixels: a wider drawing, shrunk to fit A4 or Letter, would have text below 7 pt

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

    @property
    def width(self) -> int:
        return _width(self.svg)


@dataclass(frozen=True)
class RuleList:
    """The rules that cover the most training weight, of the `total`. None are listed for a very large tree."""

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
    scope = {"root": root, "max_depth": depth, "max_branches": MOST_BRANCHES_DRAWN}
    svg = Markup(to_svg(subtree, tree, **scope, lit=lit, marks=marks, embedded=True, link=link))
    member, limit = subtree.member(tree)
    branches = []
    if len(member.children_of(root, limit)) > MOST_BRANCHES_DRAWN:
        branches = sorted(subtree.nodes(tree, root, 1)[1:], key=lambda node: -node.rows)[:MOST_BRANCHES_LISTED]
    return Drawing(svg, depth, 'class="node cut' not in svg, depth < deepest, _path(subtree, tree, root), branches)


def parts_for_paper(subtree: Subtree, tree: int, depth: int) -> dict[int, Markup]:
    """Cut the top `depth` levels into drawings that each fit a page's width, by the node that each starts from."""
    nodes, parts, starts = subtree.nodes(tree, 0, depth), {}, {0}
    for place, node in enumerate(nodes):  # depth first, so a node's descendants follow it
        if node.id not in starts:
            continue
        for levels in range(min(2, depth - node.depth), 0, -1):
            parts[node.id] = Markup(to_svg(subtree, tree, root=node.id, max_depth=levels, embedded=True))
            if _width(parts[node.id]) <= PAPER_WIDTH:
                break
        for below in nodes[place + 1 :]:
            if below.depth <= node.depth:
                break
            if below.depth == node.depth + levels < depth and below.children:
                starts.add(below.id)
    return parts


def commonest_rules(subtree: Subtree, tree: int, most: int, root: int = 0) -> RuleList:
    """List the rules of the leaves below `root`."""
    total = subtree.count_leaves(tree)
    rules = list_rules(subtree, tree) if total <= MOST_LEAVES_FOR_RULES else []
    if root and rules:
        below = {node.id for node in subtree.nodes(tree, root)}
        rules = [rule for rule in rules if rule.node in below]
        total = len(rules)
    return RuleList(sorted(rules, key=lambda rule: -rule.share)[:most], total, gap_policy(subtree))


def _width(svg: str) -> int:
    return int(re.findall(r' width="(\d+)"', svg[:200])[0])


def _path(subtree: Subtree, tree: int, node: int) -> list[tuple[int, str]]:
    member, features = subtree.model.trees[tree], subtree.model.features
    by_name, path = {feature.name: feature for feature in features}, []
    while node:
        parent = int(member.parents[node])
        split, branch = describe_splits(member, parent, features)[0], node - int(member.first_children[parent])
        path.append((node, condition(split, branch, by_name[split.feature], brief=True)))
        node = parent
    return path[::-1]
