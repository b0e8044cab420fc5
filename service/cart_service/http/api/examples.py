"""The requests that /docs fills in. Each is accepted as it stands, once the example of training has run."""

from dataclasses import dataclass, field
from typing import Any

_COLUMNS = ("species", "island", "bill_length_mm", "bill_depth_mm", "flipper_length_mm", "body_mass_g", "sex")
# The first three of each species in the demo's table.
_PENGUINS = [
    ("Adelie", "Torgersen", 39.1, 18.7, 181, 3750, "male"),
    ("Adelie", "Torgersen", 39.5, 17.4, 186, 3800, "female"),
    ("Adelie", "Torgersen", 40.3, 18.0, 195, 3250, "female"),
    ("Gentoo", "Biscoe", 46.1, 13.2, 211, 4500, "female"),
    ("Gentoo", "Biscoe", 50.0, 16.3, 230, 5700, "male"),
    ("Gentoo", "Biscoe", 48.7, 14.1, 210, 4450, "female"),
    ("Chinstrap", "Dream", 46.5, 17.9, 192, 3500, "female"),
    ("Chinstrap", "Dream", 50.0, 19.5, 196, 3900, "male"),
    ("Chinstrap", "Dream", 51.3, 19.2, 193, 3650, "male"),
]
_LABELLED = [dict(zip(_COLUMNS, row, strict=True)) for row in _PENGUINS]
_UNLABELLED = {"rows": [{"ring": "N31", **dict(zip(_COLUMNS[1:], _PENGUINS[3][1:], strict=True))}]}
_PATH = {"name": "penguins", "ref": "1", "alias": "production"}

FORM = {"target": "species", "baseline": {"ref": "production"}, "candidate": {"ref": "latest"}}


@dataclass(frozen=True)
class Example:
    """The id of a job, a dataset, an evaluation or a proposal has no example: it comes from an earlier answer."""

    body: dict[str, Any] = field(default_factory=dict)
    query: dict[str, Any] = field(default_factory=dict)
    path: dict[str, str] = field(default_factory=_PATH.copy)


_STAGING = _PATH | {"alias": "staging"}  # so that trying a call never changes what production serves
_BY_OPERATION = {
    "train": Example({"target": "species", "min_samples_leaf": 1, "cv_folds": 3, "rows": _LABELLED}, {"wait": 60}),
    "retrain": Example({"max_depth": 2}, {"wait": 60}),
    "predict": Example(_UNLABELLED),
    "predict_in_production": Example(_UNLABELLED),
    "explain": Example(_UNLABELLED),
    "drift": Example(_UNLABELLED),
    "evaluate": Example({"rows": _LABELLED}, {"save": True}),
    "compare": Example({"baseline": {"ref": "production"}, "candidate": {"ref": "latest", "rule": "cv_1se"}}),
    "export": Example(query={"format": "rules"}),
    "archive_version": Example({"reason": "It was only a trial."}, path=_PATH | {"ref": "2"}),
    "purge_version": Example({"reason": "It will not be needed again."}, path=_PATH | {"ref": "2"}),
    "promote": Example({"version": 1, "rule": "cv_1se", "reason": "It is smaller, and as good."}, path=_STAGING),
    "remove_alias": Example(query={"reason": "The trial is over."}, path=_STAGING),
    "get_rollback_target": Example(path=_STAGING),
    "roll_back": Example({"reason": "The last move was a mistake."}, path=_STAGING),
    "approve_proposal": Example({"reason": "The comparison supports it."}),
    "reject_proposal": Example({"reason": "It flips too many decisions."}),
    "put_policy": Example({"record": True, "id": "ring", "keep_days": 400, "reason": "To follow each bird."}),
    "post_outcomes": Example({"rows": [{"ring": "N31", "species": "Gentoo"}]}),
    "erase_decisions": Example({"id": "N31", "reason": "It was only a trial."}),
    "store_dataset": Example({"rows": _LABELLED}),
    "erase_dataset": Example({"reason": "The rows may no longer be kept."}),
    "create_key": Example({"name": "checkout", "role": "predict", "models": ["penguins"]}),
    "revoke_key": Example(path={"name": "checkout"}),
}


def of(operation: str) -> Example:
    return _BY_OPERATION.get(operation, Example())
