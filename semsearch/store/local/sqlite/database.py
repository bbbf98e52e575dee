"""Transactions on an index's database. Readers never wait; writers and checkpoints take turns across processes."""

import os
import shutil
import sqlite3
import tempfile
import weakref
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from sqlite3 import Connection
from typing import Any

from semsearch.errors import NotFoundError, StorageError
from semsearch.store.local.sqlite import schema
from semsearch.store.local.sqlite.codec import Damaged
from semsearch.store.local.sqlite.connections import BUSY_MILLISECONDS, LOG_BYTES, Pools, empty_log, translated_errors
from semsearch.store.local.sqlite.folder import DATABASE, create, locked
from semsearch.store.local.sqlite.forks import fork_gate
from semsearch.store.local.sqlite.sql import fetch_value


class Database:
    """The database file that lay in a folder when it was opened. It never follows another that takes its place."""

    def __init__(self, folder: Path, scratch: Path | None = None) -> None:
        """With `scratch`, reads go to the copy in that temporary folder, which is removed on closing."""
        self.folder = folder
        self._file, self._scratch = (scratch or folder) / DATABASE, scratch
        self._identity = self._current_identity()
        self._log_limit = LOG_BYTES
        self.writable = not scratch and os.access(folder, os.W_OK) and os.access(self._file, os.W_OK)
        self._pools = Pools(self._file, writable=self.writable)
        self._streams: weakref.WeakSet[Generator[Any]] = weakref.WeakSet()
        self.close = weakref.finalize(self, _close, self._pools, scratch, os.getpid())
        with fork_gate:
            fork_gate.owners.add(self)

    @classmethod
    def open(cls, folder: Path, *, may_create: bool) -> Database:
        """Open the database in a folder, in whatever format it has."""
        with translated_errors(folder):
            if not (folder / DATABASE).is_file():
                if not may_create:
                    raise NotFoundError(f'no index at "{folder}"; make one with `semsearch index`, or create=True')
                with fork_gate:
                    create(folder)
            return cls(folder.resolve())

    def format_version(self, connection: Connection) -> int:
        """Return the database's format version, or raise if this release cannot read it."""
        version: int = fetch_value(connection, "PRAGMA user_version")
        if fetch_value(connection, "PRAGMA application_id") != schema.APPLICATION_ID or version < 1:
            raise Damaged(f"{DATABASE} is not a semsearch database")
        if version > schema.FORMAT_VERSION:
            raise StorageError(
                f'the index "{self.folder}" has format version {version}, newer than this release\'s '
                f"{schema.FORMAT_VERSION}; upgrade semsearch"
            )
        return version

    @contextmanager
    def read(self) -> Iterator[Connection]:
        """Yield one consistent view of the last commit."""
        with fork_gate, self._read() as connection:
            yield connection

    def stream[Item](self, produce: Callable[[Connection], Iterable[Item]]) -> Iterator[Item]:
        """Yield the items of one read. Between them the caller's code runs, which a fork must not wait for."""

        def generate() -> Generator[tuple[Item]]:
            with self._read() as connection:
                for item in produce(connection):
                    yield (item,)

        items, process = generate(), os.getpid()
        try:
            with fork_gate:
                self._streams.add(items)
            while True:
                if os.getpid() != process:
                    raise StorageError(f'a read of the index "{self.folder}" cannot go on after a fork; start it again')
                with fork_gate:
                    item = next(items, None)
                if item is None:
                    return
                yield item[0]
        finally:
            with fork_gate:
                items.close()

    @contextmanager
    def write(self) -> Iterator[Connection]:
        """Yield a transaction that is on disk, whole, when the block ends."""
        with self._writer() as connection:
            connection.execute("BEGIN IMMEDIATE")
            self.format_version(connection)  # a later release may have migrated it meanwhile
            yield connection
            connection.commit()
            # Readers that always overlap keep SQLite from starting its log afresh.
            if _log_size(self._file) > self._log_limit:
                with suppress(sqlite3.Error):  # the commit stands whatever becomes of this
                    empty_log(connection, milliseconds=500)
                self._log_limit = _log_size(self._file) + LOG_BYTES

    def vacuum(self) -> None:
        """Rewrite the database and empty its log, which leaves no trace of deleted rows."""
        with self._writer() as connection:
            connection.execute("VACUUM")
            if not empty_log(connection, BUSY_MILLISECONDS):
                raise StorageError(
                    f'a long read keeps deleted text in the index "{self.folder}"; compact again when it ends'
                )

    def private_copy(self, change: Callable[[Database], None]) -> Database:
        """Return a read-only stand-in for this database: a temporary copy to which `change` has been applied."""
        with translated_errors(Path(tempfile.gettempdir())):
            scratch = Path(tempfile.mkdtemp(prefix="semsearch-"))
        stand_in = Database(self.folder, scratch)
        try:
            with self.read() as connection, closing(sqlite3.connect(scratch / DATABASE)) as target:
                connection.backup(target)
            with closing(Database(scratch)) as copy:
                change(copy)
        except BaseException:
            stand_in.close()
            raise
        return stand_in

    def is_replaced(self) -> bool:
        """Return whether the folder now holds another database, or none."""
        try:
            return self._current_identity() != self._identity
        except FileNotFoundError, NotADirectoryError:
            return True

    def require_writable(self) -> None:
        """Raise unless a write can begin."""
        self._require_current()
        if not self.writable:
            raise StorageError(f'the index "{self.folder}" is read-only; copy it, or change its permissions')

    def disconnect(self) -> None:
        """Close the idle connections. The next transaction makes a new one."""
        self._pools.disconnect(checkpoint=False)

    def after_fork_in_child(self) -> None:
        """End the reads of the parent's suspended iterators, whose connections are only for reading."""
        for items in list(self._streams):
            with suppress(ValueError):  # it is the one that forked
                items.close()
        self._pools.readers.clear()

    @contextmanager
    def _read(self) -> Iterator[Connection]:
        with translated_errors(self.folder):
            self._require_current()
            # A read-only folder has no room for SQLite's locks, which are needed only while someone writes.
            before = None if self.writable else _modification(self._file)
            is_idle = before is not None and not _log_size(self._file)
            with (self._pools.immutable if is_idle else self._pools.readers).connect() as connection:
                connection.execute("BEGIN")  # the pool rolls it back
                yield connection
            if is_idle and before != _modification(self._file):
                raise StorageError(f'the index "{self.folder}" was changed while it was read; try again')

    @contextmanager
    def _writer(self) -> Iterator[Connection]:
        with translated_errors(self.folder):
            self.require_writable()
            with locked(self.folder, "write"), fork_gate, self._pools.writer.connect() as connection:
                self._require_current()
                yield connection

    def _require_current(self) -> None:
        if not self.close.alive:
            raise StorageError(f'the index "{self.folder}" is closed; open it again')
        if self.is_replaced():
            raise StorageError(f'the index "{self.folder}" was moved, removed or replaced while open; open it again')

    def _current_identity(self) -> tuple[int, ...]:
        """Return what tells this database from another at its path. A private copy is outdated by any write."""
        file = self.folder / DATABASE if self._scratch else self._file
        status = file.stat()
        return status.st_dev, status.st_ino, *((*_modification(file), _log_size(file)) if self._scratch else ())


def _modification(file: Path) -> tuple[int, int]:
    status = file.stat()
    return status.st_mtime_ns, status.st_size


def _log_size(file: Path) -> int:
    try:
        return file.with_name(f"{file.name}-wal").stat().st_size
    except FileNotFoundError:
        return 0


def _close(pools: Pools, scratch: Path | None, process: int) -> None:
    pools.disconnect(checkpoint=True)
    if scratch and process == os.getpid():
        shutil.rmtree(scratch, ignore_errors=True)
