"""The contents of a text file, which may be compressed."""

import bz2
import codecs
import gzip
import lzma
from pathlib import Path
from typing import Any

from sparsegic.errors import InputError, reading

OPENERS: dict[str, Any] = {".gz": gzip.open, ".bgz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_UTF16_MARKS = codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE


def read_bytes(path: Path, limit: int = -1) -> bytes:
    """Decompressed, where the ending says so."""
    with OPENERS.get(path.suffix.lower(), open)(path, "rb") as file, reading(path.name, "a compressed file"):
        return file.read(limit)


def read_utf8(path: Path) -> bytes:
    """Valid UTF-8, without a byte-order mark, in which every line ends in a line feed alone."""
    data = read_bytes(path).removeprefix(codecs.BOM_UTF8)
    if b"\0" in data[:8192] and not data.startswith(_UTF16_MARKS):
        raise InputError(
            f"{path.name} has NUL bytes, so it is no text file, and its ending names no format that can be read here"
        )
    try:
        if not data.isascii():
            data.decode()
    except UnicodeDecodeError:
        raise InputError(f"{path.name} is not UTF-8 text; save it as UTF-8 (in Excel, as CSV UTF-8)") from None
    data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in data else data
    return data if data.endswith(b"\n") else data + b"\n"
