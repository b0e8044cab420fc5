"""How a file shows its format and its text encoding."""

import re

GZIP = b"\x1f\x8b"
ZIP = b"PK\x03\x04"
PARQUET = b"PAR1"
ARROW_FILE, ARROW_STREAM = b"ARROW1\0", b"\xff\xff\xff\xff"
JSON = re.compile(rb'((```|//|#).*+\n)?\s*+(\{\s*+["}]|\[\s*+[{\]])')  # a fence or a comment is reported as bad JSON
NOT_READ = {
    b"\xd0\xcf\x11\xe0": "an xls workbook, or one with a password",
    b"%PDF-": "a PDF",
    b"\x28\xb5\x2f\xfd": "packed with zstd",
    b"\xfd7zXZ": "packed with xz",
    GZIP: "gzipped twice",
}
DELIMITER_NAMES = {"comma": ",", "semicolon": ";", "tab": "\t", "\\t": "\t", "pipe": "|"}
HEAD_ROWS = 40  # the rows, blank ones aside, from which a header and a layout are told

_ENCODINGS = ["utf_16", "utf_16_le", "utf_16_be", "cp1252"]


def detect_encoding(data: bytes | bytearray) -> str | None:
    """Name the encoding of text that is not UTF-8."""
    import charset_normalizer

    # Chinese comes in pairs of high bytes. With none, GB18030 could only win by eating the letter after an accent.
    known = [*_ENCODINGS, "gb18030"] if re.search(rb"[\x81-\xfe]{2}", data) else _ENCODINGS
    best = charset_normalizer.from_bytes(data, cp_isolation=known, preemptive_behaviour=False).best()
    return None if best is None else best.encoding
