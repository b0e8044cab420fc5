"""The one reading path: from files and JSON bodies to the engine's columns.

    bytes to a Table      formats -> delimited, workbook, columnar, documents (with records and header)
    cells to values       numbers, dates, levels
    a Table to train on   training -> drafting, target, leaks, finishing; each column leaves a Reading
    a Table to score      prediction -> rereading, which applies those readings; direct, for a few clean JSON rows

A fault in the data is an `InputError`; a size past a limit is `TooLarge`.
"""

from cart_service.tables.documents import parse_json, read_json
from cart_service.tables.formats import read_file
from cart_service.tables.ids import echo
from cart_service.tables.options import ReadOptions, Roles
from cart_service.tables.prediction import Batch, RowReader, RowWarning
from cart_service.tables.table import Table
from cart_service.tables.training import TrainingTable, for_training, for_validation

__all__ = [
    "Batch",
    "ReadOptions",
    "Roles",
    "RowReader",
    "RowWarning",
    "Table",
    "TrainingTable",
    "echo",
    "for_training",
    "for_validation",
    "parse_json",
    "read_file",
    "read_json",
]
