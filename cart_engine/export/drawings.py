"""A tree as a drawing: in SVG, for a file or a page, and in DOT."""

from collections.abc import Callable, Collection, Mapping

from cart_engine.drawing import dot, svg
from cart_engine.drawing.selection import WHAT, drawing_of, top_nodes, way_to
from cart_engine.export.scope import one_tree
from cart_engine.model import Subtree


def to_svg(
    subtree: Subtree,
    tree: int | None = None,
    *,
    root: int = 0,
    max_depth: int | None = None,
    max_branches: int | None = None,
    lit: Collection[int] = (),
    marks: Mapping[int, str] | None = None,
    title: str = "",
    embedded: bool = False,
    link: Callable[[int], str] | None = None,
) -> str:
    """Draw from `root` to `max_depth` levels below it, and of each node the `max_branches` largest branches.

    The way to the nodes in `lit` stands out, and `marks` puts a word on nodes. Both are drawn below `max_depth` too.
    `embedded` leaves the background and the text colour to the page. `link` gives the address that opens a node
    below the cut, from its node id.
    """
    tree, marks = one_tree(subtree, tree, WHAT), marks or {}
    nodes = top_nodes(subtree, tree, root, max_depth, max_branches, [*lit, *marks])
    way = way_to(subtree.member(tree)[0], lit)
    return svg.render(drawing_of(subtree, tree, nodes, title), embedded, link, way, marks)


def to_dot(
    subtree: Subtree, tree: int | None = None, *, root: int = 0, max_depth: int | None = None, title: str = ""
) -> str:
    """Describe the drawing from `root` to `max_depth` levels below it."""
    tree = one_tree(subtree, tree, WHAT)
    return dot.render(drawing_of(subtree, tree, top_nodes(subtree, tree, root, max_depth), title))
