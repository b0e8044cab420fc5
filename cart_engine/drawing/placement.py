"""A tidy layout: subtrees stand as close as their outlines allow, and a parent is centred over its children."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass


@dataclass
class _Edge:
    """One side of a subtree: its furthest reach at each level, deepest first, less `shift`."""

    reach: list[float]
    shift: float = 0.0

    def covering(self, behind: "_Edge") -> "_Edge":
        """Join two edges where this one hides the other, in time that goes with the shallower."""
        if len(self.reach) >= len(behind.reach):
            return self
        behind.reach[-len(self.reach) :] = [x + self.shift - behind.shift for x in self.reach]
        return behind


def centres(children: Mapping[int, Sequence[int]], widths: Mapping[int, float], gap: float) -> dict[int, float]:
    """Return each node's centre, with the drawing's left edge at 0. `children` lists parents first."""
    outlines: dict[int, tuple[_Edge, _Edge]] = {}
    offsets: dict[int, float] = {}  # from the parent's centre
    for node in reversed(list(children)):
        left, right = outlines.pop(children[node][0]) if children[node] else (_Edge([]), _Edge([]))
        places = [0.0]
        for child in children[node][1:]:
            near, far = outlines.pop(child)
            overlap = max(a - b for a, b in zip(reversed(right.reach), reversed(near.reach), strict=False))
            places.append(overlap + right.shift - near.shift + gap)
            near.shift += places[-1]
            far.shift += places[-1]
            left, right = left.covering(near), far.covering(right)
        middle = places[-1] / 2
        offsets.update((child, place - middle) for child, place in zip(children[node], places, strict=False))
        for edge, side in (left, -0.5), (right, 0.5):
            edge.shift -= middle
            edge.reach.append(side * widths[node] - edge.shift)
        outlines[node] = left, right

    [(root, (left, _))] = outlines.items()
    found = {root: -min(left.reach) - left.shift}
    for node, below in children.items():
        found.update((child, found[node] + offsets[child]) for child in below)
    return found
