"""If-then rules: one for each leaf, with the conditions on its path merged by feature."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from textwrap import fill

from cart_engine.data.columns import Feature, Label
from cart_engine.drawing.selection import caption, way_to
from cart_engine.errors import check_size
from cart_engine.export.scope import one_tree
from cart_engine.model import Subtree
from cart_engine.trees.conditions import among, condition, or_missing, presence, within
from cart_engine.trees.listing import list_nodes
from cart_engine.trees.nodes import Node, Split
from cart_engine.wording import counted, percent, shown

MAX_LEAVES = 100_000
MAX_CHARACTERS = 100_000_000
_WHAT = "A list of rules"


@dataclass(frozen=True)
class Condition:
    """All that a path asks of one feature: `above < x <= up_to` (a date in seconds since 1970), or one of `levels`.

    With `missing`, a missing value meets it too; with `present` false, nothing else does.
    """

    feature: str
    text: str
    above: float | None = None
    up_to: float | None = None
    levels: tuple[Label, ...] | None = None
    missing: bool = False
    present: bool = True


@dataclass(frozen=True)
class Rule:
    """A row that meets every condition ends in the leaf `node`. No row meets two rules."""

    node: int
    conditions: tuple[Condition, ...]
    prediction: Label
    probabilities: tuple[float, ...] | None
    rows: float  # of the training rows
    share: float  # of the training weight


def list_rules(subtree: Subtree, tree: int | None = None) -> list[Rule]:
    """Return the rules in the order of their leaves, left to right."""
    return list(_rules(_nodes(subtree, one_tree(subtree, tree, _WHAT)), subtree.model.features_by_name))


def rules_of(subtree: Subtree, tree: int, leaves: Iterable[int]) -> list[Rule]:
    """Return the rules of some leaves for people to read: their thresholds have at most 15 digits."""
    nodes = list_nodes(subtree, tree, 0, None, way_to(subtree.member(tree)[0], leaves))
    return list(_rules(nodes, subtree.model.features_by_name, brief=True))


def gap_policy(subtree: Subtree) -> str:
    """Say what becomes of a row that meets no rule."""
    start = "A row with a missing value, or with a level that a node does not list, may meet no rule. At that node it "
    if subtree.model.trees.blends:
        return start + "goes down every branch, and their answers are averaged by their shares of the training weight."
    return (
        f"{start}follows the first surrogate split that can place it, and failing that the node's default branch. "
        "A level that training never saw counts as missing."
    )


def to_rules(subtree: Subtree, tree: int | None = None, *, title: str = "") -> str:
    """Write the rules, then every internal node's routing, so that the text alone decides any row."""
    lines, size = [], 0
    for line in _lines(subtree, one_tree(subtree, tree, _WHAT), title):
        check_size(size := size + len(line) + 1, MAX_CHARACTERS, "characters", _WHAT)
        lines.append(line)
    return "\n".join(lines) + "\n"


def _nodes(subtree: Subtree, tree: int) -> list[Node]:
    check_size(subtree.count_leaves(tree), MAX_LEAVES, "leaves", _WHAT)
    return subtree.nodes(tree)


def _rules(nodes: Sequence[Node], features: Mapping[str, Feature], brief: bool = False) -> Iterator[Rule]:
    paths: dict[int, dict[str, Condition]] = {nodes[0].id: {}}
    for node in nodes:
        path = paths.pop(node.id)
        if node.split is None:
            yield Rule(node.id, tuple(path.values()), node.prediction, node.probabilities, node.rows, node.share)
            continue
        name = node.split.feature
        for branch, child in enumerate(node.children):
            paths[child] = path | {name: _narrowed(path.get(name), node.split, branch, features[name], brief)}


def _narrowed(before: Condition | None, split: Split, branch: int, feature: Feature, brief: bool) -> Condition:
    """A node splits only the values that reach it, so its bound replaces the earlier one.

    The split of an ordered category lists every level, also those that cannot reach it.
    """
    name = feature.name
    before = before or Condition(name, "", missing=True)
    now = replace(before, missing=before.missing and branch == split.missing_branch)
    if split.branches is not None:
        possible = set(split.branches[branch] if before.levels is None else before.levels)
        now = replace(now, levels=tuple(level for level in split.branches[branch] if level in possible))
    elif split.threshold is not None:
        now = replace(now, up_to=split.threshold) if branch == split.low_branch else replace(now, above=split.threshold)
    elif branch == split.missing_branch:
        # Unless the tests above have a branch for it, a missing value comes here by their surrogates or default alone.
        text = presence(name, is_missing=True) + ("" if now.missing else f", but was routed as {before.text}")
        return Condition(name, text, missing=now.missing, present=False)
    if now.levels is not None:
        text = among(name, now.levels)
    elif now.above is not None or now.up_to is not None:
        text = within(feature, now.above, now.up_to, brief)
    else:
        text = presence(name, is_missing=False)
    return replace(now, text=or_missing(text, name) if now.missing else text)


def _lines(subtree: Subtree, tree: int, title: str) -> Iterator[str]:
    nodes, features = _nodes(subtree, tree), subtree.model.features_by_name
    yield caption(subtree, tree, nodes[0].leaves, title)
    if subtree.model.trees.keeps_empty_rows and len(nodes) > 1:
        yield f"\nBefore any rule: a row with no value at all gets the root's answer, {shown(nodes[0].prediction)}"
    for rule in _rules(nodes, features):
        yield f"\nNode {rule.node}: {counted(rule.rows, 'training row')} ({percent(rule.share)})"
        for place, text in enumerate([each.text for each in rule.conditions] or ["any row"]):
            yield f"  {'AND ' if place else 'IF  '} {text}"
        yield f"  THEN {shown(rule.prediction)}"
        if rule.probabilities and subtree.model.classes:
            shares = zip(subtree.model.classes, rule.probabilities, strict=True)
            yield "       " + ", ".join(f"{shown(label)} {percent(share)}" for label, share in shares if share)
    if len(nodes) > 1:
        yield "\nMissing values and unseen levels\n"
        yield fill(f"{gap_policy(subtree)} Start at node 0, and at each node take the first line that holds.", 100)
        yield from _routing(nodes, features)


def _routing(nodes: Sequence[Node], features: Mapping[str, Feature]) -> Iterator[str]:
    shares = {node.id: node.share for node in nodes}
    for node in nodes:
        if node.split is None:
            continue
        yield f"\nFork at node {node.id}"
        for split in (node.split, *node.surrogates):
            note = "" if split.agreement is None else f" (surrogate, {percent(split.agreement)} agreement)"
            for branch, child in enumerate(node.children):
                if split.branches is None or split.branches[branch]:
                    yield f"  to node {child} if {condition(split, branch, features[split.feature])}{note}"
        if node.split.missing_branch is not None and node.split.branches is None:
            continue
        if node.fallback is None:
            parts = (f"node {child} ({percent(shares[child] / node.share)})" for child in node.children)
            yield f"  to all of {', '.join(parts)} otherwise"
        else:
            yield f"  to node {node.children[node.fallback]} otherwise"
