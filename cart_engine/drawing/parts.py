"""A tree that is too large for a page, cut into parts that each fit one."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from heapq import heappop, heappush

from cart_engine.charts.markup import Html, joined, tag
from cart_engine.drawing.boxes import Drawing
from cart_engine.drawing.svg import Layout, render
from cart_engine.wording import counted, percent


@dataclass(frozen=True)
class Room:
    """In pixels: the largest tree that is drawn in one part."""

    width: int
    height: int


NOTEBOOK_CELL = Room(1300, 1400)  # a drawing shrinks to the width of the cell
NOTEBOOK_NODES = 41


def heaviest(root: int, children: Callable[[int], Sequence[int]], share: Callable[[int], float], most: int) -> set[int]:
    """Open the nodes with the most training weight first, until about `most` are drawn."""
    nodes, frontier = {root}, [(0.0, root)]
    while frontier and (room := most - len(nodes)) > 1:
        for child in sorted(children(heappop(frontier)[1]), key=share, reverse=True)[:room]:
            nodes.add(child)
            heappush(frontier, (-share(child), child))
    return nodes


def cut(drawing: Drawing, room: Room) -> list[set[int]]:
    """Return each part's nodes, in reading order. A part starts from a node that an earlier one shows."""

    def fits(nodes: set[int]) -> bool:
        layout = Layout(drawing.part(nodes))
        return layout.width <= room.width and layout.height <= room.height

    boxes, parts = drawing.boxes, []
    place = {node: at for at, node in enumerate(boxes)}
    pending = [(drawing.root.node.id, drawing.root.children)]
    while pending:
        start, children = pending.pop()
        taken = 1
        while taken < len(children) and fits({start, *children[: taken + 1]}):
            taken += 1
        if children[taken:]:  # more branches than stand side by side
            pending.append((start, children[taken:]))
        nodes, unopened = {start, *children[:taken]}, []
        frontier = sorted((-boxes[child].node.share, child) for child in children[:taken])
        while frontier:
            below = boxes[node := heappop(frontier)[1]].children
            if below and fits(nodes.union(below)):
                nodes.update(below)
                for child in below:
                    heappush(frontier, (-boxes[child].node.share, child))
            elif below:
                unopened.append(node)
        parts.append(nodes)
        pending += [(node, boxes[node].children) for node in sorted(unopened, key=place.__getitem__, reverse=True)]
    return parts


def in_parts(drawing: Drawing, room: Room, linked: bool = False) -> Html:
    """Draw the parts, and say what they leave out. `linked` gives them anchors, which a page can hold only once."""
    parts = cut(drawing, room)
    starts = {min(nodes): number for number, nodes in reversed(list(enumerate(parts, 1)))}
    shown_in = {node: number for number, nodes in enumerate(parts, 1) for node in nodes - {min(nodes)}}
    onward = {node: f"→ part {number}" for node, number in starts.items()}

    def link(node: int) -> str | None:
        return f"#part-{starts[node]}" if linked and node in starts else None

    def figure(number: int, nodes: set[int]) -> Html:
        start, name = min(nodes), f"Part {number}"
        part = drawing.part(nodes, name, {node: onward[node] for node in nodes - {start} if node in onward})
        source = joined(": from the root" if not start else f": from node #{start}")
        if before := shown_in.get(start):
            back = tag("a", f"part {before}", href=f"#part-{before}") if linked else f"part {before}"
            source = joined(source, " in ", back)
        caption = tag("figcaption", tag("strong", name), source) if len(parts) > 1 else None
        return tag(
            "figure", caption, Html(render(part, link=link, legend=False)), id=f"part-{number}" if linked else None
        )

    figures = (figure(number, nodes) for number, nodes in enumerate(parts, 1))
    about = drawing.caption + (f", drawn in {len(parts)} parts." if len(parts) > 1 else ".") + _left_out(drawing)
    return tag("div", tag("p", about), _legend(drawing), tag("div", *figures), class_="tree-parts")


def _legend(drawing: Drawing) -> Html:
    def key(label: str, colour: str | None) -> Html:
        shape = tag("rect", width=10, height=10, rx=2, fill=colour) if colour else tag("circle", cx=5, cy=5, r=3)
        return tag("li", tag("svg", shape, width=10, height=10, fill="currentColor", aria_hidden="true"), label)

    return tag("ul", *(key(*each) for each in drawing.legend), class_="legend")


def _left_out(drawing: Drawing) -> str:
    root, leaves = drawing.root.node, [box.node for box in drawing.boxes.values() if not box.node.children]
    if len(leaves) == root.leaves:
        return ""
    hidden = counted(root.leaves - len(leaves), "leaf", "leaves")
    share = percent(max(1 - sum(leaf.share for leaf in leaves) / root.share, 0))
    return (
        f" Only the {len(drawing.boxes):,} nodes with the most rows are drawn. That leaves out {hidden}, with {share} "
        "of the training weight. A node says how many leaves or branches it hides."
    )
