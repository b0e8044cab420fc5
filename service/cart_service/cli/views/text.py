"""Columns, numbers and users' text. Nothing here reads markup, and no control character gets through."""

import json
import math
import shutil
import sys
import textwrap
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from click import style

from cart_engine.wording import counted, percent, spell
from cart_engine.wording import figure as rounded
from cart_service.contract.settings import READING, TRAINING
from cart_service.contract.wording import moment

Json = dict[str, Any]
Lines = Iterator[str]

NOTHING = "-"
_GUTTER = "  "
_NARROWEST_WRAP, _BELOW_INDENT = 20, 7
_OPTIONS = (*TRAINING, *READING, "strict", "allow_incompatible", "threshold", "by")


def harmless(text: str, keep: str = "") -> str:
    """Escape the characters that could control a terminal, or reorder what it shows."""
    if text.isprintable():
        return text
    return "".join(letter if letter.isprintable() or letter in keep else ascii(letter)[1:-1] for letter in text)


def flag(setting: str) -> str:
    return f"--{setting.replace('_', '-')}"


def with_flags(message: str) -> str:
    """A message marks a setting with backticks. Write each as the command line's option."""
    for name in _OPTIONS:
        message = message.replace(f"`{name}`", flag(name))
    return message


def word(value: Any) -> str:
    """Spell a name, a label or a setting."""
    if value is None:
        return NOTHING
    return harmless(json.dumps(value, ensure_ascii=False) if isinstance(value, list | dict) else spell(value))


def figure(value: float | None, digits: int = 4) -> str:
    """A figure that stands alone needs no zeros after its last decimal."""
    text = NOTHING if value is None else rounded(value, digits)
    return text.rstrip("0").rstrip(".") if "." in text and "e" not in text else text


def with_se(value: float | None, se: float | None) -> str:
    return figure(value) if se is None else f"{figure(value)} ± {figure(se, 2)}"


def figures(values: Sequence[float | None], digits: int = 4) -> list[str]:
    """Spell a column with one number of decimals, enough for `digits` of its typical value."""
    sizes = sorted(abs(value) for value in values if value)
    typical = sizes[len(sizes) // 2] if sizes else 1
    if typical < 1e-5 or (sizes and sizes[-1] >= 1e12):
        return [figure(value, digits) for value in values]
    decimals = max(digits - 1 - math.floor(math.log10(typical)), 0)
    return [NOTHING if value is None else f"{value:,.{decimals}f}" for value in values]


def share(value: float | None) -> str:
    """Write a percentage with one decimal, so that a column of them lines up."""
    text = NOTHING if value is None else percent(value)
    return text if "." in text else text.replace("%", ".0%")


def stamp(time: str | None, actor: str | None = None, reason: str | None = None) -> str | None:
    """Say when something happened, if it did, and who did it and why."""
    return time and f"{moment(time)} UTC" + (f" by {actor}" if actor else "") + (f": {reason}" if reason else "")


def bar(share: float, length: int) -> str:
    return "■" * round(min(max(share, 0), 1) * length)


def heading(text: str) -> str:
    return style(text, bold=True)


def faint(text: str) -> str:
    return style(text, dim=True)


def screen_width() -> int:
    """Output to a file or a pipe is never wrapped."""
    return shutil.get_terminal_size().columns if sys.stdout.isatty() else sys.maxsize


def paragraph(text: str) -> Lines:
    yield from textwrap.wrap(harmless(text), screen_width(), break_on_hyphens=False, break_long_words=False)


def table(
    titles: Sequence[str],
    rows: Iterable[Sequence[str]],
    styles: Mapping[int, Mapping[str, Any]] | None = None,
    wrap: bool = True,
) -> Lines:
    """Line up cells. A title that opens with ">" is set right; `styles` go by a row's index; the last column wraps."""
    right = [title.startswith(">") for title in titles]
    top = [title.removeprefix(">") for title in titles]
    cells = [[harmless(cell) for cell in row] for row in (top, *rows)]
    widths = [max(map(width_of, column)) for column in zip(*cells, strict=True)]
    indent = sum(widths[:-1]) + len(_GUTTER) * (len(widths) - 1)
    room = screen_width() - indent
    for index, row in enumerate(cells, -1):
        pads = [" " * (width - width_of(cell)) for cell, width in zip(row, widths, strict=True)]
        padded = [pad + cell if at_right else cell + pad for cell, pad, at_right in zip(row, pads, right, strict=True)]
        if wrap and not right[-1] and len(row[-1]) > max(room, 0):
            # With too little room beside the other columns, it goes below them.
            beside = room >= max([_NARROWEST_WRAP, *map(len, row[-1].split())])
            margin = indent if beside else _BELOW_INDENT
            parts = textwrap.wrap(row[-1], screen_width() - margin, break_on_hyphens=False, break_long_words=False)
            padded[-1] = f"\n{' ' * margin}".join(parts if beside else ["", *parts])
        look = (styles or {}).get(index, {"bold": True} if index < 0 else None)
        if line := _GUTTER.join(padded).rstrip():
            yield style(line, **look) if look else line


def columns(named: Mapping[str, Sequence[str]], *how: Any, **more: Any) -> Lines:
    """Line up a table that is given by column."""
    return table(list(named), zip(*named.values(), strict=True), *how, **more)


def fits(named: Mapping[str, Sequence[str]]) -> bool:
    widths = [max(map(width_of, (title.removeprefix(">"), *cells))) for title, cells in named.items()]
    return sum(widths) + len(_GUTTER) * (len(widths) - 1) <= screen_width()


def shown_of(shown: int, total: int, things: str) -> Lines:
    if shown < total:
        yield faint(f"{shown:,} of {total:,} {things} are shown. Use --all.")


def paged(page: Json, name: str, titles: Sequence[str], rows: Iterable[Sequence[str]]) -> Lines:
    if not page["total"]:
        yield f"No {name}."
        return
    yield from table(titles, rows)
    if len(page[name]) < page["total"]:
        yield faint(f"{len(page[name]):,} of {page['total']:,} are shown. Use --limit and --offset.")


def facts(pairs: Mapping[str, Any]) -> Lines:
    """List names with their texts. One that has no text is left out."""
    return table(("", ""), [pair for pair in pairs.items() if pair[1]])


def width_of(text: str) -> int:
    if text.isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)


def settings_text(settings: Json) -> str:
    if isinstance(nodes := settings.get("structure"), list):
        settings = settings | {"structure": counted(len(nodes), "node")}
    return ", ".join(f"{name}={word(value)}" for name, value in settings.items())


def subtree_text(subtree: Json) -> str:
    return f"step {subtree['step']} ({counted(subtree['leaves'], 'leaf', 'leaves')}){threshold_text(subtree)}"


def threshold_text(choice: Json) -> str:
    return "" if choice.get("threshold") is None else f", threshold {word(choice['threshold'])}"


def target_text(to: Json, *remarks: str | None) -> str:
    """Name a step of a version with any threshold, and add the remarks that are given."""
    remark = " ".join(filter(None, remarks))
    return f"@{to['version']} step {to['step']}{threshold_text(to)}" + (f" ({remark})" if remark else "")


def served_text(answer: Json) -> str:
    """Name the version and the subtree that gave an answer, and what chose them."""
    chosen_by = answer["subtree"]["chosen_by"]
    chooser = f"the alias {answer['alias']}" if chosen_by == "alias" else chosen_by
    chooser += f", as its {answer['side']}" if answer["side"] else ""
    return harmless(f"{answer['model']}@{answer['version']}, {subtree_text(answer['subtree'])}, chosen by {chooser}")
