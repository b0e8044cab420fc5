"""Reduce a period's decisions to totals that add up, a batch at a time, and store them for the next request."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any, NamedTuple

import numpy as np
import orjson
import pyarrow as pa
import pyarrow.compute as pc
import safetensors.numpy

import cart_engine
from cart_engine import InputError
from cart_engine.analysis.backtest import Backtest
from cart_engine.analysis.drift import DriftMeter
from cart_engine.data.novelty import unseen_levels
from cart_engine.data.profile import Profile
from cart_service import tables
from cart_service.errors import StorageFull, Unavailable
from cart_service.monitoring import drift
from cart_service.monitoring.periods import INSTANT
from cart_service.registry import models
from cart_service.registry.decisions import reading, tallies
from cart_service.registry.decisions.reading import Decisions, Window
from cart_service.registry.records import Side
from cart_service.runtime.cache import Loaded
from cart_service.runtime.process import Runtime

MOST_SUBTREES = 20  # studied in one period. Callers that pick their own thresholds could make any number.
_NO_THRESHOLD = -1.0


class SubtreeId(NamedTuple):
    """The subtree that gave some decisions. With no step, it stands for all of a version's that are not studied."""

    version: int
    step: int | None
    threshold: float | None
    side: Side | None


@dataclass(frozen=True)
class Tally:
    """Totals over decisions of one subtree. An empty array stands for zeros."""

    decisions: int = 0
    with_outcome: int = 0
    unscored: int = 0  # of those with an outcome
    counts: np.ndarray = field(default_factory=lambda: np.empty(0))  # of a `DriftMeter`
    sums: np.ndarray = field(default_factory=lambda: np.empty(0))  # of a `Backtest`

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(*map(_added, vars(self).values(), vars(other).values()))

    def only_counted(self) -> "Tally":
        return Tally(self.decisions, self.with_outcome, self.with_outcome)


def _added(one: Any, other: Any) -> Any:
    return one + other if np.size(one) and np.size(other) else one if np.size(one) else other


Tallies = dict[SubtreeId, Tally]


class Study(NamedTuple):
    """The means to count a subtree's decisions, and to judge the totals."""

    loaded: Loaded
    meter: DriftMeter
    backtest: Backtest


class Tallier:
    """Tallies periods for one request about one model. The request must hold a turn among the analyses."""

    def __init__(self, runtime: Runtime, window: Window) -> None:
        self._runtime, self._model = runtime, window.model
        # The stamps are taken before any decision is read, so that a change in between makes them stale.
        self._contents = tallies.Contents(runtime.db, window)
        self._studies: dict[tuple[int, int, float | None], Study | None] = {}
        self.profiles: dict[int, Profile | None] = {}  # of the versions that could be loaded

    def study(self, who: SubtreeId) -> Study | None:
        if who.step is None:
            return None
        if (key := (who.version, who.step, who.threshold)) not in self._studies:
            # A study holds its model in memory, so only those of a champion and a challenger are kept.
            if len(self._studies) >= MOST_SUBTREES or len({who.version, *(each[0] for each in self._studies)}) > 2:
                self._studies.clear()
            self._studies[key] = self._new_study(*key)
        return self._studies[key]

    def tally(self, period: Window) -> Tallies:
        """Go on from the stored totals where they still hold, so that a request reads only what is new."""
        db, found = self._runtime.db, Tallies()
        if (ends := self._contents.ends(period)) is None or period.since is None:
            return found
        (settled, last), counted_until = ends, period.since - INSTANT
        stored = tallies.get(db, period)
        holds = stored and stored.until <= settled and stored.stamp == self._stamp(period, stored.until)
        if stored and holds and self._fits(earlier := _from_bytes(stored.data)):
            found, counted_until = earlier, stored.until
        if counted_until < settled:
            self._add(found, replace(period, since=counted_until + INSTANT, until=settled))
            with suppress(StorageFull, Unavailable):
                tallies.put(db, period, tallies.Stored(settled, self._stamp(period, settled), _to_bytes(found)))
        if settled < last:
            self._add(found, replace(period, since=max(settled + INSTANT, period.since), until=last))
        return found

    def _new_study(self, version: int, step: int, threshold: float | None) -> Study | None:
        if self._runtime.leases.read(models.resolve, self._model, str(version)).purged:
            return None
        loaded = self._runtime.cache.get(self._model, version)
        if version not in self.profiles:
            self.profiles[version] = drift.profile_of(self._runtime, loaded, has_turn=True)
        subtree = loaded.model.subtree(step=step, threshold=threshold)
        return Study(loaded, DriftMeter(subtree, self.profiles[version]), Backtest(subtree))

    def _stamp(self, period: Window, until: datetime) -> str:
        """The stamp names the release, since another one may lay its totals out in another way."""
        return f"{cart_engine.__version__} {self._contents.stamp(replace(period, until=until))}"

    def _fits(self, found: Tallies) -> bool:
        """Say whether stored totals still have the right bins. A version of release 0.1 loses its own with its rows."""
        return all(not (study := self.study(who)) or len(found[who].counts) == study.meter.size for who in found)

    def _add(self, found: Tallies, window: Window) -> None:
        for batch in reading.read(self._runtime.db, window):
            for who, decisions in _by_subtree(batch, found):
                found[who] = found.get(who, Tally()) + _tally(self.study(who), decisions)


def _by_subtree(batch: Decisions, found: Tallies) -> Iterator[tuple[SubtreeId, Decisions]]:
    """Split a batch by step and threshold. Once a period has its most subtrees, any others stay together."""
    source, steps = batch.source, batch.table["step"].to_numpy()
    thresholds = batch.table["threshold"].fill_null(_NO_THRESHOLD).to_numpy()
    side: Any = source.side
    left = np.ones(len(batch), bool)
    known = [who for who in found if (who.version, who.side) == (source.version, side) and who.step is not None]
    while left.any() and (known or len(found) < MOST_SUBTREES):
        first = int(left.argmax())
        threshold = None if thresholds[first] == _NO_THRESHOLD else float(thresholds[first])
        who = known.pop() if known else SubtreeId(source.version, int(steps[first]), threshold, side)
        own = (steps == who.step) & (thresholds == (_NO_THRESHOLD if who.threshold is None else who.threshold))
        if own.any():
            left &= ~own
            yield who, batch if own.all() else replace(batch, table=batch.table.filter(own))
    if left.any():
        yield SubtreeId(source.version, None, None, side), replace(batch, table=batch.table.filter(left))


def _tally(study: Study | None, decisions: Decisions) -> Tally:
    is_known = np.zeros(len(decisions), bool)
    for column in decisions.outcomes.values():
        is_known |= pc.is_valid(column).to_numpy()
    n_known = int(is_known.sum())
    if study is None:
        return Tally(len(decisions), n_known, n_known)
    batch = study.loaded.reader.read(tables.from_arrow(pa.table(decisions.inputs)))
    counted = Tally(len(decisions), n_known, n_known, study.meter.count(batch.matrix, unseen_levels(batch.warnings)))
    if not n_known:
        return counted
    places, labels = _labels(study.loaded, decisions)
    if not len(places):
        return counted
    try:
        sums = study.backtest.add_up(batch.matrix[places], **labels)
    except InputError:
        return counted
    return replace(counted, unscored=n_known - len(places), sums=sums)


def _labels(loaded: Loaded, decisions: Decisions) -> tuple[np.ndarray, dict[str, Any]]:
    """Return the decisions whose outcome this version can be scored on, and their labels."""
    readings, columns = loaded.version.readings, decisions.inputs | decisions.kept | decisions.outcomes
    needed = [name for name in (readings.get("target"), readings.get("exposure")) if name]
    if not needed or needed[0] not in decisions.outcomes or not all(name in columns for name in needed):
        return np.empty(0), {}
    places = np.flatnonzero(np.all([pc.is_valid(columns[name]).to_numpy() for name in needed], axis=0))
    table = {name: columns[name].take(places) for name in needed}
    if weight := readings.get("weight"):
        given = columns[weight].take(places) if weight in columns else pa.nulls(len(places), pa.float64())
        table.setdefault(weight, given.fill_null(pa.scalar(1.0).cast(given.type)))
    try:
        return places, loaded.reader.labels(tables.from_arrow(pa.table(table)))
    except InputError:
        return np.empty(0), {}


def _to_bytes(found: Tallies) -> bytes:
    heads = orjson.dumps([[*who, each.decisions, each.with_outcome, each.unscored] for who, each in found.items()])
    stored = {"heads": np.frombuffer(heads, np.uint8)}
    for place, each in enumerate(found.values()):
        stored |= {f"counts.{place}": each.counts, f"sums.{place}": each.sums}
    return safetensors.numpy.save(stored)


def _from_bytes(data: bytes) -> Tallies:
    stored = safetensors.numpy.load(bytes(data))
    return {
        SubtreeId(*head[:4]): replace(Tally(*head[4:]), counts=stored[f"counts.{place}"], sums=stored[f"sums.{place}"])
        for place, head in enumerate(orjson.loads(stored["heads"].tobytes()))
    }
