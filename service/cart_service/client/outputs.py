"""Writes files whole or not at all, and answers in the format that a file's name asks for."""

import gzip
import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import chain
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

from cart_service.client.errors import InvalidInput
from cart_service.client.sources import scratch
from cart_service.client.spelling import to_json

if TYPE_CHECKING:
    import pyarrow as pa

Destination = str | os.PathLike[str] | IO[bytes]

FORMATS = (".csv", ".csv.gz", ".jsonl", ".parquet", ".arrow")


@contextmanager
def whole_or_nothing(destination: Destination) -> Iterator[IO[bytes]]:
    """Yield a file that reaches `destination` only if the block ends well."""
    if not isinstance(destination, str | os.PathLike):
        with scratch() as held:
            yield held
            held.seek(0)
            shutil.copyfileobj(held, destination)
        return
    path = Path(destination).expanduser()
    if path.exists() and not path.is_file():  # a pipe or a device cannot be replaced
        with path.open("wb") as stream, whole_or_nothing(stream) as held:
            yield held
        return
    path = path.resolve()
    draft = path.with_name(f".{uuid.uuid4().hex[:12]}.part")
    try:
        with draft.open("xb") as file:
            with suppress(FileNotFoundError):
                shutil.copymode(path, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    except OSError as error:
        if error.filename == str(draft):
            error.filename = str(destination)
        raise
    finally:
        draft.unlink(missing_ok=True)


def write_answers(tables: Iterator["pa.Table"], destination: Destination) -> None:
    suffix = _format_of(destination)
    with whole_or_nothing(destination) as file:
        if suffix == ".csv.gz":
            with gzip.GzipFile("", "wb", 1, file, mtime=0) as packed:
                _write_csv(tables, packed)
        elif suffix == ".csv":
            _write_csv(tables, file)
        elif suffix == ".jsonl":
            for batch in chain.from_iterable(table.to_batches(16_384) for table in tables):
                file.writelines(to_json(row) + b"\n" for row in batch.to_pylist())
        else:
            _write_typed(tables, file, suffix)


def _format_of(destination: Destination) -> str:
    if not isinstance(destination, str | os.PathLike) or not (path := Path(destination)).suffix:
        return ".csv"
    if suffix := next((suffix for suffix in FORMATS if path.name.lower().endswith(suffix)), None):
        return suffix
    raise InvalidInput(f"Answers cannot be written as {path.suffix}. End the name in one of {', '.join(FORMATS)}.")


def _write_csv(tables: Iterator["pa.Table"], file: Any) -> None:
    from cart_service.contract.answers import to_csv

    for place, table in enumerate(tables):
        file.write(to_csv(table, header=not place))


def _write_typed(tables: Iterator["pa.Table"], file: IO[bytes], suffix: str) -> None:
    import pyarrow as pa
    import pyarrow.parquet

    first = next(tables)
    with (pyarrow.parquet.ParquetWriter if suffix == ".parquet" else pa.ipc.new_file)(file, first.schema) as writer:
        for table in chain([first], tables):
            if table.schema != first.schema:  # only JSON Lines has no one type for a column
                raise InvalidInput("The id column holds values of several types. Write the answers as CSV.")
            writer.write_table(table)
