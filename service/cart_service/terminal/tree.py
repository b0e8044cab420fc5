"""A subtree as an outline, and its features' importances."""

from cart_service.common.wording import counted
from cart_service.terminal import text
from cart_service.terminal.text import Json, Lines

MOST_NODES = 80
_LONGEST_TEST = 44
_CLASSES_SHOWN = 3


def outline(tree: Json, version: Json, *, whole: bool = False) -> Lines:
    """Unless `whole`, a large tree stops at the depth that fits, and a long list of levels is cut short."""
    # The engine is the one place that words a test. It is slow to import, so only this view does.
    from cart_engine.columns import Feature
    from cart_engine.conditions import condition
    from cart_engine.nodes import Split

    features = {each["name"]: Feature(each["name"], each["type"]) for each in version["features"]}
    nodes, classes = {node["id"]: node for node in tree["nodes"]}, version["classes"]
    depths = sorted(node["depth"] for node in tree["nodes"])
    deepest = depths[-1] if whole or len(depths) <= MOST_NODES else max(depths[MOST_NODES] - 1, depths[0] + 1)

    root = tree["nodes"][0]
    shown, tests, cut = [], [], set()
    waiting = [(root, "", "", "all rows" if root["parent"] is None else f"node {root['id']}")]
    while waiting:
        node, stem, twig, test = waiting.pop()
        children = [nodes[child] for child in node["children"] if child in nodes and node["depth"] < deepest]
        if node["children"] and not children:
            cut.add(node["id"])
            test += f" … {node['leaves']:,} leaves"
        shown.append(node)
        tests.append(stem + twig + test)
        below = stem + {"": "", "├─ ": "│  ", "└─ ": "   "}[twig]
        for branch, child in reversed(list(enumerate(children))):
            test = condition(Split(**node["split"]), branch, features[node["split"]["feature"]])
            if len(test) > _LONGEST_TEST and not whole and node["split"]["branches"]:
                test = f"{test[: _LONGEST_TEST - 2].rstrip(', ')}…}}" if test.endswith("}") else test
            waiting.append((child, below, "└─ " if branch == len(children) - 1 else "├─ ", test))

    columns = {">node": [str(node["id"]) for node in shown], "": tests}
    columns[">rows"] = [f"{node['rows']:,.0f}" for node in shown]
    answers = [node["prediction"] for node in shown]
    columns["predicts" if classes else ">predicts"] = (
        list(map(text.word, answers)) if classes else text.figures(answers)
    )
    if classes and len(classes) <= _CLASSES_SHOWN:
        for place, label in enumerate(classes):
            columns[f">P({text.word(label)})"] = [text.percent(node["probabilities"][place]) for node in shown]
    elif classes:
        columns[">P"] = [text.percent(node["probabilities"][classes.index(node["prediction"])]) for node in shown]

    member = f"; tree {tree['tree']} of {version['n_trees']}" if version["n_trees"] > 1 else ""
    yield text.heading(text.served_text(tree) + member)
    yield ""
    forks = {row: {"dim": True} for row, node in enumerate(shown) if node["children"] and node["id"] not in cut}
    yield from text.table(list(columns), zip(*columns.values(), strict=True), forks)
    if cut:
        yield ""
        yield text.faint(f"{counted(len(cut), 'fork')} not opened. Use --root NODE, --max-depth N or --all.")


def importances(answer: Json) -> Lines:
    found = answer["importances"]
    most = max(found.values(), default=0) or 1
    spelled = map(text.percent, found.values()) if answer["method"] == "impurity" else text.figures([*found.values()])
    yield text.heading(text.served_text(answer))
    yield ""
    yield from text.table(
        ("feature", f">{answer['method']}", ""),
        ((name, value, text.bar(found[name] / most, 30)) for name, value in zip(found, spelled, strict=True)),
    )
