"""What a model remembers of its training rows, to measure drift against: how many fell in each bin of each feature."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

_DECILES = np.arange(1, 10)


@dataclass(frozen=True, eq=False)
class Histogram:
    """Bin i holds the numbers above `edges[i - 1]` and up to `edges[i]`. A category has no edges, and a bin a level."""

    edges: np.ndarray
    counts: np.ndarray

    @classmethod
    def of_deciles(cls, distinct: np.ndarray, counts: np.ndarray) -> "Histogram":
        """Bin rising values, given with their counts. A value that spans deciles, such as a usual 0, is a bin alone."""
        if not len(distinct):
            return cls(np.empty(0), np.zeros(1, np.int64))
        up_to, last = counts.cumsum(), len(distinct) - 1
        places = up_to.searchsorted(_DECILES * up_to[-1] / 10).tolist()
        alone = [place for place in places if place == last or places.count(place) > 1]
        ends = sorted({*places, *(place - 1 for place in alone if place), last})
        return cls(distinct[ends[:-1]], np.add.reduceat(counts, [0, *(end + 1 for end in ends[:-1])]))

    def count(self, values: np.ndarray, by_level: bool = False) -> np.ndarray:
        """Count encoded values into the same bins, leaving out the missing ones."""
        present = ~np.isnan(values)
        if by_level:
            return np.bincount(values[present].astype(np.intp), minlength=len(self.counts))
        # A pass for each of so few edges is several times as fast as a search for each value.
        return np.diff([0, *(np.count_nonzero(values <= edge) for edge in self.edges), np.count_nonzero(present)])


@dataclass(frozen=True, eq=False)
class Profile:
    rows: int
    histograms: Sequence[Histogram]  # one a feature; the rows that it does not count lacked a value
    answers: Sequence[Histogram] = ()  # one a step, of a forest that was scored out of bag and has at most two classes
