"""An axis: where a value stands along it, in percent, and the round values to write beside it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from math import ceil, floor, isfinite, log, log10
from typing import Any, Self

LOG_RATIO = 12  # with `may_be_log`, an axis whose ends differ by more is logarithmic
_MOST_NAMES, _LETTERS = 20, 56  # how many names an axis writes at most, and how many letters they may add up to
_PREFIXES = ((1e9, "G"), (1e6, "M"), (1e3, "k"))


@dataclass(frozen=True)
class Axis:
    low: float
    high: float
    title: str = ""
    is_log: bool = False
    is_share: bool = False  # its values are written as percentages
    is_whole: bool = False
    names: Sequence[str] = ()  # of the values 0, 1, 2 and so on

    @classmethod
    def around(cls, values: Iterable[float | None], title: str = "", *, may_be_log: bool = False, **kind: Any) -> Self:
        known = [float(value) for value in values if value is not None and isfinite(value)] or [0.0]
        low, high = min(known), max(known)
        if low == high:
            low, high = (low - abs(low), high + abs(low)) if low else (0.0, 1.0)
        return cls(low, high, title, may_be_log and low > 0 and high / low > LOG_RATIO, **kind)

    @classmethod
    def of_names(cls, names: Sequence[str], title: str = "") -> Self:
        return cls(-0.5, max(len(names), 1) - 0.5, title, names=names)

    def place(self, value: float) -> float:
        ends = self.low, min(max(float(value), self.low), self.high), self.high
        low, value, high = map(log, ends) if self.is_log else ends
        return round(2 + 96 * (value - low) / (high - low), 2)

    def ticks(self) -> list[tuple[float, str]]:
        """Return a few values, each as its place and its text."""
        if self.names:
            room = max(min(_MOST_NAMES, _LETTERS // (max(map(len, self.names)) + 1)), 1)
            return [(self.place(at), self.names[at]) for at in range(0, len(self.names), ceil(len(self.names) / room))]
        values = self._round_values()
        return [(self.place(value), self._text(value)) for value in values if self.low <= value <= self.high]

    def _round_values(self) -> list[float]:
        if self.is_log:
            powers = range(floor(log10(self.low)), ceil(log10(self.high)) + 1)
            multiples = (1, 2, 5) if len(powers) <= 4 else (1,)
            return [each * 10.0**power for power in powers[:: ceil(len(powers) / 8)] for each in multiples]
        rough = max((self.high - self.low) / 7, self.is_whole)
        spacing = next(size for each in (1, 2, 5, 10) if (size := each * 10.0 ** floor(log10(rough))) >= rough)
        return [spacing * index for index in range(ceil(self.low / spacing), floor(self.high / spacing) + 1)]

    def _text(self, value: float) -> str:
        if self.is_share:
            return f"{100 * value:.6g}%"
        size, prefix = next((each for each in _PREFIXES if each[0] <= abs(value) < 1e12), (1, ""))
        return f"{value / size:.9g}{prefix}"
