"""Trees as flat tables of states, for a runtime that has only array operations.

A state is one test. An internal node is a chain of them: its split, then each surrogate. A leaf moves to itself.
"""

from collections.abc import Sequence

from cart_engine.data.columns import Feature
from cart_engine.trees.nodes import Node


class Automaton:
    def __init__(self, features: Sequence[Feature]) -> None:
        self.roots: list[int] = []
        self.root_leaves: list[int] = []  # by tree: a leaf with the root's answer
        self.features: list[int] = []  # by state, as are the next three
        self.thresholds: list[float] = []
        self.reads_level: list[bool] = []
        self.leaves: list[int] = []  # the row of `values`
        self.moves: list[int] = []  # three a state: for a low value, a high one, and one that is not placed
        self.level_moves: dict[int, int] = {}  # by `state * stride + code`; codes count levels from 1, and 0 is missing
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
                self._add_leaf(node)
                continue
            children, splits = [entries.pop(child) for child in node.children], (node.split, *node.surrogates)
            for split in splits:
                state, place = len(self.features), self._places[split.feature]
                unplaced = children[node.fallback or 0] if split is splits[-1] else state + 1
                missing = unplaced if split.missing_branch is None else children[split.missing_branch]
                if not self._codes[place]:
                    low_branch = split.low_branch or 0
                    high = unplaced if split.asks_if_missing else children[1 - low_branch]
                    self._add_state(place, split.threshold, [children[low_branch], high, missing])
                    continue
                self._add_state(place, None, [unplaced] * 3, reads_level=True)
                if missing != unplaced:
                    self.level_moves[state * self.stride] = missing
                for child, levels in zip(children, split.branches or (), strict=False):
                    self.level_moves.update((state * self.stride + self._codes[place][each], child) for each in levels)
        self.roots.append(entries[nodes[0].id])
        self.root_leaves.append(len(self.features))
        self._add_leaf(nodes[0])

    def _add_leaf(self, node: Node) -> None:
        self._add_state(0, None, [len(self.features)] * 3)
        self.values.append(node.probabilities or (node.prediction,))

    def _add_state(self, feature: int, threshold: float | None, moves: list[int], reads_level: bool = False) -> None:
        self.features.append(feature)
        self.thresholds.append(threshold or 0.0)
        self.reads_level.append(reads_level)
        self.leaves.append(len(self.values))
        self.moves += moves
