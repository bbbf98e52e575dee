"""A view of some files and folders that is brought up to date at every call."""

import os
import stat
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Self

from semsearch._utils.validation import as_list, check_options
from semsearch.encoding.resolver import EncoderResolver
from semsearch.errors import InputError, ModelError, StorageError
from semsearch.filters.tree import Where
from semsearch.index import Index
from semsearch.indexing.plan import SyncRequest, path_status
from semsearch.indexing.roots import Root, Roots, is_within
from semsearch.indexing.sync import sync
from semsearch.projects import caches
from semsearch.reading.options import ReadOptions
from semsearch.reading.sources import stored_path
from semsearch.search.request import options_among
from semsearch.store.opening import open_store
from semsearch.store.protocol import Store
from semsearch.types import Document, Hit, Info, Mode, PathLike, Precision, ProgressCallback, Report


class Project:
    """Files and folders to search with no step before. Threads and processes may share them.

    Each call first syncs the paths into their project's index, with the encoding deferred. That index lies in the
    user's cache, and is rebuilt if it is damaged. The project is the repository around the paths, or else the nearest
    folder around them that was searched before. Close it, or use it in a `with` block.

    Args:
        paths: Files and folders. By default, the working folder.
        model: A hub name, a folder or `openai:NAME`. Each named model has a cache of its own.
        precision: How passages are encoded, as in `Index.open`.
        device: Where they are encoded, as in `Index.open`.

    Attributes:
        paths: The real paths of the files and folders.
        root: The project's folder.
        report: What the last sync did. Files that could not be read are among its `failures`, and have no hits.

    Raises:
        InputError: A path does not exist, or is neither a file nor a folder.
    """

    def __init__(
        self,
        paths: PathLike | Iterable[PathLike] = (),
        *,
        model: PathLike | None = None,
        precision: Precision = "auto",
        device: str = "auto",
    ) -> None:
        check_options(precision, device)
        self._names = [os.fspath(path) for path in as_list(paths)] or [os.curdir]
        self.paths = tuple(map(_real_path, self._names))
        self._model = None if model is None else os.path.realpath(model) if Path(model).is_dir() else os.fspath(model)
        self.root = caches.project_root(_common_folder(self.paths), self._model)
        self.report = Report()
        self._folder = caches.cache_folder(self.root, self._model)
        self._resolver = EncoderResolver(precision, device, None)
        self._store: Store | None = None

    def search(
        self,
        query: str,
        k: int = 5,
        *,
        where: Where | None = None,
        mode: Mode = "auto",
        rerank: bool = False,
        reranker: PathLike | None = None,
        min_score: float | None = None,
        exact: bool = False,
        passages: bool = False,
        paths: PathLike | Sequence[PathLike] = (),
        globs: str | Sequence[str] = (),
        context: int = 0,
        diversity: float = 0.0,
        offset: int = 0,
        progress: ProgressCallback | None = None,
    ) -> list[Hit]:
        """Search the files as they are now. The other parameters are those of `Index.search`.

        Args:
            query: A text.
            k: How many hits to give.
            paths: Search only these files and folders. A relative one starts at the working folder, or else at one of
                the project's paths.
            progress: A function that receives the `Progress` of reading and encoding.

        Returns:
            Up to k hits, best first.

        Raises:
            InputError: A path lies outside the project's paths, or the query or an option is not valid.
        """
        options = options_among(locals())
        scope = [inner for path in as_list(paths or ()) for inner in self._narrowed(os.fspath(path))] or self.paths

        def search(index: Index) -> list[Hit]:
            existing = [path for path in scope if os.path.lexists(path)]
            options["paths"] = existing
            return index.search(query, progress=progress, **options) if existing else []

        return self.use(search, progress=progress)

    def get(self, id: str) -> Document | None:
        """Look a document up, as it is now.

        Args:
            id: A hit's id, or a file's path in any form that `search` takes.

        Returns:
            The document, or None if the project's paths hold none with this id.
        """

        def get(index: Index) -> Document | None:
            for candidate in (id, *map(stored_path, self._readings(id))):
                if any(self._covers(place.path) for place in index.occurrences(candidate)):
                    return index.get(candidate)
            return None

        return self.use(get)

    def info(self) -> Info:
        """Describe the project's index.

        Returns:
            Its counts, model and settings. They include any other folders of the project that were searched.
        """
        return self.use(Index.info)

    def use[Result](self, work: Callable[[Index], Result], *, progress: ProgressCallback | None = None) -> Result:
        """Sync the paths, and call a function while nothing else can change the index.

        Args:
            work: A function of the `Index`, which may also hold other folders of the project. If it meets damage, it
                is called again on a new index.
            progress: A function that receives the `Progress` of the sync.

        Returns:
            What the function returned.
        """
        with caches.locked(self._folder):
            try:
                result = self._attempt(work, progress)
            except StorageError:
                self._discard()
                result = self._attempt(work, progress)
            has_grown = self.report.added or self.report.updated
        if has_grown:
            caches.evict(keep=self._folder)
        return result

    @property
    def index(self) -> Index:
        """The project's index as the last call left it."""
        return Index(self._store, self._resolver) if self._store else self.use(lambda index: index)

    def finish_encoding(self, *, limit: int | None = None, progress: ProgressCallback | None = None) -> int:
        """Encode the passages that searches have not needed yet. Searches go on meanwhile.

        Args:
            limit: Encode at most this many, the oldest first.
            progress: A function that receives the `Progress`. If it raises, the work so far is kept.

        Returns:
            The number of passages encoded.
        """
        with suppress(StorageError):  # the cache was cleared or is damaged, and the next call makes another
            return self.index.finish_encoding(limit=limit, progress=progress)
        return 0

    def close(self) -> None:
        """Release the index's files."""
        store, self._store = self._store, None
        if store:
            store.close()

    def _attempt[Result](self, work: Callable[[Index], Result], progress: ProgressCallback | None) -> Result:
        if not (self._store and self._store.writable):  # one that was cleared or rebuilt takes no more writes
            self.close()
            self._store = self._open()
        self._mark_used()
        # Messages name files as the user did, unless the working folder or a link has changed since.
        names = [n if os.path.realpath(n) == path else path for n, path in zip(self._names, self.paths, strict=True)]
        request = SyncRequest(names, ReadOptions(id=""), prune=True, mirror=True)  # tables may share their ids
        self.report = sync(self._store, self._resolver, request, progress, defer=True)
        return work(Index(self._store, self._resolver))

    def _open(self) -> Store:
        if self._model and not self._folder.exists():
            self._resolver.load(self._model)  # a model that cannot be had must leave no cache behind
        self._mark_used()
        self._store = store = open_store(self._folder / "index", create=True)
        if "roots" not in store.contents().settings:  # the folders below it count among a file's keywords
            store.update_settings(Roots({stored_path(str(self.root)): Root()}).as_settings())
        stored = store.contents().model
        try:
            if self._model:
                self._resolver.bind(store, self._model)
            elif stored:
                self._resolver.encoder(store.contents(), "passage")
        except ModelError as error:
            self.close()
            if not stored:
                raise
            self._resolver.load(self._model or stored.name)  # if this succeeds, the model has merely changed
            raise StorageError(f'the cache "{self._folder}" was built with another model') from error
        return store

    def _mark_used(self) -> None:
        try:
            caches.mark_used(self._folder, self.root, self._model)
        except OSError as error:
            raise caches.cache_error(self._folder, error) from error

    def _discard(self) -> None:
        with suppress(StorageError):
            self.close()
        caches.remove(self._folder)

    def _narrowed(self, name: str) -> list[str]:
        """Return the parts of the project's paths that lie at or under a path."""
        for path in filter(os.path.lexists, self._readings(name)):
            if self._covers(stored_path(path)):
                return [path]
            if inner := [own for own in self.paths if is_within(own, path)]:
                return inner
        raise InputError(f'"{name}" is not among the searched files; give a path within {", ".join(self.paths)}')

    def _readings(self, name: str) -> list[str]:
        """Return the real paths that a name may stand for."""
        bases = () if "\0" in name else (os.curdir, *self.paths, str(self.root))
        return list(dict.fromkeys(os.path.realpath(Path(base, name)) for base in bases))

    def _covers(self, stored: str) -> bool:
        return any(is_within(stored, stored_path(path)) for path in self.paths)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def _real_path(name: str) -> str:
    status = path_status(name, may_be_missing=False)
    if not (status and (stat.S_ISDIR(status.st_mode) or stat.S_ISREG(status.st_mode))):
        raise InputError(f'"{name}" is a pipe or a device, which cannot be read twice; save it to a file')
    return os.path.realpath(name)


def _common_folder(paths: Sequence[str]) -> Path:
    try:
        common = Path(os.path.commonpath(paths))
    except ValueError:
        raise InputError("the paths lie on different drives; search one drive at a time") from None
    return common if common.is_dir() else common.parent
