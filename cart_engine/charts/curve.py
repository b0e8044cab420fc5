"""The pruning sequence as a curve of score against size."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from math import isnan
from typing import Any, NamedTuple, Self

from cart_engine.charts.axes import Axis
from cart_engine.charts.chart import Chart, Point
from cart_engine.charts.markup import Html
from cart_engine.charts.sequence import Marks, thin, tone_of
from cart_engine.wording import counted, figure, plain_value

MOST_POINTS = 160
NEAR_ERRORS = 5  # "near the minimum" is within so many standard errors of it
_MOST_DOTS = 70


@dataclass(frozen=True)
class StepScores:
    """By step, from the largest subtree to the root. Without `errors`, the scores are the training risks."""

    name: str
    leaves: Sequence[int]
    scores: Sequence[float]
    errors: Sequence[float] | None
    best: int | None = None  # the step of the minimum, which gets the dashed line one standard error above it

    @classmethod
    def of(cls, steps: Any, name: str) -> Self:
        """Take the held-out scores of a model's `steps`, or the training risks where it has none."""
        leaves, risks, scores, errors = (
            plain_value(steps.columns[each]) for each in ("leaves", "risk", "cv_score", "cv_se")
        )
        if steps.cv_min is None:
            return cls(name, leaves, risks, None)
        return cls(
            name, leaves, scores, [0.0 if error is None or isnan(error) else error for error in errors], steps.cv_min
        )


class Overlay(NamedTuple):
    """The same steps scored on other rows: all of them or some, each with its `step` and `score`."""

    name: str
    steps: Sequence[Mapping[str, Any]]
    better: int | None = None  # the step to mark on it


def pruning_curve(
    curve: StepScores,
    chosen: int,
    marks: Marks,
    *caption: str,
    x_title: str = "Leaves",
    zoom: bool = False,
    link: Callable[[int], str] | None = None,
    overlay: Overlay | None = None,
) -> Html:
    """Draw the curve, with `chosen` ringed. `zoom` keeps to the minimum's surroundings."""
    better = [] if overlay is None or overlay.better is None else [overlay.better]
    span = _near_minimum(curve, [chosen, *better]) if zoom else range(len(curve.leaves))
    kept = [step - span.start for step in (chosen, *marks, *better) if step in span]
    drawn = [span[place] for place in thin(curve.leaves[span.start : span.stop], MOST_POINTS, kept)][::-1]
    xs, ys = [curve.leaves[step] for step in drawn], [curve.scores[step] for step in drawn]
    errors = [curve.errors[step] if curve.errors else 0.0 for step in drawn]
    lows, highs = ([max(y + side * error, 0) for y, error in zip(ys, errors, strict=True)] for side in (-1, 1))
    others = _overlaid(overlay, span, drawn) if overlay else {}

    x_axis = Axis.around(xs, x_title, may_be_log=True, is_whole=True)
    y_axis = Axis.around([*lows, *highs, *others.values()], may_be_log=True)
    chart = Chart(f"{curve.name} against the number of leaves", x_axis, y_axis)
    if curve.errors:
        chart.band(xs, lows, highs)
    chart.line(xs, ys, name=curve.name if overlay else "")
    if curve.errors and curve.best is not None:
        chart.rule(curve.scores[curve.best] + curve.errors[curve.best])
    for step in filter(span.__contains__, marks):
        chart.mark(curve.leaves[step], curve.scores[step], " · ".join(marks[step]), tone_of(marks[step]))
    if overlay:
        chart.line([curve.leaves[step] for step in others], list(others.values()), "bad dashed", overlay.name)
        for step in filter(others.__contains__, better):
            chart.mark(curve.leaves[step], others[step], f"better: step {step}", "bad")

    def point(step: int) -> Point:
        text = f"Step {step}: {counted(curve.leaves[step], 'leaf', 'leaves')}, {figure(curve.scores[step])}"
        text += f"; {overlay.name}: {figure(others[step])}" if overlay and step in others else ""
        return Point(curve.leaves[step], curve.scores[step], text, link(step) if link else None)

    chart.points(list(map(point, drawn)), dotted=len(drawn) <= _MOST_DOTS)
    chart.ring(curve.leaves[chosen], curve.scores[chosen])
    thinned = f"{len(drawn)} of the {len(curve.leaves):,} steps are drawn." * (len(drawn) < len(span))
    return chart.figure(
        *caption, _reading(curve), "The scores are on a log scale." * y_axis.is_log, thinned, kind="curve"
    )


def _near_minimum(curve: StepScores, kept: list[int]) -> range:
    steps = range(len(curve.leaves))
    if curve.best is None or not curve.errors:
        return steps
    bar = curve.scores[curve.best] + NEAR_ERRORS * curve.errors[curve.best]
    near = [step for step in steps if curve.scores[step] <= bar]
    return steps[max(min(near[0] - 1, *kept), 0) : max(near[-1] + 1, *kept) + 1]


def _overlaid(overlay: Overlay, span: range, drawn: list[int]) -> dict[int, float]:
    scores = {each["step"]: each["score"] for each in overlay.steps if each["step"] in span}
    steps = sorted(scores, reverse=True) if len(scores) <= 2 * MOST_POINTS else filter(scores.__contains__, drawn)
    return {step: scores[step] for step in steps if scores[step] is not None}


def _reading(curve: StepScores) -> str:
    if not curve.errors:
        return "No rows were held out. The training risk always favours the larger tree."
    line = ", and the level dashed line the minimum plus one" * (curve.best is not None)
    return f"Lower is better. The band is one standard error{line}."
