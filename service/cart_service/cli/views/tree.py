"""A subtree as an outline, and its features' importances."""

from collections.abc import Iterator, Sequence
from typing import Any

from cart_engine.wording import counted
from cart_service.cli.views import text
from cart_service.cli.views.text import Json, Lines

MOST_NODES = 80
_TEST_WIDTH = 60
_CLASSES_SHOWN = 3


def outline(tree: Json, version: Json, *, whole: bool = False) -> Lines:
    """Unless `whole`, a large tree stops at the depth that fits a page, and a long list of levels is cut short."""
    shown, tests, is_open = zip(*_walk(tree["nodes"], whole), strict=True)
    ids = {">node": [str(node["id"]) for node in shown]}
    columns = ids | {"": list(tests)} | _figures(shown, version["classes"], _CLASSES_SHOWN)
    if not text.fits(columns):  # with the tests last, only the longest of them run over
        columns = ids | _figures(shown, version["classes"], 0) | {"": list(tests)}

    member = f"; tree {tree['tree']} of {version['n_trees']}" if version["n_trees"] > 1 else ""
    yield text.heading(text.served_text(tree) + member)
    yield ""
    opened_rows = {row: {"dim": True} for row, opened in enumerate(is_open) if opened}
    yield from text.columns(columns, opened_rows, wrap=False)
    if closed := sum(bool(node["children"]) for node in shown) - len(opened_rows):
        yield ""
        yield text.faint(f"{counted(closed, 'internal node')} not opened. Use --root NODE, --max-depth N or --all.")


def importances(answer: Json) -> Lines:
    found = answer["importances"]
    most = max(found.values(), default=0) or 1
    spelled = map(text.share, found.values()) if answer["method"] == "impurity" else text.figures([*found.values()])
    columns = {"feature": list(found), f">{answer['method']}": list(spelled)}
    uses = [(answer.get("surrogate_use") or {}).get(name, 0) for name in found]
    if any(uses):
        columns[">as surrogate"] = [text.share(use) for use in uses]
    columns[""] = [text.bar(value / most, 30) for value in found.values()]
    yield text.heading(text.served_text(answer))
    yield ""
    yield from text.columns(columns)
    if any(uses):
        yield ""
        yield text.faint("As surrogate: the share for which a feature routed rows in place of a missing value.")


def _walk(listed: list[Json], whole: bool) -> Iterator[tuple[Json, str, bool]]:
    """Yield each node from the top down, with its line of the outline and whether its children follow."""
    nodes = {node["id"]: node for node in listed}
    depths, root = sorted(node["depth"] for node in listed), listed[0]
    deepest = depths[-1] if whole or len(depths) <= MOST_NODES else max(depths[MOST_NODES] - 1, depths[0] + 1)
    waiting = [(root, "all rows" if root["parent"] is None else f"node {root['id']}", "")]
    while waiting:
        node, line, stem = waiting.pop()
        children = [nodes[child] for child in node["children"] if child in nodes and node["depth"] < deepest]
        folded = f" … {node['leaves']:,} leaves" if node["children"] and not children else ""
        yield node, line + folded, bool(children)
        for branch, child in reversed(list(enumerate(children))):
            twig, below = ("└─ ", "   ") if branch == len(children) - 1 else ("├─ ", "│  ")
            levels = node["split"]["branches"][branch] if node["split"]["branches"] else ()
            test = _test(child["condition"], levels, whole)
            waiting.append((child, stem + twig + test, stem + below))


def _test(condition: str, levels: Sequence[Any], whole: bool) -> str:
    if whole or len(levels) < 2 or len(condition) <= _TEST_WIDTH:
        return condition
    return f"{condition[: _TEST_WIDTH - 12]}… {len(levels):,} levels}}"


def _figures(nodes: Sequence[Json], classes: list[Any] | None, most_classes: int) -> dict[str, list[str]]:
    rows, answers = {">rows": [f"{node['rows']:,.0f}" for node in nodes]}, [node["prediction"] for node in nodes]
    if not classes:
        return rows | {">predicts": text.figures(answers)}
    if len(classes) <= most_classes:
        places = {f">P({text.word(label)})": [place] * len(nodes) for place, label in enumerate(classes)}
    else:
        places = {">P": list(map(classes.index, answers))}
    shares = {
        title: [text.share(node["probabilities"][place]) for node, place in zip(nodes, each, strict=True)]
        for title, each in places.items()
    }
    return rows | {"predicts": list(map(text.word, answers))} | shares
