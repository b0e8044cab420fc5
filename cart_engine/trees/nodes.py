"""Nodes and splits in the user's own terms. They need no kernels, so the HTTP client can draw those that it gets."""

from dataclasses import dataclass
from typing import Any, Self

from cart_engine.data.columns import Label


@dataclass(frozen=True)
class Split:
    """A test that sends a row to one of a node's children, its branches.

    For a number or a date (in seconds since 1970), `x <= threshold` takes `low_branch` and the rest take the other.
    For a category, `branches[i]` lists the levels of branch i, and an unlisted level is not placed. A missing value
    takes `missing_branch`, or without one is not placed. A split with neither a threshold nor branches asks only
    whether the value is missing: those that are present take the first branch.
    """

    feature: str
    threshold: float | None
    low_branch: int | None
    branches: tuple[tuple[Label, ...], ...] | None
    agreement: float | None  # of a surrogate: the share of weight that it sends the way of the node's own split
    missing_branch: int | None = None

    @property
    def asks_if_missing(self) -> bool:
        return self.threshold is None and self.branches is None


@dataclass(frozen=True)
class Node:
    id: int  # the same at every step
    parent: int | None
    depth: int
    condition: str | None  # in words, what the parent's split asks of its rows; None for the first node listed
    rows: float  # of the training rows; C4.5 counts fractions
    share: float  # of the training weight
    risk: float
    prediction: Label
    probabilities: tuple[float, ...] | None
    observed: tuple[float, ...] | None  # the class shares or the mean of its training rows, if it serves other values
    leaves: int  # at or below this node
    split: Split | None
    surrogates: tuple[Split, ...]
    children: tuple[int, ...]
    fallback: int | None  # the branch of a row that no split places; None where C4.5 blends the branches by share

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> Self:
        fields = fields | {"surrogates": [Split(**each) for each in fields["surrogates"]]}
        fields["split"] = fields["split"] and Split(**fields["split"])
        return cls(**fields)
