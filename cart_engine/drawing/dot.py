"""A tree in Graphviz's DOT language."""

from cart_engine.drawing.boxes import DEFAULT_BRANCH, Box, Drawing

_PIECE = 1000  # Graphviz reads at most 16 kB between two quotes
_ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"', "\n": "\\n", "&": "&amp;"})


def render(drawing: Drawing) -> str:
    marks = any(box.is_default for box in drawing.boxes.values())
    caption = drawing.caption + f"\nAn arrowhead marks the {DEFAULT_BRANCH}" * marks
    lines = [
        "digraph tree {",
        f'  graph [label={_quoted(caption)}, labelloc=t, fontname="Helvetica", fontsize=12, ordering=out];',
        '  node [shape=box, style="rounded,filled", fontname="Helvetica", fontsize=11, margin="0.14,0.08"];',
        '  edge [fontname="Helvetica", fontsize=10, color="#9aa1ab", arrowsize=0.7];',
    ]
    for box in drawing.boxes.values():
        lines.append(f"  {box.node.id} [{_node(box)}];")
        if box.branch:
            lines.append(f"  {box.node.parent} -> {box.node.id} [{_edge(box, drawing.root.node.share)}];")
    return "\n".join([*lines, "}\n"])


def _node(box: Box) -> str:
    footer = f"{box.footer}?" if box.children else box.footer
    label = "\n".join(filter(None, [f"{box.answer}  #{box.node.id}", box.shares, box.support, footer]))
    outline, fill = ("#9aa1ab", "#f6f7f9") if footer else (box.colour, f"{box.colour}{20 + int(90 * box.strength):02x}")
    dashes = ', style="rounded,filled,dashed"' if box.is_cut else ""
    return f'label={_quoted(label)}, tooltip={_quoted(box.details)}, color="{outline}", fillcolor="{fill}"{dashes}'


def _edge(box: Box, whole: float) -> str:
    label = "\n".join(f" {line}" for line in box.branch)
    return (
        f"label={_quoted(label)}, labeltooltip={_quoted(box.branch_in_full)}, "
        f"penwidth={1 + 3 * box.node.share / whole:.1f}, arrowhead={'normal' if box.is_default else 'none'}"
    )


def _quoted(text: str) -> str:
    return " + ".join(f'"{text[i : i + _PIECE].translate(_ESCAPES)}"' for i in range(0, len(text), _PIECE))
