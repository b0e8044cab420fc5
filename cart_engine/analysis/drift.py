"""Drift: how far new rows are from the training rows, by feature, by leaf and by prediction."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from statistics import fmean

import numpy as np

from cart_engine.analysis.out_of_bag import answers_of_some_trees
from cart_engine.analysis.stability import Shift, Status, status_of
from cart_engine.charts import notebook
from cart_engine.data.columns import Feature
from cart_engine.data.profile import Histogram, Profile
from cart_engine.errors import InputError
from cart_engine.kernels.layout import Tree
from cart_engine.parallel import blocks, in_order
from cart_engine.trees.conditions import among, presence, within
from cart_engine.trees.predictor import Predictor

MAX_BINS = 1_000  # listed for a feature, or for the leaves
_MEMBERS = 16  # the leaves of a forest's first trees stand for those of all
_CELLS_A_BLOCK = 500_000


@dataclass(frozen=True)
class DriftBin:
    label: str
    node: int | None  # of a leaf
    rows: int
    share: float
    training_share: float
    drifted: bool  # its share has grown or shrunk by a factor of 1.5 or more, and not by chance


@dataclass(frozen=True)
class Stability:
    """How far one feature, the leaves or the predictions have moved. `status` applies the usual marks to `net_psi`."""

    name: str
    psi: float | None
    net_psi: float | None  # the PSI less what chance adds to it, or 0 where chance could explain it all
    status: Status
    missing_share: float  # for leaves and predictions: the rows that missing values kept from ending in one leaf
    unseen_share: float  # levels that training never saw
    bins: list[DriftBin] = field(repr=False)


@dataclass(frozen=True)
class Drift:
    rows: int
    status: Status  # the worst of its parts
    net_psi: float  # their greatest
    features: list[Stability]
    leaves: Stability
    predictions: Stability

    def _repr_html_(self) -> str:
        return notebook.drift(self)._repr_html_()


class DriftMeter:
    """Counts rows into a subtree's bins, and judges the counts. Those of several batches can be added up first.

    Without a profile, a feature has one bin and no PSI. The trees themselves know their leaves' training rows.
    """

    def __init__(self, predictor: Predictor, profile: Profile | None) -> None:
        self._predictor, self._model, self._profile = predictor, predictor.model, profile
        self._members = [_Leaves(*predictor.member(i)) for i in range(min(len(self._model.trees), _MEMBERS))]
        self._n_tests = len(self._model.features) + 2
        # A forest that is pruned to its roots answers all rows alike, so its out-of-bag answers say nothing.
        has_answers = profile and profile.answers and predictor.limits.max() > 1
        self._answers = profile.answers[predictor.step.step] if profile and has_answers else None
        # The counts hold each feature's bins, unseen and missing values; each member's nodes; and a forest's answers.
        n_bins = [len(each.counts) for each in profile.histograms] if profile else [1] * len(self._model.features)
        n_answers = len(self._answers.counts) if self._answers else 0
        self._ends = np.cumsum([*(n + 2 for n in n_bins), *(member.limit for member in self._members), n_answers])
        self.size = int(self._ends[-1])

    def count(self, matrix: np.ndarray, unseen: Mapping[str, int], threads: int = 1) -> np.ndarray:
        """`unseen` says, by feature, how many of the matrix's missing values were levels that training never saw."""
        self._model.trees.check_matrix(matrix)
        self._model.trees.hot(self._predictor.limits, threads)  # built once, before the threads ask for it
        counts, size = np.zeros(self.size, np.int64), max(_CELLS_A_BLOCK // matrix.shape[1], 4096)
        for part in in_order(lambda rows: self._count_block(matrix[rows]), blocks(len(matrix), size), threads):
            counts += part
        for feature, end in zip(self._model.features, self._ends, strict=False):
            counts[end - 2 : end] += np.array([1, -1]) * unseen.get(feature.name, 0)
        return counts

    def judge(self, counts: np.ndarray, most_bins: int = MAX_BINS) -> Drift:
        parts, n_features = np.split(counts, self._ends[:-1]), len(self._model.features)
        if not (n_rows := int(parts[0].sum())):
            raise InputError("The table has no rows.")
        features = [self._of_feature(index, parts[index], most_bins) for index in range(n_features)]
        by_member = list(zip(self._members, parts[n_features:-1], strict=True))
        reached = [member.spread(at) for member, at in by_member]
        stopped = 1 - fmean(at[member.ids].sum() / n_rows for member, at in by_member)
        leaves = self._of_leaves(reached, stopped, most_bins)
        answers = self._of_answers(reached, parts[-1], stopped, most_bins)
        greatest = max(each.net_psi or 0.0 for each in (*features, leaves, answers))
        return Drift(n_rows, status_of(greatest), greatest, features, leaves, answers)

    def _count_block(self, matrix: np.ndarray) -> np.ndarray:
        parts, by_feature = [], np.ascontiguousarray(matrix.T, np.float64)
        for index, (feature, values) in enumerate(zip(self._model.features, by_feature, strict=True)):
            if self._profile:
                present = self._profile.histograms[index].count(values, by_level=feature.type == "categorical")
            else:
                present = np.array([np.count_nonzero(~np.isnan(values))])
            parts += [present, np.array([0, len(values) - present.sum()])]
        nodes = np.zeros((len(self._members), len(matrix)), np.int32)
        self._model.trees.find_leaves(matrix, self._predictor.limits[: len(nodes)], nodes)
        parts += [np.bincount(at, minlength=member.limit) for member, at in zip(self._members, nodes, strict=True)]
        if self._answers:
            parts.append(self._answers.count(answers_of_some_trees(self._predictor, matrix)))
        return np.concatenate(parts)

    def _of_feature(self, index: int, found: np.ndarray, most_bins: int) -> Stability:
        feature, (unseen, missing) = self._model.features[index], (found[-2:] / found.sum()).tolist()
        if not self._profile:
            return Stability(feature.name, None, None, "unknown", missing, unseen, [])
        histogram = self._profile.histograms[index]
        edges = histogram.edges.tolist()
        training = np.append(histogram.counts, [0, self._profile.rows - histogram.counts.sum()])

        def label(place: int) -> str:
            if place >= len(histogram.counts):
                return presence(feature.name, True) if place > len(histogram.counts) else "a level not seen in training"
            return among(feature.name, [feature.levels[place]]) if feature.levels else _band(feature, edges, place)

        shift = Shift(training, found, self._n_tests, len(feature.levels) or None)
        return _stability(feature.name, [shift], missing, unseen, _bins(shift, found, label, most_bins))

    def _of_leaves(self, reached: list[np.ndarray], stopped: float, most_bins: int) -> Stability:
        pairs = zip(self._members, reached, strict=True)
        shifts, bins = [Shift(member.rows, found, self._n_tests) for member, found in pairs], []
        if len(self._model.trees) == 1:
            ids = self._members[0].ids
            bins = _bins(shifts[0], reached[0], lambda place: f"node {ids[place]}", most_bins, ids)
        return _stability("leaves", shifts, stopped, 0.0, bins)

    def _of_answers(self, reached: list[np.ndarray], found: np.ndarray, stopped: float, most_bins: int) -> Stability:
        """Compare a forest's out-of-bag answers, or else the leaves' own answers, each counted by its rows."""
        if self._answers and found.any():
            training, labels = self._answers.counts, self._answer_labels(self._answers)
        else:
            of_leaf, labels = self._leaf_answers
            training, found = (
                np.bincount(of_leaf, np.concatenate(rows), len(labels)) / len(reached)
                for rows in ([member.rows for member in self._members], reached)
            )
        shift = Shift(training, found, self._n_tests)
        bins = _bins(shift, found, labels.__getitem__, most_bins)
        return _stability("predictions", [shift], stopped, 0.0, bins)

    @cached_property
    def _leaf_answers(self) -> tuple[np.ndarray, list[str]]:
        """Bin the members' leaves by the deciles of their number or positive probability; else by their class."""
        model, values = self._model, np.concatenate([member.values for member in self._members])
        if model.classes and model.positive is None:
            return self._predictor.decide(values), [among("prediction", [label]) for label in model.classes]
        distinct, places = np.unique(values[:, model.positive or 0], return_inverse=True)
        rows = np.bincount(places, np.concatenate([member.rows for member in self._members]))
        histogram = Histogram.of_deciles(distinct, rows)
        return np.searchsorted(histogram.edges, distinct)[places], self._answer_labels(histogram)

    def _answer_labels(self, histogram: Histogram) -> list[str]:
        name, edges = (
            ("probability", histogram.edges.round(5)) if self._model.classes else ("prediction", histogram.edges)
        )
        rounded = [float(f"{edge:.5g}") for edge in edges]
        return [_band(Feature(name, "numeric"), rounded, place) for place in range(len(histogram.counts))]


class _Leaves:
    """The leaves of one pruned tree from left to right, so that neighbours hold similar rows."""

    def __init__(self, tree: Tree, limit: int) -> None:
        self.limit, self._parents = limit, tree.parents[:limit].astype(np.intp)
        self._node_rows, first_children = tree.rows[:limit].astype(np.float64), tree.first_children[:limit]
        before = np.cumsum(self._node_rows) - self._node_rows
        to_the_left = np.append(0.0, before[1:] - before[first_children[self._parents[1:]]])  # among its siblings
        ids = np.flatnonzero(first_children >= limit)
        self.ids = ids[np.argsort(self._summed_from_root(to_the_left)[ids], kind="stable")]
        self.rows, self.values = self._node_rows[self.ids], tree.values[self.ids]

    def spread(self, by_node: np.ndarray) -> np.ndarray:
        """Return each leaf's rows. Those that stopped above the leaves are shared out as the training rows were."""
        above = by_node.copy()
        above[self.ids] = 0
        if not above.any():
            return by_node[self.ids]
        each = np.divide(above, self._node_rows, out=np.zeros(self.limit), where=self._node_rows > 0)
        return by_node[self.ids] + self.rows * self._summed_from_root(each)[self.ids]

    def _summed_from_root(self, amounts: np.ndarray) -> np.ndarray:
        """Add to each node's amount those of its ancestors, doubling the reach in each round."""
        sums, above = np.append(amounts, 0.0), np.append(self._parents, -1)
        while (above >= 0).any():
            sums, above = sums + sums[above], above[above]
        return sums[:-1]


def _stability(name: str, shifts: list[Shift], missing: float, unseen: float, bins: list[DriftBin]) -> Stability:
    psi, net_psi = fmean(each.psi for each in shifts), fmean(each.net_psi for each in shifts)
    return Stability(name, psi, net_psi, status_of(net_psi), missing, unseen, bins)


def _bins(
    shift: Shift, found: np.ndarray, label: Callable[[int], str], most: int, nodes: np.ndarray | None = None
) -> list[DriftBin]:
    """Describe the `most` bins that add most to the PSI, in their order."""
    if not most:
        return []
    used = np.flatnonzero(shift.shares + shift.training_shares)
    listed = np.sort(used[np.argsort(-shift.terms[used], kind="stable")[:most]])
    columns = found.round().astype(np.int64), shift.shares, shift.training_shares, shift.drifted_bins
    return [
        DriftBin(label(place), None if nodes is None else int(nodes[place]), *figures)
        for place, *figures in zip(listed.tolist(), *(column[listed].tolist() for column in columns), strict=True)
    ]


def _band(feature: Feature, edges: list[float], place: int) -> str:
    ends = [None, *edges, None]
    return within(feature, ends[place], ends[place + 1]) if len(ends) > 2 else presence(feature.name, False)
