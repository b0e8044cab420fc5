"""An evaluation's plots. Each takes an `Evaluation` or its JSON, and gives None where it does not apply."""

from collections.abc import Callable, Mapping
from itertools import pairwise
from math import inf, nextafter
from typing import Any

from cart_engine.charts.axes import Axis
from cart_engine.charts.chart import Chart, Point
from cart_engine.charts.curve import StepScores, pruning_curve
from cart_engine.charts.markup import Html
from cart_engine.charts.sequence import number_within
from cart_engine.wording import clipped, counted, figure, full_name, percent, shown

Figures = Mapping[str, Any]

MOST_LEAVES = 50
_TRADE_OFF = {"flagged": "faint dotted", "recall": "accent", "precision": "alias dashed"}


def plots(
    evaluation: Any,
    threshold_link: Callable[[float], str] | None = None,
    node_link: Callable[[int], str] | None = None,
) -> dict[str, Html]:
    """Return the plots of the chosen subtree that apply, by their headings."""
    found = {
        "Cut-off trade-off": trade_off(evaluation, threshold_link),
        "ROC curve": roc(evaluation, threshold_link),
        "Calibration": calibration(evaluation),
        "Observed in each leaf": leaf_rates(evaluation, node_link),
    }
    return {heading: plot for heading, plot in found.items() if plot}


def trade_off(evaluation: Any, link: Callable[[float], str] | None = None) -> Html | None:
    """Draw what each threshold flags and catches."""
    figures = members(evaluation)
    if not (cutoffs := _rows(figures, "cutoffs")[::-1]):
        return None
    thresholds, positive = [cutoff["threshold"] for cutoff in cutoffs], _watched(figures)
    x_axis = Axis.around([0.0, *thresholds], "Threshold")
    chart = Chart("Rows flagged, recall and precision by threshold", x_axis, Axis(0, 1, is_share=True))
    # A threshold flags the same rows as the next probability above it, so the lines are stairs.
    xs = [x for pair in zip([0.0, *thresholds], thresholds, strict=False) for x in pair]
    for name, kind in _TRADE_OFF.items():
        chart.line(xs, [cutoff[name] for cutoff in cutoffs for _ in range(2)], kind, name)
    _offer(chart, figures, [(each["threshold"], each["recall"] or 0.0, each) for each in cutoffs], link)
    return chart.figure(
        f"A row is flagged where its probability of {positive} is at least the threshold.",
        f"Recall is the share of {positive} that is flagged, and precision the share of flags that are {positive}.",
    )


def roc(evaluation: Any, link: Callable[[float], str] | None = None) -> Html | None:
    figures = members(evaluation)
    if not (cutoffs := _rows(figures, "cutoffs")) or figures["auc"] is None:
        return None
    positive, others = _watched(figures), 1 - figures["observed"]
    points = [(each["flagged"] * (1 - (each["precision"] or 0)) / others, each["recall"], each) for each in cutoffs]
    axes = (Axis(0, 1, title, is_share=True) for title in ("False positive rate", "Recall"))
    chart = Chart("The ROC curve", *axes)
    chart.line([0, 1], [0, 1], "faint dotted")
    chart.line([0, *(x for x, _, _ in points), 1], [0, *(y for _, y, _ in points), 1])
    _offer(chart, figures, points, link)
    error = "" if figures["auc_se"] is None else f" ± {figure(figures['auc_se'], 2)}"
    return chart.figure(
        f"AUC {figure(figures['auc'], 3)}{error}, KS {figure(figures['ks'], 3)}.",
        f"Each threshold flags a share of {positive}, the recall, and a share of the rest. Chance is the diagonal.",
    )


def calibration(evaluation: Any) -> Html | None:
    figures = members(evaluation)
    if not (bins := _rows(figures, "calibration")):
        return None
    rates = [(each["predicted"], each["observed"], each["rows"]) for each in bins]
    if figures["positive"] is not None and figures["positive"] == figures["classes"][0]:  # the bins are of the second
        rates = [(1 - predicted, 1 - observed, rows) for predicted, observed, rows in reversed(rates)]
    xs, ys = [rate[0] for rate in rates], [rate[1] for rate in rates]
    top = min(1.1 * max(*xs, *ys), 1) or 1
    axes = (Axis(0, top, title, is_share=True) for title in ("Predicted", "Observed"))
    chart = Chart("Observed against predicted rates", *axes)
    chart.line([0, top], [0, top], "faint dotted")
    chart.line(xs, ys)
    chart.dots(xs, ys)
    text = "{}: predicted {}, observed {}".format
    chart.points([Point(x, y, text(counted(rows, "row"), percent(x), percent(y))) for x, y, rows in rates])
    return chart.figure(
        f"The rate of {_watched(figures)}, for rows grouped by their probability in steps of 10%.",
        "Above the diagonal, the model understates it.",
    )


def leaf_rates(evaluation: Any, link: Callable[[int], str] | None = None) -> Html | None:
    """Draw what each leaf predicted beside what its rows showed."""
    figures = members(evaluation)
    if not (listed := _rows(figures, "leaves")):
        return None
    largest = sorted(listed, key=lambda leaf: -leaf["rows"])[:MOST_LEAVES]
    leaves, is_rate = sorted(largest, key=lambda leaf: leaf["predicted"]), bool(figures["classes"])
    x_axis = Axis.of_names([f"#{leaf['node']}" for leaf in leaves], "Leaf, in the order of their predictions")
    reach = [leaf[name] for leaf in leaves for name in ("predicted", "observed", "low", "high")]
    chart = Chart("Observed and predicted, by leaf", x_axis, Axis.around(reach + [0.0] * is_rate, is_share=is_rate))
    chart.dots(range(len(leaves)), [leaf["predicted"] for leaf in leaves], "ink hollow", "predicted")
    for misses, kind, name in (False, "accent", "observed"), (True, "bad", "observed, away from the prediction"):
        if group := {x: leaf for x, leaf in enumerate(leaves) if is_off(leaf) == misses}:
            lows, highs, means = ([leaf[key] for leaf in group.values()] for key in ("low", "high", "observed"))
            chart.intervals(list(group), lows, highs, kind)
            chart.dots(list(group), means, kind, name)

    def point(x: int, leaf: Figures) -> Point:
        write = percent if is_rate else figure
        text = f"Node {leaf['node']}, {counted(leaf['rows'], 'row')}: predicted {write(leaf['predicted'])}"
        text += f", observed {write(leaf['observed'])}"
        text += "" if leaf["low"] is None else f" ({write(leaf['low'])} to {write(leaf['high'])})"
        return Point(x, leaf["observed"], text, link(leaf["node"]) if link else None)

    chart.points([point(x, leaf) for x, leaf in enumerate(leaves)])
    share = sum(leaf["rows"] for leaf in leaves) / figures["rows"]
    return chart.figure(
        f"The {f'rate of {_watched(figures)}' if is_rate else 'mean'} in each leaf, with its 95% interval.",
        "By chance alone, one interval in twenty misses the prediction.",
        f"Drawn: the largest {counted(len(leaves), 'leaf', 'leaves')}, with {percent(share)} of the rows."
        * (share < 1),
    )


def curve(evaluation: Any) -> Html | None:
    """Draw every step's score on the evaluation's rows."""
    figures = members(evaluation)
    if len(steps := _rows(figures, "steps")) < 2:
        return None
    leaves, scores, errors = ([step[name] or 0 for step in steps] for name in ("leaves", "score", "se"))
    scored = StepScores(full_name(figures["metric"]), leaves, scores, errors)
    about = f"The {scored.name} of each step on these {counted(figures['rows'], 'row')}."
    return pruning_curve(scored, members(figures["subtree"])["step"], {figures["best_step"]: ["minimum"]}, about)


def typed_thresholds(evaluation: Any) -> dict[float, str]:
    """Round each cut-off's threshold so that, typed back, it flags the same rows."""
    exact = [cutoff["threshold"] for cutoff in _rows(members(evaluation), "cutoffs")]
    return {
        threshold: number_within(max(nextafter(below, inf), 0), nextafter(threshold, inf), near_end=True)
        for threshold, below in pairwise([*exact, -1.0])
    }


def is_off(leaf: Figures) -> bool:
    """Say whether a leaf's prediction is outside the interval of what was observed."""
    return leaf["low"] is not None and not leaf["low"] <= leaf["predicted"] <= leaf["high"]


def members(record: Any) -> Figures:
    return record if isinstance(record, Mapping) else vars(record)


def _rows(figures: Figures, name: str) -> list[Figures]:
    return list(map(members, figures.get(name) or ()))


def _watched(figures: Figures) -> str:
    return "the likeliest class" if figures["positive"] is None else clipped(shown(figures["positive"]), 40)


def _offer(
    chart: Chart, figures: Figures, points: list[tuple[float, float, Figures]], link: Callable[[float], str] | None
) -> None:
    """Let the pointer read and pick each cut-off, and ring the evaluation's own."""
    typed = typed_thresholds(figures)

    def point(x: float, y: float, cutoff: Figures) -> Point:
        rates = ", ".join(f"{name} {percent(cutoff[name])}" for name in _TRADE_OFF if cutoff[name] is not None)
        return Point(x, y, f"Threshold {typed[cutoff['threshold']]}: {rates}", link and link(cutoff["threshold"]))

    chart.points([point(*each) for each in points], dotted=len(points) <= 40)
    for x, y, cutoff in points:
        if cutoff["threshold"] == members(figures["subtree"])["threshold"]:
            chart.ring(x, y)
