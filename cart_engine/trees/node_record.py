"""A node in the user's own terms. It needs no kernels, so the HTTP client can draw the nodes that it is sent."""

from dataclasses import dataclass

from cart_engine.data.columns import Label
from cart_engine.trees.conditions import Split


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
