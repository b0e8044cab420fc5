"""Is production still right? An alias's recorded decisions, judged period by period and in all."""

from dataclasses import dataclass, field, replace
from datetime import datetime
from itertools import islice
from operator import attrgetter

from cart_engine.analysis.drift import MAX_BINS
from cart_engine.analysis.evaluation import MAX_LEAVES
from cart_engine.wording import counted
from cart_service.contract.settings import PRODUCTION
from cart_service.errors import NotFound
from cart_service.monitoring import advice, drift, periods
from cart_service.monitoring.periods import Period
from cart_service.monitoring.records import CurrentRecord, Monitoring, SubtreeRecord
from cart_service.monitoring.tallying import MOST_SUBTREES, SubtreeId, Tallier, Tally
from cart_service.registry import aliases, policies
from cart_service.registry.decisions import outcomes, reading
from cart_service.registry.decisions.reading import Window
from cart_service.registry.evaluations import FEWEST_PRIVATE_ROWS, large_groups
from cart_service.registry.targets import Move
from cart_service.registry.values import timestamp
from cart_service.runtime.process import Runtime

MOST_PERIODS = {"day": 92, "week": 105, "month": 120}  # the latest of a window
RECENT_DECISIONS = 1_000  # a period that has only begun shows no drift, so "recent" goes back until it has so many
_LEAVES_A_PERIOD = 50
_MOST_STUDIED = 200  # the most subtrees in a window, since each has its totals in memory


@dataclass(frozen=True)
class Asked:
    """The window holds whole periods: those of `since` and `until`, and all between."""

    alias: str = PRODUCTION
    period: Period = "month"
    since: datetime | None = None
    until: datetime | None = None
    version: int | None = None


@dataclass
class _Span:
    """Totals over periods, which are added from the newest back."""

    since: datetime
    until: datetime
    tally: Tally = field(default_factory=Tally)

    def add(self, earlier: "_Span") -> None:
        self.since, self.tally = earlier.since, self.tally + earlier.tally


def monitor(runtime: Runtime, model: str, asked: Asked, *, may_read_rows: bool) -> Monitoring:
    db, policy = runtime.db, policies.get(runtime.db, model)
    everything = Window(model, alias=asked.alias)
    span = reading.span(db, everything)
    move, starts = _move_in_force(runtime, model, asked.alias, has_decisions=bool(span)), _starts(asked, span)
    with runtime.analysis():
        review = _Review(Tallier(runtime, replace(everything, since=min(starts, default=None))), may_read_rows)
        for start in starts[: MOST_PERIODS[asked.period]]:
            review.add(replace(everything, since=start, until=periods.end_of(asked.period, start)), asked.version)
        current, subtrees, notes = review.current(move), review.subtrees(), review.notes()
    if len(starts) > MOST_PERIODS[asked.period]:
        latest = counted(MOST_PERIODS[asked.period], asked.period)
        notes.append(f"These are the latest {latest}. For earlier ones, give `until` or a longer `period`.")
    if span and not policy.record:
        notes.append("Recording is off, so later decisions are not counted.")
    return Monitoring(
        model=model,
        alias=asked.alias,
        period=asked.period,
        decisions=sum(each.decisions for each in subtrees),
        without_outcome=sum(each.without_outcome for each in subtrees),
        unmatched_outcomes=outcomes.totals(db, model).unmatched,
        status=current.drift.status if current and current.drift else "unknown",
        recommendation=advice.recommend(current, move if asked.version is None else None, policy.record),
        current=current,
        subtrees=subtrees,
        periods=review.records[::-1],
        notes=notes,
    )


def _move_in_force(runtime: Runtime, model: str, alias: str, has_decisions: bool) -> Move | None:
    """Return None for an alias that has been removed, whose decisions can still be monitored."""
    try:
        return aliases.get(runtime.db, model, alias)
    except NotFound:
        if has_decisions:
            return None
        raise


def _starts(asked: Asked, span: tuple[datetime, datetime] | None) -> list[datetime]:
    """Return the starts of the window's periods that may have decisions: the newest, and one more than is shown."""
    if span is None:
        return []
    first, last = max(span[0], asked.since or span[0]), min(span[1], asked.until or span[1])
    if (first - last).days > 31:  # the window is empty, and finding a period in the year 1 or 9999 could overflow
        return []
    return list(islice(periods.starts_between(asked.period, first, last), MOST_PERIODS[asked.period] + 1))


class _Review:
    """Takes the periods from the newest back. It keeps each period's figures, but only the sum of their totals."""

    def __init__(self, tallier: Tallier, may_read_rows: bool) -> None:
        self._tallier, self._may_read_rows = tallier, may_read_rows
        self.records: list[SubtreeRecord] = []
        self._totals: dict[SubtreeId, _Span] = {}
        self._recent: dict[SubtreeId, _Span] = {}  # of the champions, whether or not they had a challenger

    def add(self, period: Window, version: int | None) -> None:
        assert period.since and period.until
        found = self._tallier.tally(period)
        for who, tally in sorted(found.items(), key=lambda pair: (pair[0].side != "challenger", pair[1].decisions)):
            if version not in (None, who.version):
                continue
            if who not in self._totals and len(self._totals) >= _MOST_STUDIED:
                who, tally = SubtreeId(who.version, None, None, who.side), tally.only_counted()
            span = _Span(period.since, period.until, self._shown(tally))
            self.records.append(self._record(who, span, _LEAVES_A_PERIOD * self._may_read_rows))
            self._totals.setdefault(who, _Span(span.since, span.until)).add(span)
            if who.side != "challenger" and who.step is not None:
                recent = self._recent.setdefault(who._replace(side=None), _Span(span.since, span.until))
                if recent.tally.decisions < RECENT_DECISIONS:
                    recent.add(span)

    def subtrees(self) -> list[SubtreeRecord]:
        """List them by their last period, the newest first, and a champion before its challenger."""
        records = [self._record(who, span, MAX_LEAVES) for who, span in reversed(self._totals.items())]
        return sorted(records, key=lambda each: each.until, reverse=True)

    def current(self, move: Move | None) -> CurrentRecord | None:
        """Judge the subtree that the alias points at, or if that has no decisions the latest champion."""
        if not self._recent:
            return None
        target = (move.version, move.subtree.step, move.subtree.threshold) if move and move.subtree else (0, 0, 0)

        def rank(who: SubtreeId) -> tuple[bool, bool, datetime, int]:
            return who[:3] == target, who[:2] == target[:2], self._recent[who].until, self._recent[who].tally.decisions

        who = max(self._recent, key=rank)
        spans = [span for side in (None, "champion") if (span := self._totals.get(who._replace(side=side)))]
        recent, study = self._recent[who], self._tallier.study(who)
        tally = replace(sum((span.tally for span in spans), Tally()), counts=recent.tally.counts)
        whole = _Span(min(span.since for span in spans), recent.until, tally)
        step = study.loaded.model.steps[who.step or 0] if study else None
        # Training's scores know no threshold, so the share of wrong answers under one has nothing to compare with.
        is_alike = study and (who.threshold is None or study.loaded.model.loss.metric not in ("error", "cost"))
        return CurrentRecord(
            **vars(self._record(who, whole, MAX_LEAVES, in_detail=True)),
            drift_since=timestamp(recent.since),
            cv_score=step.cv_score if step and is_alike else None,
            cv_se=step.cv_se if step and is_alike else None,
        )

    def notes(self) -> list[str]:
        profiles, totals = self._tallier.profiles, self._totals
        versions = {who.version for who in totals if who.step is not None}
        notes = [drift.no_profile(number) for number in sorted(versions & profiles.keys()) if not profiles[number]]
        for number in sorted(versions - profiles.keys()):
            notes.append(f"Version {number} has been purged, so its decisions are only counted.")
        if others := sum(span.tally.decisions for who, span in totals.items() if who.step is None):
            notes.append(
                f"Decisions that are only counted: {others:,}. At most {MOST_SUBTREES} steps and thresholds are "
                f"studied in a period, and {_MOST_STUDIED} in all."
            )
        if unscored := sum(span.tally.unscored for span in totals.values()):
            notes.append(
                f"Outcomes that are not scored: {unscored:,}. Their version has another target or other classes, "
                "needs an exposure that they lack, or is only counted."
            )
        return notes

    def _shown(self, tally: Tally) -> Tally:
        """Keep small groups out of every total, so that they cannot be had by subtraction either."""
        if self._may_read_rows:
            return tally
        counts = tally.counts if tally.decisions >= FEWEST_PRIVATE_ROWS else tally.counts[:0]
        sums = tally.sums if tally.with_outcome - tally.unscored >= FEWEST_PRIVATE_ROWS else tally.sums[:0]
        return replace(tally, counts=counts, sums=sums)

    def _record(self, who: SubtreeId, span: _Span, most_leaves: int, in_detail: bool = False) -> SubtreeRecord:
        tally, study, moved, live = span.tally, self._tallier.study(who), None, None
        if study and len(tally.counts):
            moved = study.meter.judge(tally.counts, MAX_BINS * in_detail)
            moved = moved if self._may_read_rows else drift.without_small_bins(moved)
        if study and len(tally.sums):
            live = study.backtest.judge(tally.sums, most_leaves, with_steps=in_detail)
            live = live if self._may_read_rows else replace(live, leaves=large_groups(live.leaves, attrgetter("rows")))
        return SubtreeRecord(
            since=timestamp(span.since),
            until=timestamp(span.until),
            **who._asdict(),
            decisions=tally.decisions,
            without_outcome=tally.decisions - tally.with_outcome,
            drift=moved,
            outcomes=live,
        )
