"""What a subtree says about rows: its predictions and their explanations."""

from collections.abc import Sequence

from cart_engine.wording import counted
from cart_service.cli.views import text
from cart_service.cli.views.text import Json, Lines, figure, word

MOST_PREDICTIONS = 40
MOST_CLASSES = 12  # past this, a column for each fits no screen
_PLACED_BY = {
    "split": "{condition}",
    "missing": "{condition}",
    "surrogate": "{condition} (a surrogate for {in_place_of})",
    "fallback": "takes the default branch",
    "blend": "takes every branch, by its share",
}


def predictions(rows: Sequence[Json], total: int) -> Lines:
    names = list(rows[0])
    if len(names) > MOST_CLASSES:
        names = [name for name in names if not name.startswith("probability_")]
    columns = {">row": [str(place) for place in range(1, len(rows) + 1)]}
    for name in names:
        values = [row[name] for row in rows]
        if name.startswith("probability_") and isinstance(values[0], float):
            columns[f">P({name.removeprefix('probability_')})"] = list(map(text.share, values))
        elif name == "prediction" and isinstance(values[0], float):
            columns[f">{name}"] = text.figures(values, 6)
        else:
            columns[f" {name}" if name.startswith(">") else name] = [word(value) for value in values]
    yield from text.columns(columns)
    if total > len(rows):
        yield text.faint(f"{len(rows)} of {total:,} rows are shown. Write them all with --output FILE.")


def explanations(answer: Json, rows: Sequence[int]) -> Lines:
    """`rows` count from 1."""
    yield text.heading(text.served_text(answer))
    for row in rows:
        found = answer["explanations"][row - 1]
        said = figure(_total(found), 6)
        if answer["classes"]:
            chance = found["probabilities"][answer["classes"].index(found["prediction"])]
            said = f"{word(found['prediction'])}, with probability {text.share(chance)}"
        named = f" ({word(answer['ids'][row - 1])})" if "ids" in answer else ""
        yield ""
        yield text.heading(f"Row {row}{named}: {said}")
        yield from reasons(found, answer["classes"], answer["positive"])


def reasons(found: Json, classes: list[object] | None, positive: object) -> Lines:
    """Show one explanation's path and contributions."""
    spell = text.share if classes else lambda value: figure(value, 6)
    if found["path"]:
        turns = (
            (f"  {turn['node']}", turn["feature"], _value(turn["value"]), _PLACED_BY[turn["by"]].format(**turn))
            for turn in found["path"]
        )
        yield from text.table((">  node", "feature", "value", "so"), turns, {-1: {"dim": True}})
    if leaf := found["leaf"]:
        support = f"{counted(leaf['rows'], 'training row')} ({text.share(leaf['share'])})"
        yield f"  Ends at node {leaf['node']}, with {support}."
    titles = "  what moved it", f">P({word(found['explained_class'])})" if classes else ">prediction"
    parts = [("  all rows", spell(found["base"]))]
    parts += [(f"  {name}", "+-"[part < 0] + spell(abs(part))) for name, part in found["contributions"].items()]
    yield from text.table(titles, [*parts, ("  this row", spell(_total(found)))], {-1: {"dim": True}})
    if found["reasons"]:
        yield f"  Reasons toward {word(positive)}: {', '.join(map(word, found['reasons']))}"


def _total(found: Json) -> float:
    return found["base"] + sum(found["contributions"].values())


def _value(value: object) -> str:
    return "(missing or unseen)" if value is None else word(value)
