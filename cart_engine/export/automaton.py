"""Trees as flat tables of states, for a runtime that has only array operations.

A state is one test. A fork is a chain of them: its split, then each surrogate. A leaf is a state that leads to itself.
"""

from collections.abc import Sequence

from cart_engine.columns import Feature
from cart_engine.nodes import Node


class Automaton:
    def __init__(self, features: Sequence[Feature]) -> None:
        self.roots: list[int] = []
        self.features: list[int] = []  # by state, as are the next three
        self.thresholds: list[float] = []
        self.reads_level: list[bool] = []
        self.leaves: list[int] = []  # the row of `values`
        self.moves: list[int] = []  # three a state: for a low value, a high one, and one that is not placed
        self.level_moves: dict[int, int] = {}  # by `state * stride + code`; a level's code is its index plus 1
        self.stride = max(len(feature.levels) for feature in features) + 1
        self.values: list[tuple] = []
        self._places = {feature.name: place for place, feature in enumerate(features)}
        self._codes = [{level: code for code, level in enumerate(feature.levels, 1)} for feature in features]

    def add(self, nodes: Sequence[Node]) -> None:
        """Add a tree. Children come first, so that every move is known when its state is written."""
        entries: dict[int, int] = {}
        for node in reversed(nodes):
            entries[node.id] = len(self.features)
            if node.split is None:
                self._add_state(0, None, [entries[node.id]] * 3)
                self.values.append(node.probabilities or (node.prediction,))
                continue
            children, splits = [entries.pop(child) for child in node.children], (node.split, *node.surrogates)
            for split in splits:
                state, place = len(self.features), self._places[split.feature]
                unplaced = children[node.fallback or 0] if split is splits[-1] else state + 1
                if split.low_branch is not None:
                    low, high = children[split.low_branch], children[1 - split.low_branch]
                    self._add_state(place, split.threshold, [low, high, unplaced])
                    continue
                self._add_state(place, None, [unplaced] * 3, reads_level=True)
                for child, levels in zip(children, split.branches or (), strict=True):
                    self.level_moves.update((state * self.stride + self._codes[place][each], child) for each in levels)
        self.roots.append(entries[nodes[0].id])

    def _add_state(self, feature: int, threshold: float | None, moves: list[int], reads_level: bool = False) -> None:
        self.features.append(feature)
        self.thresholds.append(threshold or 0.0)
        self.reads_level.append(reads_level)
        self.leaves.append(len(self.values))
        self.moves += moves
