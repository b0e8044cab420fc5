"""How a file shows its format and its text encoding."""

import codecs
import gzip
import re
import zipfile
import zlib
from collections.abc import Iterable
from pathlib import PurePosixPath
from typing import IO, Any

from cart_engine.errors import InputError

FORMATS = "Send CSV or other text, xlsx, xls, ods, Parquet, Arrow, JSON, SAS, SPSS, Stata or ARFF, plain or in a zip."
ARROW = "application/vnd.apache.arrow.stream"
GZIP = b"\x1f\x8b"
JSON = re.compile(rb'((```|//|#).*+\n)?\s*+(\{\s*+["}]|\[\s*+[{\]])')  # it may follow a fence or a comment
ARFF = re.compile(rb"(?:\s*+%[^\r\n]*+)*+\s*+@relation\s", re.IGNORECASE)
PIECE = b"\0piece "  # starts the first line of a piece, which says what is known of the whole file
DELIMITER_NAMES = {"comma": ",", "semicolon": ";", "tab": "\t", "\\t": "\t", "pipe": "|", "space": " "}
HEAD_ROWS = 40  # a header and a layout are inferred from this many rows, not counting blank ones
PACKED = ("zip", "gzip")
DAMAGE = (OSError, EOFError, ValueError, NotImplementedError, OverflowError, zlib.error, zipfile.BadZipFile)
OPENING_BYTES = 512  # enough to tell a format by

READ = {
    "gzip": re.escape(GZIP),
    "zip": rb"PK(\x03\x04|\x05\x06)",
    "Parquet": rb"PAR1[\x00-\x08\x15]",
    "Arrow": rb"ARROW1\0|\xff{4}",
    "xls": rb"\xd0\xcf\x11\xe0",
    "SAS": rb"\0{12}\xc2\xea\x81\x60",
    "SAS transport": rb"HEADER RECORD\*{7}LIB",
    "SPSS": rb"\$FL[23]",
    "Stata": rb"<stata_dta>|[\x68-\x73][\x01\x02]\x01",
}
NOT_READ = {
    "a PDF": rb"%PDF-",
    "packed with zstd": rb"\x28\xb5\x2f\xfd",
    "packed with xz": rb"\xfd7zXZ",
    "packed with bzip2": rb"BZh[1-9]1AY&SY",
    "a 7z archive": rb"7z\xbc\xaf",
    "a RAR archive": rb"Rar!\x1a",
    "a tar archive": rb".{257}ustar[\0 ]",
    "an R data file": rb"RD[XAB][23]\n|[XB]\n\0\0\0[\x02\x03]",
    "a Python pickle": rb"\x80[\x02-\x05]",
    "a NumPy array": rb"\x93NUMPY",
    "an HDF5 file": rb"\x89HDF",
    "a MATLAB file": rb"MATLAB \d\.\d MAT-file",
    "an SQLite database": rb"SQLite format 3\0",
    "a DuckDB database": rb".{8}DUCK[\0-\xff]\0",
    "an Access database": rb"\0\x01\0\0Standard ",
    "an ORC file": rb"ORC[\x00-\x08\x11]|ORC\n[\x00-\x1f]",
    "an Avro file": rb"Obj\x01",
    "a Feather file of version 1": rb"FEA1\0",
    "a SAS CPORT file": rb"\*\*COMPRESSED\*\*",
    "an SPSS portable file": rb".{40}ASCII SPSS PORT FILE",
    "an image": rb"\x89PNG|\xff\xd8\xff|GIF8[79]a",
    "an RTF document": rb"\{\\rtf",
    "a web page or XML": rb"(\xef\xbb\xbf)?\s*+<(?i:\?xml|!doctype|html|table)[\s>]",
}
_OPENINGS = {name: re.compile(pattern, re.DOTALL) for name, pattern in (READ | NOT_READ).items()}

_ENCODINGS = ("cp1252", "gb18030", "utf-16", "utf-16-le", "utf-16-be")
_ACCENTED_WORD = re.compile(rb"(?<![A-Za-z])[A-Za-z]*+[\x80-\xff][^\x00-\x2f\x3a-\x3f]*+")


def binary_format(opening: bytes | bytearray) -> str | None:
    """Return the key in READ or NOT_READ of the format that opens with these bytes, or None for text."""
    return next((name for name, pattern in _OPENINGS.items() if pattern.match(opening)), None)


def workbook_in(file: IO[bytes], kind: str | None) -> str | None:
    """Name the format of a workbook that is a zip archive."""
    names = {name.lower() for name in zipfile.ZipFile(file).namelist()} if kind == "zip" else set()
    if any(name.endswith(("workbook.xml", "xl/workbook.bin")) for name in names):
        return "xlsx"
    return "ods" if {"content.xml", "mimetype"} <= names else None


def open_packed(file: IO[bytes], kind: str | None) -> IO[bytes] | gzip.GzipFile:
    """Open the one table in a gzip or a zip. Folders, what macOS adds and a read-me do not count."""
    file.seek(0)
    if kind == "gzip":
        return gzip.GzipFile(fileobj=file, mode="rb")
    archive = zipfile.ZipFile(file)
    paths = {part: PurePosixPath(part.filename) for part in archive.infolist() if not part.filename.endswith("/")}
    parts = [part for part, path in paths.items() if not path.name.startswith(".") and "__MACOSX" not in path.parts]
    parts = [part for part in parts if paths[part].stem.lower() not in ("readme", "license")] or parts
    if "[Content_Types].xml" in archive.namelist():
        raise bad_file(f"The file is an Office document, but not a workbook. {FORMATS}")
    if len(parts) != 1:
        names = ", ".join(f"{part.filename!r:.80}" for part in parts[:5])
        raise bad_file(f"The zip archive must hold one table, but has {len(parts)} files. {names}".strip())
    if parts[0].flag_bits & 1:
        raise bad_file("The zip archive has a password. Send the table itself.")
    if parts[0].compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):  # the others unpack all at once
        raise bad_file("The zip archive is not packed the usual way, with deflate. Send the table itself.")
    return archive.open(parts[0])


def bad_file(message: str, setting: str | None = None) -> InputError:
    """Make the error for a file that is not a table, or not a sound one."""
    return InputError(message, code="bad_file", setting=setting)


def is_json_line(line: bytes) -> bool:
    return line.lstrip().startswith(b"{") and line.rstrip().endswith(b"}")


def is_utf16(opening: bytes | bytearray) -> bool:
    """UTF-16 with no byte-order mark can be valid UTF-8 too, so check this first."""
    return 0 in opening[:2] or opening.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))


def write_arrow(table: Any, file: Any) -> None:
    import pyarrow.ipc

    with pyarrow.ipc.new_stream(file, table.schema) as writer:
        writer.write_table(table)


def detect_encoding(blocks: Iterable[bytes | bytearray]) -> str | None:
    """Name the encoding of text that is not UTF-8."""
    import chardet

    # A table is mostly digits and repeats, which drown the evidence, so the detector gets each accented word once.
    sample = next((bytes(block) for block in blocks if not block.isascii() or 0 in block), b"")
    if 0 not in sample:
        sample = b" ".join(dict.fromkeys(_ACCENTED_WORD.findall(sample)))
    return chardet.detect(sample, include_encodings=_ENCODINGS)["encoding"]
