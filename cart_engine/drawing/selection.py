"""Which of a tree's nodes a drawing shows, and its caption."""

from collections.abc import Collection, Iterable
from heapq import nlargest

from cart_engine.drawing.boxes import Drawing
from cart_engine.drawing.parts import heaviest
from cart_engine.errors import InputError, check_size
from cart_engine.kernels.layout import Tree
from cart_engine.trees.listing import check_root, list_nodes
from cart_engine.trees.predictor import Predictor
from cart_engine.wording import counted, shown

MAX_NODES = 20_000
WHAT = "A drawing"
DEEPEST_WAY = 60  # how many levels a drawing opens on the way to a lit or marked node


def drawing_of(subtree: Predictor, tree: int, ids: Collection[int], title: str = "") -> Drawing:
    nodes = list_nodes(subtree, tree, min(ids), None, ids)
    return Drawing(nodes, subtree.model.classes, caption(subtree, tree, nodes[0].leaves, title))


def caption(subtree: Predictor, tree: int, leaves: int, title: str = "") -> str:
    """Say which subtree a drawing or an export shows, after the `title` that names its model."""
    n_trees = len(subtree.model.trees)
    member = f", tree {tree} of a forest of {n_trees}" if n_trees > 1 else ""
    start = f"{plain_title(title)}, step" if title else "Step"
    text = f"{start} {subtree.step.step}{member}: {counted(leaves, 'leaf', 'leaves')}"
    if subtree.cutoff and (classes := subtree.model.classes):
        positive, threshold = subtree.cutoff
        text += f", {shown(classes[positive])} from a probability of {shown(threshold)}"
    return text


def plain_title(title: str) -> str:
    return title if title.isprintable() else shown(title)


def heaviest_nodes(subtree: Predictor, tree: int, most: int) -> set[int]:
    member, limit = subtree.member(tree)
    nodes = heaviest(0, lambda node: member.children_of(node, limit), member.shares.item, min(most, MAX_NODES + 2))
    check_size(len(nodes), MAX_NODES, "nodes", WHAT)
    return nodes


def top_nodes(
    subtree: Predictor,
    tree: int,
    root: int = 0,
    max_depth: int | None = None,
    max_branches: int | None = None,
    toward: Iterable[int] = (),
) -> set[int]:
    """Return the nodes from `root` to `max_depth` levels below it, and further down those along the way `toward` some.

    Of a node with more than `max_branches`, the largest are kept, and those on the way.
    """
    if max_depth is not None and max_depth < 0:
        raise InputError(f"max_depth must be at least 0, not {max_depth}.")
    member, limit = subtree.member(tree)
    check_root(root, limit)
    way = way_to(member, toward)
    above = {int(member.parents[node]) for node in way - {0}}
    nodes, level, depth = {root}, [root], 0
    while level:
        if max_depth is not None and depth >= max_depth:
            level = [node for node in level if node in above and depth < DEEPEST_WAY]
        level = [child for node in level for child in _branches(member, limit, node, max_branches, way)]
        nodes.update(level)
        check_size(len(nodes), MAX_NODES, "nodes", WHAT)
        depth += 1
    return nodes


def way_to(member: Tree, ends: Iterable[int]) -> set[int]:
    """Return these nodes and all that are above them."""
    way, parents = set(), member.parents
    for node in ends:
        if not 0 <= node < len(parents):
            raise InputError(f"This tree has no node {node}.")
        while node not in way:
            way.add(node)
            node = int(parents[node]) if node else 0
    return way


def _branches(member: Tree, limit: int, node: int, most: int | None, needed: Collection[int] = ()) -> Collection[int]:
    """Return a node's `most` largest children, and any others that are `needed`."""
    children = member.children_of(node, limit)
    if most is None or len(children) <= most:
        return children
    return {*nlargest(most, children, member.shares.item), *(child for child in children if child in needed)}


def nodes_by_depth(subtree: Predictor, tree: int, root: int, most: int, max_branches: int | None) -> list[int]:
    """Count the nodes down to each depth, until the tree ends or they are more than `most`."""
    member, limit = subtree.member(tree)
    level, totals = [root], [1]
    while totals[-1] <= most:
        if not (level := [child for node in level for child in _branches(member, limit, node, max_branches)]):
            break
        totals.append(totals[-1] + len(level))
    return totals
