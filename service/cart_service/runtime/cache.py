"""Versions in memory, ready to answer, in a cache that is bounded in bytes."""

import threading
from collections import OrderedDict
from contextlib import suppress
from functools import lru_cache, partial
from typing import Any

from cart_engine import Model, Subtree
from cart_service import tables
from cart_service.limits import Limits
from cart_service.registry import versions
from cart_service.registry.database import Database
from cart_service.registry.records import Choice, Version
from cart_service.registry.targets import Challenger, Target

# These estimate a loaded version's Python objects: the record, the reader and their look-up tables.
BYTES_PER_VERSION, BYTES_PER_FEATURE, BYTES_PER_LEVEL = 20_000, 2_000, 500

Key = tuple[str, int]  # a model and its version


def choice_of(subtree: Subtree, chosen_by: str | None = None) -> Choice:
    step = subtree.step
    figures = step.step, step.alpha_min, step.alpha_max, step.leaves, step.cv_score, step.cv_se
    return Choice(*figures, chosen_by or subtree.chosen_by, subtree.threshold)


def best_cv_score(model: Model) -> float | None:
    return None if model.steps.cv_min is None else model.steps[model.steps.cv_min].cv_score


def reader_for(model: Model, readings: dict[str, Any], limits: Limits) -> tables.RowReader:
    return tables.RowReader(model.features, readings, limits, model.knows_empty_rows)


class Loaded:
    """A version's model, with the reader that encodes rows as its training table was encoded."""

    def __init__(self, version: Version, model: Model, limits: Limits) -> None:
        self.version = version
        self.model = model
        self.reader = reader_for(model, version.readings, limits)
        levels = sum(len(feature.levels) for feature in model.features)
        self._object_bytes = BYTES_PER_VERSION + BYTES_PER_FEATURE * len(model.features) + BYTES_PER_LEVEL * levels

        @lru_cache(maxsize=32)
        def pick(chosen_by: str | None = None, **selector: Any) -> tuple[Subtree, Choice]:
            subtree = model.subtree(**selector)
            model.trees.hot(subtree.limits)  # read the step now, so that none is chosen that cannot answer
            return subtree, choice_of(subtree, chosen_by)

        self.pick = pick

    @property
    def nbytes(self) -> int:
        return self.model.nbytes + self._object_bytes


class ModelCache:
    """Drops the least recently used versions first. A forest grows as more of it is used."""

    def __init__(self, db: Database, limits: Limits) -> None:
        self._db, self._limits = db, limits
        self._loaded: OrderedDict[Key, Loaded] = OrderedDict()
        self._lock = threading.Lock()
        # Threads that want one version load it once, and seldom hold up those that want another.
        self._loading = [threading.Lock() for _ in range(16)]
        self._sizes: dict[Key, int] = {}
        self.nbytes = 0

    def get(self, model: str, version: int) -> Loaded:
        key = model, version
        with suppress(KeyError):
            self._loaded.move_to_end(key)
            return self._loaded[key]
        with self._loading[hash(key) % len(self._loading)]:
            return self._loaded.get(key) or self._load(model, version)

    def ready(self, model: str, side: Target | Challenger) -> None:
        """Load what one side of an alias would answer with, or say why it cannot."""
        self.get(model, side.version).pick(step=side.step)

    def _load(self, model: str, version: int) -> Loaded:
        key, record = (model, version), versions.get(self._db, model, version)
        loaded = Loaded(record, versions.load(self._db, record, partial(self._make_room, key)), self._limits)
        self._loaded[key] = loaded
        self._make_room(key)
        return loaded

    def _make_room(self, key: Key) -> None:
        """Count a version anew, and drop others to fit it. It stays even if it alone is past the bound."""
        size = loaded.nbytes if (loaded := self._loaded.get(key)) else 0
        with self._lock:
            if key not in self._loaded:  # it was dropped, and is still answering a request
                return
            self.nbytes += size - self._sizes.get(key, 0)
            self._sizes[key] = size
            for other in list(self._loaded) if self.nbytes > self._limits.model_cache_bytes else ():
                if other != key and self.nbytes > self._limits.model_cache_bytes:
                    del self._loaded[other]
                    self.nbytes -= self._sizes.pop(other, 0)
