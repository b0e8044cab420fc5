"""A window of recorded decisions as one table, to evaluate or to train on."""

import hashlib
from dataclasses import replace

import orjson
import pyarrow as pa
import pyarrow.compute as pc

from cart_engine import InputError
from cart_service import tables
from cart_service.limits import enforce
from cart_service.registry import policies, versions
from cart_service.registry.datasets import Span
from cart_service.registry.decisions import blocks, reading
from cart_service.registry.decisions.reading import DECIDED_AT, Window
from cart_service.registry.values import timestamp
from cart_service.runtime.process import Runtime
from cart_service.tables.cells import quote


class WindowTable:
    """The id, the inputs, the kept columns, `decided_at` and the outcome, oldest first."""

    def __init__(self, runtime: Runtime, window: Window) -> None:
        policy, parts, size = policies.get(runtime.db, window.model), [], 0
        targets: dict[int, str] = {}
        inputs: dict[str, None] = {}
        for batch in reading.read(runtime.db, window):
            if (version := batch.source.version) not in targets:
                targets[version] = versions.get(runtime.db, window.model, version).readings["target"]
            levels = [name for name, values in batch.inputs.items() if values.type == pa.string()]
            parts.append(_as_categories(batch.as_table(policy.id, targets[version]), levels))
            inputs |= dict.fromkeys(batch.inputs)
            size += parts[-1].nbytes
            enforce(runtime.limits, "max_upload_bytes", size, "These decisions take at least {} bytes")
        if not parts:
            raise _nothing_in(runtime, window)
        # An input that some version did not have would pass for a missing value in that version's decisions.
        self._partial = [name for name in inputs if not all(name in part.column_names for part in parts)]
        self.features = [name for name in inputs if name not in self._partial]
        self.window, self.target = window, targets[max(targets)]
        self.arrow = blocks.joined(parts).drop_columns(self._partial).unify_dictionaries().sort_by(DECIDED_AT)

    @property
    def span(self) -> Span:
        first, last = pc.min_max(self.arrow[DECIDED_AT]).as_py().values()
        return timestamp(first), timestamp(last)

    @property
    def digest(self) -> str:
        """A hash of which decisions these are, and of how many have an outcome."""
        figures = [self.window, self.span, len(self.arrow), self.arrow[self.target].null_count]
        return hashlib.sha256(orjson.dumps(figures)).hexdigest()

    def table(self) -> tables.Table:
        listed = ", ".join(map(quote, self._partial[:12]))
        hint = f" Only some of these decisions have {listed}: narrow the window by `version` or `since`."
        return replace(tables.from_arrow(self.arrow), elsewhere=hint if self._partial else "")


def require_some(runtime: Runtime, window: Window) -> int:
    """Return the number of decisions in a window, and refuse an empty one."""
    if not (n_rows := reading.count(runtime.db, window)):
        raise _nothing_in(runtime, window)
    return n_rows


def _nothing_in(runtime: Runtime, window: Window) -> InputError:
    is_on = policies.get(runtime.db, window.model).record
    advice = "" if is_on else " Recording is off: an admin turns it on in the model's policy."
    return InputError(f"No recorded decision of {window.model!r} is in this window.{advice}", setting="decisions")


def _as_categories(table: pa.Table, names: list[str]) -> pa.Table:
    """Mark levels as such, so that a training does not take those that look like numbers for amounts."""
    for name in names:
        table = table.set_column(table.column_names.index(name), name, table[name].dictionary_encode())
    return table
