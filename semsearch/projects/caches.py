"""The cached indexes of projects: where each lies, who is using it, and when it is removed."""

import hashlib
import json
import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from semsearch._utils.validation import as_list
from semsearch.encoding.cache import cache_root, writable_folder
from semsearch.errors import StorageError
from semsearch.indexing.roots import is_within
from semsearch.types import PathLike

MAX_CACHES = 32
MAX_BYTES = 4 * 10**9

_LABEL = "project.json"
_REPOSITORY_MARKERS = (".git", ".hg", ".jj", ".svn")
_POLL_SECONDS = 0.01


class ProjectCache(NamedTuple):
    """The cached index of one project.

    Attributes:
        root: The project's folder.
        model: The model that was named for it, or None for the default.
        folder: Where the cache lies.
        bytes: Its size on disk.
        used: When it was last searched.
    """

    root: str
    model: str | None
    folder: Path
    bytes: int
    used: datetime


def list_caches() -> list[ProjectCache]:
    """List the cached indexes of projects.

    Returns:
        The caches, the last used first.
    """
    caches = []
    for folder in _cache_folders():
        with suppress(OSError, ValueError, KeyError, TypeError):  # it is being made or removed, or is damaged
            label = json.loads((folder / _LABEL).read_bytes())
            size = sum(file.stat().st_size for file in folder.glob("index/*"))
            used = datetime.fromtimestamp((folder / _LABEL).stat().st_mtime).astimezone()
            caches.append(ProjectCache(label["root"], label["model"], folder, size, used))
    return sorted(caches, key=lambda cache: cache.used, reverse=True)


def clear_caches(paths: PathLike | Iterable[PathLike] | None = None) -> list[ProjectCache]:
    """Remove cached indexes, each as soon as no search is using it.

    Args:
        paths: Remove only the caches of the projects that hold these paths, or lie under them.

    Returns:
        The caches that were removed.
    """
    caches = list_caches()
    if paths is not None:
        real = [os.path.realpath(path) for path in as_list(paths)]
        caches = [c for c in caches if any(is_within(path, c.root) or is_within(c.root, path) for path in real)]
    for folder in _cache_folders() if paths is None else [cache.folder for cache in caches]:
        with locked(folder):
            remove(folder)
    return caches


def project_root(folder: Path, model: str | None) -> Path:
    """Return the repository around a folder, or else the nearest folder around it that has a cache, or else itself."""
    ancestry = (folder, *folder.parents)
    repositories = (path for path in ancestry if any(os.path.lexists(path / name) for name in _REPOSITORY_MARKERS))
    cached = (path for path in ancestry if cache_folder(path, model).is_dir())
    return next(repositories, None) or next(cached, folder)


def cache_folder(root: Path, model: str | None) -> Path:
    """Return the place of a project's cache, which may not exist yet."""
    return _home() / hashlib.sha256(_label(root, model)).hexdigest()[:24]


def mark_used(folder: Path, root: Path, model: str | None) -> None:
    """Make the cache's folder if it is missing, and note that it was used now."""
    folder.mkdir(mode=0o700, exist_ok=True)
    label, content = folder / _LABEL, _label(root, model)
    if label.is_file() and label.read_bytes() == content:
        label.touch()
    else:
        label.write_bytes(content)


@contextmanager
def locked(folder: Path, *, wait: bool = True) -> Iterator[bool]:
    """Keep other threads and processes from a cache, and yield whether the lock was acquired."""
    from filelock import FileLock, Timeout

    # A lock file cannot be deleted safely, so all caches share 256 of them.
    lock = FileLock(folder.parent / f"{folder.name[:2]}.lock")
    try:
        folder.parent.mkdir(mode=0o700, exist_ok=True)
        lock.acquire(blocking=wait, poll_interval=_POLL_SECONDS)
    except Timeout:
        yield False
        return
    except OSError as error:
        raise cache_error(folder, error) from error
    try:
        yield True
    finally:
        lock.release()


def remove(folder: Path) -> None:
    """Delete a cache's folder, whose lock the caller holds."""
    try:
        if folder.exists():
            shutil.rmtree(folder)
    except OSError as error:
        raise cache_error(folder, error) from error


def evict(keep: Path) -> None:
    """Remove the caches of projects that are gone, and the least recently used beyond the limits, but not `keep`."""
    surplus, count, size = set(_cache_folders()) - {keep}, 0, 0
    for cache in sorted(list_caches(), key=lambda cache: cache.folder != keep):
        fits = count < MAX_CACHES and size + cache.bytes <= MAX_BYTES
        if cache.folder == keep or (fits and os.path.lexists(cache.root)):
            surplus.discard(cache.folder)
            count, size = count + 1, size + cache.bytes
    for folder in surplus:
        with suppress(StorageError), locked(folder, wait=False) as acquired:
            if acquired:
                remove(folder)


def cache_error(folder: Path, error: OSError) -> StorageError:
    """Return the error for a cache that cannot be written."""
    return StorageError(
        f'the cache "{folder}" cannot be used ({error}); free some space, or set SEMSEARCH_CACHE to another folder'
    )


def _label(root: Path, model: str | None) -> bytes:
    return json.dumps({"root": str(root), "model": model}).encode()


def _cache_folders() -> list[Path]:
    return list(_home().glob("[0-9a-f]" * 24 + "/"))


def _home() -> Path:
    return writable_folder(cache_root()) / "projects"
