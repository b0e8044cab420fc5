"""What a model, an alias or a key may be called."""

import re

from cart_engine.errors import InputError

LATEST = "latest"
NAME_PATTERN = r"[A-Za-z0-9][A-Za-z0-9._-]{0,99}"
MOST_PATTERNS = 100


def check_name(kind: str, name: str) -> None:
    if not re.fullmatch(NAME_PATTERN, name):
        raise InputError(
            f"{name[:120]!r} cannot name {kind}. Use up to 100 ASCII letters, digits, '.', '_' and '-', "
            "starting with a letter or a digit."
        )


def check_models(patterns: list[str]) -> None:
    """Check the models of a key."""
    if not 0 < len(patterns) <= MOST_PATTERNS:
        raise InputError(f"Name 1 to {MOST_PATTERNS} models, or leave `models` out.", setting="models")
    for pattern in patterns:
        if not re.fullmatch(rf"{NAME_PATTERN}\*?|\*", pattern):
            message = f"{pattern[:120]!r} is neither a model's name, nor the start of one and then *, as in credit-*."
            raise InputError(message, setting="models")


def check_idempotency_key(key: str | None) -> None:
    if key is not None and not (0 < len(key) <= 255 and key.isprintable()):
        raise InputError("An Idempotency-Key has 1 to 255 printable characters.", setting="Idempotency-Key")


def check_alias(name: str) -> None:
    check_name("an alias", name)
    if name.isdigit() or name == LATEST:
        raise InputError(f"{name!r} cannot name an alias, because it already refers to a version.")
