"""A tree in Graphviz's DOT language."""

from cart_engine.export.cards import DEFAULT_BRANCH, Card, Deck
from cart_engine.subtree import Subtree

_PIECE = 1000  # Graphviz reads at most 16 kB between two quotes
_ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"', "\n": "\\n", "&": "&amp;"})


def to_dot(subtree: Subtree, tree: int | None = None, *, root: int = 0, max_depth: int | None = None) -> str:
    """Describe the drawing from `root` to `max_depth` levels below it."""
    deck = Deck(subtree, tree, root, max_depth)
    marks = any(card.is_default for card in deck.cards)
    caption = deck.caption + f"\nAn arrowhead marks the {DEFAULT_BRANCH}" * marks
    lines = [
        "digraph tree {",
        f'  graph [label={_quoted(caption)}, labelloc=t, fontname="Helvetica", fontsize=12, ordering=out];',
        '  node [shape=box, style="rounded,filled", fontname="Helvetica", fontsize=11, margin="0.14,0.08"];',
        '  edge [fontname="Helvetica", fontsize=10, color="#9aa1ab", arrowsize=0.7];',
    ]
    for card in deck.cards:
        lines.append(f"  {card.node.id} [{_node(card)}];")
        if card.branch:
            lines.append(f"  {card.node.parent} -> {card.node.id} [{_edge(card, deck.cards[0].node.share)}];")
    return "\n".join([*lines, "}\n"])


def _node(card: Card) -> str:
    footer = f"{card.footer}?" if card.children else card.footer
    label = "\n".join(filter(None, [f"{card.answer}  #{card.node.id}", card.shares, card.support, footer]))
    outline, fill = (
        ("#9aa1ab", "#f6f7f9") if footer else (card.colour, f"{card.colour}{20 + int(90 * card.strength):02x}")
    )
    dashes = ', style="rounded,filled,dashed"' if card.is_cut else ""
    return f'label={_quoted(label)}, tooltip={_quoted(card.details)}, color="{outline}", fillcolor="{fill}"{dashes}'


def _edge(card: Card, whole: float) -> str:
    label = "\n".join(f" {line}" for line in card.branch)
    return (
        f"label={_quoted(label)}, labeltooltip={_quoted(card.branch_in_full)}, "
        f"penwidth={1 + 3 * card.node.share / whole:.1f}, arrowhead={'normal' if card.is_default else 'none'}"
    )


def _quoted(text: str) -> str:
    return " + ".join(f'"{text[i : i + _PIECE].translate(_ESCAPES)}"' for i in range(0, len(text), _PIECE))
