"""Plans a sync: which files to read, which to skip, and which sources are gone. It opens no unchanged file."""

import os
import stat
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from semsearch._utils.validation import as_list, to_jsonable
from semsearch.errors import InputError
from semsearch.indexing.roots import Root, Roots, is_within
from semsearch.reading.files import STANDARD_INPUT
from semsearch.reading.options import Kind, ReadOptions
from semsearch.reading.sources import Source, signature_of, stored_path
from semsearch.reading.walk import PathFilter, walk
from semsearch.store.protocol import KnownSource, Store
from semsearch.types import PathLike

_FILE_FIELDS = ("path", "format")
_NEW_SOURCE = KnownSource(None, None, 0)


@dataclass(frozen=True)
class SyncRequest:
    """What a sync was asked to do. With `paths` None, it covers all that the index remembers."""

    paths: Sequence[str] | None
    options: ReadOptions = field(default_factory=ReadOptions)
    include: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    prune: bool = False  # a missing or empty path loses its documents
    # The index is a cache, and keeps nothing for safety's sake: under the paths it holds just what can be read now.
    # A named file is read as it would be in a folder, and neither it nor the folders are remembered.
    mirror: bool = False


@dataclass
class Plan:
    """What a sync will do, and what it found on the way."""

    roots: Roots
    read: list[Source] = field(default_factory=list)
    gone: list[str] = field(default_factory=list)  # paths of sources
    retired: list[str] = field(default_factory=list)  # roots to forget once their sources are gone
    unchanged: Counter[str] = field(default_factory=Counter)  # documents, by the path that was given
    skipped: dict[str, list[str]] = field(default_factory=dict)  # paths, by reason
    empty: list[str] = field(default_factory=list)
    missing: list[str] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)


def sync_request(
    paths: PathLike | Iterable[PathLike] | None,
    text: str | Iterable[str],
    id: str | None,
    read_as: Kind | None,
    encoding: str | None,
    metadata: Mapping[str, Any] | None,
    include: str | Iterable[str],
    exclude: str | Iterable[str],
    prune: bool,
) -> SyncRequest:
    """Check and gather the arguments of `Index.sync`."""
    return SyncRequest(
        None if paths is None else [os.fspath(path) for path in as_list(paths)],
        ReadOptions(read_as, tuple(as_list(text)), id, encoding, metadata=_checked_tags(metadata)),
        tuple(as_list(include)),
        tuple(as_list(exclude)),
        prune,
    )


def plan_sync(request: SyncRequest, store: Store | None) -> Plan:
    """Compare the files on disk with the store's sources. A store of None stands for a new index."""
    roots = Roots.from_settings(store.contents().settings if store else {})
    return _Planner(request, store.sources(None) if store else {}, roots).plan()


def path_status(name: str, may_be_missing: bool) -> os.stat_result | None:
    """Return a given path's status, or None for standard input and for a path that may be missing and is."""
    try:
        return None if name == STANDARD_INPUT else os.stat(name)  # noqa: PTH116 - to Path, "" is this folder
    except (OSError, ValueError) as error:
        if may_be_missing and isinstance(error, FileNotFoundError):
            return None
        reason = getattr(error, "strerror", "no such file")
        raise InputError(f'cannot read "{name}": {reason}; check the path') from error


class _Planner:
    def __init__(self, request: SyncRequest, known: Mapping[str, KnownSource], roots: Roots) -> None:
        self._request, self._known, self._roots = request, known, roots
        self._filter = PathFilter(request.include, request.exclude)
        self._plan = Plan(roots)
        self._seen: set[str] = set()

    def plan(self) -> Plan:
        plan, request = self._plan, self._request
        names = self._remembered_names() if request.paths is None else request.paths
        statuses = {name: path_status(name, request.prune) for name in names}
        is_folder = {name: status is None or stat.S_ISDIR(status.st_mode) for name, status in statuses.items()}
        for name in sorted(statuses, key=is_folder.__getitem__):  # a file's own name outranks its folder's
            status = statuses[name]
            if name == STANDARD_INPUT or (status and not is_folder[name] and not stat.S_ISREG(status.st_mode)):
                plan.read.append(Source(name, replace(request.options, named=True), name))
            elif status is None:
                self._plan_folder(name, os.path.realpath(name), exists=False)
            elif is_folder[name]:
                self._plan_folder(name, self._resolve(name), exists=True)
            elif self._filter.takes(Path(name).name):
                options = replace(request.options, named=request.paths is not None and not request.mirror)
                self._plan_file(name, stored_path(self._resolve(name)), name, status, options)
        gone = dict.fromkeys(path for path in plan.gone if path not in self._seen)
        plan.gone = list(gone)
        if not request.mirror:
            plan.missing = [path for path in self._remembered_paths() if path not in gone and self._is_missing(path)]
        return plan

    def _remembered_paths(self) -> list[str]:
        """Return the remembered folders, and the files that were named or that none of those contains."""
        files = (path for path in self._known if self._was_named(path) or not self._roots.around(path))
        return [*self._roots.folders, *files]

    def _remembered_names(self) -> list[str]:
        links = {name: target for name, target in self._roots.links.items() if Path(name).exists()}
        linked = set(links.values())
        paths = [path for path in self._remembered_paths() if path not in linked]
        if not (links or paths):
            raise InputError("this index remembers no files or folders; name the ones to index")
        return [*links, *(path for path in paths if self._request.prune or Path(path).exists())]

    def _is_missing(self, path: str) -> bool:
        if path in self._seen or path in self._plan.retired or os.path.lexists(path):
            return False
        outer = [folder for folder in self._roots.around(path) if folder != path]
        return all(map(os.path.lexists, outer))  # a missing folder stands for all that it held

    def _was_named(self, path: str) -> bool:
        return ReadOptions().over(self._known[path].options).named

    def _resolve(self, name: str) -> str:
        """Return a name's real path. If it is a link that led elsewhere before, what it led to is let go."""
        target = os.path.realpath(name)
        if self._request.mirror:
            return target
        link = target if os.path.abspath(name) == target else str(Path(name).absolute())  # noqa: PTH100
        if former := self._roots.record_name(stored_path(link), stored_path(target)):
            if root := self._roots.folders.get(former):
                self._roots.folders.setdefault(stored_path(target), root)
            self._plan.retired.append(former)
            self._plan.gone += [
                path
                for path in self._known
                if is_within(path, former) and set(self._roots.around(path)) <= {former}
                if path == former or not self._was_named(path)
            ]
        return target

    def _plan_folder(self, name: str, folder: str, *, exists: bool) -> None:
        plan, stored_folder = self._plan, stored_path(folder)
        unreadable = self._walk(name, folder) if exists else {}
        if not (self._request.prune or _has_content(folder)):  # more often an unmounted disk than a wish to delete
            plan.empty.append(name)
            return
        for path in self._known:
            if path in self._seen or not is_within(path, stored_folder):
                continue
            is_unlisted = not self._request.mirror and any(is_within(path, folder) for folder in unreadable)
            is_kept = is_unlisted or (self._was_named(path) and os.path.lexists(path))
            if not is_kept and self._filter.takes(path.removeprefix(stored_folder.rstrip(os.sep) + os.sep)):
                plan.gone.append(path)
        inner = (path for path in self._roots.folders if is_within(path, stored_folder))
        plan.retired += [path for path in inner if not os.path.lexists(path)]

    def _walk(self, name: str, folder: str) -> dict[str, OSError]:
        """Plan a folder's files, and return the paths in it that could not be listed."""
        request, shown, prefix = self._request, name.rstrip(os.sep) + os.sep, folder.rstrip(os.sep) + os.sep
        root = self._roots.folders.get(stored_path(folder), Root())
        if request.paths is None:
            new_files = PathFilter(root.include, root.exclude)
        else:
            new_files, root = PathFilter((), ()), Root(request.include, request.exclude, root.options)
        self._roots.folders[stored_path(folder)] = root._replace(options=request.options.over(root.options).as_json())
        listing = walk(folder, self._filter)
        for relative, status in listing.files:
            path = stored_path(prefix + relative)
            if path in self._known or new_files.takes(relative):
                self._plan_file(shown + relative, path, name, status, request.options)
        for relative, reason in listing.skipped:
            if stored_path(prefix + relative) not in self._seen:
                self._plan.skipped.setdefault(reason, []).append(shown + relative)
        for path, error in listing.unreadable.items():
            self._plan.failures.append(f'cannot read "{path}": {error.strerror}; check its permissions')
        return listing.unreadable

    def _plan_file(self, name: str, path: str, origin: str, status: os.stat_result, options: ReadOptions) -> None:
        if path in self._seen:
            return
        earlier = self._known.get(path, _NEW_SOURCE)
        options = options.over(earlier.options) if earlier.options else self._inherited(options, path)
        source = Source(name, options, origin, path, status.st_size, signature_of(status, name))
        was_indexed = bool(earlier.documents) and not self._request.mirror
        if source.signature and (earlier.signature, earlier.options) == (source.signature, options.as_json()):
            self._plan.unchanged[origin] += earlier.documents
        elif options.named or not (reason := source.skip_reason(was_indexed=was_indexed)):
            self._plan.read.append(source)
        elif self._request.mirror and name == origin:  # with no signature, a walk of its folder judges it again
            self._plan.read.append(replace(source, signature=None))
        else:
            self._plan.skipped.setdefault(reason, []).append(name)
            return
        self._seen.add(path)

    def _inherited(self, options: ReadOptions, path: str) -> ReadOptions:
        """Fill in a new file's options from those of the folders around it. A named file takes only their tags."""
        inherited = options
        for folder in reversed(self._roots.around(path)):
            inherited = inherited.over(self._roots.folders[folder].options)
        return replace(options, metadata=inherited.metadata) if options.named else inherited


def _checked_tags(metadata: Mapping[str, Any] | None) -> dict[str, Any] | None:
    """Return the metadata to give to a sync's documents, in JSON's types."""
    if metadata is None:
        return None
    if not isinstance(metadata, Mapping):
        raise InputError(f'metadata must be a dictionary such as {{"team": "sales"}}, not {metadata!r:.60}')
    if reserved := [name for name in _FILE_FIELDS if name in metadata]:
        raise InputError(f'the field "{reserved[0]}" places a document in its file; give the tag another name')
    return dict(to_jsonable(metadata))


def _has_content(folder: str) -> bool:
    try:
        with os.scandir(folder) as entries:
            return any(not entry.name.startswith(".") for entry in entries)
    except OSError:
        return False
