"""Walks a folder for the files that a person would want searched, and says why it passes over the others."""

import glob
import os
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from semsearch.errors import InputError
from semsearch.reading import skipping
from semsearch.reading.gitignore import is_ignored, paths_not_ignored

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


def walk(root: str, path_filter: PathFilter) -> Walk:
    """Return what an absolute folder holds. No file is opened and no link is followed."""
    prefix, result, waiting = root.rstrip(os.sep) + os.sep, Walk(), [("", set[str]())]
    while waiting:
        folder, not_ignored = waiting.pop()
        try:
            entries = {entry.name: entry for entry in os.scandir(prefix + folder)}
        except OSError as error:
            result.unreadable[prefix + folder] = error
            continue
        if entries.keys() >= _INDEX_FILES:
            continue
        if not folder or ".git" in entries:  # a nested repository has rules of its own
            not_ignored = paths_not_ignored(Path(prefix + folder), skipping.DEPENDENCY_FOLDERS)
        for name, entry in sorted(entries.items()):
            try:
                is_folder = entry.is_dir(follow_symlinks=False)
                relative = folder + name + os.sep * is_folder
                is_wanted = not path_filter.excludes(relative) if is_folder else path_filter.takes(relative)
                if name in _UNREMARKABLE or not is_wanted:
                    continue
                if reason := _skip_reason(entry, is_folder, not_ignored):
                    result.skipped.append((relative, reason))
                elif is_folder:
                    waiting.append((relative, not_ignored))
                else:
                    result.files.append((relative, entry.stat(follow_symlinks=False)))
            except OSError as error:
                result.unreadable[entry.path] = error
    return result


def _skip_reason(entry: os.DirEntry[str], is_folder: bool, not_ignored: set[str]) -> str | None:
    if entry.name.startswith("."):
        return skipping.HIDDEN
    if entry.is_symlink():
        return skipping.LINK
    if is_folder and _holds_dependencies(entry):
        return skipping.DEPENDENCIES
    if is_ignored(entry.path, not_ignored):
        return skipping.IGNORED
    if is_folder:
        return None
    if entry.name.startswith("~$"):  # Office marks an open document with these
        return skipping.LOCK_FILE
    return skipping.reason_by_name(entry.name) if entry.is_file() else skipping.BINARY


def _holds_dependencies(folder: os.DirEntry[str]) -> bool:
    markers = (f"{folder.path}{os.sep}{marker}" for marker in skipping.ENVIRONMENT_MARKERS)
    return folder.name in skipping.DEPENDENCY_FOLDERS or any(map(os.path.lexists, markers))


def _matcher(patterns: Sequence[str]) -> Callable[[str], bool] | None:
    """Return a test of whether the last pattern that matches a path, or a folder above it, is not negated."""
    rules = [(_translate(pattern.removeprefix("!")).match, not pattern.startswith("!")) for pattern in patterns][::-1]

    def matches(relative: str) -> bool:
        path = relative.replace(os.sep, "/")
        return next((verdict for match, verdict in rules if match(path)), False)

    return matches if rules else None


def _translate(pattern: str) -> re.Pattern[str]:
    if not pattern.strip("./ "):
        raise InputError(f'"{pattern}" is no pattern; write one as in .gitignore, such as *.md or drafts/')
    body = re.sub(r"\\(.)", lambda escape: glob.escape(escape[1]), pattern.removeprefix("./")).replace("[^", "[!")
    body = body.removeprefix("/") if "/" in body.rstrip("/") else f"**/{body}"  # a slash ties it to the top
    globs = [f"{body}**"] if body.endswith("/") else [body, f"{body}/**"]
    return re.compile("|".join(glob.translate(each, recursive=True, include_hidden=True, seps="/") for each in globs))
