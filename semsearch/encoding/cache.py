"""What is worth computing only once on a machine: built graphs and the digests of large files."""

import atexit
import hashlib
import os
import shutil
import tempfile
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path

from semsearch._utils.files import flush_to_disk


def cached_folder(name: str, build: Callable[[Path], object]) -> Path:
    """The named folder, filled by `build` if it is missing. It appears whole or not at all."""
    folder = _root() / name
    if folder.is_dir():
        return folder
    from filelock import FileLock

    folder = _writable(folder.parent) / name
    with FileLock(f"{folder}.lock"):
        if not folder.is_dir():
            draft = Path(f"{folder}.draft")
            shutil.rmtree(draft, ignore_errors=True)
            draft.mkdir()
            build(draft)
            for path in draft.rglob("*"):
                flush_to_disk(path)
            draft.rename(folder)
    return folder


def file_digest(path: Path) -> str:
    """A file's SHA-256, remembered until the file is touched."""
    status = path.stat()
    state = (path.resolve(), status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
    note = _root() / "digests" / hashlib.sha256(repr(state).encode()).hexdigest()
    with suppress(OSError):
        if len(digest := note.read_text()) == 64:
            return digest
    with path.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()
    with suppress(OSError):
        note.parent.mkdir(parents=True, exist_ok=True)
        note.write_text(digest)
    return digest


def _root() -> Path:
    default = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache") / "semsearch"
    return Path(os.environ.get("SEMSEARCH_CACHE") or default).expanduser()


@cache
def _writable(root: Path) -> Path:
    """A container with a read-only home builds its graph anew in each process."""
    with suppress(OSError):
        root.mkdir(parents=True, exist_ok=True)
    if os.access(root, os.W_OK):
        return root
    scratch = Path(tempfile.mkdtemp(prefix="semsearch-"))
    atexit.register(shutil.rmtree, scratch, ignore_errors=True)
    return scratch
