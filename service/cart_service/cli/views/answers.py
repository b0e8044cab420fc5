"""What a subtree says about rows: predictions, explanations, scores, and how two subtrees differ."""

from collections.abc import Sequence

from cart_engine.wording import counted, percent
from cart_service.cli.views import registry, text
from cart_service.cli.views.steps import marks_by_step, thinned
from cart_service.cli.views.text import Json, Lines, figure, word

MOST_PREDICTIONS = 40
_MOST_CLASSES = 12  # past this, a column for each fits no screen
_PLACED_BY = {
    "split": "{condition}",
    "missing": "{condition}",
    "surrogate": "{condition} (a surrogate for {in_place_of})",
    "fallback": "takes the default branch",
    "blend": "takes every branch, by its share",
}


def predictions(rows: Sequence[Json], total: int) -> Lines:
    names = list(rows[0])
    if len(names) > _MOST_CLASSES:
        names = [name for name in names if not name.startswith("probability_")]
    columns = {">row": [str(place) for place in range(1, len(rows) + 1)]}
    for name in names:
        values = [row[name] for row in rows]
        if name.startswith("probability_") and isinstance(values[0], float):
            columns[f">P({name.removeprefix('probability_')})"] = list(map(percent, values))
        elif name == "prediction" and isinstance(values[0], float):
            columns[f">{name}"] = text.figures(values, 6)
        else:
            columns[f" {name}" if name.startswith(">") else name] = [word(value) for value in values]
    yield from text.table(list(columns), zip(*columns.values(), strict=True))
    if total > len(rows):
        yield text.faint(f"{len(rows)} of {total:,} rows are shown. Write them all with --output FILE.")


def explanations(answer: Json, rows: Sequence[int]) -> Lines:
    """`rows` count from 1."""
    yield text.heading(text.served_text(answer))
    for row in rows:
        found = answer["explanations"][row - 1]
        total = found["base"] + sum(found["contributions"].values())
        spell = percent if answer["classes"] else lambda value: figure(value, 6)
        said = f"{word(found['prediction'])}, with probability {percent(total)}" if answer["classes"] else spell(total)
        yield ""
        yield text.heading(f"Row {row}: {said}")
        if found["path"]:
            turns = (
                (f"  {turn['node']}", turn["feature"], _value(turn["value"]), _PLACED_BY[turn["by"]].format(**turn))
                for turn in found["path"]
            )
            yield from text.table((">  node", "feature", "value", "so"), turns, {-1: {"dim": True}})
        if leaf := found["leaf"]:
            support = f"{counted(leaf['rows'], 'training row')} ({percent(leaf['share'])})"
            yield f"  Ends at node {leaf['node']}, with {support}."
        titles = "  what moved it", f">P({word(found['prediction'])})" if answer["classes"] else ">prediction"
        parts = [("  all rows", spell(found["base"]))]
        parts += [(f"  {name}", "+-"[part < 0] + spell(abs(part))) for name, part in found["contributions"].items()]
        yield from text.table(titles, [*parts, ("  this row", spell(total))], {-1: {"dim": True}})


def evaluation(answer: Json, *, everything: bool = False) -> Lines:
    yield text.heading(f"{text.served_text(answer)}, on {counted(answer['rows'], 'row')}")
    yield ""
    scores = answer["metrics"] | ({} if answer["auc"] is None else {"auc": answer["auc"]})
    yield from text.facts({name: figure(value) for name, value in scores.items()})
    if (classes := answer["classes"]) and len(classes) <= _MOST_CLASSES:
        yield ""
        counts = zip(classes, answer["confusion_matrix"], strict=True)
        titles = ("true \\ predicted", *(f">{word(label)}" for label in classes))
        yield from text.table(titles, ((word(label), *(f"{n:,}" for n in row)) for label, row in counts))
    if answer["calibration"]:
        yield ""
        watched = f"P({word(classes[1])})" if len(classes) == 2 else "P(likeliest)"
        yield from text.table((watched, ">rows", ">predicted", ">observed"), map(_bin, answer["calibration"]))

    marks = marks_by_step([("best on these rows", answer["best_step"]), ("chosen", answer["subtree"]["step"])])
    steps = answer["steps"] if everything else thinned(answer["steps"], marks)
    spelled = text.figures([step["score"] for step in steps]), text.figures([step["se"] for step in steps], 2)
    yield ""
    yield from text.table(
        (">step", ">leaves", f">{answer['metric']}", ">SE", ""),
        (
            (str(step["step"]), f"{step['leaves']:,}", score, se, marks.get(step["step"], ""))
            for step, score, se in zip(steps, *spelled, strict=True)
        ),
        {row: {"bold": True} for row, step in enumerate(steps) if step["step"] in marks},
    )
    if len(steps) < len(answer["steps"]):
        yield text.faint(f"{len(steps)} of {len(answer['steps']):,} steps are shown. Use --all.")


def comparison(answer: Json) -> Lines:
    baseline, candidate = _side(answer["baseline"]), _side(answer["candidate"])
    rows = [(name, baseline[name], candidate[name]) for name in baseline]
    rows += [(name, word(both["baseline"]), word(both["candidate"])) for name, both in answer["settings"].items()]
    yield from text.table((answer["model"], "baseline", "candidate"), rows)
    for change, names in answer["features"].items():
        if names:
            yield from text.paragraph(f"Features {change}: {', '.join(names)}")
    if decisions := answer["decisions"]:
        changed, total = decisions["changed"], decisions["rows"]
        yield ""
        yield text.heading(
            f"The answer changes in {changed:,} of {counted(total, 'row')} ({percent(changed / total)})."
        )
        if decisions["flips"]:
            flips = ((word(f["baseline"]), word(f["candidate"]), f"{f['count']:,}") for f in decisions["flips"])
            yield from text.table(("from", "to", ">rows"), flips)
        elif changed and (shift := decisions["shift"]):
            yield from text.facts({name.replace("_", " "): figure(value) for name, value in shift.items()})
        if (shift := decisions["probability_shift"]) and shift["rows"]:
            sizes = f"{figure(shift['max_absolute'], 2)} at most; over all rows, by {figure(shift['mean_absolute'], 2)}"
            yield from text.paragraph(
                f"The probabilities move in {counted(shift['rows'], 'row')}, by {sizes} on average."
            )
    yield from registry.notes(answer)


def _side(side: Json) -> dict[str, str]:
    step = side["subtree"]
    score = f"{figure(step['cv_score'])} ± {figure(step['cv_se'], 2)} ({side['cv_metric']})"
    return {
        "version": f"@{side['version']}" + (f" ({side['alias']})" if side["alias"] else ""),
        "step": str(step["step"]),
        "leaves": f"{step['leaves']:,}",
        "depth": str(step["depth"]),
        "CV score": text.NOTHING if step["cv_score"] is None else score,
        "trained on": f"{counted(side['n_rows'], 'row')} of {side['dataset'][:12]}",
    }


def _bin(found: Json) -> tuple[str, ...]:
    span = f"{found['low']:.0%} to {found['high']:.0%}"
    return span, f"{found['rows']:,}", percent(found["predicted"]), percent(found["observed"])


def _value(value: object) -> str:
    return "(missing or unseen)" if value is None else word(value)
