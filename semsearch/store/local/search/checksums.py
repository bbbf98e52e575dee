"""Checksums of the derived files, which are used only if they are the very ones that were written."""

import zlib
from pathlib import Path

_READ_BYTES = 1 << 20


def checksum_of(file: Path) -> int:
    """Return the CRC-32 of a file."""
    value = 0
    with file.open("rb") as stream:
        while block := stream.read(_READ_BYTES):
            value = zlib.crc32(block, value)
    return value


def is_intact(file: Path, checksum: int) -> bool:
    """Return whether a file can be read and has this checksum."""
    try:
        return checksum_of(file) == checksum
    except OSError:
        return False
