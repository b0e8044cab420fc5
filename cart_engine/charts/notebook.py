"""What a notebook shows of a model, its pruning sequence, an evaluation and drift. None of it grows with the model."""

from collections.abc import Iterable, Sequence
from typing import Any

from cart_engine.charts import evaluation as plotted
from cart_engine.charts.curve import StepScores, pruning_curve
from cart_engine.charts.evaluation import members
from cart_engine.charts.markup import Html, joined, tag
from cart_engine.charts.sequence import marks_of, number_within, thin
from cart_engine.wording import clipped, counted, figure, full_name, percent, shown

MOST_STEPS, MOST_ROWS, MOST_NOTES = 12, 25, 8
_TONES = {"stable": "good", "watch": "warn", "drifted": "bad"}


def model_of(subtree: Any) -> Html:
    """Show the curve, the table and the notes of a subtree's model, with the subtree ringed."""
    model, step = subtree.model, subtree.step
    kind = full_name(model.settings.algorithm) + f" of {len(model.trees):,} trees" * (len(model.trees) > 1)
    heading = (
        f"{kind} for {model.settings.task}, with {counted(len(model.features), 'feature')}. "
        f"Step {step.step}, by {subtree.chosen_by}, has {counted(step.leaves, 'leaf', 'leaves')}"
    )
    notes = [tag("p", clipped(note, 600)) for note in model.notes[-MOST_NOTES:]]
    return joined(sequence(model.steps, heading, model.loss.metric, step.step), *notes)


def sequence(steps: Any, heading: str, metric: str | None, chosen: int | None = None) -> Html:
    """Show the curve and the table of a model's `steps`."""
    name = "Training risk" if steps.cv_min is None else f"Held-out {full_name(metric or 'score')}"
    curve, marks = StepScores.of(steps, name), marks_of(steps, {})
    chosen = (steps.cv_min or 0) if chosen is None else chosen

    def row(step: int) -> list[object]:
        columns = steps.columns
        start, *later = map(float, columns["alpha_min"][step : step + 2])
        sizes = [
            step,
            figure(curve.leaves[step]),
            columns["depth"][step],
            number_within(start, next(iter(later), None)),
        ]
        score = [_with_error(curve.scores[step], curve.errors[step])] if curve.errors else []
        cells = [*sizes, figure(columns["risk"][step]), *score, ", ".join(marks.get(step, ()))]
        return [tag("strong", cell) for cell in cells] if step == chosen else cells

    listed = thin(curve.leaves, MOST_STEPS, [chosen, *marks])
    headings = ["Step", "Leaves", "Depth", "Alpha from", "Training risk", *[name] * bool(curve.errors), "Marks"]
    return joined(
        tag("h4", heading),
        pruning_curve(curve, chosen, marks, f"{name} by size; step {chosen} is ringed."),
        _table(headings, map(row, listed)),
        _note(f"{len(listed)} of the {len(curve.leaves):,} steps, spread by size." * (len(listed) < len(curve.leaves))),
    )


def evaluation(found: Any) -> Html:
    figures = members(found)
    subtree, metric = members(figures["subtree"]), full_name(figures["metric"])
    threshold = "" if subtree["threshold"] is None else f", threshold {shown(subtree['threshold'])},"
    scores = {metric: _with_error(figures["score"], figures["se"])}
    for name, value in {**figures["metrics"], "auc": figures["auc"], "ks": figures["ks"]}.items():
        scores.setdefault(full_name(name), "" if value is None else figure(value))
    scores = {name: text for name, text in scores.items() if text}
    plots = {"Score by size": plotted.curve(figures), **plotted.plots(figures)}
    return joined(
        tag("h4", f"Step {subtree['step']}{threshold} on {counted(figures['rows'], 'row')}"),
        _table(list(scores), [list(scores.values())]),
        tag("div", *(tag("div", tag("h5", heading), plot) for heading, plot in plots.items() if plot), class_="plots"),
        _segments(figures, metric),
    )


def drift(found: Any) -> Html:
    figures = members(found)
    features = sorted(map(members, figures["features"]), key=lambda each: -(each["net_psi"] or 0))
    parts = [members(figures["predictions"]), members(figures["leaves"]), *features[:MOST_ROWS]]
    longest = max(0.25, *(each["net_psi"] or 0 for each in parts))

    def row(part: Any) -> list[object]:
        bar = tag("rect", width=f"{100 * (part['net_psi'] or 0) / longest:.1f}%", height=10, rx=2)
        indexes = ("" if part[name] is None else f"{part[name]:.3f}" for name in ("psi", "net_psi"))
        moved = max(
            map(members, part["bins"]), key=lambda each: abs(each["share"] - each["training_share"]), default=None
        )
        return [
            clipped(shown(part["name"]), 60),
            _status(part["status"]),
            *indexes,
            tag("svg", bar, class_=_TONES.get(part["status"]), width=90, height=10, aria_hidden="true"),
            *(percent(part[name]) for name in ("missing_share", "unseen_share")),
            f"{clipped(moved['label'], 60)}: {percent(moved['training_share'])} to {percent(moved['share'])}"
            if moved and part["status"] != "stable"
            else "",
        ]

    return joined(
        tag("h4", f"Drift of {counted(figures['rows'], 'row')}: ", _status(figures["status"])),
        _table(["", "Status", "PSI", "Less chance", "", "Missing", "Unseen", "Moved most"], map(row, parts)),
        _note(f"The {MOST_ROWS} of {len(features):,} features that moved most." * (len(features) > MOST_ROWS)),
    )


def _segments(figures: Any, metric: str) -> Html | None:
    if not (segments := list(map(members, figures.get("segments") or ()))):
        return None
    write = percent if figures["classes"] else figure

    def row(part: Any) -> list[object]:
        value = "missing" if part["value"] is None else clipped(shown(part["value"]), 60)
        score = _with_error(part["score"], part["se"])
        return [value, figure(part["rows"]), score, write(part["predicted"]), write(part["observed"])]

    return joined(
        _table(["Segment", "Rows", metric, "Predicted", "Observed"], map(row, segments[:MOST_ROWS])),
        _note(f"The first {MOST_ROWS} of {len(segments)} segments." * (len(segments) > MOST_ROWS)),
    )


def _table(headings: Sequence[str], rows: Iterable[Iterable[object]]) -> Html:
    head = tag("thead", tag("tr", *(tag("th", heading) for heading in headings)))
    return tag("table", head, tag("tbody", *(tag("tr", *(tag("td", cell) for cell in row)) for row in rows)))


def _with_error(score: float, error: float | None) -> str:
    return figure(score) + (f" ± {figure(error, 2)}" if error else "")


def _status(status: str) -> Html:
    return tag("span", status, class_=_TONES.get(status))


def _note(text: str) -> Html | None:
    return tag("p", text) if text else None
