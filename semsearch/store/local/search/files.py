"""The derived files, each a few arrays. One is used only if its checksum shows it to be the one that was written."""

import os
import uuid
import zlib
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from semsearch.store.local.sqlite.sql import Keys

_READ_BYTES = 1 << 20
_ALIGNMENT = 64


def write_arrays(folder: Path, prefix: str, arrays: Sequence[NDArray[Any]], dtypes: Sequence[str]) -> tuple[str, int]:
    """Write the arrays' sizes and then the arrays to a new file, and return its name and checksum."""
    name, checksum = f"{prefix}{uuid.uuid4().hex}", 0
    parts = [np.array([array.size for array in arrays], "<i8")]
    parts += [np.ascontiguousarray(array, dtype).ravel() for array, dtype in zip(arrays, dtypes, strict=True)]
    with (folder / name).open("xb") as stream:
        for part in parts:
            for content in (part.data, bytes(-part.nbytes % _ALIGNMENT)):
                stream.write(content)
                checksum = zlib.crc32(content, checksum)
        stream.flush()
        os.fsync(stream.fileno())
    return name, checksum


def read_arrays(file: Path, checksum: int, dtypes: Sequence[str]) -> list[NDArray[Any]] | None:
    """Return a file's flat arrays, or None if it is missing or altered. A mapped file could change later."""
    try:
        content = np.fromfile(file, np.uint8)
    except OSError:
        return None
    if zlib.crc32(content.data) != checksum:
        return None
    arrays, offset = [np.frombuffer(content, "<i8", len(dtypes))], 0
    for dtype, size in zip(dtypes, arrays[0].tolist(), strict=True):
        offset += arrays[-1].nbytes + -arrays[-1].nbytes % _ALIGNMENT
        arrays.append(np.frombuffer(content, dtype, size, offset))
    return arrays[1:]


def is_intact(file: Path, checksum: int) -> bool:
    """Return whether a file can be read and has this checksum."""
    value = 0
    try:
        with file.open("rb") as stream:
            while block := stream.read(_READ_BYTES):
                value = zlib.crc32(block, value)
    except OSError:
        return False
    return value == checksum


def remove_strays(files: Iterable[Path], names_in_use: Collection[str]) -> None:
    """Remove the files that the index no longer names, or that an interrupted build left."""
    for file in files:
        if file.name not in names_in_use:
            with suppress(PermissionError):  # Windows keeps a file that some process is reading
                file.unlink()


def pack_keys(keys: Keys) -> Keys:
    """Return ascending keys as runs of equal steps: first the steps, and then how often each repeats."""
    steps = np.diff(keys, prepend=0)
    starts = np.flatnonzero(np.diff(steps, prepend=-1))
    return np.concatenate([steps[starts], np.diff(starts, append=len(keys))])


def unpack_keys(runs: Keys) -> Keys:
    """Return the keys that `pack_keys` was given."""
    keys: Keys = np.repeat(*np.split(runs, 2))
    return keys.cumsum(out=keys)
