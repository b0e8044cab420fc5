"""What each column of a training table is for, as the settings say."""

from dataclasses import dataclass
from typing import Any

from cart_engine import InputError
from cart_engine.data.casting import check_types
from cart_engine.settings import ROLES
from cart_service.contract.settings import Given
from cart_service.tables.cells import quote
from cart_service.tables.table import Table


@dataclass(frozen=True)
class Roles:
    """The settings that name columns, with the names as the table spells them."""

    target: str
    others: dict[str, str]  # by role, such as "weight"
    candidates: list[str]  # to be features, unless they turn out to be keys or empty
    asked_for: set[str]  # the candidates that a setting names, which are never left out
    types: dict[str, str]
    by_column: dict[str, dict[str, Any]]  # `monotone` and `order`, where they are given

    @property
    def used(self) -> list[str]:
        return list(dict.fromkeys([self.target, *self.candidates, *self.others.values()]))


def roles_in(table: Table, settings: Given, *, lenient: bool = False) -> Roles:
    """Find the columns that the settings name. A `lenient` search passes over those that the table lacks."""

    def named(setting: str) -> dict[str, str]:
        given = settings.get(setting) or ()
        names = [given] if isinstance(given, str) else given
        return {name: table.named_in(setting, name) for name in names if not lenient or table.find(name)}

    check_types(settings.get("types") or {})
    others = {role: column for role in ("target", *ROLES) for column in named(role).values()}
    target = others.pop("target", "")
    types, monotone, order = (
        {column: settings[setting][name] for name, column in named(setting).items()}
        for setting in ("types", "monotone", "order")
    )
    ignored, listed = set(named("ignore").values()), list(named("features").values())
    for role, name in (*others.items(), *(("features", name) for name in listed)):
        if name == target:
            raise InputError(f"The target {quote(target)} cannot also be in `{role}`.", setting=role, column=target)
    taken = {target, *others.values()}
    candidates = [name for name in table.names if name not in taken] if settings.get("features") is None else listed
    candidates = [name for name in dict.fromkeys(candidates) if name not in ignored]
    by_column = {setting: given for setting, given in (("monotone", monotone), ("order", order)) if given}
    types = dict.fromkeys(order, "categorical") | types
    return Roles(target, others, candidates, {*listed, *types, *monotone}, types, by_column)
