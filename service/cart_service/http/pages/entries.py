"""What the training form holds, as it was typed, and the settings that this makes.

A setting that maps columns or classes to values has a field for each. Such a field is named by its path as JSON, as in
["costs","bad","good"], since a column or a class may be any text and a browser would rewrite a line break in it.
"""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import orjson

from cart_engine import InputError, Label
from cart_engine.wording import spell
from cart_service.contract.settings import ROLE_COLUMNS
from cart_service.http.api.schemas import TrainingRequest
from cart_service.http.pages.page import DAMAGED_FORM, checked
from cart_service.http.pages.settings_form import LEAVE_OUT, MOST_CLASSES, NAMES, PREVIEWED
from cart_service.reports.templating import spelled
from cart_service.training.inheriting import ABOUT_ONE_FILE

REQUEST = TrainingRequest()
CHOSEN_AS_JSON = (*ROLE_COLUMNS, "positive")
LISTS = ("missing", "features")


def part(*path: str) -> str:
    """Name the field for one column or class of a setting."""
    return spelled(path)


def as_lines(levels: Iterable[Label]) -> str:
    """Write levels one to a line. One that would not come back as it is goes in quotes."""
    texts = map(spell, levels)
    return "\n".join(text if text.isprintable() and text[:1] != '"' else orjson.dumps(text).decode() for text in texts)


@dataclass(frozen=True)
class Entries:
    texts: dict[str, str]  # by the name of the field

    @classmethod
    def of(cls, settings: Mapping[str, Any]) -> "Entries":
        texts = {name: spelled(settings[name]) for name in NAMES if name in settings}
        # As bare text, a single mark with a comma in it would come back as two.
        texts |= {name: spelled([settings[name]]) for name in LISTS if isinstance(settings.get(name), str)}
        uses = settings.get("types", {}) | dict.fromkeys(settings.get("ignore", ()), LEAVE_OUT)
        texts |= {part("use", column): use for column, use in uses.items()}
        texts |= {part("monotone", column): way for column, way in settings.get("monotone", {}).items()}
        for column, levels in settings.get("order", {}).items():
            texts |= {part("ordered", column): "true", part("order", column): as_lines(levels)}
        if isinstance(priors := settings.get("priors"), Mapping):
            del texts["priors"]
            texts |= {part("priors", label): spell(share) for label, share in priors.items()}
        costs = {(true, said): cost for true, row in settings.get("costs", {}).items() for said, cost in row.items()}
        if 0 < len({label for pair in costs for label in pair}) <= MOST_CLASSES:
            del texts["costs"]
            texts |= {part("costs", *pair): spell(cost) for pair, cost in costs.items() if pair[0] != pair[1]}
        return cls(texts)

    @classmethod
    def for_retraining(cls, settings: Mapping[str, Any]) -> "Entries":
        """Mark the columns that have a role as left out, so that a former target does not become a feature."""
        entries = cls.of(settings)
        left_out = {} if "features" in settings else {part("use", column): LEAVE_OUT for column in entries.roles}
        return cls(left_out | entries.texts)

    @classmethod
    def from_json(cls, text: str) -> "Entries":
        try:
            return cls({name: str(value) for name, value in orjson.loads(text).items()})
        except (ValueError, AttributeError):
            raise InputError(DAMAGED_FORM) from None

    @classmethod
    def sent(cls, form: Mapping[str, str]) -> "Entries":
        texts = {name: text for name, text in form.items() if text and (name in NAMES or name.startswith("["))}
        return cls(texts | {name: str(_parsed(texts[name])) for name in CHOSEN_AS_JSON if name in texts})

    @property
    def roles(self) -> dict[str, str]:
        """The role of each column that has one."""
        return {self.texts[role]: role for role in ROLE_COLUMNS if role in self.texts}

    @property
    def columns(self) -> list[str]:
        """The columns that something is said about."""
        return list(self.each("use") | self.each("monotone") | self.each("ordered"))

    @property
    def cost_classes(self) -> list[str]:
        return list(dict.fromkeys(label for path in self._parts if path[0] == "costs" for label in path[1:]))

    def each(self, *start: str) -> dict[str, str]:
        """Return the texts of the fields whose path is `start` and then one column or class."""
        return {path[-1]: text for path, text in self._parts.items() if path[:-1] == start}

    def for_another_table(self) -> "Entries":
        return Entries({name: text for name, text in self.texts.items() if name not in ABOUT_ONE_FILE})

    def with_previewed(self, settings: Mapping[str, Any]) -> "Entries":
        """Put these in place of all the settings that decide how the table is read."""
        replaced = {*PREVIEWED, *(part("use", column) for column in self.each("use"))}
        return Entries(
            {name: text for name, text in self.texts.items() if name not in replaced} | self.of(settings).texts
        )

    def to_json(self) -> str:
        return spelled(self.texts)

    def settings(self, only: Collection[str] = NAMES) -> dict[str, Any]:
        """Return the settings of the columns' own fields, and those of `only`."""
        texts = {name: self.texts[name] for name in only if name in self.texts}
        given = {name: text for name, text in texts.items() if name not in CHOSEN_AS_JSON}
        for name in LISTS:
            if name in given and not given[name].lstrip().startswith("["):
                given[name] = spelled([each.strip() for each in given[name].split(",") if each.strip()])
        from_parts = self._of_columns() | {name: value for name, value in self._of_classes().items() if name in only}
        for name, value in from_parts.items():
            if value and name in given:
                raise InputError(f"`{name}` is given in two ways. Clear one of them.", setting=name)
        given |= {name: spelled(value) for name, value in from_parts.items() if value}
        return checked(REQUEST, given) | {name: texts[name] for name in CHOSEN_AS_JSON if name in texts}

    def _of_columns(self) -> dict[str, Any]:
        uses, orders = self.each("use"), self.each("order")
        no_features = () if "features" in self.texts else self.roles  # a column with a role is left out anyway
        return {
            "ignore": [column for column, use in uses.items() if use == LEAVE_OUT and column not in no_features],
            "types": {column: use for column, use in uses.items() if use != LEAVE_OUT},
            "monotone": self.each("monotone"),
            "order": {column: _from_lines(orders.get(column, "")) for column in self.each("ordered")},
        }

    def _of_classes(self) -> dict[str, Any]:
        costs = {true: _numbers(self.each("costs", true)) for true in self.cost_classes}
        return {"priors": _numbers(self.each("priors")), "costs": {true: row for true, row in costs.items() if row}}

    @cached_property
    def _parts(self) -> dict[tuple[str, ...], str]:
        paths = {tuple(map(str, _parsed(name))): text for name, text in self.texts.items() if name.startswith("[")}
        return {path: text for path, text in paths.items() if path}


def _parsed(text: str) -> Any:
    try:
        return orjson.loads(text)
    except ValueError:
        raise InputError(DAMAGED_FORM) from None


def _or_as_typed(read: Any, text: str) -> Any:
    """What cannot be read stays text, and the setting's own check then names it."""
    try:
        return read(text)
    except ValueError:
        return text


def _numbers(texts: Mapping[str, str]) -> dict[str, Any]:
    return {label: _or_as_typed(float, text) for label, text in texts.items()}


def _from_lines(text: str) -> list[str]:
    lines = filter(None, map(str.strip, text.split("\n")))
    return [_or_as_typed(orjson.loads, line) if line.startswith('"') else line for line in lines]
