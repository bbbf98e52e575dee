"""What a sync has to do: which files to read, and which sources are gone. It opens no unchanged source."""

import os
import stat
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TypeAlias

from semsearch._utils.validation import as_list
from semsearch.errors import InputError
from semsearch.reading.files import STANDARD_INPUT
from semsearch.reading.options import Kind, ReadOptions
from semsearch.reading.sources import Source, signature_of, stored_path
from semsearch.reading.walk import PathFilter, walk
from semsearch.store.protocol import KnownSource
from semsearch.types import PathLike

Known: TypeAlias = Callable[[str], Mapping[str, KnownSource]]  # the sources at or under a path


@dataclass
class Plan:
    read: list[Source] = field(default_factory=list)
    gone: list[str] = field(default_factory=list)  # paths of sources
    unchanged: Counter[str] = field(default_factory=Counter)  # documents, by the path that was given
    empty: list[str] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)


def plan_sync(
    paths: PathLike | Iterable[PathLike],
    known: Known,
    text: str | Iterable[str],
    id: str | None,
    read_as: Kind | None,
    encoding: str | None,
    include: str | Iterable[str],
    exclude: str | Iterable[str],
    prune: bool,
) -> Plan:
    """With `prune`, a missing or empty path loses its documents."""
    reading = ReadOptions(read_as, tuple(as_list(text)), id, encoding)
    return _Planner(known, reading, PathFilter(as_list(include), as_list(exclude)), prune).plan(as_list(paths))


class _Planner:
    def __init__(self, known: Known, reading: ReadOptions, choice: PathFilter, prune: bool) -> None:
        self._known, self._reading, self._choice, self._prune = known, reading, choice, prune
        self._plan = Plan()
        self._seen: set[str] = set()

    def plan(self, paths: Iterable[PathLike]) -> Plan:
        statuses = {name: path_status(name, self._prune) for name in [os.fspath(path) for path in paths]}
        is_folder = {name: status is None or stat.S_ISDIR(status.st_mode) for name, status in statuses.items()}
        for name in sorted(statuses, key=is_folder.__getitem__):  # a file's own name outranks its folder's
            status, root = statuses[name], os.path.realpath(name)
            if name == STANDARD_INPUT or (status and not is_folder[name] and not stat.S_ISREG(status.st_mode)):
                self._plan.read.append(Source(name, replace(self._reading, named=True), name))
            elif is_folder[name]:
                self._folder(name, root, exists=status is not None)
            elif status and self._choice.takes(Path(name).name):
                self._file(name, stored_path(root), name, status, self._known(stored_path(root)))
        self._plan.gone = [path for path in dict.fromkeys(self._plan.gone) if path not in self._seen]
        return self._plan

    def _folder(self, name: str, root: str, *, exists: bool) -> None:
        known, prefix = self._known(stored_path(root)), root.rstrip(os.sep) + os.sep
        unreadable: dict[str, OSError] = {}
        files = list(walk(root, self._choice, unreadable)) if exists else []
        shown = name.rstrip(os.sep) + os.sep
        for relative, status in files:
            if self._choice.takes(relative):
                self._file(shown + relative, stored_path(prefix + relative), name, status, known)
        for path, error in unreadable.items():
            self._plan.failures.append(f'cannot read "{path}": {error.strerror}; check its permissions')
        if not (files or self._prune):  # more often an unmounted disk than a wish to delete everything
            self._plan.empty.append(name)
            return
        for path, source in known.items():
            if path in self._seen:
                continue
            was_named = ReadOptions().over(source.options).named and os.path.lexists(path)
            is_unseen = any(path == other or path.startswith(other.rstrip(os.sep) + os.sep) for other in unreadable)
            if not (was_named or is_unseen) and self._choice.takes(path.removeprefix(prefix)):
                self._plan.gone.append(path)

    def _file(
        self, name: str, path: str, origin: str, status: os.stat_result, known: Mapping[str, KnownSource]
    ) -> None:
        if path in self._seen:
            return
        earlier = known.get(path, KnownSource(None, None, 0))
        reading = replace(self._reading, named=name == origin).over(earlier.options)
        source = Source(name, reading, origin, path, status.st_size, signature_of(status))
        if source.signature and (earlier.signature, earlier.options) == (source.signature, reading.as_json()):
            self._plan.unchanged[origin] += earlier.documents
        elif reading.named or earlier.documents or not _is_binary(source):
            self._plan.read.append(source)
        else:
            return
        self._seen.add(path)


def path_status(name: str, may_be_missing: bool) -> os.stat_result | None:
    try:
        return None if name == STANDARD_INPUT else os.stat(name)  # noqa: PTH116 - to Path, "" is this folder
    except (OSError, ValueError) as error:
        if may_be_missing and isinstance(error, FileNotFoundError):
            return None
        reason = getattr(error, "strerror", "no such file")
        raise InputError(f'cannot read "{name}": {reason}; check the path') from error


def _is_binary(source: Source) -> bool:
    try:
        return source.is_binary()
    except InputError:  # reading it will report the same fault
        return False
