"""Exact decision trees and forests that keep their whole pruning sequence.

The public names are in `public.py`, and load when one is first used. A client can thus import `settings`, `errors` and
`wording` without waiting for numpy and Numba.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.2.0"

if TYPE_CHECKING:
    from cart_engine.public import *  # noqa: F403
else:

    def __getattr__(name: str) -> Any:
        return getattr(import_module("cart_engine.public"), name)

    def __dir__() -> list[str]:
        return [*globals(), *__getattr__("__all__")]
