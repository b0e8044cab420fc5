"""Time one peer's SHAP values, in the peers' environment: explainers.py shap|woodelf FOLDER"""

import json
import sys
from functools import partial
from pathlib import Path
from statistics import median

import numpy as np
import pandas as pd
import shap
from run import timed
from woodelf import WoodelfExplainer
from woodelf.core.trees.decision_trees_ensemble import DecisionTreesEnsemble, LeftIsSmallerEqualDecisionTreeNode
from woodelf.core.trees.parse_models_using_shap import load_decision_tree


def main(peer: str, folder: Path) -> None:
    trees = json.loads((folder / "trees.json").read_text())
    explainer = shap.TreeExplainer({"trees": [{key: np.array(table) for key, table in tree.items()} for tree in trees]})
    rows = np.load(folder / "rows.npy")
    explain = partial(explainer.shap_values, rows, check_additivity=False)
    if peer == "woodelf":
        frame = pd.DataFrame(rows).add_prefix("x")
        members = [
            load_decision_tree(tree, list(frame), LeftIsSmallerEqualDecisionTreeNode) for tree in explainer.model.trees
        ]
        explain = partial(WoodelfExplainer(DecisionTreesEnsemble(members)).shap_values, frame, verbose=False)
    values, seconds = timed(explain, repeats=5, patience=0.5)
    np.save(folder / "values.npy", values)
    print(median(seconds))


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
