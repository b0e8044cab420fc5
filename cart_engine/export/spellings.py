"""The texts that stand for a level where a column arrives as text."""

import re

from cart_engine.columns import Feature, Label

_WHOLE = re.compile(r"-?(0|[1-9][0-9]*)")
_BOOLEANS = {"false": ("false", "False", "FALSE", "0", "0.0"), "true": ("true", "True", "TRUE", "1", "1.0")}


def level_spellings(feature: Feature) -> dict[Label, tuple[str, ...]]:
    """Databases and data frames write a boolean in several ways, and 7 as 7.0 in a column that has gaps."""
    texts = {level: str(level).lower() if isinstance(level, bool) else str(level) for level in feature.levels}
    taken = set(texts.values())
    if taken <= _BOOLEANS.keys():
        return {level: _BOOLEANS[text] for level, text in texts.items()}
    return {
        level: (text, f"{text}.0") if _WHOLE.fullmatch(text) and f"{text}.0" not in taken else (text,)
        for level, text in texts.items()
    }


def is_storable(text: str) -> bool:
    """PostgreSQL and ONNX runtimes take UTF-8 that a NUL ends."""
    return not re.search("[\0\ud800-\udfff]", text)
