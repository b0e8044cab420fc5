"""A tree in a notebook."""

from collections.abc import Mapping
from typing import Any

from cart_engine.charts.markup import Html
from cart_engine.drawing.boxes import Drawing
from cart_engine.drawing.parts import Room, heaviest, in_parts
from cart_engine.trees.conditions import Split
from cart_engine.trees.node_record import Node

MOST_NODES = 41
_CELL = Room(1300, 1400)  # a drawing shrinks to the width of the cell


def tree(drawing: Drawing) -> Html:
    return in_parts(drawing, _CELL)


def listed_tree(answer: Mapping[str, Any]) -> Html:
    """Draw the nodes that the HTTP API lists."""
    listed = {node["id"]: node for node in answer["nodes"]}
    kept = heaviest(
        min(listed),
        lambda id: [child for child in listed[id]["children"] if child in listed],
        lambda id: listed[id]["share"],
        MOST_NODES,
    )
    nodes = [_node(fields) for id, fields in listed.items() if id in kept]
    caption = f"{answer['model']}, version {answer['version']}, step {answer['subtree']['step']}, tree {answer['tree']}"
    return tree(Drawing(nodes, answer["classes"], caption))


def _node(fields: dict[str, Any]) -> Node:
    fields = fields | {"surrogates": [Split(**each) for each in fields["surrogates"]]}
    fields["split"] = fields["split"] and Split(**fields["split"])
    return Node(**fields)
