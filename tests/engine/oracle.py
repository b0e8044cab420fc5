"""The method, written as plainly and slowly as possible. It shares no code with the engine.

A row is a dict. Its target is under "y", its weight under "w", and a gap is None.
"""

from dataclasses import dataclass, field
from itertools import combinations, pairwise
from math import log2


def weight(rows):
    return sum(row["w"] for row in rows)


def mean(rows):
    return sum(row["w"] * row["y"] for row in rows) / weight(rows)


def class_weights(rows):
    totals = {}
    for row in rows:
        totals[row["y"]] = totals.get(row["y"], 0) + row["w"]
    return totals


def impurity(rows, criterion):
    """Weight times impurity."""
    total = weight(rows)
    if criterion == "squared_error":
        centre = mean(rows)
        return sum(row["w"] * (row["y"] - centre) ** 2 for row in rows)
    shares = [part / total for part in class_weights(rows).values()]
    if criterion == "gini":
        return total * (1 - sum(share**2 for share in shares))
    if criterion == "entropy":
        return -total * sum(share * log2(share) for share in shares)
    return total * (1 - max(shares))


def gain(groups, criterion):
    return impurity([row for group in groups for row in group], criterion) - sum(impurity(g, criterion) for g in groups)


def having(rows, column):
    return [row for row in rows if row[column] is not None]


def thresholds(rows, column):
    return [low / 2 + high / 2 for low, high in pairwise(sorted({row[column] for row in having(rows, column)}))]


def two_way_splits(rows, column, one_vs_rest=False):
    """Every way to part the rows that have the column, as (left rows, right rows)."""
    rows = having(rows, column)
    values = sorted({row[column] for row in rows})
    if values and isinstance(values[0], str):
        sizes = range(1, min(2, len(values)) if one_vs_rest else len(values))
        lefts = [set(chosen) for size in sizes for chosen in combinations(values, size)]
    else:
        lefts = [set(values[:cut]) for cut in range(1, len(values))]
    for left in lefts:
        yield [row for row in rows if row[column] in left], [row for row in rows if row[column] not in left]


def branch_of(split, row):
    """Where an engine `Split` sends a row, or None."""
    value = row[split.feature]
    if value is None:
        return split.missing_branch
    if split.threshold is None and split.branches is None:
        return 0
    if split.branches is None:
        return split.low_branch if value <= split.threshold else 1 - split.low_branch
    return next((branch for branch, levels in enumerate(split.branches) if value in levels), None)


def route(node, row):
    placed = (branch_of(split, row) for split in (node.split, *node.surrogates))
    return next((branch for branch in placed if branch is not None), node.fallback)


def rows_by_node(nodes, rows):
    """Send rows down the engine's nodes. C4.5 sends parts of rows, and counts them under "n"."""
    by_id, reached = {node.id: node for node in nodes}, {0: [{"n": 1, **row} for row in rows]}
    for node in nodes:
        reached |= {child: [] for child in node.children}
        for row in reached[node.id] if node.children else ():
            if (branch := route(node, row)) is not None:
                reached[node.children[branch]].append(row)
                continue
            for child in node.children:
                part = by_id[child].share / node.share
                reached[child].append({**row, "w": row["w"] * part, "n": row["n"] * part})
    return reached


def best_surrogate(rows, column, side):
    """The most weight that any split on the column sends to `side(row)`."""
    present = having(rows, column)
    if present and isinstance(present[0][column], str):
        levels = [[row for row in present if row[column] == level] for level in {row[column] for row in present}]
        return sum(max(weight([row for row in level if side(row) == way]) for way in (0, 1)) for level in levels)
    best = 0
    for low, high in two_way_splits(rows, column):
        if min(len(low), len(high)) >= 2:
            same = weight([row for row in low if side(row) == 0]) + weight([row for row in high if side(row) == 1])
            best = max(best, same, weight(present) - same)
    return best


@dataclass
class Tree:
    rows: list
    children: list = field(default_factory=list)


def grow(rows, columns, criterion, min_leaf):
    """Plain CART on complete numeric columns, with the method's ties."""
    best, tolerance = None, 1e-10 * impurity(rows, criterion)
    if len({row["y"] for row in rows}) > 1:
        for column in columns:
            for sides in two_way_splits(rows, column):
                score = gain(sides, criterion), gain(sides, "gini") if criterion == "error" else 0
                if min(map(len, sides)) >= min_leaf and (best is None or _beats(score, best[0], tolerance)):
                    best = score, sides
    return Tree(rows, [grow(side, columns, criterion, min_leaf) for side in best[1]] if best else [])


def _beats(score, best, tolerance):
    return score[0] > best[0] if abs(score[0] - best[0]) > tolerance else score[1] > best[1] + tolerance


def least_risks(tree, risk):
    """By number of leaves, the least risk of any subtree."""
    below = {0: 0.0}
    for child in tree.children:
        options, below = [(n + m, r + s) for n, r in below.items() for m, s in least_risks(child, risk).items()], {}
        for leaves, total in options:
            below[leaves] = min(total, below.get(leaves, total))
    return {**(below if tree.children else {}), 1: risk(tree.rows)}


def sequence(tree, risk):
    """The lower convex hull of risk against leaves: (alpha, leaves, risk) from the largest subtree to the root."""
    risks = least_risks(tree, risk)
    leaves = min(n for n in risks if risks[n] <= min(risks.values()) + 1e-12 * risks[1])
    steps = [(0.0, leaves, risks[leaves])]
    while leaves > 1:
        slopes = {n: (risks[n] - risks[leaves]) / (leaves - n) for n in risks if n < leaves}
        alpha = min(slopes.values())
        leaves = min(n for n in slopes if slopes[n] <= alpha * (1 + 1e-9))
        steps.append((alpha, leaves, risks[leaves]))
    return steps
