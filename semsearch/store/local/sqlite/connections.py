"""Opens and closes SQLite's connections, and translates its errors."""

import errno
import os
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import quote

from semsearch.errors import StorageError
from semsearch.store.local.sqlite.codec import Damaged
from semsearch.store.local.sqlite.forks import fork_gate
from semsearch.store.local.sqlite.sql import fetch_value

BUSY_MILLISECONDS = 60_000
LOG_BYTES = 64 << 20
_IDLE_READERS = 8
# The driver fails to decode an error message that quotes a damaged schema.
_ERRORS = (sqlite3.Error, OSError, Damaged, UnicodeDecodeError)
_WRITER_SETTINGS = (
    "synchronous = FULL",
    "fullfsync = ON",  # macOS does not flush the drive otherwise
    "secure_delete = FAST",
    "cache_size = -65536",
    f"journal_size_limit = {LOG_BYTES}",
)


class Pool:
    """Connections of one kind, of which a few are kept between transactions."""

    def __init__(self, address: str, size: int, settings: tuple[str, ...] = ()) -> None:
        self._address, self._size, self._settings = address, size, settings
        self._idle: list[sqlite3.Connection] = []

    @contextmanager
    def connect(self) -> Iterator[sqlite3.Connection]:
        """Lend a connection, and roll back whatever it leaves uncommitted."""
        idle = self._idle
        try:
            connection = idle.pop()
        except IndexError:
            connection = self._open()
        try:
            yield connection
            connection.rollback()
        except BaseException:
            # A traceback may keep a cursor open, which would hold this connection to an old view of the database.
            with suppress(sqlite3.Error):
                connection.rollback()
            connection.close()
            raise
        if idle is self._idle and len(idle) < self._size:
            idle.append(connection)
        else:
            connection.close()

    def clear(self) -> None:
        """Close the idle connections, and have those in use closed as they come back."""
        idle, self._idle = self._idle, []
        with suppress(IndexError):
            while True:
                idle.pop().close()

    def _open(self) -> sqlite3.Connection:
        # With no isolation level, the driver leaves BEGIN to us; by itself it would run SELECTs outside a transaction.
        connection = sqlite3.connect(
            self._address, uri=True, timeout=BUSY_MILLISECONDS / 1000, isolation_level=None, check_same_thread=False
        )
        for setting in self._settings:
            connection.execute(f"PRAGMA {setting}").close()
        return connection


class Pools:
    """The three ways to connect to one database file."""

    def __init__(self, file: Path, *, writable: bool) -> None:
        self._writable = writable
        address = f"file:{quote(os.fsencode(file), safe='')}"  # as_uri() would import an HTTP client, in 20 ms
        self.readers = Pool(f"{address}?mode=ro", _IDLE_READERS * writable)  # these never checkpoint
        self.writer = Pool(f"{address}?mode=rw", 1, _WRITER_SETTINGS)
        self.immutable = Pool(f"{address}?immutable=1", 0)  # these take no locks

    def disconnect(self, *, checkpoint: bool) -> None:
        """Close the idle connections. With `checkpoint`, an index that nobody else has open is left without a log."""
        with fork_gate:
            self.readers.clear()
            if checkpoint and self._writable:
                # A writable connection that has read something checkpoints as it closes, if it is the last of all.
                with suppress(*_ERRORS), self.writer.connect() as connection:
                    fetch_value(connection, "PRAGMA user_version")
            self.writer.clear()


def empty_log(connection: sqlite3.Connection, milliseconds: int) -> bool:
    """Checkpoint and truncate the write-ahead log, and return whether the readers allowed it in time."""
    fetch_value(connection, f"PRAGMA busy_timeout = {milliseconds}")
    try:
        return not fetch_value(connection, "PRAGMA wal_checkpoint(TRUNCATE)")
    finally:
        fetch_value(connection, f"PRAGMA busy_timeout = {BUSY_MILLISECONDS}")


@contextmanager
def translated_errors(folder: Path) -> Iterator[None]:
    """Turn the errors of SQLite and the file system into a `StorageError` that names the fix."""
    try:
        yield
    except _ERRORS as error:
        raise StorageError(f'the index "{folder}" {_explain(error)}') from error


def _explain(error: BaseException) -> str:
    code = getattr(error, "sqlite_errorcode", 0) & 0xFF
    number = getattr(error, "errno", None)
    if code in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR) or number in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        return f"hit a full or failing disk ({error}); what was committed is safe, so free some space and retry"
    if code in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED, sqlite3.SQLITE_PROTOCOL):
        return f"is held by another program ({error}); close that program and retry"
    if number or code in (sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_READONLY, sqlite3.SQLITE_PERM):
        return f"cannot be used ({error}); check the path and its permissions"
    return f"is damaged ({error}); restore a copy, or remove it and index the sources again"
