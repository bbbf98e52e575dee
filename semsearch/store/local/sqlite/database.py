"""Connections and transactions. Readers never wait; writers and checkpoints take turns across processes."""

import errno
import os
import sqlite3
import weakref
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

from sqlalchemy import Connection, Engine, NullPool, QueuePool, create_engine
from sqlalchemy.exc import DBAPIError

from semsearch.errors import NotFoundError, StorageError
from semsearch.store.local.sqlite import schema
from semsearch.store.local.sqlite.codec import Damaged
from semsearch.store.local.sqlite.folder import DATABASE, create, locked

_BUSY_MILLISECONDS = 60_000
_LOG_BYTES = 64 << 20
_WRITER_SETTINGS = (
    "synchronous = FULL",
    "fullfsync = ON",  # macOS does not flush the drive otherwise
    "secure_delete = FAST",
    "cache_size = -65536",
    f"journal_size_limit = {_LOG_BYTES}",
)
_open_databases: "weakref.WeakSet[Database]" = weakref.WeakSet()


class Database:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._file = folder / DATABASE
        self._log = folder / f"{DATABASE}-wal"
        self._inode = self._file.stat().st_ino
        self._log_limit = _LOG_BYTES
        self.writable = os.access(folder, os.W_OK) and os.access(self._file, os.W_OK)
        # Read-only connections never checkpoint, not even as they close.
        self._readers = _engine(self._file, "mode=ro", pooled=self.writable)
        self._writer = _engine(self._file, "mode=rw", pooled=True, settings=_WRITER_SETTINGS)
        self._at_rest = _engine(self._file, "immutable=1", pooled=False)
        self.close = weakref.finalize(self, _disconnect, folder, self._readers, self._writer, self.writable)
        _open_databases.add(self)

    @classmethod
    def open(cls, folder: Path, *, may_create: bool) -> "Database":
        with translated_errors(folder):
            if not (folder / DATABASE).is_file():
                if not may_create:
                    raise NotFoundError(f'no index at "{folder}"; make one with `semsearch index`, or create=True')
                create(folder)
            database = cls(folder.resolve())
        try:
            database._check_format()
        except StorageError:
            database.close()
            raise
        return database

    @contextmanager
    def read(self) -> Iterator[Connection]:
        """One consistent view of the last commit."""
        self._check_open()
        with translated_errors(self.folder):
            # A read-only folder has no room for SQLite's locks, which are needed only while someone writes.
            unlocked = None if self.writable else self._state_at_rest()
            with (self._at_rest if unlocked else self._readers).connect() as connection:
                connection.connection.cursor().execute("BEGIN")  # the pool rolls it back
                yield connection
            if unlocked and unlocked != self._modification():
                raise StorageError(f'the index "{self.folder}" was changed while it was read; try again')

    @contextmanager
    def write(self) -> Iterator[Connection]:
        """A transaction that is on disk, whole, when the block ends."""
        with self._turn() as connection:
            connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection
            connection.commit()
            # Readers that always overlap keep SQLite from starting its log afresh.
            if self._log.stat().st_size > self._log_limit:
                with suppress(DBAPIError):  # the commit stands whatever becomes of this
                    _empty_log(connection, milliseconds=500)
                self._log_limit = self._log.stat().st_size + _LOG_BYTES

    def vacuum(self) -> None:
        """Rewrite the database and empty its log, which leaves no trace of deleted rows."""
        with self._turn() as connection:
            connection.exec_driver_sql("VACUUM")
            if not _empty_log(connection, _BUSY_MILLISECONDS):
                raise StorageError(
                    f'a long read keeps deleted text in the index "{self.folder}"; compact again when it ends'
                )

    def require_writable(self) -> None:
        self._check_open()
        if not self.writable:
            raise StorageError(f'the index "{self.folder}" is read-only; copy it, or change its permissions')
        if not self._file.exists() or self._file.stat().st_ino != self._inode:
            raise StorageError(f'the index "{self.folder}" was moved or removed while open; open it again')

    def disconnect(self) -> None:
        """Drop the idle connections. The next transaction makes a new one."""
        _disconnect(self.folder, self._readers, self._writer, self.writable)

    @contextmanager
    def _turn(self) -> Iterator[Connection]:
        self.require_writable()
        with translated_errors(self.folder), locked(self.folder, "write"), self._writer.connect() as connection:
            yield connection

    def _check_open(self) -> None:
        if not self.close.alive:
            raise StorageError(f'the index "{self.folder}" is closed; open it again')

    def _check_format(self) -> None:
        with self.read() as connection:
            if connection.exec_driver_sql("PRAGMA application_id").scalar() != schema.APPLICATION_ID:
                raise Damaged(f"{DATABASE} is not a semsearch database")
            version = connection.exec_driver_sql("PRAGMA user_version").scalar_one()
        if version > schema.FORMAT_VERSION:
            raise StorageError(
                f'the index "{self.folder}" has format version {version}, newer than this release\'s '
                f"{schema.FORMAT_VERSION}; upgrade semsearch"
            )

    def _state_at_rest(self) -> tuple[int, int] | None:
        modification = self._modification()
        with suppress(FileNotFoundError):
            if self._log.stat().st_size:
                return None
        return modification

    def _modification(self) -> tuple[int, int]:
        status = self._file.stat()
        return status.st_mtime_ns, status.st_size


@contextmanager
def translated_errors(folder: Path) -> Iterator[None]:
    try:
        yield
    except (DBAPIError, sqlite3.Error, OSError, Damaged) as error:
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
    # With no isolation level, the driver leaves BEGIN to us; on its own it would run SELECTs outside one.
    connection = sqlite3.connect(
        address, uri=True, timeout=_BUSY_MILLISECONDS / 1000, isolation_level=None, check_same_thread=False
    )
    for setting in settings:
        connection.execute(f"PRAGMA {setting}")
    return connection


def _empty_log(connection: Connection, milliseconds: int) -> bool:
    connection.exec_driver_sql(f"PRAGMA busy_timeout = {milliseconds}")
    try:
        return not connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").scalar()
    finally:
        connection.exec_driver_sql(f"PRAGMA busy_timeout = {_BUSY_MILLISECONDS}")


def _disconnect(folder: Path, readers: Engine, writer: Engine, writable: bool) -> None:
    """The last writable connection to close folds the log into the database and removes it."""
    readers.dispose()
    # A busy lock means another open connection, so ours is not the last and will not checkpoint.
    with suppress(OSError, DBAPIError):
        if writable and (folder / DATABASE).exists():
            with locked(folder, "write", wait=False) as ours:
                if ours:
                    with writer.connect() as connection:
                        connection.exec_driver_sql("PRAGMA user_version")
                    writer.dispose()
    writer.dispose()


def _before_fork() -> None:
    """A child would inherit SQLite's belief that it holds the parent's locks, but not the locks."""
    for database in list(_open_databases):
        if database.close.alive:
            database.disconnect()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_before_fork)
