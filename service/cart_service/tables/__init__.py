"""The one reading path: from files and JSON bodies to the engine's columns.

    formats/   turns bytes into a Table of cells
    values/    turns cells into numbers, dates, times and levels
    schema/    infers a Reading for each column in training, and applies the stored ones to later tables

A fault in the data is an `InputError`; a size past a limit is `TooLarge`.
"""

from cart_engine.data.novelty import RowWarning
from cart_service.tables.arrays import from_arrow
from cart_service.tables.formats.documents import parse_json, read_json
from cart_service.tables.formats.files import read_file
from cart_service.tables.identifiers import echo
from cart_service.tables.options import ReadOptions, read_options
from cart_service.tables.readings import NOTHING_EXPECTED, Expected, expected_by
from cart_service.tables.schema.encoding import Batch, RowReader
from cart_service.tables.schema.inferring import TrainingTable, for_training, for_validation
from cart_service.tables.schema.previewing import ColumnPreview, preview_columns
from cart_service.tables.schema.refit import as_read_before, for_refit
from cart_service.tables.table import Table
