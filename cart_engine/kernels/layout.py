"""The tables that kernels share. docs/glossary.md defines rank, channel, item, key, slot and limit.

A finished tree lists its nodes in the order in which falling alpha brings them back. Every subtree of the pruning
sequence is therefore a prefix of the tables, named by its length, the `limit`.
"""

from typing import Any, NamedTuple

import numpy as np

from cart_engine.kernels.references import by_reference

MISSING = 2**32 - 1  # the rank of a missing value
NO_CHILD = 2**31 - 1  # a leaf's first child: past every limit
UNPLACED = -1  # the branch of a row that a split cannot place
BLEND = -1  # the fallback of a node that sends such a row down every branch, as C4.5 does
NOT_GIVEN = -1  # in place of a node of the given structure
STAY = -2  # the branch of a row with no values, which gets the root's answer

GINI, ENTROPY, ERROR, POISSON = range(4)
# Squared error is the Gini index on one channel.
CRITERIA = {"gini": GINI, "entropy": ENTROPY, "error": ERROR, "squared_error": GINI, "poisson": POISSON}
SUBSET, ONE_VS_REST, MULTIWAY = range(3)

MAX_CLASSES = 2**16  # an item has 16 bits for one
MAX_TARGET = 1e140  # its square must be a float64 too
EQUAL_GAIN = 1e-10  # gains this close, as a share of the node's impurity, tie
EQUAL_ALPHA = 1e-9  # links this close, relatively, fall in one step


def _record(**fields: str) -> np.dtype:
    return np.dtype(list(fields.items()), align=True)


NODE = _record(
    parent="i4",
    first_child="i4",
    n_children="i4",
    first_split="i4",
    n_splits="u2",
    keeps_empty_rows="?",  # true only for a root
    fallback="i4",  # the branch of a row that no split places
    rows="f8",
    share="f8",  # of the tree's total weight
    impurity="f8",  # times the share
    alpha="f8",  # the node is cut off from this alpha on
)
SPLIT = _record(
    feature="u2",
    low_branch="i1",  # taken where x <= threshold
    missing_branch="i1",  # learned for the rows that lack the column, or UNPLACED
    routed="f4",  # of a surrogate: the share of the node's training weight that it placed
    first_level="i4",
    n_levels="i4",  # 0 for a numeric split
    threshold="f8",  # infinite where the split asks only whether the value is missing
    merit="f8",  # the gain of a node's own split, or a surrogate's agreement with it
)
LEVEL = _record(level="i4", branch="i4")  # ascending within a split

COLUMN = _record(
    first_value="i8",
    n_ranks="i8",
    usual_rank="i8",
    categorical="?",
    has_missing="?",
    direction="i1",
    first_tally="i8",  # where its cells start among a node's tallies
    rows_to_tally="i8",  # a node with fewer keeps no tally of it
)
ITEM = _record(
    amount="f8",
    weight="f8",  # times the split weight of the row's class
    count="f8",  # C4.5 counts fractions of rows
    slot="u4",
    channel="u2",
    label="u2",  # the row's class
)
PENDING = _record(
    node="i8",
    start="i8",
    end="i8",
    depth="i8",
    table_rows="i8",
    extracts_end="i8",
    classes_above="i8",
    given="i8",
    is_tallied="?",
)
PROGRESS = _record(
    nodes="i8",
    splits="i8",
    levels="i8",
    pending="i8",
    total_weight="f8",
    settled="f8",
    random="u8",
    first_tally="i8",  # in a layer of the sample
    tally_size="i8",  # cells for each pending node; 0 if the tree keeps no tallies
)
LINK = _record(gain="f8", leaves="f8", alpha="f8", left="i4", right="i4")
HOT_NODE = np.dtype(
    {  # A categorical split's threshold is huge, and its low half holds where its table starts in `Hot.branches`.
        "names": ["threshold", "table", "first_child", "feature", "by_level", "missing_branch"],
        "formats": ["f8", "u4", "u4", "u2", "i1", "i1"],
        "offsets": [0, 0, 8, 12, 14, 15],
    },
    align=True,
)
CURSOR = _record(node="u4", row="u4", first_cell="u8")
CHANGE = _record(step="u4", loss="f4", share="f4")  # from this step on, a row's loss and its last value
HOP = _record(until="u4", to="u4")


def _column(name: str) -> Any:
    return property(lambda tree: tree.nodes[name])


class _Tables(NamedTuple):
    nodes: np.ndarray
    values: np.ndarray  # (nodes, classes) shares, or (nodes, 1) means
    splits: np.ndarray
    levels: np.ndarray


class Tree(_Tables):
    """Only the kernels and the artifact know a node's record. All other code reads it through these columns."""

    __slots__ = ()
    parents = _column("parent")
    first_children = _column("first_child")
    n_children = _column("n_children")
    first_splits = _column("first_split")
    n_splits = _column("n_splits")
    fallbacks = _column("fallback")
    rows = _column("rows")
    shares = _column("share")
    impurities = _column("impurity")
    alphas = _column("alpha")

    def splits_of(self, node: int) -> np.ndarray:
        """Return an internal node's own split, and then its surrogates."""
        return self.splits[self.first_splits[node] :][: self.n_splits[node]]

    def children_of(self, node: int, limit: int) -> range:
        first = int(self.first_children[node])
        return range(first, first + int(self.n_children[node])) if first < limit else range(0)

    def keep_empty_rows(self) -> None:
        self.nodes["keeps_empty_rows"][0] = True


def given_tree(nodes: list[tuple[int, int, int, int]], splits: list[tuple], levels: list[tuple[int, int]]) -> Tree:
    """Make a tree that only routes rows, from each node's first child, first split, number of splits and fallback."""
    table = np.zeros(len(nodes), NODE)
    table["first_child"], table["first_split"], table["n_splits"], table["fallback"] = np.array(nodes).T
    table["n_children"] = 2 * (table["n_splits"] > 0)
    return Tree(table, np.empty((0, 0)), np.array(splits, SPLIT), np.array(levels, LEVEL))


class Forest(NamedTuple):
    """Trees laid end to end, each indexing from its own start. A single tree is a forest of one."""

    tables: Tree
    starts: np.ndarray  # (trees + 1, 3): each tree's first node, split and level


class Hot(NamedTuple):
    """All that prediction reads of a forest, or of its first steps."""

    nodes: np.ndarray
    values: np.ndarray
    branches: np.ndarray  # a byte for each level of a categorical split
    starts: np.ndarray  # (trees + 1, 2): each tree's first node and branch
    cold: Forest  # at least as far as the last node whose hot node cannot place every row


class Data(NamedTuple):
    matrix: np.ndarray  # (rows, columns)
    targets: np.ndarray
    ranks: np.ndarray  # (columns + 1, slots): the last line holds each slot's row
    ranks_by_row: np.ndarray  # the whole table's, transposed
    columns: np.ndarray
    values: np.ndarray  # each numeric column's distinct values, ascending


@by_reference
class Growth(NamedTuple):
    """The settings of growth, as the kernels read them."""

    n_classes: int  # 0 for regression
    criterion: int
    categorical_split: int
    c45: bool  # choose by gain ratio, and blend rows that lack a value
    min_leaf: float  # 0 where any row is enough, and none need be counted
    min_noisy_leaf: float  # 0 where every node has the same `min_leaf`
    min_split: float
    max_depth: int
    min_gain: float
    max_features: int  # 0 looks at every column, in order
    max_surrogates: int
    level_penalty: float
    learns_missing: bool  # missing values may carry risk of their own
    rates_missing_alone: bool  # splitting them off competes by its gain per bit
    given: Tree  # the splits to start from
    grows_on: bool  # below the leaves of those
    only_scored: bool  # the tree only scores a fold, so it meets no rows but the table's own
    target_scale: float
    split_weights: np.ndarray  # by class: what its weight is multiplied by when splits are compared
    inverse_split_weights: np.ndarray


class Totals(NamedTuple):
    n_rows: float
    weight: float
    sums: np.ndarray  # by channel


@by_reference
class Sorter(NamedTuple):
    spare: np.ndarray
    places: np.ndarray
    counts: np.ndarray
    narrow: np.ndarray


@by_reference
class Scratch(NamedTuple):
    """One thread's working space for growing trees."""

    sorter: Sorter
    keys: np.ndarray
    extracts: np.ndarray  # as `Data.ranks`
    branches: np.ndarray  # by row of the node
    channels: np.ndarray  # by class
    labels: np.ndarray  # by channel
    sums: np.ndarray  # (5, classes): the node's, those of the rows that have the column, one side's, two directions
    group_totals: np.ndarray  # (2, 4): rows and weight
    bounds: np.ndarray  # by bucket of ranks
    opened: np.ndarray
    level_starts: np.ndarray
    level_scores: np.ndarray
    level_keys: np.ndarray
    level_branches: np.ndarray  # by level: the branch in the best categorical split so far
    branch_weights: np.ndarray
    branch_ends: np.ndarray
    missing_penalties: np.ndarray  # by column
    routed: np.ndarray  # by split of the node, and one more for its fallback
    column_order: np.ndarray
    column_gains: np.ndarray  # (2, columns): C4.5's gains and gain ratios
    constant_from: np.ndarray  # by column: it is constant in every node that starts here or later
    split_levels: np.ndarray  # the levels that the best categorical split so far has seen
