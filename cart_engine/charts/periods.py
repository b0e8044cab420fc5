"""Figures over days, weeks or months."""

from collections.abc import Callable, Mapping, Sequence
from itertools import chain, cycle

from cart_engine.charts.axes import Axis
from cart_engine.charts.chart import Chart, Point, Values
from cart_engine.charts.markup import Html
from cart_engine.wording import figure, percent

_LINES = ("accent", "alias dashed", "good dotted", "warn", "bad dashed", "faint dotted")
_BARS = ("accent", "faint", "alias", "good")
_MOST_DOTS = 40


def over_periods(
    title: str,
    periods: Sequence[str],
    *caption: str,
    lines: Mapping[str, Values] | None = None,
    bars: Mapping[str, Values] | None = None,
    band: tuple[Values, Values] | None = None,
    rules: Mapping[str, float] | None = None,
    shares: bool = False,
    from_zero: bool = True,
    link: Callable[[str], str] | None = None,
) -> Html:
    """Draw series by name, each with a value or None for every period. Bars are stacked.

    `band` has the lows and the highs around the first line. `rules` are at most two named levels, a warning and then
    an alarm. With `shares`, the values are written as percentages.
    """
    lines, bars, rules, xs = lines or {}, bars or {}, rules or {}, range(len(periods))
    floors: list[Values] = [[0.0] * len(periods)]
    for heights in bars.values():
        floors.append([(floor or 0) + (height or 0) for floor, height in zip(floors[-1], heights, strict=True)])
    reach = chain(*lines.values(), *(band or ()), rules.values(), *floors * bool(bars), [0.0] * from_zero)
    chart = Chart(
        title, Axis.of_names(periods), Axis.around(reach, is_share=shares, is_whole=bool(bars) and not shares)
    )
    for name, lows, highs, kind in zip(bars, floors, floors[1:], cycle(_BARS), strict=False):
        chart.bars(xs, lows, highs, kind, name)
    if band:
        chart.band(xs, *band)
    for (name, values), kind in zip(lines.items(), cycle(_LINES)):
        chart.line(xs, values, kind, name)
        if len(periods) <= _MOST_DOTS:
            chart.dots(xs, values, kind.split()[0])
    for (name, level), kind in zip(rules.items(), ("warn", "bad"), strict=False):
        chart.rule(level, kind, name)

    def point(at: int) -> Point:
        known = {name: value for name, values in {**lines, **bars}.items() if (value := values[at]) is not None}
        text = ", ".join(f"{name} {percent(value) if shares else figure(value)}" for name, value in known.items())
        height = next(iter(known.values()), chart.y.low)
        return Point(at, height, f"{periods[at]}: {text or 'nothing'}", link(periods[at]) if link else None)

    chart.points(list(map(point, xs)))
    return chart.figure(*caption)
