"""What a drawing says of each node, whichever format draws it."""

from collections.abc import Collection, Mapping, Sequence
from colorsys import hls_to_rgb
from copy import copy
from dataclasses import dataclass, replace
from math import floor, log10
from typing import Self

from cart_engine.data.columns import Label
from cart_engine.trees.nodes import Node, Split
from cart_engine.wording import clipped, counted, percent, shown

DEFAULT_BRANCH = "default branch, for rows that no test places"
_LONGEST_NAME, _LONGEST_LINE, _LEVEL_LINES = 28, 22, 2  # in letters, letters and lines
_BARS = 30  # classes in one node's bar
_OPERATORS = {"<=": "≤", ">=": "≥"}
# Mid tones, which show on light and dark pages. The first two stay apart for colour-blind readers.
_PALETTE = (
    "#e8833a",
    "#3b8ed8",
    "#2fa985",
    "#c767b4",
    "#d4b02a",
    "#8573e0",
    "#dd5a66",
    "#3fb6c9",
    "#8aa63c",
    "#a87a58",
)
_GOLDEN_TURN = 0.381966


@dataclass(frozen=True)
class Box:
    node: Node
    children: tuple[int, ...]  # those that are drawn
    branch: tuple[str, ...]  # the test that leads here, in short lines
    branch_in_full: str
    is_default: bool  # takes the rows that no split places
    answer: str
    shares: str
    support: str
    footer: str  # the feature that is split on, or for a node at the cut what it hides
    details: str
    colour: str
    strength: float  # from 0 to 1: the predicted class's share, or the prediction's place in the range drawn
    bars: tuple[tuple[str, float], ...]  # colours and their lengths, which add up to at most 1

    @property
    def is_cut(self) -> bool:
        return bool(self.node.children) and not self.children


class Drawing:
    """The boxes of some connected nodes of one tree, parents first."""

    def __init__(self, nodes: Sequence[Node], classes: Sequence[Label] | None, caption: str) -> None:
        self._nodes = {node.id: node for node in nodes}
        self._colours = {label: _colour(place) for place, label in enumerate(classes or ())}
        numbers = [0.0] if self._colours else [float(node.prediction) for node in nodes]
        self._least, self._half_range = min(numbers), max(numbers) / 2 - min(numbers) / 2
        self._branches = {child: branch for node in nodes for branch, child in enumerate(node.children)}

        self.caption = caption + (f" from node {nodes[0].id} down" if nodes[0].id else "")
        self.boxes = {node.id: self._box(node) for node in nodes}
        drawn = {colour for box in self.boxes.values() for colour, _ in box.bars}
        self.legend: list[tuple[str, str | None]] = [
            (_name(label), each) for label, each in self._colours.items() if each in drawn
        ]
        if self._half_range:
            least, most = (_rounded(end, self._half_range) for end in (self._least, max(numbers)))
            self.legend = [(f"prediction, from {least} to {most}", _PALETTE[1])]
        if any(box.is_default for box in self.boxes.values()):
            self.legend.append((DEFAULT_BRANCH, None))

    @property
    def root(self) -> Box:
        return next(iter(self.boxes.values()))

    def part(self, ids: Collection[int], caption: str = "", continued: Mapping[int, str] | None = None) -> Self:
        """Keep some nodes, in the same colours. `continued` has the footers of those that go on in another part."""
        part = copy(self)
        part.caption, part.boxes = caption, {}
        for id in sorted(ids):
            box = self.boxes[id]
            children = tuple(child for child in box.children if child in ids)
            footer = (continued or {}).get(id) or _footer(box.node, len(children))
            box = box if part.boxes else replace(box, branch=(), is_default=False)
            part.boxes[id] = replace(box, children=children, footer=footer)
        return part

    def _box(self, node: Node) -> Box:
        children = tuple(child for child in node.children if child in self._nodes)
        support = f"{counted(node.rows, 'row')} · {percent(node.share)}"
        if node.probabilities:
            by_class = dict(zip(self._colours, node.probabilities, strict=True))
            largest = sorted(filter(by_class.__getitem__, by_class), key=by_class.__getitem__, reverse=True)
            labels = largest[:_BARS] if len(by_class) > _BARS else [label for label in by_class if by_class[label]]
            named = [label for label in labels if label in largest[:2]]  # in the order of the bar
            texts = [f"{clipped(shown(label), 12)} {percent(by_class[label])}" for label in named]
            answer, shares = _name(node.prediction), " · ".join(texts)
            colour, strength = self._colours[node.prediction], by_class[node.prediction]
            bars = tuple((self._colours[label], by_class[label]) for label in labels)
            facts = [", ".join(f"{shown(label)} {percent(by_class[label])}" for label in largest)]
        else:
            value = float(node.prediction)
            answer, shares, colour, facts = _rounded(value, self._half_range), "", _PALETTE[1], []
            strength = (value / 2 - self._least / 2) / self._half_range if self._half_range else 1.0
            bars = ((colour, strength),)

        footer = _footer(node, len(children))
        if node.split:
            facts.append(f"Splits on {shown(node.split.feature)}")
            if node.surrogates:
                facts.append("Surrogates: " + ", ".join(shown(split.feature) for split in node.surrogates))
        details = "\n".join([f"Node {node.id} predicts {shown(node.prediction)}", support, *facts])
        return Box(
            node, children, *self._branch(node), answer, shares, support, footer, details, colour, strength, bars
        )

    def _branch(self, node: Node) -> tuple[tuple[str, ...], str, bool]:
        parent = None if node.parent is None else self._nodes.get(node.parent)
        if parent is None or parent.split is None:
            return (), "", False
        branch, in_full = self._branches[node.id], node.condition or ""
        places_all = parent.split.missing_branch is not None and parent.split.branches is None
        return _short_test(parent.split, branch, in_full), in_full, branch == parent.fallback and not places_all


def _footer(node: Node, n_drawn: int) -> str:
    if not node.split:
        return ""
    if not n_drawn:
        return f"+ {counted(node.leaves, 'leaf', 'leaves')}"
    some = f", {n_drawn:,} of {len(node.children):,} branches" if n_drawn < len(node.children) else ""
    return _name(node.split.feature) + some


def _short_test(split: Split, branch: int, condition: str) -> tuple[str, ...]:
    if split.asks_if_missing:
        return ("missing" if branch == split.missing_branch else "present",)
    or_missing = ("or missing",) * (branch == split.missing_branch)
    if split.threshold is None:
        return (*_level_lines((split.branches or ())[branch], _LEVEL_LINES - len(or_missing)), *or_missing)
    operator, bound, *_ = condition.removeprefix(shown(split.feature)).split()
    return (f"{_OPERATORS.get(operator, operator)} {bound.replace('T', ' ')}", *or_missing)


def _level_lines(levels: tuple[Label, ...], most: int) -> tuple[str, ...]:
    lines: list[str] = []
    for place, level in enumerate(levels):
        text = clipped(shown(level), _LONGEST_LINE)
        if lines and len(lines[-1]) + len(text) + 2 <= _LONGEST_LINE:
            lines[-1] += f", {text}"
        elif len(lines) < most:
            lines = [*(f"{line}," for line in lines), text]
        else:
            lines[-1] += f" +{len(levels) - place:,} more"
            break
    return tuple(lines)


def _name(value: Label) -> str:
    return clipped(shown(value), _LONGEST_NAME)


def _rounded(value: float, spread: float) -> str:
    """Keep enough digits to tell apart predictions that differ by a hundredth of their spread, and at least three."""
    scale = min(spread or abs(value), abs(value) or spread) or 1.0
    decimals = max(0, 2 - floor(log10(scale)))
    return f"{value:,.{decimals}f}" if decimals < 10 and abs(value) < 1e15 else f"{value:.6g}"


def _colour(place: int) -> str:
    if place < len(_PALETTE):
        return _PALETTE[place]
    channels = hls_to_rgb(place * _GOLDEN_TURN % 1, (0.45, 0.62)[place % 2], 0.55)
    return "#" + bytes(round(255 * channel) for channel in channels).hex()
