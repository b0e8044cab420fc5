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
from cart_service.contract.settings import ROLE_COLUMNS, Given
from cart_service.limits import enforce
from cart_service.registry import datasets, versions
from cart_service.registry.blobs import Blob
from cart_service.registry.datasets import Span, Upload
from cart_service.registry.decisions import blocks
from cart_service.registry.decisions.reading import DECIDED_AT, Window
from cart_service.registry.records import Version
from cart_service.runtime.process import Runtime
from cart_service.tables import arrays, read_options
from cart_service.training import inheriting
from cart_service.training.inheriting import ABOUT_ONE_FILE
from cart_service.training.preparing import expected_of_child, stored_table
from cart_service.training.windows import WindowTable


@dataclass(frozen=True)
class _Assembled:
    table: pa.Table
    name: str
    features: list[str]  # unless the settings name others
    target: str
    decided: Span | None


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
    with runtime.preparation(), tempfile.TemporaryFile() as file:
        if parent and append:
            assembled = _appended(runtime, parent, data, settings)
        else:
            assembled = _from_decisions(runtime, cast(Window, data), parent, settings)
        table = assembled.table
        enforce(runtime.limits, "max_upload_bytes", table.nbytes, "The table takes {} bytes")
        pyarrow.parquet.write_table(table, file, compression="zstd")
        upload = Upload(Blob.of("dataset", file), assembled.name[:255], assembled.decided)
        yield upload, _settings_for(assembled, settings, changes)


def _from_decisions(runtime: Runtime, window: Window, parent: Version | None, settings: Given) -> _Assembled:
    recorded = WindowTable(runtime, window)
    table, features = recorded.table(), parent.feature_names if parent else recorded.features
    for name in settings.get("features") or features:
        table.require(name, "a feature")
    return _Assembled(recorded.arrow, f"decisions of {window.model}", features, recorded.target, recorded.span)


def _appended(runtime: Runtime, parent: Version, data: Upload | str | Window, settings: Given) -> _Assembled:
    """Read both tables as the parent read its own, so that a column means the same in both."""
    dataset, options = versions.dataset_of(parent), read_options(settings)
    levels = {feature["name"]: feature["levels"] for feature in parent.features}
    table, name, decided = _new_table(runtime, parent, data, options)
    new = arrays.as_read(table, levels, parent.readings, options)
    told = tables.as_read_before(read_options(parent.requested_settings), parent.readings)
    table = stored_table(runtime, dataset, told, tables.expected_by(levels, parent.readings, to_refit=True))
    old = arrays.as_read(table, levels, parent.readings, told)
    if (earlier := datasets.decided(runtime.db, dataset)) and decided:
        # The parent may have been trained on some of these decisions. A row that is there twice flatters the CV.
        repeated = pc.is_in(old[DECIDED_AT], new[DECIDED_AT].unique().drop_null().cast(old[DECIDED_AT].type))
        old, decided = old.filter(pc.invert(repeated)), (min(*earlier, *decided), max(*earlier, *decided))
    name = f"the rows of version {parent.version} and {name}"
    return _Assembled(blocks.joined([old, new]), name, list(levels), parent.readings["target"], decided or earlier)


def _new_table(
    runtime: Runtime, parent: Version, data: Upload | str | Window, options: tables.ReadOptions
) -> tuple[tables.Table, str, Span | None]:
    if isinstance(data, Window):
        recorded = WindowTable(runtime, data)
        return recorded.table(), f"decisions of {parent.model}", recorded.span
    expected = expected_of_child(parent)
    if isinstance(data, str):
        table = stored_table(runtime, data, options, expected)
        return table, f"dataset {data[:12]}", datasets.decided(runtime.db, data)
    data.blob.file.seek(0)
    return tables.read_file(data.blob.file.read(), options, runtime.limits, expected), data.name or "a table", None


def _settings_for(assembled: _Assembled, settings: Given, changes: Given) -> dict[str, Any]:
    """Keep the id, the time and the kept columns from becoming features unasked."""
    found = {name: value for name, value in settings.items() if name not in (*ABOUT_ONE_FILE, "sheet")}
    found = {"target": assembled.target} | found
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
