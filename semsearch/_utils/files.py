"""Atomic and durable file writes."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import IO

from semsearch.errors import InputError


@contextmanager
def atomic_write(path: Path) -> Iterator[IO[bytes]]:
    """Open a file that replaces any earlier one only once it is complete, and keeps that one's permissions.

    A device or a pipe is written to directly.
    """
    target = path.resolve()
    draft = path if path.exists() and not path.is_file() else target.with_name(f".{target.name}.{os.getpid()}")
    try:
        is_replacement = draft != path and target.exists()
        # The draft is private from its first moment, in case the earlier file is.
        with open(draft, "wb", opener=partial(os.open, mode=0o600 if is_replacement else 0o666)) as file:
            yield file
        if draft != path:
            flush_to_disk(draft)
            if is_replacement:
                _copy_permissions(target, draft)
            draft.replace(target)
    except OSError as error:
        raise InputError(f'cannot write "{path}": {error.strerror}; check the folder and its free space') from error
    finally:
        if draft != path:
            draft.unlink(missing_ok=True)


def _copy_permissions(source: Path, target: Path) -> None:
    if hasattr(os, "chown"):
        with suppress(PermissionError):  # only root may give a file away
            status = source.stat()
            os.chown(target, -1, status.st_gid)
            os.chown(target, status.st_uid, -1)
    shutil.copymode(source, target)


def flush_to_disk(path: Path) -> None:
    """Make a file's content, or the names in a folder, survive a power cut. Windows can flush files only."""
    if os.name == "posix" or path.is_file():
        descriptor = os.open(path, os.O_RDWR if path.is_file() else os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
