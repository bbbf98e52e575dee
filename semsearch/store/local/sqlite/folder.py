"""Creates an index's folder, and takes the locks that order its writers."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from semsearch._utils.files import flush_to_disk
from semsearch.errors import StorageError
from semsearch.store.local.sqlite import schema
from semsearch.store.local.sqlite.state import create_state

DATABASE = "index.sqlite"
_LOCKS = ("write.lock", "build.lock", "keywords.lock", "reindex.lock")
_IGNORE_FILE = ".gitignore"
_PAGE_BYTES = 8192  # wastes little room on vectors of 384, 768 or 1,536 dimensions
_POLL_SECONDS = 0.002


@contextmanager
def locked(folder: Path, name: str, *, wait: bool = True) -> Iterator[bool]:
    """Hold a lock across threads and processes, and yield whether it was acquired. A process's death frees it."""
    from filelock import FileLock, Timeout

    lock = FileLock(folder / f"{name}.lock")
    try:
        lock.acquire(blocking=wait, poll_interval=_POLL_SECONDS)
    except Timeout:
        yield False
        return
    try:
        yield True
    finally:
        lock.release()


def create(folder: Path) -> None:
    """Make an empty index, unless another process just has. It appears whole or not at all."""
    folder.mkdir(parents=True, exist_ok=True, mode=0o700)
    names = [entry.name for entry in folder.iterdir()]
    if DATABASE in names:
        return
    if others := [name for name in names if not _is_index_file(folder / name)]:
        raise StorageError(f'"{folder}" is not an index and holds other files ({others[0]}); name a new folder')
    with locked(folder, "write"):
        if (folder / DATABASE).exists():
            return
        folder.chmod(0o700)
        (folder / _IGNORE_FILE).write_text("*\n")
        for leftover in folder.glob("draft.sqlite*"):
            leftover.unlink()
        _write_empty_database(folder / "draft.sqlite")
        (folder / "draft.sqlite").rename(folder / DATABASE)
        flush_to_disk(folder)
        flush_to_disk(folder.parent)


def _is_index_file(path: Path) -> bool:
    if path.name == _IGNORE_FILE:
        return path.read_bytes().strip() in (b"", b"*")
    return path.name.startswith("draft.sqlite") or path.name in _LOCKS


def _write_empty_database(file: Path) -> None:
    with closing(sqlite3.connect(file, isolation_level=None)) as connection:
        connection.execute(f"PRAGMA page_size = {_PAGE_BYTES}")
        connection.execute("BEGIN")
        connection.execute(f"PRAGMA application_id = {schema.APPLICATION_ID}")
        connection.execute(f"PRAGMA user_version = {schema.FORMAT_VERSION}")
        for statement in schema.SCHEMA:
            connection.execute(statement)
        create_state(connection)
        connection.commit()
        connection.execute("PRAGMA journal_mode = WAL").close()
