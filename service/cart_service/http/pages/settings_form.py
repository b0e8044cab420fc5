"""A training's settings as a form: its fields, which follow from their declarations, and their values as text."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import chain
from typing import Any

import orjson
from werkzeug.datastructures import MultiDict

from cart_engine import InputError
from cart_service.contract.settings import READING, ROLE_COLUMNS, TRAINING
from cart_service.http.api.schemas import TrainingRequest
from cart_service.http.pages.page import checked
from cart_service.reports.templating import spelled
from cart_service.training.inheriting import ABOUT_ONE_FILE

REQUEST = TrainingRequest()
DECLARED = TRAINING | READING
_TITLES = {
    "growing": "Growing",
    "weights": "Weights and costs",
    "scoring": "Pruning and scoring",
    "reading": "Reading the file",
}


def _in_group(group: str) -> tuple[str, ...]:
    return tuple(name for name, setting in DECLARED.items() if setting.group == group)


# The settings of the group `columns` are given column by column, and have no field of their own.
MAIN = _in_group("main")
GROUPS = {title: _in_group(group) for group, title in _TITLES.items()}
NAMES = (*MAIN, *chain.from_iterable(GROUPS.values()))
LISTS = ("missing", "features")
LEAVE_OUT = "ignore"
DAMAGED = "The form is damaged. Reload the page."
EXAMPLES = {
    "priors": '{"bad": 0.5, "good": 0.5}',
    "costs": '{"bad": {"good": 5}}',
    "monotone": '{"income": "decreasing"}',
    "order": '{"grade": ["A", "B", "C"]}',
    "structure": "production",
    "grow": "true",
    "missing": "unknown, -999",
    "features": "age, income",
}
HINTS = {
    "target": "The column to predict.",
    "priors": "The word balanced, or a share for each class as JSON.",
    "costs": "The cost of each mistake as JSON: by true class, then predicted class.",
    "features": "If given, no other column is used, whatever its type. By default, all that have no other role.",
    "validation_dataset": "A stored table that scores the steps.",
}


@dataclass(frozen=True)
class Entries:
    """What the form holds: each setting as it is typed, and the columns that have a type or are left out."""

    texts: dict[str, str]
    uses: dict[str, str]

    @classmethod
    def of(cls, settings: Mapping[str, Any]) -> "Entries":
        texts = {name: spelled(settings[name]) for name in NAMES if name in settings}
        # As bare text, a single mark with a comma in it would come back as two.
        texts |= {name: spelled([settings[name]]) for name in LISTS if isinstance(settings.get(name), str)}
        return cls(texts, settings.get("types", {}) | dict.fromkeys(settings.get("ignore", ()), LEAVE_OUT))

    @classmethod
    def for_retraining(cls, settings: Mapping[str, Any]) -> "Entries":
        """Mark the columns that have a role as left out, lest a former target become a feature unasked."""
        entries = cls.of(settings)
        left_out = {} if "features" in settings else dict.fromkeys(entries.roles, LEAVE_OUT)
        return cls(entries.texts, left_out | entries.uses)

    @classmethod
    def from_json(cls, text: str) -> "Entries":
        try:
            texts, uses = orjson.loads(text)
            return cls(*({name: str(value) for name, value in part.items()} for part in (texts, uses)))
        except (ValueError, TypeError, AttributeError):
            raise InputError(DAMAGED) from None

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
            raise InputError(DAMAGED) from None

    @property
    def roles(self) -> dict[str, str]:
        """The role of each column that has one."""
        return {self.texts[role]: role for role in ROLE_COLUMNS if role in self.texts}

    def for_another_table(self) -> "Entries":
        return Entries({name: text for name, text in self.texts.items() if name not in ABOUT_ONE_FILE}, self.uses)

    def to_json(self) -> str:
        return spelled([self.texts, self.uses])

    def settings(self) -> dict[str, Any]:
        given: dict[str, Any] = {name: text for name, text in self.texts.items() if name not in ROLE_COLUMNS}
        for name in LISTS:
            if name in given and not given[name].lstrip().startswith("["):
                given[name] = spelled([part.strip() for part in given[name].split(",") if part.strip()])
        no_features = () if "features" in given else self.roles  # these need not be named to be left out
        if ignore := [name for name, use in self.uses.items() if use == LEAVE_OUT and name not in no_features]:
            given["ignore"] = spelled(ignore)
        if types := {name: use for name, use in self.uses.items() if use != LEAVE_OUT}:
            given["types"] = spelled(types)
        return checked(REQUEST, given) | {name: self.texts[name] for name in ROLE_COLUMNS if name in self.texts}
