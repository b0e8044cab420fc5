"""How levels, counts, shares and figures are written, in messages, exports, pages and the terminal alike."""

import re
from datetime import datetime, timedelta
from math import floor, log10
from typing import Any

_AMBIGUOUS = re.compile(r'[,{}"]|^ | $|^$| is (missing|present)')
_FULL_NAMES = {
    "cart": "CART tree",
    "forest": "Forest",
    "id3": "ID3 tree",
    "c45": "C4.5 tree",
    "brier": "Brier score",
    "error": "error rate",
    "cost": "expected cost",
    "mse": "mean squared error",
    "mae": "mean absolute error",
    "log_loss": "log loss",
    "auc": "AUC",
    "ks": "KS",
    "deviance": "Poisson deviance",
    "r2": "R²",
}


def spell(value: object) -> str:
    """Write a level or a class as a CSV holds it, so that 7, 7.0 and "7" are one."""
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, float):
        return "" if value != value else str(int(value)) if value.is_integer() else repr(value)
    return str(value)


def shown(value: object) -> str:
    """Spell a name, level or number on one line. Text that could pass for syntax, or drive a terminal, is quoted."""
    if not isinstance(value, str):
        return str(value).removesuffix(".0")
    if value.isprintable() and not _AMBIGUOUS.search(value):
        return value
    escaped = (letter if letter.isprintable() and letter != "\\" else ascii(letter)[1:-1] for letter in value)
    return '"' + "".join(escaped).replace('"', '\\"') + '"'


def clipped(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"


def full_name(name: str) -> str:
    """Say an algorithm or a metric as a sentence would."""
    return _FULL_NAMES.get(name, name)


def spell_duration(length: timedelta) -> str:
    return f"{length.days} days {(datetime.min + timedelta(0, length.seconds, length.microseconds)).time()}"


def plain_value(value: Any) -> Any:
    """Give a value of numpy or pandas as Python's own. A period is its first moment, and a bin is its name."""
    match type(value).__name__:
        case "NAType" | "NaTType" | "MaskedConstant":
            return None
        case "Period":
            return value.start_time
        case "Interval":
            return str(value)
    if type(value).__module__ == "numpy" and value.dtype.kind in "mM":
        value = value.astype(f"{value.dtype.kind}8[us]")  # finer times would become whole numbers
    return value.tolist() if hasattr(value, "tolist") else value


def counted(count: float, one: str, many: str = "") -> str:
    number = f"{count:,.1f}".removesuffix(".0")  # C4.5 counts fractions of rows
    return f"{number} {one if number == '1' else many or one + 's'}"


def percent(share: float) -> str:
    """Write a share so that only none reads 0% and only all reads 100%."""
    if 0 < share < 0.001:
        return "<0.1%"
    if 0.999 < share < 1 - 1e-12:
        return ">99.9%"
    return f"{share * 100:.1f}".removesuffix(".0") + "%"


def figure(value: float, digits: int = 4) -> str:
    """Round to so many significant digits, but never inside the whole part."""
    if isinstance(value, int) or value == 0:
        return f"{int(value):,}"
    if not 1e-5 <= abs(value) < 1e12:
        return f"{value:.{digits}g}"
    return f"{value:,.{max(0, digits - 1 - floor(log10(abs(value))))}f}"
