"""The one chart that all others are made of. Places are in percent, so it fits any width and its text never shrinks."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby, pairwise
from typing import NamedTuple

from cart_engine.charts.axes import Axis
from cart_engine.charts.markup import Html, tag
from cart_engine.wording import clipped

Values = Sequence[float | None]  # None breaks the line

MOST_MARKS = 8
_HEIGHT, _BELOW, _LANE = 220, 24, 17  # in pixels: the plot, its ticks, and one line of text
_LETTER = 7  # about the width of a digit, in pixels
_NARROW_LETTERS = 30  # when the ticks add up to more, a narrow chart writes every other one


class Point(NamedTuple):
    """What the pointer finds near a place along the x axis."""

    x: float
    y: float
    text: str
    link: str | None = None


class Chart:
    """Layers are drawn in the order given. A `kind` is a tone (accent, good, warn, bad, alias, faint), and maybe
    `dashed` or `dotted`, which tell lines apart without colour. A layer with a `name` is in the legend.
    """

    def __init__(self, title: str, x: Axis, y: Axis) -> None:
        self.title, self.x, self.y = title, x, y
        self._layers: list[Html] = []
        self._marks: list[tuple[float, float, str, str]] = []
        self._legend: list[Html] = []

    def line(self, xs: Sequence[float], ys: Values, kind: str = "accent", name: str = "") -> None:
        for run in _runs(xs, ys):
            # A second point on the first makes a dot of a value that has no neighbour.
            self._stretched(tag("polyline", class_=f"line {kind}", points=self._path(run * (2 if len(run) < 2 else 1))))
        self._name(name, tag("line", class_=f"line {kind}", x1=1, x2=21, y1=5, y2=5))

    def band(self, xs: Sequence[float], lows: Values, highs: Values, kind: str = "accent") -> None:
        for below, above in zip(_runs(xs, lows), _runs(xs, highs), strict=True):
            self._stretched(tag("polygon", class_=f"band {kind}", points=self._path(above + below[::-1])))

    def rule(self, y: float, kind: str = "warn", name: str = "") -> None:
        """Draw a dashed line across the chart."""
        self._layers.append(tag("line", class_=f"rule {kind}", x2="100%", y1=self._y(y), y2=self._y(y)))
        self._name(name, tag("line", class_=f"rule {kind}", x2=22, y1=5, y2=5))

    def bars(self, xs: Sequence[float], lows: Values, highs: Values, kind: str = "accent", name: str = "") -> None:
        """Draw bars along an axis of names."""
        width = min(0.7 * 96 / (self.x.high - self.x.low), 12)
        for x, low, high in zip(xs, lows, highs, strict=True):
            if low is not None and high is not None:
                left, height = self.x.place(x) - width / 2, self.y.place(high) - self.y.place(low)
                size = {"width": f"{width:.2f}%", "height": f"{height:.2f}%"}
                self._layers.append(tag("rect", class_=f"bar {kind}", x=f"{left:.2f}%", y=self._y(high), **size))
        self._name(name, tag("rect", class_=f"bar {kind}", x=6, width=10, height=10))

    def dots(self, xs: Sequence[float], ys: Values, kind: str = "accent", name: str = "") -> None:
        """Draw dots, which the kind `hollow` leaves open."""
        for x, y in zip(xs, ys, strict=True):
            if y is not None:
                self._layers.append(self._circle(f"dot {kind}", x, y, 3.2))
        self._name(name, tag("circle", class_=f"dot {kind}", cx=11, cy=5, r=3.2))

    def intervals(self, xs: Sequence[float], lows: Values, highs: Values, kind: str = "accent") -> None:
        for x, low, high in zip(xs, lows, highs, strict=True):
            if low is not None and high is not None:
                ends = {"x1": self._x(x), "x2": self._x(x), "y1": self._y(low), "y2": self._y(high)}
                self._layers.append(tag("line", class_=f"interval {kind}", **ends))

    def ring(self, x: float, y: float) -> None:
        """Show which point is chosen."""
        self._layers.append(self._circle("chosen", x, y, 8))

    def mark(self, x: float, y: float, text: str, kind: str = "alias") -> None:
        """Name a point, on a line of its own above the plot."""
        self._marks.append((x, y, clipped(text, 40), kind))

    def points(self, points: Sequence[Point], dotted: bool = False) -> None:
        """Give each point, from left to right, the strip around it: for its text on hover, and its link."""
        places = [self.x.place(point.x) for point in points]
        borders = pairwise([0.0, *((a + b) / 2 for a, b in pairwise(places)), 100.0])
        for point, (left, right) in zip(points, borders, strict=False):
            strip = tag("rect", x=f"{left:.2f}%", width=f"{right - left:.2f}%", height="100%")
            content = tag("title", point.text), strip, self._circle(None, point.x, point.y, 2.2)
            link = {"href": point.link, "tabindex": -1} if point.link else {}
            self._layers.append(tag("a" if link else "g", *content, class_="point" + " shown" * dotted, **link))

    def figure(self, *caption: str, kind: str = "") -> Html:
        """Finish the chart, with sentences to stand under it."""
        marks, y_ticks = self._marks[:MOST_MARKS], self.y.ticks()
        y_title = self.y.title + " (log scale)" * self.y.is_log if self.y.title else ""
        top = _LANE * (len(marks) + bool(y_title)) + 8
        plot = tag(
            "svg",
            *self._grid(y_ticks),
            *self._layers,
            *(self._mark(*mark, _LANE * (lane - len(marks)) + 9) for lane, mark in enumerate(marks)),
            y=top,
            width="100%",
            height=_HEIGHT,
        )
        is_wide = _LETTER * max((len(text) for _, text in y_ticks), default=0) > 44
        drawing = tag(
            "svg",
            tag("text", y_title, x=-72 if is_wide else -46, y=11) if y_title else None,
            plot,
            class_="wide-ticks" if is_wide else None,
            width="100%",
            height=top + _HEIGHT + _BELOW + _LANE * bool(self.x.title),
            role="group" if "<a " in plot else "img",  # an image may hold no links
            aria_label=self.title,
        )
        legend = tag("ul", *self._legend, class_="legend") if self._legend else None
        words = " ".join(filter(None, caption))
        return tag("figure", drawing, legend, tag("figcaption", words) if words else None, class_=f"chart {kind}")

    def _grid(self, y_ticks: list[tuple[float, str]]) -> Iterator[Html]:
        for place, text in y_ticks:
            y = f"{100 - place:.2f}%"
            yield tag("line", class_="grid", x2="100%", y1=y, y2=y)
            yield tag("text", text, x=-8, y=y, dy=4, text_anchor="end")
        yield tag("line", class_="axis", x2="100%", y1="100%", y2="100%")
        x_ticks = self.x.ticks()
        is_crowded = sum(len(text) + 1 for _, text in x_ticks) > _NARROW_LETTERS
        for index, (place, text) in enumerate(x_ticks):
            x, minor = f"{place}%", "minor" if is_crowded and index % 2 else None
            yield tag("line", class_="axis", x1=x, x2=x, y1=_HEIGHT, y2=_HEIGHT + 4)
            anchor = "end" if place > 100 - len(text) else "middle"  # the last must not leave the chart
            yield tag("text", text, class_=minor, x=x, y=_HEIGHT + 18, dx=8 * (anchor == "end"), text_anchor=anchor)
        if self.x.title:
            title = self.x.title + " (log scale)" * self.x.is_log
            yield tag("text", title, x="50%", y=_HEIGHT + 18 + _LANE + 2, text_anchor="middle")

    def _mark(self, x: float, y: float, text: str, kind: str, height: int) -> Html:
        place = self.x.place(x)
        anchor = "start" if place < 30 else "end" if place > 70 else "middle"
        return tag(
            "g",
            tag("line", x1=self._x(x), x2=self._x(x), y1=height + 4, y2=self._y(y)),
            self._circle(None, x, y, 4),
            tag("text", text, x=self._x(x), y=height, text_anchor=anchor),
            class_=f"mark {kind}",
        )

    def _name(self, name: str, sample: Html) -> None:
        if name:
            self._legend.append(tag("li", tag("svg", sample, width=22, height=10, aria_hidden="true"), name))

    def _stretched(self, shape: Html) -> None:
        """A list of points cannot be in percent, so it gets a square of 100 by 100 that is stretched over the plot."""
        self._layers.append(tag("svg", shape, viewBox="0 0 100 100", preserveAspectRatio="none"))

    def _path(self, points: Iterable[tuple[float, float]]) -> str:
        return " ".join(f"{self.x.place(x)},{100 - self.y.place(y):.2f}" for x, y in points)

    def _circle(self, kind: str | None, x: float, y: float, radius: float) -> Html:
        return tag("circle", class_=kind, cx=self._x(x), cy=self._y(y), r=radius)

    def _x(self, value: float) -> str:
        return f"{self.x.place(value)}%"

    def _y(self, value: float) -> str:
        return f"{100 - self.y.place(value):.2f}%"


def _runs(xs: Sequence[float], ys: Values) -> list[list[tuple[float, float]]]:
    """Cut a series wherever a value is missing."""
    groups = groupby(zip(xs, ys, strict=True), lambda point: point[1] is None)
    return [run for _, group in groups if (run := [(x, y) for x, y in group if y is not None])]
