"""The settings of a process. Each is set by `CART_<NAME>`."""

import os
import socket
from dataclasses import dataclass, field, fields
from typing import Any

from cart_service.errors import SetupError
from cart_service.limits import Limits

DEFAULT_DATABASE_URL = "sqlite:///cart-data/registry.db"


@dataclass(frozen=True)
class Config:
    database_url: str = DEFAULT_DATABASE_URL
    web_workers: int = 2
    web_threads: int = 64
    training_threads: int | None = None  # None: every core that the process may use
    # A new worker assumes that any earlier one with its id is dead, so the default id is unique.
    worker_id: str = field(default_factory=lambda: f"{socket.gethostname()}-{os.urandom(4).hex()}")
    worker_timeout_seconds: int = 15  # a worker that is silent for this long loses its jobs to another
    spread_cells: int = 200_000_000  # workers share a forest from this many rows times columns times trees
    limits: Limits = field(default_factory=Limits)
    # No variable sets this: only `cart serve` knows that it listens on loopback alone.
    open_to_local_callers: bool = False

    @classmethod
    def from_environment(cls, **overrides: Any) -> "Config":
        """Read the `CART_*` variables. An override that is not None wins."""
        given = _variables(cls) | {name: value for name, value in overrides.items() if value is not None}
        return cls(limits=Limits(**_variables(Limits)), **given)


def _variables(settings: type) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for setting in fields(settings):
        variable = f"CART_{setting.name.upper()}"
        text = os.environ.get(variable, "").strip()
        if text and setting.type is str:
            found[setting.name] = text
        elif text and setting.type in (int, int | None):
            if not text.isdecimal() or int(text) < 1:
                raise SetupError(f"{variable} must be a whole number above 0, not {text!r}.")
            found[setting.name] = int(text)
    return found
