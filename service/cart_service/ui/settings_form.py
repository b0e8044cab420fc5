"""A training's settings as a form: its fields, which come from the API's schema, and their values as text."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import orjson
from werkzeug.datastructures import MultiDict

from cart_engine import InputError
from cart_service.api.schemas import TrainingRequest
from cart_service.display.templating import spelled
from cart_service.settings import ROLE_COLUMNS
from cart_service.ui.page import checked

REQUEST = TrainingRequest()
MAIN = ("target", "algorithm", "task", "note")
GROUPS = {
    "Growing": "criterion min_samples_leaf min_samples_split max_depth max_leaf_nodes min_impurity_decrease "
    "categorical_split max_surrogates confidence n_trees max_features sample_fraction features seed",
    "Weights and costs": "weight priors costs",
    "Pruning and scoring": "rule prune_by cv_metric cv_folds cv_fold_column cv_group_column cv_time_column "
    "validation_fraction validation_dataset",
    "Reading the file": "missing decimal date_order letter_case sheet delimiter encoding",
}
NAMES = (*MAIN, *" ".join(GROUPS.values()).split())
LISTS = ("missing", "features")
LEAVE_OUT = "ignore"
EXAMPLES = {
    "priors": '{"bad": 0.5, "good": 0.5}',
    "costs": '{"bad": {"good": 5}}',
    "missing": "unknown, -999",
    "features": "age, income",
}
_SET_APART = re.compile(r"`(\w+)`|\b[Ss]et (\w+)|^(\w+)|(\w+_\w+)")


@dataclass(frozen=True)
class Field:
    name: str
    hint: str
    choices: list[str]
    example: str
    names_a_column: bool


def _field(name: str) -> Field:
    about = REQUEST.fields[name].metadata
    choices = [choice for choice in about.get("enum", ()) if choice]
    return Field(name, about["description"].replace("`", ""), choices, EXAMPLES.get(name, ""), name in ROLE_COLUMNS)


FIELDS = {name: _field(name) for name in NAMES}


@dataclass(frozen=True)
class Entries:
    """What the form holds: each setting as it is typed, and the columns that have a type or are left out."""

    texts: dict[str, str]
    uses: dict[str, str]

    @classmethod
    def of(cls, settings: Mapping[str, Any]) -> "Entries":
        texts = {name: spelled(settings[name]) for name in NAMES if name in settings}
        return cls(texts, settings.get("types", {}) | dict.fromkeys(settings.get("ignore", ()), LEAVE_OUT))

    @classmethod
    def sent(cls, form: MultiDict) -> "Entries":
        """A column's name comes as JSON, because a browser would rewrite a line break in it."""
        try:
            texts = {name: text for name in NAMES if (text := form.get(name))}
            texts |= {name: str(orjson.loads(texts[name])) for name in ROLE_COLUMNS if name in texts}
            return cls(
                texts, {str(name): str(use) for name, use in map(orjson.loads, filter(None, form.getlist("use")))}
            )
        except (ValueError, TypeError):
            raise InputError("The form is damaged. Reload the page.") from None

    def settings(self) -> dict[str, Any]:
        given: dict[str, Any] = {name: text for name, text in self.texts.items() if name not in ROLE_COLUMNS}
        for name in LISTS:
            if name in given and not given[name].lstrip().startswith("["):
                given[name] = spelled([part.strip() for part in given[name].split(",") if part.strip()])
        if ignore := [name for name, use in self.uses.items() if use == LEAVE_OUT]:
            given["ignore"] = spelled(ignore)
        if types := {name: use for name, use in self.uses.items() if use != LEAVE_OUT}:
            given["types"] = spelled(types)
        return checked(REQUEST, given) | {name: self.texts[name] for name in ROLE_COLUMNS if name in self.texts}


def asked_for(problem: str) -> list[str]:
    """Return the settings that a refusal names, so that the form can offer them beside it."""
    words = ("".join(groups) for groups in _SET_APART.findall(problem))
    return [word for word in dict.fromkeys(words) if word in FIELDS]
