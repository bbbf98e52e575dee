"""Writes a file that is never seen half done."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from semsearch.errors import InputError


@contextmanager
def atomic_write(path: Path) -> Iterator[IO[bytes]]:
    """A file that replaces any earlier one only once it is complete. A device or a pipe is written to as is."""
    target = path.resolve()
    draft = path if path.exists() and not path.is_file() else target.with_name(f".{target.name}.{os.getpid()}")
    try:
        with draft.open("wb") as file:
            yield file
        if draft != path:
            draft.replace(target)
    except OSError as error:
        raise InputError(f'cannot write "{path}": {error.strerror}; check the folder and its free space') from error
    finally:
        if draft != path:
            draft.unlink(missing_ok=True)


def flush_to_disk(path: Path) -> None:
    """Make a file's content, or the names in a folder, survive a power cut. Windows can flush files only."""
    if os.name == "posix" or path.is_file():
        descriptor = os.open(path, os.O_RDWR if path.is_file() else os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
