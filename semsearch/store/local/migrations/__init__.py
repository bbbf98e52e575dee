"""Brings an older database to the current format. The module `to_N` holds the step from version N - 1."""

from contextlib import closing
from importlib import import_module

from semsearch.store.local.sqlite.database import Database
from semsearch.store.local.sqlite.schema import FORMAT_VERSION
from semsearch.types import ProgressCallback


def is_outdated(database: Database) -> bool:
    """Return whether the database has an older format."""
    with database.read() as connection:
        return database.format_version(connection) < FORMAT_VERSION


def upgraded(database: Database, progress: ProgressCallback | None) -> Database:
    """Migrate an outdated database, and return it. A read-only one is closed, and a temporary copy answers for it."""
    if database.writable:
        _migrate(database, progress)
        return database
    with closing(database):
        return database.private_copy(lambda copy: _migrate(copy, progress))


def _migrate(database: Database, progress: ProgressCallback | None) -> None:
    """Run all the steps in one transaction, so that a kill leaves the old format whole."""
    with database.write() as connection:
        # The version is read again under the lock, since another process may have come first.
        for version in range(database.format_version(connection) + 1, FORMAT_VERSION + 1):
            step = import_module(f"{__name__}.to_{version}")
            step.migrate(connection, database.folder, progress or (lambda _: None))
            connection.execute(f"PRAGMA user_version = {version}")
