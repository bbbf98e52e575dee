"""The machine's cache of what is worth computing only once: built graphs and the digests of large files."""

import atexit
import hashlib
import json
import os
import re
import shutil
import tempfile
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path

from semsearch._utils.files import flush_to_disk

type FolderState = dict[str, tuple[int, ...]]

_CHECKSUMS = "checksums"


def cached_folder(name: str, build: Callable[[Path], object], *, reread: bool = False) -> Path:
    """Return the named folder, which `build` fills if it is missing or damaged. It appears whole or not at all.

    Its files are compared with the checksums taken when it was built. Without `reread`, only the files that
    were touched since the last comparison are read.
    """
    folder = cache_root() / name
    if _is_intact(folder, reread):
        return folder
    from filelock import FileLock

    folder = writable_folder(folder.parent) / name
    with FileLock(f"{folder}.lock"):
        if not _is_intact(folder, reread):
            draft = Path(f"{folder}.draft")
            for leftover in (folder, draft):
                shutil.rmtree(leftover, ignore_errors=True)
            draft.mkdir()
            build(draft)
            files = [path for path in draft.rglob("*") if path.is_file()]
            checksums = {file.relative_to(draft).as_posix(): _sha256(file) for file in files}
            (draft / _CHECKSUMS).write_text(json.dumps(checksums))
            for path in draft.rglob("*"):
                flush_to_disk(path)
            draft.rename(folder)
    return folder


def folder_state(folder: Path) -> FolderState:
    """Return a value that changes when a file directly in the folder is written, replaced or deleted."""
    try:
        with os.scandir(folder) as entries:
            return {entry.name: _file_state(entry.path) for entry in entries}
    except OSError:
        return {}


def file_digest(path: Path, *, reread: bool = False) -> str:
    """Return a file's SHA-256. It is remembered until the file is touched, or until `reread` asks for it afresh."""
    note = cache_root() / "digests" / hashlib.sha256(repr((path.resolve(), *_file_state(path))).encode()).hexdigest()
    remembered = ""
    with suppress(OSError, ValueError):
        remembered = note.read_text()
    if re.fullmatch("[0-9a-f]{64}", remembered) and not reread:
        return remembered
    digest = _sha256(path)
    if digest != remembered:
        with suppress(OSError):
            note.parent.mkdir(parents=True, exist_ok=True)
            note.write_text(digest)
    return digest


def _is_intact(folder: Path, reread: bool) -> bool:
    try:
        checksums = json.loads((folder / _CHECKSUMS).read_bytes()).items()
        return all(file_digest(folder / name, reread=reread) == checksum for name, checksum in checksums)
    except OSError, ValueError, AttributeError:  # the list of checksums may be what is damaged
        return False


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _file_state(path: Path | str) -> tuple[int, ...]:
    status = os.stat(path)  # noqa: PTH116 - this runs for every batch, and a Path takes longer to make than to stat
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def cache_root() -> Path:
    """Return the cache's folder, which may not exist yet."""
    default = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache") / "semsearch"
    return Path(os.environ.get("SEMSEARCH_CACHE") or default).expanduser()


@cache
def writable_folder(root: Path) -> Path:
    """Return the cache's folder or, where that is read-only, a temporary one that lasts as long as the process."""
    with suppress(OSError):
        root.mkdir(parents=True, exist_ok=True)
    if os.access(root, os.W_OK):
        return root
    scratch = Path(tempfile.mkdtemp(prefix="semsearch-"))
    atexit.register(shutil.rmtree, scratch, ignore_errors=True)
    return scratch
