"""The names that `import cart_engine` gives."""

from cart_engine.analysis.comparison import PairedScores
from cart_engine.analysis.contributions import METHODS, Contributions
from cart_engine.analysis.drift import Drift
from cart_engine.analysis.evaluation import Evaluation
from cart_engine.analysis.explanation import Explanation
from cart_engine.data.columns import Coded, Column, Feature, Label
from cart_engine.errors import ArtifactError, Cancelled, InputError, TrainingNote, did_you_mean
from cart_engine.learn.fit import Training, fit
from cart_engine.learn.importing import structure_of
from cart_engine.model import Model, Subtree
from cart_engine.parallel import Monitor
from cart_engine.settings import SELECTORS, Settings
from cart_engine.trees.nodes import Node, Split
from cart_engine.trees.steps import Step, Steps
from cart_engine.warmup import kernels_are_cached, warm_up

__all__ = [
    "METHODS",
    "SELECTORS",
    "ArtifactError",
    "Cancelled",
    "Coded",
    "Column",
    "Contributions",
    "Drift",
    "Evaluation",
    "Explanation",
    "Feature",
    "InputError",
    "Label",
    "Model",
    "Monitor",
    "Node",
    "PairedScores",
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
    "structure_of",
    "warm_up",
]
