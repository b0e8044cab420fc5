"""Read a column as levels: merge the spellings of one level, and find a later spelling among the known ones."""

import re
from collections import Counter
from collections.abc import Sequence
from decimal import Decimal
from functools import cached_property

import numpy as np

from cart_engine import Coded, Label
from cart_engine.data.levels import amount_of, places_by_amount, sorted_levels
from cart_engine.wording import spell
from cart_service.tables.cells import USUAL_MISSING, Cells, composed, quote
from cart_service.tables.readings import Reading

BOOLEANS = ("false", "true")

WHOLE_WITH_POINT = re.compile(r"(-?(?:0|[1-9]\d*))\.0+")
_FRACTION = re.compile(r"(-?(?:0|[1-9]\d*))(?:\.|,(?!\d{3}$))(\d+)")
_FULL_WIDTH = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}


def normalized(text: str) -> str:
    """Compose accents, and write 7.0 as 7, since a missing value makes pandas write whole numbers so."""
    if text.endswith("0") and (whole := WHOLE_WITH_POINT.fullmatch(text)):
        return whole[1]
    return text if text.isascii() else composed(text)


def _key(text: str, letter_case: str | None) -> str:
    """Return what the spellings of one level share. They may differ in case, width and a final full stop."""
    if not text.isascii():
        text = text.translate(_FULL_WIDTH)
    if text.endswith(".") and text[-2:-1].isalpha():
        text = text[:-1]
    return text if letter_case == "keep" else text.casefold()


def _missing_keys(reading: Reading) -> set[str]:
    marks = [*reading.missing, *(USUAL_MISSING if reading.usual_gaps else ())]
    return {"", *(_key(normalized(mark), reading.letter_case) for mark in marks)}


def learn_levels(cells: Cells, reading: Reading) -> tuple[Coded, list[str]]:
    """Code a column by its levels, each in its commonest spelling, and note any spellings that were merged."""
    listed = cells.distinct.listed
    texts = list(map(composed if reading.edition > 1 and _do_zeros_matter(listed) else normalized, listed))
    keys = [_key(text, reading.letter_case) for text in texts]
    chosen = dict(zip(keys, texts, strict=True))
    for key in _missing_keys(reading):
        chosen.pop(key, None)
    notes = []
    if chosen.keys() <= set(BOOLEANS):
        chosen = {key: key for key in chosen}
    elif len(set(keys)) < len(keys) and (example := _choose_spellings(cells, texts, keys, chosen, reading)):
        notes.append(f"Column {quote(cells.name)}: spellings of one level were merged, such as those of {example}.")
    levels = sorted_levels(chosen.values()) if reading.edition > 1 else sorted(chosen.values())
    if is_ordered := bool(reading.order) and set(levels) <= set(reading.order):
        levels = list(filter(set(levels).__contains__, reading.order))
    place = dict(zip(levels, range(len(levels)), strict=True))
    codes = np.array([place[chosen[key]] if key in chosen else -1 for key in keys], np.int32)
    return Coded(cells.distinct.spread(codes, -1), tuple(levels), is_ordered), notes


def _do_zeros_matter(texts: list[str]) -> bool:
    """No program writes one number as both 250.0 and 250.00, so in such a column they are different codes."""
    wholes = [found[1] for text in set(texts) if text.endswith("0") and (found := WHOLE_WITH_POINT.fullmatch(text))]
    return len(set(wholes)) < len(wholes)


def _choose_spellings(cells: Cells, texts: list[str], keys: list[str], chosen: dict[str, str], reading: Reading) -> str:
    """Put each level's commonest spelling in `chosen`. Returns an example of what was merged, if anything was."""
    groups: dict[str, Counter[str]] = {key: Counter() for key, count in Counter(keys).items() if count > 1}
    for text, key, count in zip(texts, keys, cells.distinct.counts.tolist(), strict=True):
        if key in groups:
            groups[key][text] += count
    examples = []
    for key, group in groups.items():
        if len(group) > 1 and key in chosen:
            chosen[key], other, *_ = sorted(sorted(group), key=group.__getitem__, reverse=True)
            if reading.letter_case is None and _is_short_code(key) and len({_key(text, "keep") for text in group}) > 1:
                raise cells.fault(
                    np.array([text == other for text in texts]),
                    f"differs from {quote(chosen[key])} only in letter case, which may matter in so short a code. "
                    "Set `letter_case` to 'fold' for one level, or 'keep' for two.",
                    "letter_case",
                )
            examples.append(quote(chosen[key]))
    return min(examples, default="")


def _is_short_code(key: str) -> bool:
    return sum(map(str.isalpha, key)) <= 3 and key not in ("yes", "no")


class KnownLevels:
    """The levels of a trained column, by which the cells of later tables are coded."""

    def __init__(self, levels: Sequence[Label], reading: Reading) -> None:
        self.levels, self._reading, self._missing_keys = tuple(levels), reading, _missing_keys(reading)
        self.exact = {spell(level): code for code, level in enumerate(levels)}

    @cached_property
    def _loose(self) -> dict[str, int]:
        keys = list(map(self._loose_key, self.exact))
        counts = Counter(keys)
        return {key: code for key, code in zip(keys, self.exact.values(), strict=True) if counts[key] == 1}

    @cached_property
    def _by_amount(self) -> dict[Decimal | None, int]:
        return places_by_amount(map(spell, self.levels)) if self._reading.edition > 1 else {}

    def _loose_key(self, text: str) -> str:
        if number := _FRACTION.fullmatch(text):  # the level 2,50 is sent as the number 2.5
            return f"{number[1]}.{number[2].rstrip('0')}".rstrip(".")
        return _key(normalized(text), self._reading.letter_case)

    def find(self, text: str) -> int:
        """Return the code of a trimmed text. It is -1 if missing, and the number of levels if it was never seen."""
        if (code := self.exact.get(text)) is not None:
            return code
        if _key(text := normalized(text), self._reading.letter_case) in self._missing_keys:
            return -1
        code = self.exact.get(text, self._loose.get(self._loose_key(text)))
        if code is None and text in self._reading.codes:
            label = normalized(self._reading.codes[text])
            code = self.exact.get(label, self._loose.get(self._loose_key(label)))
        if code is None and self._by_amount:
            code = self._by_amount.get(amount_of(text))
        return len(self.levels) if code is None else code

    def code(self, cells: Cells, missing: Sequence[str] = ()) -> Coded:
        """Code the cells. Levels never seen follow the known ones. `missing` adds marks for a missing value."""
        if any(self.find(label) < len(self.levels) for label in cells.labels.values() if label):
            cells = cells.labelled([*missing, *self._reading.missing])
        texts = cells.distinct.listed
        codes = np.array([-1 if text in missing else self.find(text) for text in texts], np.int32)
        unseen: dict[str, int] = {}
        for place in np.flatnonzero(codes == len(self.levels)).tolist():
            codes[place] += unseen.setdefault(normalized(texts[place]), len(unseen))
        return Coded(cells.distinct.spread(codes, -1), (*self.levels, *unseen) if unseen else self.levels)
