"""Opens and closes SQLite's connections, and translates its errors."""

import errno
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

from sqlalchemy import Connection, Engine, NullPool, QueuePool, create_engine
from sqlalchemy.exc import DBAPIError

from semsearch.errors import StorageError
from semsearch.store.local.sqlite.codec import Damaged
from semsearch.store.local.sqlite.folder import locked
from semsearch.store.local.sqlite.forks import fork_gate

BUSY_MILLISECONDS = 60_000
LOG_BYTES = 64 << 20
# The driver fails to decode an error message that quotes a damaged schema.
_ERRORS = (DBAPIError, sqlite3.Error, OSError, Damaged, UnicodeDecodeError)
_WRITER_SETTINGS = (
    "synchronous = FULL",
    "fullfsync = ON",  # macOS does not flush the drive otherwise
    "secure_delete = FAST",
    "cache_size = -65536",
    f"journal_size_limit = {LOG_BYTES}",
)


class Engines:
    """The three ways to connect to one database file."""

    def __init__(self, file: Path, *, writable: bool) -> None:
        self._file, self._writable = file, writable
        self.readers = _engine(file, "mode=ro", pooled=writable)  # these never checkpoint, not even as they close
        self.writer = _engine(file, "mode=rw", pooled=True, settings=_WRITER_SETTINGS)
        self.immutable = _engine(file, "immutable=1", pooled=False)  # takes no locks

    def disconnect(self, *, checkpoint: bool) -> None:
        """Close the idle connections. With `checkpoint`, an index that nobody else has open is left without a log."""
        with fork_gate:
            self.readers.dispose()
        pool = self.writer.pool
        if self._writable and (checkpoint or (isinstance(pool, QueuePool) and pool.checkedin())):
            # The last writable connection checkpoints as it closes. If the lock is busy, ours is not the last.
            with suppress(*_ERRORS):
                if self._file.exists():
                    with locked(self._file.parent, "write", wait=False) as acquired, fork_gate:
                        if acquired:
                            with self.writer.connect() as connection:
                                connection.exec_driver_sql("PRAGMA user_version")
                            self.writer.dispose()
        with fork_gate:
            self.writer.dispose()


def empty_log(connection: Connection, milliseconds: int) -> bool:
    """Checkpoint and truncate the write-ahead log, and return whether the readers allowed it in time."""
    connection.exec_driver_sql(f"PRAGMA busy_timeout = {milliseconds}")
    try:
        return not connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").scalar()
    finally:
        connection.exec_driver_sql(f"PRAGMA busy_timeout = {BUSY_MILLISECONDS}")


@contextmanager
def translated_errors(folder: Path) -> Iterator[None]:
    """Turn the errors of SQLite and the file system into a `StorageError` that names the fix."""
    try:
        yield
    except _ERRORS as error:
        cause = error.orig if isinstance(error, DBAPIError) else error
        raise StorageError(f'the index "{folder}" {_explain(cause)}') from error


def _explain(error: BaseException | None) -> str:
    code = getattr(error, "sqlite_errorcode", 0) & 0xFF
    number = getattr(error, "errno", None)
    if code in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR) or number in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        return f"hit a full or failing disk ({error}); what was committed is safe, so free some space and retry"
    if code in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED, sqlite3.SQLITE_PROTOCOL):
        return f"is held by another program ({error}); close that program and retry"
    if number or code in (sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_READONLY, sqlite3.SQLITE_PERM):
        return f"cannot be used ({error}); check the path and its permissions"
    return f"is damaged ({error}); restore a copy, or remove it and index the sources again"


def _engine(file: Path, mode: str, *, pooled: bool, settings: tuple[str, ...] = ()) -> Engine:
    connect = partial(_connect, f"{file.as_uri()}?{mode}", settings)
    if pooled:
        return create_engine("sqlite://", creator=connect, poolclass=QueuePool, pool_size=8, max_overflow=-1)
    return create_engine("sqlite://", creator=connect, poolclass=NullPool)


def _connect(address: str, settings: tuple[str, ...]) -> sqlite3.Connection:
    # With no isolation level, the driver leaves BEGIN to us; by itself it would run SELECTs outside a transaction.
    connection = sqlite3.connect(
        address, uri=True, timeout=BUSY_MILLISECONDS / 1000, isolation_level=None, check_same_thread=False
    )
    for setting in settings:
        connection.execute(f"PRAGMA {setting}")
    return connection
