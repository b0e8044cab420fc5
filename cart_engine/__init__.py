"""Exact decision trees and forests that keep their whole pruning sequence."""

from cart_engine.columns import Coded, Column, Feature, Label
from cart_engine.conditions import Split
from cart_engine.errors import ArtifactError, Cancelled, InputError, TrainingNote, did_you_mean
from cart_engine.evaluation import Evaluation
from cart_engine.explanation import Explanation
from cart_engine.learn.training import Training, fit
from cart_engine.model import Model
from cart_engine.nodes import Node
from cart_engine.parallel import Monitor
from cart_engine.settings import Settings
from cart_engine.steps import SELECTORS, Step, Steps
from cart_engine.subtree import Subtree
from cart_engine.warmup import kernels_are_cached, warm_up

__version__ = "0.2.0"

__all__ = [
    "SELECTORS",
    "ArtifactError",
    "Cancelled",
    "Coded",
    "Column",
    "Evaluation",
    "Explanation",
    "Feature",
    "InputError",
    "Label",
    "Model",
    "Monitor",
    "Node",
    "Settings",
    "Split",
    "Step",
    "Steps",
    "Subtree",
    "Training",
    "TrainingNote",
    "did_you_mean",
    "fit",
    "kernels_are_cached",
    "warm_up",
]
