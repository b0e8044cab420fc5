"""Read a column as levels: merge the spellings of one level, and find a later spelling among the known ones."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence

import numpy as np

from cart_engine import Coded, Label
from cart_service.tables.cells import USUAL_GAPS, Cells, shown, spell
from cart_service.tables.readings import Reading

BOOLEANS = ("false", "true")

_WHOLE_WITH_POINT = re.compile(r"(-?(?:0|[1-9]\d*))\.0+")
_TRAILING_ZEROS = re.compile(r"(-?(?:0|[1-9]\d*)[.,]\d*?[1-9])0*")
_FULL_WIDTH = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}


def _clean(text: str) -> str:
    """Compose accents, and write 7.0 as 7, since a gap makes pandas write whole numbers so."""
    if text.endswith("0") and (whole := _WHOLE_WITH_POINT.fullmatch(text)):
        return whole[1]
    return unicodedata.normalize("NFC", text)


def _key(text: str, letter_case: str | None) -> str:
    """What the spellings of one level share. They may differ in case, in width, and by a full stop after a word."""
    if not text.isascii():
        text = text.translate(_FULL_WIDTH)
    if text.endswith(".") and text[-2:-1].isalpha():
        text = text[:-1]
    return text if letter_case == "keep" else text.casefold()


class _Gaps:
    def __init__(self, reading: Reading) -> None:
        self._marks = {"", *(_key(_clean(mark), reading.letter_case) for mark in reading.missing)}
        self._usual = USUAL_GAPS if reading.usual_gaps else ()
        self._letter_case = reading.letter_case

    def __contains__(self, text: str) -> bool:
        return _key(text, self._letter_case) in self._marks or text.lower() in self._usual


def learn_levels(cells: Cells, reading: Reading) -> tuple[Coded, list[str]]:
    """The column with its levels sorted, each in its commonest spelling; and a note on any that were merged."""
    distinct, gaps = cells.distinct, _Gaps(reading)
    texts = list(map(_clean, distinct.texts.to_pylist()))
    keys = [_key(text, reading.letter_case) for text in texts]
    groups: dict[str, dict[str, int]] = {}
    for text, key, count in zip(texts, keys, distinct.counts.tolist(), strict=True):
        if text not in gaps:
            group = groups.setdefault(key, {})
            group[text] = group.get(text, 0) + count
    are_booleans = groups.keys() <= set(BOOLEANS)
    chosen, merged = {}, []
    for key, group in groups.items():
        chosen[key] = key if are_booleans else max(sorted(group), key=group.__getitem__)
        if len(group) > 1 and not are_booleans:
            other = min(text for text in group if text != chosen[key])
            if reading.letter_case is None and _is_short_code(key) and len({_key(text, "keep") for text in group}) > 1:
                raise cells.fault(
                    np.array([text == other for text in texts]),
                    f"differs from {shown(chosen[key])} only in letter case, which may matter in so short a code. "
                    "Set `letter_case` to 'fold' for one level, or 'keep' for two.",
                )
            merged.append(f"{shown(other)} as {shown(chosen[key])}")
    levels = sorted(chosen.values())
    place = {level: code for code, level in enumerate(levels)}
    codes = np.array([place[chosen[key]] if key in chosen else -1 for key in keys], np.int32)
    notes = (
        [f"Column {shown(cells.name)}: spellings of one level were merged, such as {min(merged)}."] if merged else []
    )
    return Coded(distinct.spread(codes, -1), tuple(levels)), notes


def _is_short_code(key: str) -> bool:
    return sum(map(str.isalpha, key)) <= 3 and key not in ("yes", "no")


class KnownLevels:
    """The levels of a trained column, by which the cells of later tables are coded."""

    def __init__(self, levels: Sequence[Label], reading: Reading) -> None:
        self.levels, self._reading, self._gaps = tuple(levels), reading, _Gaps(reading)
        self.exact = {spell(level): code for code, level in enumerate(levels)}
        keys = list(map(self._loose_key, self.exact))
        counts = Counter(keys)
        self._loose = {key: code for key, code in zip(keys, self.exact.values(), strict=True) if counts[key] == 1}

    def _loose_key(self, text: str) -> str:
        if number := _TRAILING_ZEROS.fullmatch(text):  # the level 2,50 is sent as the number 2.5
            return number[1].replace(",", ".")
        return _key(_clean(text), self._reading.letter_case)

    def code(self, cells: Cells, missing: Sequence[str] = ()) -> Coded:
        """Code the cells. Levels never seen follow the known ones. `missing` adds marks for a gap."""
        distinct = cells.distinct
        unseen: dict[str, int] = {}

        def find(text: str) -> int:
            if text in missing:
                return -1
            if (code := self.exact.get(text)) is not None:
                return code
            if (text := _clean(text)) in self._gaps:
                return -1
            code = self.exact.get(text, self._loose.get(self._loose_key(text)))
            return unseen.setdefault(text, len(self.levels) + len(unseen)) if code is None else code

        codes = np.array(list(map(find, distinct.texts.to_pylist())), np.int32)
        return Coded(distinct.spread(codes, -1), (*self.levels, *unseen) if unseen else self.levels)
