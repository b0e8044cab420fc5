"""What the monitor answers."""

from dataclasses import dataclass
from typing import Literal

from cart_engine import Drift
from cart_engine.analysis.backtest import LiveScores
from cart_engine.analysis.stability import Status
from cart_service.monitoring.periods import Period
from cart_service.registry.records import Side, Time


@dataclass(frozen=True)
class SubtreeRecord:
    """What one subtree decided from the period of `since` to that of `until`, and what came of it.

    `drift` and `outcomes` are null where there are none to judge, or too few for the caller's role. `step` is null for
    the decisions of a version that are only counted.
    """

    since: Time
    until: Time
    version: int
    step: int | None
    threshold: float | None
    side: Side | None
    decisions: int
    without_outcome: int
    drift: Drift | None
    outcomes: LiveScores | None


@dataclass(frozen=True)
class CurrentRecord(SubtreeRecord):
    """The subtree that serves, with every step's live score. Its `drift` is that of the periods from `drift_since`."""

    drift_since: Time
    cv_score: float | None
    cv_se: float | None


@dataclass(frozen=True)
class Recommendation:
    """What to do next. With `change_step`, `step` is the one to promote."""

    action: Literal["keep", "change_step", "retrain", "wait"]
    text: str
    step: int | None = None


@dataclass(frozen=True)
class Monitoring:
    """How an alias has done. `periods` has an entry for each subtree in each period, oldest first.

    `subtrees` adds those up. `unmatched_outcomes` counts all that were ever posted for the model and found no decision.
    """

    model: str
    alias: str
    period: Period
    decisions: int
    without_outcome: int
    unmatched_outcomes: int
    status: Status
    recommendation: Recommendation
    current: CurrentRecord | None
    subtrees: list[SubtreeRecord]
    periods: list[SubtreeRecord]
    notes: list[str]
