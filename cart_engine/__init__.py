"""Exact decision trees and forests that keep their whole pruning sequence."""

from cart_engine.columns import Coded, Column, Feature, Label
from cart_engine.errors import ArtifactError, Cancelled, InputError, did_you_mean

__all__ = ["ArtifactError", "Cancelled", "Coded", "Column", "Feature", "InputError", "Label", "did_you_mean"]
