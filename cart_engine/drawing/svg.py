"""A tree as an SVG drawing.

Ink is `currentColor` and fills are translucent, so inside a page the drawing follows the page's light or dark theme
with no style sheet, inline style or script.
"""

from collections.abc import Callable, Collection, Iterator, Mapping
from functools import lru_cache
from html import escape
from unicodedata import east_asian_width

from cart_engine.drawing.boxes import DEFAULT_BRANCH, Box, Drawing
from cart_engine.drawing.placement import centres
from cart_engine.wording import clipped

_MARGIN, _GAP, _PAD = 16, 12, 9
_LINE, _FOOTER, _DROP = 14, 23, 34  # heights: a line of small text, a node's footer, the curve of an edge
_SMALL, _LARGE = 11, 13
_NARROWEST = 420  # room for the legend
_FONT = "system-ui, -apple-system, 'Segoe UI', Roboto, Helvetica, Arial, sans-serif"
_FAINT = 'fill-opacity="0.75"'
_LIT, _MARKED = "#8a5cf0", "#cf3a40"  # they show on light and on dark pages
_LONGEST_MARK = 28
_OWN_THEME = (
    "<style>@media (prefers-color-scheme: dark) {"
    " svg.cart-tree { color: #e6e9ee } .cart-tree .paper { fill: #14171c } }</style>"
    '<rect class="paper" width="100%" height="100%" fill="#fff"/>'
)


class Layout:
    """Where the boxes stand, from the top left corner of the tree alone."""

    def __init__(self, drawing: Drawing, marks: Mapping[int, str] | None = None) -> None:
        boxes, marks, root = drawing.boxes, marks or {}, drawing.root
        self.widths = {id: max(_box_width(box), _mark_width(marks.get(id, "")) + 2 * _PAD) for id, box in boxes.items()}
        slots = {id: max(self.widths[id], _branch_width(box)) for id, box in boxes.items()}
        self.xs = centres({id: box.children for id, box in boxes.items()}, slots, _GAP)
        # Every level has room for the tallest branch label, a box and its footer.
        pitch = _body_height(root) + _FOOTER + _DROP + _LINE * max(len(box.branch) for box in boxes.values()) + 8
        self.ys = {id: (box.node.depth - root.node.depth) * pitch for id, box in boxes.items()}
        self.width = max(self.xs[id] + slots[id] / 2 for id in boxes)
        self.height = max(self.ys[id] + _height(box) + _LINE * (id in marks) for id, box in boxes.items())


def render(
    drawing: Drawing,
    embedded: bool = True,
    link: Callable[[int], str | None] | None = None,
    lit: Collection[int] = (),
    marks: Mapping[int, str] | None = None,
    legend: bool = True,
) -> str:
    """Write the SVG. Without `legend` it has no caption and hardly a margin, to stand among other parts."""
    boxes, first = drawing.boxes, drawing.root
    marks = {node: clipped(text, _LONGEST_MARK) for node, text in (marks or {}).items() if node in boxes}
    layout, body, margin = Layout(drawing, marks), _body_height(first), _MARGIN if legend else 2
    width = max(layout.width, _NARROWEST, _width(drawing.caption, _LARGE)) if legend else layout.width
    header, top = _header(drawing, width) if legend else ("", margin)
    xs = {node: x + margin + (width - layout.width) / 2 for node, x in layout.xs.items()}
    ys, widths, height = {node: top + y for node, y in layout.ys.items()}, layout.widths, top + layout.height + margin

    edges, nodes = [], []
    for node, box in boxes.items():
        for child in box.children:
            end = ys[child] - _LINE * len(boxes[child].branch) - 8
            weight = boxes[child].node.share / first.node.share
            edges.append(_edge(xs[node], ys[node] + body + _FOOTER, xs[child], end, weight, child in lit))
        shapes = "".join(_box(box, widths[node]))
        if node in lit or node in marks:
            shapes += _highlight(box, widths[node], _LIT if node in lit else _MARKED, marks.get(node, ""))
        if box.is_cut and link and (address := link(node)):
            shapes = f'<a href="{escape(address)}">{shapes}</a>'
        kind = "cut" if box.is_cut else "fork" if box.children else "leaf"
        kind += " lit" * (node in lit) + " marked" * (node in marks)
        nodes.append(
            f'<g class="node {kind}" data-node="{node}" data-leaves="{box.node.leaves}" '
            f'transform="translate({xs[node]:.1f} {ys[node]})">'
            f"<title>{escape(box.details)}</title>{_branch(box)}{shapes}</g>"
        )
    size = f"{width + 2 * margin:.0f}", f"{height}"
    ink, theme = ("", "") if embedded else (' color="#1c2330"', _OWN_THEME)
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" class="cart-tree" width="{size[0]}" height="{size[1]}" '
        f'viewBox="0 0 {" ".join(size)}" role="group" aria-label="{escape(drawing.caption)}" font-family="{_FONT}" '
        f'font-size="{_SMALL}" fill="currentColor"{ink}>{theme}',
        f'<g class="legend">{header}</g>',
        '<g class="edges" fill="none" stroke="currentColor" stroke-opacity="0.25">',
        *edges,
        '</g><g text-anchor="middle">',
        *nodes,
        "</g></svg>\n",
    ]
    return "\n".join(lines)


def _header(drawing: Drawing, width: float) -> tuple[str, int]:
    """Return the caption and the legend, and where the tree may start below them."""
    parts = [_text(_MARGIN, _MARGIN + 11, drawing.caption, f'font-size="{_LARGE}" font-weight="600"')]
    x, y = 0.0, _MARGIN + 31
    for label, colour in drawing.legend:
        room = _width(label, _SMALL) + 28
        if x and x + room > min(width, 2 * _NARROWEST):
            x, y = 0.0, y + _LINE + 4
        left = _MARGIN + x
        parts.append(_rect(left, y - 9, 10, 10, f'rx="2" fill="{colour}"') if colour else _dot(left + 5, y - 4))
        parts.append(_text(left + 14, y, label, _FAINT))
        x += room
    return "".join(parts), y + 18


def _edge(x1: float, y1: int, x2: float, y2: int, weight: float, is_lit: bool) -> str:
    middle = (y1 + y2) / 2
    path = f"M{x1:.1f} {y1}C{x1:.1f} {middle} {x2:.1f} {middle} {x2:.1f} {y2}"
    paint = f' stroke="{_LIT}" stroke-opacity="1"' * is_lit
    return f'<path d="{path}" stroke-width="{1.2 + 2 * is_lit + 8 * weight:.1f}"{paint}/>'


def _highlight(box: Box, width: float, colour: str, mark: str) -> str:
    """Outline a box, and hang its mark from the lower edge."""
    bottom, tab = _height(box), _mark_width(mark)
    outline = _rect(-width / 2, 0, width, bottom, f'rx="7" fill="none" stroke="{colour}" stroke-width="3"')
    if not mark:
        return outline
    label = _text(0, bottom + 11, mark, 'class="mark" fill="#fff" font-weight="600"')
    return outline + _rect(-tab / 2, bottom - 1, tab, 17, f'rx="4" fill="{_MARKED}"') + label


def _branch(box: Box) -> str:
    if not box.branch:
        return ""
    top = -_LINE * len(box.branch) + 5
    parts = [_text(0, top + _LINE * i, line, 'font-weight="600"') for i, line in enumerate(box.branch)]
    if box.is_default:
        parts.append(_dot(0, 0))
    title = box.branch_in_full + (f"\nThe {DEFAULT_BRANCH}" if box.is_default else "")
    return f'<g class="branch"><title>{escape(title)}</title>{"".join(parts)}</g>'


def _box(box: Box, width: float) -> Iterator[str]:
    left, body, inner = -width / 2, _body_height(box), width - 2 * _PAD
    if box.footer:
        dashes = ' stroke-dasharray="4 3"' if box.is_cut else ""
        paint = f'fill-opacity="0.03" stroke="currentColor" stroke-opacity="0.4"{dashes}'
    else:
        paint = f'fill="{box.colour}" fill-opacity="{0.06 + 0.26 * box.strength**2:.2f}" stroke="{box.colour}"'
    yield _rect(left, 0, width, _height(box), f'class="card" rx="7" {paint}')
    yield _text(
        left + _PAD, 19, box.answer, f'class="answer" text-anchor="start" font-size="{_LARGE}" font-weight="600"'
    )
    yield _text(-left - _PAD, 18, f"#{box.node.id}", f'text-anchor="end" {_FAINT}')
    x = left + _PAD
    yield _rect(x, 26, inner, 6, 'fill-opacity="0.12"')
    for colour, length in box.bars:
        yield _rect(x, 26, inner * length, 6, f'class="share" fill="{colour}"')
        x += inner * length
    if box.shares:
        yield _text(left + _PAD, 46, box.shares, 'text-anchor="start"')
    yield _text(left + _PAD, body - 8, box.support, f'text-anchor="start" {_FAINT}')
    if box.footer:
        yield _rect(left, body, width, 1, 'fill-opacity="0.18"')
        yield _text(
            0, body + 16, box.footer, f'class="footer" font-size="12" font-weight="{400 if box.is_cut else 700}"'
        )


def _body_height(box: Box) -> int:
    return 54 + _LINE * bool(box.shares)


def _height(box: Box) -> int:
    return _body_height(box) + _FOOTER * bool(box.footer)


def _mark_width(mark: str) -> float:
    return _width(mark, _SMALL + 1.5) + _PAD


def _box_width(box: Box) -> float:
    heading = _width(box.answer, _LARGE + 1) + _width(f" #{box.node.id}", _SMALL) + 4
    return 2 * _PAD + max(heading, _width(box.shares, _SMALL), _width(box.support, _SMALL), _width(box.footer, 13.5))


def _branch_width(box: Box) -> float:
    return max((_width(line, _SMALL + 1.5) for line in box.branch), default=0)


@lru_cache(1024)  # cutting a tree into parts lays the same boxes out many times
def _width(text: str, size: float) -> float:
    """Estimate from above, since the reader's font is not known."""
    return size * sum(map(_letter_width, text))


def _letter_width(letter: str) -> float:
    if letter in " .,:;·'!|iljI":
        return 0.33
    if letter in "mwMW%@…" or east_asian_width(letter) in "WF":
        return 1.0
    return 0.63 if letter.isascii() and (letter.islower() or letter.isdigit()) else 0.78


def _text(x: float, y: float, text: str, attributes: str) -> str:
    return f'<text x="{x:.1f}" y="{y}" {attributes}>{escape(text)}</text>'


def _rect(x: float, y: float, width: float, height: float, attributes: str) -> str:
    return f'<rect x="{x:.1f}" y="{y}" width="{width:.1f}" height="{height}" {attributes}/>'


def _dot(x: float, y: float) -> str:
    return f'<circle class="default" cx="{x:.1f}" cy="{y}" r="3"/>'
