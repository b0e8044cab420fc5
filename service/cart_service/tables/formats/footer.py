"""Tell the notes that people and programs write below a table from its last rows."""

import re
from collections.abc import Sequence

from cart_service.tables.cells import PADDING
from cart_service.tables.formats.header import kind_of

_OPENS_A_NOTE = re.compile(r"[*#†]+ ?[^\W\d]|\(\d+ rows?\b|[^\W\d][\w .]*(: |\uff1a)|©")
_SENTENCE_WORDS = 4


def count_notes(tail: Sequence[Sequence[str]], width: int, first_values: Sequence[str]) -> int:
    """Count the last lines that are notes, or blank lines among them. `first_values` samples the first column.

    A row that was cut short must not pass for a note, so a line is one only if it is plainly unlike a row.
    """
    values = [value.strip(PADDING) for value in first_values[: max(len(first_values) // 2, 1)]]
    holds_words = any(kind_of(value) == "word" for value in values)
    most_words = max((len(value.split()) for value in values), default=0)
    has_openers = any(map(_OPENS_A_NOTE.match, values))

    def is_note(cells: Sequence[str], is_set_off: bool) -> bool:
        filled = [cell.strip(PADDING) for cell in cells if cell.strip(PADDING)]
        is_ragged, text = len(cells) != width, filled[0]
        if kind_of(text) != "word" or not cells[0].strip(PADDING):
            return False
        if is_set_off and is_ragged and kind_of(filled[-1]) == "word":
            return True
        if _OPENS_A_NOTE.match(f"{text} ") and not has_openers and (is_ragged or len(filled) < max(width, 2)):
            return len(filled) <= 2 or is_ragged
        words = len(text.split())
        is_prose = words > 1 if not holds_words else words > most_words and (is_set_off or words >= _SENTENCE_WORDS)
        return is_prose and width > 1 and (len(filled) == 1 or (is_ragged and is_set_off))

    is_blank = [not "".join(cells).strip(PADDING) for cells in tail]
    start = len(tail)
    for at in reversed(range(len(tail))):
        if not is_blank[at]:
            # A note is set off if a blank line stands above it, with nothing but notes between.
            above = next(
                (other for other in reversed(range(at)) if is_blank[other] or not is_note(tail[other], True)), at
            )
            if not is_note(tail[at], is_blank[above]):
                break
            start = at
    return len(tail) - start if not all(is_blank[:start]) else 0


def notes_note(count: int) -> str:
    return f"Lines below the table were left out as notes: {count}."
