"""Fit scikit-learn's tree and save it as MLServer and MLflow want it: save_model.py FOLDER"""

import sys
from pathlib import Path

import joblib
import mlflow.sklearn
import numpy as np
from sklearn.tree import DecisionTreeClassifier

folder = Path(sys.argv[1])
tree = DecisionTreeClassifier(min_samples_leaf=3, random_state=0).fit(
    np.load(folder / "X.npy"), np.load(folder / "y.npy")
)
joblib.dump(tree, folder / "model.joblib")
mlflow.sklearn.save_model(
    tree, folder / "mlflow", pip_requirements=[], serialization_format="cloudpickle", pyfunc_predict_fn="predict_proba"
)
