"""The pruning table, with the choices marked."""

from collections.abc import Container, Iterable, Mapping, Sequence
from math import log1p
from typing import Any

from cart_engine.charts.sequence import names_by_step, number_within, thin
from cart_engine.wording import counted
from cart_service.cli.views import text
from cart_service.cli.views.text import Json, Lines

MOST_ROWS = 30
_BAR = 10
_WIDTH_FOR_BARS = 100


def pruning_table(
    sequence: Json,
    aliases: Mapping[str, int] | None = None,
    *,
    everything: bool = False,
    around: int | None = None,
) -> Lines:
    """`sequence` holds every step. A long one is thinned, unless `everything` or the steps `around` one are wanted."""
    steps, best, metric = sequence["steps"], sequence["cv_min"], sequence["cv_metric"]
    marks = _marks_by_step(
        [("cv_min", best), *((rule, sequence.get(rule)) for rule in ("cv_1se", "cv_paired")), *(aliases or {}).items()]
    )
    if around is not None:
        first = max(min(around - MOST_ROWS // 2, len(steps) - MOST_ROWS), 0)
        shown = steps[first : first + MOST_ROWS]
    else:
        shown = steps if everything else _thinned(steps, marks)

    def column(name: str) -> list[Any]:
        return [step[name] for step in shown]

    def selecting(name: str) -> list[str]:
        ends = [steps[step + 1][name] if step + 1 < len(steps) else None for step in column("step")]
        return list(map(number_within, column(name), ends))

    columns = {
        ">step": list(map(str, column("step"))),
        ">leaves": [f"{leaves:,}" for leaves in column("leaves")],
        ">alpha": selecting("alpha_min"),
        ">cp": selecting("cp"),
        ">risk": text.figures(column("risk")),
    }
    styles: dict[int, dict[str, Any]] = {}
    if best is not None:
        least, most = steps[best]["cv_score"], max(step["cv_score"] for step in steps)
        good = [score <= least + (steps[best]["cv_se"] or 0) for score in column("cv_score")]
        scores = text.figures(column("cv_score"))
        columns[f">CV {metric} "] = [score + " *"[near] for score, near in zip(scores, good, strict=True)]
        columns[">SE"] = text.figures(column("cv_se"), 2)
        if any(metrics.get("auc") is not None for metrics in column("metrics")):
            columns[">AUC"] = text.figures([metrics.get("auc") for metrics in column("metrics")], 3)
        if text.screen_width() >= _WIDTH_FOR_BARS:
            # On a plain scale the root's score would flatten all the steps that are worth comparing.
            unit = steps[best]["cv_se"] or most - least or 1
            longest = log1p((most - least) / unit) or 1
            excess = (log1p(max(score - least, 0) / unit) for score in column("cv_score"))
            columns["over best"] = [text.bar(each / longest, _BAR) for each in excess]
        styles = {row: {"fg": "green"} for row, near in enumerate(good) if near}
    columns[""] = [marks.get(step, "") for step in column("step")]
    styles |= {row: styles.get(row, {}) | {"bold": True} for row, mark in enumerate(columns[""]) if mark}

    scored = "not scored" if best is None else f"scored by held-out {metric}"
    name = f"{sequence['model']}@{sequence['version']}"
    title = f"{name}: {counted(len(steps), 'step')}, pruned by {sequence['prune_by']}, {scored}"
    yield text.heading(text.harmless(title))
    yield ""
    yield from text.columns(columns, styles)
    yield ""
    if best is not None:
        yield text.faint("* Within one standard error of the best score. Lower is better.")
    if len(sizes := sequence.get("repeat_leaves") or ()) > 1:
        yield text.faint(f"Alone, the repeats would have chosen these numbers of leaves: {', '.join(map(str, sizes))}.")
    if len(shown) < len(steps):
        yield text.faint(f"{len(shown)} of {len(steps):,} steps are shown. `cart steps` takes --around STEP and --all.")


def scored_steps(
    steps: Sequence[Json], choices: Mapping[str, int], figures: Iterable[tuple[str, str, int]], everything: bool
) -> Lines:
    """Show how steps scored on some rows. Each of `figures` is a column's title, its member and its digits."""
    marks = _marks_by_step(choices.items())
    shown = steps if everything else _thinned(steps, marks)
    columns = {">step": [str(step["step"]) for step in shown], ">leaves": [f"{step['leaves']:,}" for step in shown]}
    columns |= {f">{title}": text.figures([step[name] for step in shown], digits) for title, name, digits in figures}
    columns[""] = [marks.get(step["step"], "") for step in shown]
    yield from text.columns(columns, {row: {"bold": True} for row, mark in enumerate(columns[""]) if mark})
    yield from text.shown_of(len(shown), len(steps), "steps")


def aliases_of(version: int, aliases: Json) -> dict[str, int]:
    """Return the step of each of a model's aliases that points at this version."""
    return {name: to["step"] for name, to in aliases.items() if to["version"] == version}


def _marks_by_step(choices: Iterable[tuple[str, int | None]]) -> dict[int, str]:
    return {step: "<- " + ", ".join(names) for step, names in names_by_step(choices).items()}


def _thinned(steps: Sequence[Json], marked: Container[int]) -> Sequence[Json]:
    places = [place for place, step in enumerate(steps) if step["step"] in marked]
    return [steps[place] for place in thin([step["leaves"] for step in steps], MOST_ROWS, places)]
