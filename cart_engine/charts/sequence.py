"""Which steps of a long pruning sequence a reader is shown, and what is written beside them."""

from bisect import bisect_right
from collections.abc import Iterable, Mapping, Sequence
from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal
from math import inf, nextafter
from operator import neg
from typing import Any

Marks = Mapping[int, list[str]]  # what to write beside a step

_RULES = {"cv_min": "minimum", "cv_1se": "1-SE", "cv_paired": "paired"}


def tone_of(names: Sequence[str]) -> str:
    """Return the colour for a step's marks. Any name but a rule's is an alias."""
    return "good" if "minimum" in names else "warn" if "1-SE" in names or "paired" in names else "alias"


def names_by_step(choices: Iterable[tuple[str, int | None]]) -> dict[int, list[str]]:
    """Gather the names of choices, such as aliases, under their steps in order."""
    names: dict[int, list[str]] = {}
    for name, step in choices:
        if step is not None:
            names.setdefault(step, []).append(name)
    return dict(sorted(names.items()))


def marks_of(steps: Any, aliases: Mapping[str, int]) -> Marks:
    """Name the steps that the rules choose among a model's `steps`, and those of the aliases."""
    return names_by_step([*((name, getattr(steps, rule)) for rule, name in _RULES.items()), *aliases.items()])


def thin(leaves: Sequence[int], most: int, marked: Iterable[int]) -> list[int]:
    """Pick about `most` steps: both ends, the marked ones, and sizes spread evenly on a log scale."""
    if len(leaves) <= most:
        return list(range(len(leaves)))
    kept, step = set(marked), len(leaves) - 1
    for room in range(max(most - 2 - len(kept), most // 2), 0, -1):
        kept.add(step)
        wanted = leaves[step] * (leaves[0] / leaves[step]) ** (1 / room)
        step = max(bisect_right(leaves, -wanted, hi=step, key=neg) - 1, 0)
    return sorted(kept | {0})


def number_within(start: float, end: float | None, *, near_end: bool = False) -> str:
    """Round one end of a step's interval inward, so that the number as printed selects this very step."""
    exact, rounding = (nextafter(end, -inf), ROUND_FLOOR) if near_end and end else (start, ROUND_CEILING)
    for digits in range(3, 17):
        rounded = float(Context(digits, rounding).create_decimal(Decimal(repr(exact))))
        if start <= rounded and (end is None or rounded < end):
            return f"{rounded:.0f}" if 10**digits <= rounded < 1e9 else f"{rounded:.{digits}g}"
    return repr(exact)
