"""How two subtrees differ."""

from cart_engine.wording import counted
from cart_service.cli.views import registry, text
from cart_service.cli.views.text import Json, Lines, figure, with_se, word


def comparison(answer: Json) -> Lines:
    baseline, candidate = _side(answer["baseline"]), _side(answer["candidate"])
    rows = [
        (name, baseline[name], candidate[name])
        for name in baseline
        if {baseline[name], candidate[name]} != {text.NOTHING}
    ]
    rows += [(name, word(both["baseline"]), word(both["candidate"])) for name, both in answer["settings"].items()]
    yield from text.table((answer["model"], "baseline", "candidate"), rows)
    for change, names in answer["features"].items():
        if names:
            yield from text.paragraph(f"Features {change}: {', '.join(names)}")
    if decisions := answer["decisions"]:
        changed, total = decisions["changed"], decisions["rows"]
        yield ""
        yield text.heading(
            f"The answer changes in {changed:,} of {counted(total, 'row')} ({text.share(changed / total)})."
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
    if scores := answer["scores"]:
        yield ""
        yield text.heading(f"On {counted(scores['rows'], 'labelled row')}:")
        paired = (
            (name, figure(each["baseline"]), figure(each["candidate"]), with_se(each["difference"], each["se"]))
            for name, each in scores["metrics"].items()
        )
        yield from text.table(("score", ">baseline", ">candidate", ">difference"), paired)
        yield text.faint("The difference is the candidate's less the baseline's, with its paired standard error.")
    yield from registry.notes(answer)


def _side(side: Json) -> dict[str, str]:
    step = side["subtree"]
    score = f"{with_se(step['cv_score'], step['cv_se'])} ({side['cv_metric']})"
    table = f"of {side['dataset'][:12]}" if side["dataset"] else "in another registry"
    return {
        "version": f"@{side['version']}" + (f" ({side['alias']})" if side["alias"] else ""),
        "step": str(step["step"]),
        "threshold": word(step["threshold"]),
        "leaves": f"{step['leaves']:,}",
        "depth": str(step["depth"]),
        "CV score": text.NOTHING if step["cv_score"] is None else score,
        "trained on": f"{counted(side['n_rows'], 'row')} {table}",
    }
