"""The ways in which people write a number: marks, grouping, signs, percent, currency and units."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cart_service.tables.cells import flags, is_missing, matches

CURRENCIES = "$€£¥₹₩₽₺"

# One mark before three digits, as in 1.234, may mark decimals or group thousands.
DOUBTFUL = r"[1-9]\d{0,2}[.,]\d{3}"

_UNIT = r" [A-Za-zμ°][A-Za-z/]{0,11}|[kmc]?m|[km]?g|lbs?|ml|°[CF]"  # only well-known units may touch the digits
_PARTS = (
    rf"^(?P<open>\(?)(?P<sign>[-+\x{{2212}}]?)(?:(?P<before>[{CURRENCIES}]) ?)?(?P<inner>[-(]?)"
    r"(?P<digits>[\d.,](?:[\d.,' \x{2019}]*[\d.])?)(?:[eE]\+?(?P<power>-?\d{1,4}))?"
    rf"(?P<after> ?[%{CURRENCIES}]|{_UNIT})?(?P<close>[-)]?)$"
)
_SPACED = r"\d+|[1-9]\d{0,2}(?:[ '\x{2019}]\d{3})+"
_FITS = {
    ".": rf"^(?:(?:{_SPACED}|[1-9]\d{{0,2}}(?:,\d{{3}})+|[1-9]\d?(?:,\d\d)+,\d{{3}})(?:\.\d*)?|\.\d+)$",
    ",": rf"^(?:(?:{_SPACED}|[1-9]\d{{0,2}}(?:\.\d{{3}})+)(?:,\d+)?|,\d+)$",
}


@dataclass(frozen=True)
class NumberText:
    """Distinct texts read as numbers, under each decimal mark."""

    values: dict[str, np.ndarray]  # NaN where the text does not fit the mark
    has: dict[str, np.ndarray]  # whether the digits hold that mark
    units: np.ndarray  # "", "%", a currency or a word
    are_missing: np.ndarray

    @property
    def fits(self) -> np.ndarray:
        return ~(np.isnan(self.values["."]) & np.isnan(self.values[","]))

    def proves(self, decimal: str) -> np.ndarray:
        """Say which texts are numbers under this decimal mark alone."""
        return self.fits & np.isnan(self.values[other_mark(decimal)])

    def doubts(self, mark: str) -> np.ndarray:
        """Say which texts are two numbers, as this mark in them is a decimal mark or groups thousands."""
        return self.has[mark] & ~np.isnan(self.values["."]) & ~np.isnan(self.values[","])


def other_mark(mark: str) -> str:
    return "," if mark == "." else "."


def parse(texts: pa.Array, missing: Sequence[str]) -> NumberText:
    are_missing = is_missing(texts, missing)
    if not pc.all(pc.string_is_ascii(texts)).as_py():
        # Full-width digits and no-break spaces become plain ones, but a power or a fraction is no digit.
        # Accents are in no number, and a run of them takes quadratic time.
        plain = pc.utf8_normalize(pc.if_else(matches(texts, r"[\p{No}\p{M}\x{FF9E}\x{FF9F}]"), None, texts), "NFKC")
        texts = pc.coalesce(plain, texts)
    found = pc.extract_regex(texts, _PARTS)
    rows = np.flatnonzero(flags(found.is_valid()) & ~are_missing)
    values = {mark: np.full(len(texts), np.nan) for mark in ".,"}
    has = {mark: np.zeros(len(texts), bool) for mark in ".,"}
    units = np.full(len(texts), "", object)
    if len(rows):
        found = found.take(rows)
        digits = found.field("digits")
        unit = pc.binary_join_element_wise(found.field("before"), pc.ascii_ltrim(found.field("after"), " "), "")
        units[rows] = unit.to_numpy(zero_copy_only=False)
        power = pc.if_else(pc.equal(found.field("power"), ""), "0", found.field("power")).cast(pa.int32())
        power = pc.subtract(power, 2 * (units[rows] == "%")).cast(pa.string())  # dividing by 100 would round twice
        signs = _signs(found)
        for mark in ".,":
            has[mark][rows] = flags(pc.match_substring(digits, mark))
            bare = pc.replace_substring(pc.replace_substring_regex(digits, rf"[^\d{mark}]", ""), mark, ".")
            number = pc.if_else(matches(digits, _FITS[mark]), pc.binary_join_element_wise(bare, power, "e"), None)
            values[mark][rows] = signs * number.cast(pa.float64()).to_numpy(zero_copy_only=False)
    infinite = matches(texts, r"(?i)^[-+]?(inf|infinity|∞)$") & ~are_missing
    values["."][infinite] = values[","][infinite] = np.inf
    return NumberText(values, has, units, are_missing)


def _signs(found: pa.StructArray) -> np.ndarray:
    """Return 1 or -1, or NaN for a grade such as 2-. Brackets and a trailing dash mean minus."""
    is_grade = pc.and_(pc.equal(found.field("close"), "-"), pc.less(pc.utf8_length(found.field("digits")), 3))
    written = pc.binary_join_element_wise(*map(found.field, ("open", "sign", "inner", "close")), "")
    known = pc.index_in(pc.if_else(is_grade, None, written), value_set=pa.array(["", "+", "-", "\N{MINUS SIGN}", "()"]))
    return np.array([1, 1, -1, -1, -1, np.nan])[known.fill_null(5).to_numpy()]
