"""A training table that the service puts together: from recorded decisions, or from a parent's rows and new ones.

It is stored as a dataset like any other, so that its version can be reproduced.
"""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, cast

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet

from cart_service import tables
from cart_service.contract.settings import ROLE_COLUMNS
from cart_service.limits import enforce
from cart_service.registry import versions
from cart_service.registry.blobs import Blob
from cart_service.registry.datasets import Upload
from cart_service.registry.decisions import blocks
from cart_service.registry.decisions.reading import DECIDED_AT, TIME, Window
from cart_service.registry.records import Version
from cart_service.runtime.process import Runtime
from cart_service.tables import keeping
from cart_service.training import inheriting
from cart_service.training.inheriting import ABOUT_ONE_FILE, Given, read_options
from cart_service.training.preparing import expected_of_child, stored_table
from cart_service.training.windows import WindowTable, span_of

_OF_A_FILE = (*ABOUT_ONE_FILE, "sheet")


@dataclass(frozen=True)
class _Assembled:
    table: pa.Table
    name: str
    features: list[str]  # unless the settings name others
    target: str


@contextmanager
def table_for(
    runtime: Runtime,
    data: Upload | str | Window,
    parent: Version | None,
    settings: dict[str, Any],
    changes: Given,
    append: bool = False,
) -> Iterator[tuple[Upload | str, dict[str, Any]]]:
    """Yield the table to train on and its settings. `changes` are those of them that the caller gave."""
    if not append and not isinstance(data, Window):
        yield data, settings
        return
    with runtime.analysis(), tempfile.TemporaryFile() as file:
        if parent and append:
            assembled = _appended(runtime, parent, data, settings)
        else:
            assembled = _from_decisions(runtime, cast(Window, data), parent, settings)
        table = assembled.table
        enforce(runtime.limits, "max_upload_bytes", table.nbytes, "The table takes {} bytes")
        pyarrow.parquet.write_table(table, file, compression="zstd")
        decided = span_of(table[DECIDED_AT]) if _has_decisions(table) else None
        upload = Upload(Blob.of("dataset", file), assembled.name[:255], decided)
        yield upload, _settings_for(assembled, settings, changes)


def _from_decisions(runtime: Runtime, window: Window, parent: Version | None, settings: Given) -> _Assembled:
    recorded = WindowTable(runtime, window)
    features, table = _names(parent) if parent else recorded.features, recorded.table()
    for name in settings.get("features") or features:
        table.require(name, "a feature")
    return _Assembled(recorded.arrow, f"decisions of {window.model}", features, recorded.target)


def _appended(runtime: Runtime, parent: Version, data: Upload | str | Window, settings: Given) -> _Assembled:
    """Read both tables as the parent read its own, so that a column means the same in both."""
    options, expected = read_options(settings), expected_of_child(parent)
    if isinstance(data, Window):
        new, source = WindowTable(runtime, data).table(), f"decisions of {parent.model}"
    elif isinstance(data, Upload):
        data.blob.file.seek(0)
        new = tables.read_file(data.blob.file.read(), options, runtime.limits, expected)
        source = data.name or "a table"
    else:
        new, source = stored_table(runtime, data, options, expected), f"dataset {data[:12]}"
    told = tables.as_read_before(read_options(parent.requested_settings), parent.readings)
    as_trained = tables.expected_by(_names(parent), parent.readings, to_refit=True)
    old = stored_table(runtime, versions.dataset_of(parent), told, as_trained)
    levels = {feature["name"]: feature["levels"] for feature in parent.features}
    old_rows = keeping.as_read(old, levels, parent.readings, told)
    new_rows = keeping.as_read(new, levels, parent.readings, options)
    if isinstance(data, Window):
        old_rows = _without_repeats(old_rows, new_rows)
    name = f"the rows of version {parent.version} and {source}"
    return _Assembled(blocks.joined([old_rows, new_rows]), name, _names(parent), parent.readings["target"])


def _settings_for(assembled: _Assembled, settings: Given, changes: Given) -> dict[str, Any]:
    """Keep the id, the time and the kept columns from becoming features unasked."""
    found = {"target": assembled.target} | {name: value for name, value in settings.items() if name not in _OF_A_FILE}
    table = tables.from_arrow(assembled.table)
    if not found.get("features"):
        left_out = [*filter(None, map(found.get, ROLE_COLUMNS)), *found.get("ignore", ())]
        found["features"] = inheriting.without(assembled.features, left_out)
    # What the parent said of a column that it did not use must not stop a table that has no such column.
    if "ignore" not in changes:
        found.pop("ignore", None)
    if "types" in found and "types" not in changes:
        found["types"] = {name: kind for name, kind in found["types"].items() if table.find(name)}
    return found


def _names(version: Version) -> list[str]:
    return [feature["name"] for feature in version.features]


def _has_decisions(table: pa.Table) -> bool:
    is_time = DECIDED_AT in table.column_names and table[DECIDED_AT].type == TIME
    return is_time and table[DECIDED_AT].null_count < len(table)


def _without_repeats(old: pa.Table, new: pa.Table) -> pa.Table:
    """The parent may have been trained on some of these decisions. Twice in a table, a row would flatter its CV."""
    if not _has_decisions(old):
        return old
    return old.filter(pc.invert(pc.is_in(old[DECIDED_AT], new[DECIDED_AT].unique())))
