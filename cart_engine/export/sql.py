"""One SQL expression that gives the prediction, the probability of the positive class, or the leaf.

SQLite's parser holds about 15 nested CASEs, so a tree is not written node within node. One flat CASE follows a path
down, with a WHEN for each branch that leaves it. The path takes the child that would nest deepest, so a tree of n
leaves nests at most log2(n) deep, whatever its depth.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import cache

import numpy as np

from cart_engine.data.columns import Label
from cart_engine.drawing.selection import plain_title
from cart_engine.errors import InputError, check_choice, check_size, misfit
from cart_engine.export.scope import answering_trees, one_tree
from cart_engine.export.sql_terms import SqlColumn, check_names_differ, double, literal
from cart_engine.kernels.predict.decision import EQUAL_COST
from cart_engine.model import Subtree
from cart_engine.trees.nodes import Node, Split
from cart_engine.trees.predictor import what_it_predicts

SQL_OUTPUTS = "label", "probability", "node"
MAX_LEAVES = 100_000
MAX_CHARACTERS = 32_000_000
MAX_NESTING = 11  # leaves room in SQLite's parser for the query around the expression
MAX_FOREST_TREES = 800  # SQLite refuses an expression 1,000 deep, and each term of a sum is one level
MAX_FOREST_CLASSES = 100
_SUBQUERY_NESTING = 3  # what the subqueries of a forest's vote take from MAX_NESTING
_SLOW_TO_COMPILE = 20_000  # characters
_JIT_ADVICE = "/* In PostgreSQL, SET jit = off first, or compiling this may take far longer than running it. */\n"
_WHAT = "An SQL expression"


def to_sql(subtree: Subtree, tree: int | None = None, output: str = "label", *, title: str = "") -> str:
    """Write one of `SQL_OUTPUTS` as an expression over the feature columns, for SQLite and PostgreSQL."""
    _check_output(subtree, tree, output)
    expression = _expression(subtree, tree, output)
    if subtree.model.trees.keeps_empty_rows and subtree.step.depth:
        expression = f"COALESCE({_answer_if_empty(subtree, tree, output)},\n{expression})"
    # Without its stars, no title can end the comment or open another.
    heading = f"/* {plain_title(title).replace('*', '')}, step {subtree.step.step} */\n" if title else ""
    return heading + (_JIT_ADVICE if len(expression) > _SLOW_TO_COMPILE else "") + expression + "\n"


def _check_output(subtree: Subtree, tree: int | None, output: str) -> None:
    check_choice("output", output, SQL_OUTPUTS)
    if output == "probability" and subtree.model.positive is None:
        message = f"output=probability applies to a model of two classes, and {what_it_predicts(subtree.model)}."
        raise misfit("output", message)
    if output == "node":
        one_tree(subtree, tree, "output=node")


def _answer_if_empty(subtree: Subtree, tree: int | None, output: str) -> str:
    """Write the root's answer for a row with no value at all, and NULL for any other."""
    model, features = subtree.model, subtree.model.features
    values = subtree.values(np.full((1, len(features)), np.nan)) if tree is None else model.trees[tree].values[:1]
    if output == "node":
        answer = "0"
    elif output == "probability":
        answer = double(values[0, model.positive].item())
    else:
        answer = (literal if model.classes else double)(subtree.answers(values)[0])
    usable = [feature for feature in features if feature.levels or feature.type != "categorical"]
    cases = "".join(f"\n  WHEN {SqlColumn(feature).is_present} THEN NULL" for feature in usable)
    return f"CASE{cases}\n  ELSE {answer}\nEND"


def _expression(subtree: Subtree, tree: int | None, output: str) -> str:
    model = subtree.model
    indexes = answering_trees(subtree, tree, _WHAT, MAX_LEAVES)
    if len(indexes) > MAX_FOREST_TREES or (len(indexes) > 1 and len(model.classes or ()) > MAX_FOREST_CLASSES):
        raise InputError(
            f"{_WHAT} holds a forest of at most {MAX_FOREST_TREES} trees and {MAX_FOREST_CLASSES} classes. Export ONNX."
        )
    check_names_differ(model.features)
    writer, trees = _Writer(subtree), [subtree.nodes(index) for index in indexes]
    if output == "node":
        return writer.tree(trees[0], lambda node: node.id, MAX_NESTING)
    if output == "probability":
        return writer.mean(trees, _share_of(model.positive or 0), MAX_NESTING)
    if model.classes is None:
        return writer.mean(trees, lambda node: node.prediction, MAX_NESTING)
    if len(trees) == 1:
        return writer.tree(trees[0], lambda node: node.prediction, MAX_NESTING)
    if subtree.cutoff:
        positive, threshold = subtree.cutoff
        share = writer.mean(trees, _share_of(positive), MAX_NESTING - _SUBQUERY_NESTING)
        flagged, passed = literal(model.classes[positive]), literal(model.classes[1 - positive])
        return f"CASE WHEN {share} >= {double(threshold)} THEN {flagged} ELSE {passed} END"
    shares = [writer.mean(trees, _share_of(i), MAX_NESTING - _SUBQUERY_NESTING) for i in range(len(model.classes))]
    return _vote(shares, model.classes, model.loss.costs)


def _share_of(place: int) -> Callable[[Node], Label]:
    return lambda node: (node.probabilities or ())[place]


def _vote(shares: Sequence[str], classes: Sequence[Label], costs: np.ndarray) -> str:
    """Pick the first class whose expected cost no later class beats by more than rounding."""
    places = range(len(classes))
    expected = [" + ".join(f"p{true} * {double(cost)}" for true, cost in enumerate(row)) for row in costs.tolist()]
    choices = []
    for i in places[:-1]:
        unbeaten = " AND ".join(f"c{other} >= c{i} - {double(EQUAL_COST)} * ABS(c{i})" for other in places[i + 1 :])
        choices.append(f"  WHEN {unbeaten} THEN {literal(classes[i])}\n")
    last = literal(classes[-1])
    choice = f"CASE\n{''.join(choices)}  ELSE {last}\nEND" if choices else last
    named_costs = ", ".join(f"{expected[i] if expected else f'-p{i}'} AS c{i}" for i in places)
    named_shares = ",\n".join(f"{share} AS p{i}" for i, share in enumerate(shares))
    # OFFSET keeps either planner from copying a whole forest into each use of its name.
    return (
        f"(SELECT {choice} FROM (SELECT {named_costs} FROM (SELECT\n{named_shares}\n"
        "LIMIT 1 OFFSET 0) AS shares LIMIT 1 OFFSET 0) AS costs)"
    )


class _Writer:
    """Writes trees, and stops as soon as the text passes the limit."""

    def __init__(self, subtree: Subtree) -> None:
        self._column = cache(lambda name: SqlColumn(subtree.model.features_by_name[name]))
        self._size = 0

    def mean(self, trees: Sequence[list[Node]], answer: Callable[[Node], Label], max_nesting: int) -> str:
        """Add the trees in order, as the model does, so that the sum rounds alike."""
        terms = [f"CAST({self.tree(nodes, answer, max_nesting)} AS FLOAT)" for nodes in trees]
        return terms[0] if len(terms) == 1 else "((" + "\n+ ".join(terms) + f") / {len(terms)})"

    def tree(self, nodes: list[Node], answer: Callable[[Node], Label], max_nesting: int) -> str:
        settled, nesting = _survey(nodes, answer)
        check_size(nesting[0], max_nesting, "levels of nested CASE", _WHAT)
        by_id = {node.id: node for node in nodes}

        def path(node: int, indent: str) -> Iterator[str]:
            """Yield the answer of a settled node, or else the CASE that follows one path down from it."""
            if node in settled:
                yield literal(settled[node])
                return
            yield "CASE"
            while node not in settled:
                onward = max(reversed(children := by_id[node].children), key=nesting.__getitem__)
                for branch, child in enumerate(children):
                    if child != onward:
                        yield f"\n{indent}  WHEN {self._takes(by_id[node], branch)} THEN "
                        yield from path(child, indent + "  ")
                node = onward
            yield f"\n{indent}  ELSE {literal(settled[node])}\n{indent}END"

        parts = []
        for part in path(0, ""):
            self._size += len(part)
            check_size(self._size, MAX_CHARACTERS, "characters", _WHAT)
            parts.append(part)
        return "".join(parts)

    def _takes(self, node: Node, branch: int) -> str:
        """Write the test that a row takes `branch`: by the split, else a surrogate, else the fallback."""
        assert node.split is not None
        split = node.split
        if split.branches is not None and not node.surrogates and branch not in (node.fallback, split.missing_branch):
            return self._column(split.feature).among(split.branches[branch])
        tests, otherwise = [test for each in (split, *node.surrogates) for test in self._tests(each)], node.fallback
        if split.missing_branch not in (None, otherwise):
            tests.append((self._column(split.feature).is_present, node.fallback or 0))
            otherwise = split.missing_branch
        cases = " ".join(f"WHEN {test} THEN {to}" for test, to in tests)
        return f"CASE {cases} ELSE {otherwise} END = {branch}"

    def _tests(self, split: Split) -> list[tuple[str, int]]:
        """Return tests to try in order, each with its branch."""
        column = self._column(split.feature)
        if split.threshold is None or split.low_branch is None:
            return [(column.among(levels), to) for to, levels in enumerate(split.branches or ()) if levels]
        return [(column.at_most(split.threshold), split.low_branch), (column.is_present, 1 - split.low_branch)]


def _survey(nodes: list[Node], answer: Callable[[Node], Label]) -> tuple[dict[int, Label], dict[int, int]]:
    """Return the answer of each settled node, whose leaves all agree, and how deep each node's CASEs nest."""
    settled: dict[int, Label] = {}
    nesting: dict[int, int] = {}
    for node in reversed(nodes):
        answers = {settled.get(child) for child in node.children} or {answer(node)}
        if len(answers) == 1 and (only := answers.pop()) is not None:
            settled[node.id], nesting[node.id] = only, 0
        else:
            *_, second, deepest = sorted(nesting[child] for child in node.children)
            nesting[node.id] = max(deepest, second + 1)
    return settled, nesting
