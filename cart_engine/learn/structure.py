"""The setting `structure`: a list of nodes becomes the tables that the grower follows."""

from collections.abc import Mapping, Sequence
from math import inf, isfinite
from typing import Any

import numpy as np

from cart_engine.data.casting import as_numbers, places_of
from cart_engine.data.columns import Coded, Feature
from cart_engine.errors import InputError, did_you_mean
from cart_engine.kernels.layout import UNPLACED, Tree, given_tree
from cart_engine.settings import Settings

_FIRST = 1e300  # the gain of a given split, so that `max_leaf_nodes` keeps it before any other


class _Fault(Exception):
    pass


def read_structure(settings: Settings, features: Sequence[Feature]) -> Tree:
    """Return the given tree, whose root is the first node. With no structure, that is a single leaf."""
    nodes = settings.structure or [{"id": 0}]
    if isinstance(nodes, str):
        raise InputError(
            "structure must be a list of nodes here: only the service knows versions.", setting="structure"
        )
    reader, pending, node = _Reader(settings, features), [nodes[0]], nodes[0]
    try:
        unused = {each.get("id"): each for each in nodes[1:]}
        for node in pending:
            if node.get("split"):
                pending += [
                    unused.pop(child, None) or _lacking(child) for child in _two(node.get("children"), "children")
                ]
            reader.add(node, first_child=len(pending) - 2)
    except _Fault as fault:
        raise InputError(f"In `structure`, node {node.get('id')!r:.40}: {fault}", setting="structure") from None
    except (TypeError, ValueError, AttributeError, KeyError, OverflowError):
        message = f"In `structure`, node {node.get('id')!r:.40} is not like those that a version's tree lists."
        raise InputError(message, setting="structure") from None
    return given_tree(reader.nodes, reader.splits, reader.levels)


def _lacking(child: Any) -> Any:
    raise _Fault(f"its child {child!r:.40} is not in the list, or has two parents.")


def _two(parts: Any, what: str) -> Any:
    if not isinstance(parts, list) or len(parts) != 2:
        raise _Fault(f"a split must have two {what}.")
    return parts


def _branch(value: Any) -> int:
    if value not in (None, 0, 1):
        raise _Fault(f"a branch is 0 or 1, not {value!r:.40}.")
    return UNPLACED if value is None else int(value)


class _Reader:
    def __init__(self, settings: Settings, features: Sequence[Feature]) -> None:
        self._features = {feature.name: (place, feature) for place, feature in enumerate(features)}
        self._ordered, self._constrained = settings.order or {}, settings.monotone or {}
        self.nodes: list[tuple[int, int, int, int]] = []
        self.splits: list[tuple] = []
        self.levels: list[tuple[int, int]] = []

    def add(self, node: Mapping[str, Any], first_child: int) -> None:
        first_split, own = len(self.splits), node.get("split")
        if own:
            self._add_split(own, is_own=True)
            # A surrogate is only a help, so one that cannot serve here is left out.
            used = {own["feature"], *self._constrained}
            for split in node.get("surrogates") or () if own.get("missing_branch") is None else ():
                if split["feature"] in self._features and split["feature"] not in used:
                    used.add(split["feature"])
                    self._add_split(split, is_own=False)
        self.nodes.append((first_child, first_split, len(self.splits) - first_split, _branch(node.get("fallback"))))

    def _add_split(self, split: Mapping[str, Any], is_own: bool) -> None:
        if (name := split["feature"]) not in self._features:
            raise _Fault(f"{name!r:.80} is not a feature.{did_you_mean(name, self._features)}")
        place, feature = self._features[name]
        threshold, low_branch, entries = split.get("threshold"), max(_branch(split.get("low_branch")), 0), []
        missing_branch = _branch(split.get("missing_branch")) if is_own else UNPLACED
        if split.get("branches") is not None:
            threshold, entries = 0.0, self._entries(_two(split["branches"], "branches"), feature)
            if name in self._ordered or not entries:
                (threshold, low_branch), entries = _along_the_order(entries, name, is_own), []
        elif threshold is None:
            threshold, missing_branch = inf, 1
        elif feature.type == "categorical":
            raise _Fault(f"{name!r} is categorical, so its split needs `branches`, not a threshold.")
        elif isinstance(threshold, str):
            threshold = as_numbers(name, Coded(np.zeros(1, np.int32), (threshold,)), feature.type)[0]
        if is_own and low_branch:
            raise _Fault("its first child must take the low values.")
        if threshold is None or not (isfinite(threshold) or (is_own and threshold == inf and missing_branch == 1)):
            if is_own:
                raise _Fault(f"its split on {name!r} places none of the table's values.")
            return
        merit = _FIRST if is_own else min(max(0.0, float(split.get("agreement") or 0.0)), 1.0)
        self.splits.append((place, low_branch, missing_branch, 0.0, len(self.levels), len(entries), threshold, merit))
        self.levels += entries

    @staticmethod
    def _entries(branches: list[list[Any]], feature: Feature) -> list[tuple[int, int]]:
        """Return (level, branch) pairs in the levels' order, less the levels that this table lacks."""
        if feature.type != "categorical":
            raise _Fault(f"{feature.name!r} is {feature.type}, so its split needs a threshold, not `branches`.")
        places = places_of((*branches[0], *branches[1]), feature.levels)
        entries = sorted({(level, int(at >= len(branches[0]))) for at, level in enumerate(places) if level >= 0})
        if len(dict(entries)) < len(entries):
            raise _Fault(f"a level of {feature.name!r} is in both branches.")
        return entries


def _along_the_order(entries: list[tuple[int, int]], name: str, is_own: bool) -> tuple[float | None, int]:
    """Return the threshold between level indexes that parts the entries, if there is one, and the low ones' branch."""
    changes = [at for at in range(1, len(entries)) if entries[at][1] != entries[at - 1][1]]
    if len(changes) > 1 and is_own:
        raise _Fault(f"its split does not follow the order of {name!r}.")
    if len(changes) != 1:
        return None, 0
    return (entries[changes[0] - 1][0] + entries[changes[0]][0]) / 2, entries[0][1]
