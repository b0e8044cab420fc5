"""The texts that stand for a level where a column arrives as text."""

import re
from decimal import Decimal

from cart_engine.data.columns import Feature, Label
from cart_engine.data.levels import places_by_amount
from cart_engine.errors import InputError
from cart_engine.wording import spell

_DIGITS = re.compile(r"-?[0-9]+(\.[0-9]+)?")
_BOOLEANS = {"false": ("false", "False", "FALSE", "0", "0.0"), "true": ("true", "True", "TRUE", "1", "1.0")}


def level_spellings(feature: Feature) -> dict[Label, tuple[str, ...]]:
    """Databases and data frames write a boolean in several ways, 03 as 3, and 7 as 7.0 beside missing values."""
    texts = {level: spell(level) for level in feature.levels}
    if set(texts.values()) <= _BOOLEANS.keys():
        return {level: _BOOLEANS[text] for level, text in texts.items()}
    others = {level: (text,) if "." in text else (text, f"{text}.0") for level, text in plain_digits(feature).items()}
    return {level: tuple(dict.fromkeys((text, *others.get(level, ())))) for level, text in texts.items()}


def plain_digits(feature: Feature) -> dict[Label, str]:
    """Return the shortest spelling of each level that is a number, unless another level is the same number."""
    texts = list(map(spell, feature.levels))
    places = (place for place in places_by_amount(texts).values() if _DIGITS.fullmatch(texts[place]))
    digits = {feature.levels[place]: f"{Decimal(texts[place]):f}" for place in places}
    return {level: text.rstrip("0").removesuffix(".") if "." in text else text for level, text in digits.items()}


def check_storable(text: str, language: str) -> None:
    """PostgreSQL and ONNX runtimes take only UTF-8, and end a text at a NUL."""
    if re.search("[\0\ud800-\udfff]", text):
        raise InputError(f"{language} cannot spell {text!r}: it holds a NUL or is not valid Unicode.")
