"""Lays out a pruning sequence as a curve of score against size. Places are in percent, so it fits any width."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import pairwise
from math import ceil, floor, log10

import numpy as np

from cart_engine import Step, Steps
from cart_service.contract.sequence import names_by_step, thin

MOST_POINTS = 160
NEAR_ERRORS = 5  # "near the minimum" is within so many standard errors of it
LOG_RATIO = 12  # an axis whose ends differ by more is logarithmic
_PREFIXES = ((1e9, "G"), (1e6, "M"), (1e3, "k"))

Marks = Mapping[int, list[str]]  # what to write beside a step


@dataclass(frozen=True)
class Point:
    """A step's place. The pointer picks it anywhere from `left` to `right`."""

    step: Step
    x: float
    y: float
    left: float
    right: float


@dataclass(frozen=True)
class Curve:
    points: dict[int, Point]  # by step, from left to right
    line: str
    band: str | None
    one_se: float | None
    x_axis: "Axis"
    y_axis: "Axis"
    is_thinned: bool


@dataclass(frozen=True)
class Axis:
    low: float
    high: float
    is_log: bool

    @classmethod
    def around(cls, low: float, high: float) -> "Axis":
        if low == high:
            return cls(low - (abs(low) or 1), high + (abs(low) or 1), False)
        return cls(low, high, low > 0 and high / low > LOG_RATIO)

    def place(self, values: np.ndarray | float) -> np.ndarray:
        scale = np.log if self.is_log else np.asarray
        low, high = scale(self.low), scale(self.high)
        return np.round(2 + 96 * (scale(np.clip(values, self.low, self.high)) - low) / (high - low), 2)

    def ticks(self, whole: bool = False) -> list[tuple[float, str]]:
        """Return a few round values, each as its place and its text."""
        if self.is_log:
            powers = range(floor(log10(self.low)), ceil(log10(self.high)) + 1)
            multiples = (1, 2, 5) if len(powers) <= 4 else (1,)
            values = [each * 10.0**power for power in powers[:: ceil(len(powers) / 8)] for each in multiples]
        else:
            rough = max((self.high - self.low) / 7, whole)
            spacing = next(size for each in (1, 2, 5, 10) if (size := each * 10.0 ** floor(log10(rough))) >= rough)
            values = [spacing * index for index in range(ceil(self.low / spacing), floor(self.high / spacing) + 1)]
        return [(float(self.place(value)), _short(value)) for value in values if self.low <= value <= self.high]


def marks_of(steps: Steps, aliases: Mapping[str, int]) -> Marks:
    return names_by_step([("minimum", steps.cv_min), ("1-SE", steps.cv_1se), *aliases.items()])


def lay_out(steps: Steps, chosen: int, marked: Iterable[int], zoom: bool = False) -> Curve:
    """Draw the held-out score, or the training risk where there is none. `zoom` keeps to the minimum's surroundings."""
    leaves, best = steps.columns["leaves"], steps.cv_min
    scores = steps.columns["risk" if best is None else "cv_score"]
    errors = np.nan_to_num(steps.columns["cv_se"])
    span = np.arange(len(steps))
    if zoom and best is not None:
        near = np.flatnonzero(scores <= scores[best] + NEAR_ERRORS * errors[best])
        span = span[max(min(near[0] - 1, chosen), 0) : max(near[-1] + 1, chosen) + 1]
    x_axis = Axis.around(float(leaves[span[-1]]), float(leaves[span[0]]))
    kept = np.flatnonzero(np.isin(span, [chosen, *marked])).tolist()
    drawn = span[thin(leaves[span].tolist(), MOST_POINTS, kept)][::-1]

    lower, upper = np.maximum(scores[drawn] - errors[drawn], 0), scores[drawn] + errors[drawn]
    y_axis = Axis.around(float(lower.min()), float(upper.max()))
    xs = x_axis.place(leaves[drawn]).tolist()
    ys, floors, ceilings = (np.round(100 - y_axis.place(each), 2).tolist() for each in (scores[drawn], lower, upper))
    borders = pairwise([0.0, *(round((a + b) / 2, 2) for a, b in pairwise(xs)), 100.0])
    places = zip(drawn.tolist(), xs, ys, borders, strict=True)
    return Curve(
        points={step: Point(steps[step], x, y, *border) for step, x, y, border in places},
        line=_path(xs, ys),
        band=None if best is None else _path(xs + xs[::-1], ceilings + floors[::-1]),
        one_se=None if best is None else 100 - float(y_axis.place(scores[best] + errors[best])),
        x_axis=x_axis,
        y_axis=y_axis,
        is_thinned=len(drawn) < len(span),
    )


def _path(xs: list[float], ys: list[float]) -> str:
    return " ".join(f"{x},{y}" for x, y in zip(xs, ys, strict=True))


def _short(value: float) -> str:
    size, prefix = next((each for each in _PREFIXES if each[0] <= abs(value) < 1e12), (1, ""))
    return f"{value / size:.6g}{prefix}"
