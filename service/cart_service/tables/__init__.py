"""The one reading path: from files and JSON bodies to the engine's columns.

    bytes to a Table      formats -> decoding, delimited, arff, documents; workbook and columnar, through isolation
    rows among the lines  layout, delimiters, spacing, records, header, footer
    cells to values       numbers, dates, times, levels
    a Table to train on   training -> drafting, target, leaks, finishing; each column leaves a Reading
    a Table to score      prediction -> rereading, which applies those readings; direct, for a few clean JSON rows;
                          evidence and pieces, for what the file itself settles
    a version's own       refit, by its stored readings; first_edition, for versions that release 0.1 trained

A fault in the data is an `InputError`; a size past a limit is `TooLarge`.
"""

from cart_service.tables.formats.documents import parse_json, read_json
from cart_service.tables.formats.files import read_file
from cart_service.tables.options import ReadOptions, Roles
from cart_service.tables.readings import NOTHING_EXPECTED, Expected, expected_by
from cart_service.tables.schema.encoding import Batch, RowReader, RowWarning
from cart_service.tables.schema.ids import echo
from cart_service.tables.schema.inferring import TrainingTable, for_training, for_validation
from cart_service.tables.schema.refit import as_read_before, for_refit
from cart_service.tables.table import Table

__all__ = [
    "NOTHING_EXPECTED",
    "Batch",
    "Expected",
    "ReadOptions",
    "Roles",
    "RowReader",
    "RowWarning",
    "Table",
    "TrainingTable",
    "as_read_before",
    "echo",
    "expected_by",
    "for_refit",
    "for_training",
    "for_validation",
    "parse_json",
    "read_file",
    "read_json",
]
