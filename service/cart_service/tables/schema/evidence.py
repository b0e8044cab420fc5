"""What a file to score shows of its own decimal mark and date order: in these rows, and in its other pieces."""

from functools import cache

from cart_service.tables.cells import question, quote
from cart_service.tables.table import TYPED, Table
from cart_service.tables.values.dates import Dates
from cart_service.tables.values.number_text import other_mark
from cart_service.tables.values.numbers import Numbers


class Evidence:
    """One file is written one way. The rows of a JSON body may come from anywhere, so they show nothing."""

    def __init__(self, table: Table, numbers: dict[str, Numbers]) -> None:
        self._is_one_file, self._numbers = table.form != TYPED, numbers
        self._piece = piece = table.piece if self._is_one_file else None
        self._file_proves = cache(lambda decimal: any(self._proves(name, decimal) for name in numbers))
        if piece:
            piece.proven_marks |= {name: "".join(each for each in ".," if self._proves(name, each)) for name in numbers}

    def date_order(self, name: str, dates: Dates) -> str | None:
        if not self._piece:
            return dates.order() if self._is_one_file else None
        if order := self._piece.date_orders.get(name) or dates.order():
            self._piece.date_orders[name] = order
        return order

    def allows(self, name: str, mark: str, decimal: str) -> bool:
        """Say whether a value like 1.234, with this mark, may be read under the decimal mark that training had."""
        if self._contradicts(name, decimal):
            return False
        if self._piece and name not in self._piece.assumed_marks and self._numbers[name].has_doubts(mark):
            self._piece.assumed_marks[name] = decimal
        return True

    def refuse_contradicted_marks(self) -> None:
        """A later piece may show that an earlier one should not have been answered."""
        for name, decimal in self._piece.assumed_marks.items() if self._piece else ():
            if name in self._numbers and self._contradicts(name, decimal):
                raise question(
                    "decimal",
                    f"Column {quote(name)} has values that can be read two ways, and further down the file has the "
                    f"decimal mark {other_mark(decimal)!r}, unlike training. Set `decimal` to '.' or ','.",
                )

    def _proves(self, name: str, decimal: str) -> bool:
        was_proven = self._piece is not None and decimal in self._piece.proven_marks.get(name, "")
        return was_proven or self._numbers[name].proves(decimal)

    def _contradicts(self, name: str, decimal: str) -> bool:
        other = other_mark(decimal)
        if not self._is_one_file or not self._file_proves(other):
            return False
        return self._proves(name, other) or not self._proves(name, decimal)
