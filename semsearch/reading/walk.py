"""Walks a folder for the files that a person would want searched, and says why it passes over the others."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import rignore

from semsearch.errors import InputError
from semsearch.reading import skipping

_INDEX_FILES = {"index.sqlite", "write.lock"}
_UNREMARKABLE = {".git", ".gitignore", ".gitattributes", ".gitkeep", ".DS_Store", "__pycache__"}  # skipped, not counted


class PathFilter:
    """The patterns of --include and --exclude, written as in .gitignore, for paths within the given folder."""

    def __init__(self, include: Sequence[str], exclude: Sequence[str]) -> None:
        self._include, self._exclude = _matcher(include), _matcher(exclude)

    def takes(self, relative: str) -> bool:
        """Return whether a file is included and not excluded."""
        return not self.excludes(relative) and (self._include is None or self._include(relative))

    def excludes(self, relative: str) -> bool:
        """Return whether a file, or a folder with its closing slash, is excluded."""
        return self._exclude is not None and self._exclude(relative)


@dataclass
class Walk:
    """What a folder holds.

    Attributes:
        files: Each file to read, as its path within the folder and its status.
        skipped: Each path within the folder that was passed over, and why. A folder ends with a separator.
        unreadable: The error for each full path that could not be listed.
    """

    files: list[tuple[str, os.stat_result]] = field(default_factory=list)
    skipped: list[tuple[str, str]] = field(default_factory=list)
    unreadable: dict[str, OSError] = field(default_factory=dict)

    def __iter__(self) -> Iterator[tuple[str, os.stat_result]]:
        return iter(self.files)


def walk(root: str, path_filter: PathFilter, unreadable: dict[str, OSError] | None = None) -> Walk:
    """Return what an absolute folder holds. No file is opened and no link is followed."""
    prefix, result, waiting = (
        root.rstrip(os.sep) + os.sep,
        Walk(unreadable={} if unreadable is None else unreadable),
        [""],
    )
    not_ignored = set(map(str, _git_walk(Path(root), lambda path: _is_pruned(path, prefix, path_filter))))
    while waiting:
        folder = waiting.pop()
        try:
            entries = {entry.name: entry for entry in os.scandir(prefix + folder)}
        except OSError as error:
            result.unreadable[prefix + folder] = error
            continue
        if entries.keys() >= _INDEX_FILES:
            continue
        for name, entry in sorted(entries.items()):
            try:
                is_folder = entry.is_dir(follow_symlinks=False)
                relative = folder + name + os.sep * is_folder
                is_wanted = not path_filter.excludes(relative) if is_folder else path_filter.takes(relative)
                if name in _UNREMARKABLE or not is_wanted:
                    continue
                if reason := _skip_reason(entry, is_folder, entry.path in not_ignored):
                    result.skipped.append((relative, reason))
                elif is_folder:
                    waiting.append(relative)
                else:
                    result.files.append((relative, entry.stat(follow_symlinks=False)))
            except OSError as error:
                result.unreadable[entry.path] = error
    return result


def _skip_reason(entry: os.DirEntry[str], is_folder: bool, is_kept_by_git: bool) -> str | None:
    if entry.name.startswith("."):
        return skipping.HIDDEN
    if entry.is_symlink():
        return skipping.LINK
    if is_folder and _holds_dependencies(entry.path):
        return skipping.DEPENDENCIES
    if not is_kept_by_git:
        return skipping.IGNORED
    if is_folder:
        return None
    if entry.name.startswith("~$"):  # Office marks an open document with these
        return skipping.LOCK_FILE
    return skipping.reason_by_name(entry.name) if entry.is_file() else skipping.BINARY


def _holds_dependencies(folder: str) -> bool:
    return folder.rpartition(os.sep)[2] in skipping.DEPENDENCY_FOLDERS or any(
        os.path.lexists(f"{folder}{os.sep}{marker}") for marker in skipping.ENVIRONMENT_MARKERS
    )


def _is_pruned(path: Path, prefix: str, path_filter: PathFilter) -> bool:
    """Return whether git's rules need not be tried within a path, since the walk will not enter it."""
    name = str(path)
    if path.name.startswith("."):
        return True
    if "." in path.name or not os.path.isdir(name):  # noqa: PTH112 - quicker, and it never raises
        return False
    return _holds_dependencies(name) or path_filter.excludes(name.removeprefix(prefix) + os.sep)


def _git_walk(root: Path, is_pruned: Callable[[Path], bool]) -> Iterator[Path]:
    """Yield what git does not ignore. A folder that was asked for is walked even if its repository ignores it."""
    top = next((folder for folder in (root, *root.parents) if os.path.lexists(folder / ".git")), None)
    if top and top != root and root not in _entries(top, top, lambda path: not root.is_relative_to(path)):
        top = None
    return _entries(root, top, is_pruned)


def _entries(folder: Path, repository: Path | None, is_pruned: Callable[[Path], bool]) -> Iterator[Path]:
    walker = rignore.walk(
        folder,
        ignore_hidden=False,
        read_ignore_files=False,
        read_parents_ignores=bool(repository),
        require_git=bool(repository),
        case_insensitive=bool(repository and _ignores_case(repository)),
        should_exclude_entry=lambda path: path != folder and is_pruned(path),
    )
    while True:
        try:
            yield from walker
            return
        except OSError:  # the walk meets the same folder, and reports it
            continue


def _ignores_case(repository: Path) -> bool:
    """Return git's core.ignorecase, which it sets on the file systems of macOS and Windows."""
    with suppress(OSError):
        return bool(re.search(rb"(?im)^\s*ignorecase\s*=\s*true", (repository / ".git/config").read_bytes()))
    return False


def _matcher(patterns: Sequence[str]) -> Callable[[str], bool] | None:
    if not patterns:
        return None
    from pathspec import GitIgnoreSpec

    try:
        return GitIgnoreSpec.from_lines(pattern.removeprefix("./") for pattern in patterns).match_file
    except ValueError as error:
        raise InputError(f"{error}; write a pattern as in .gitignore, such as *.md or drafts/") from None
