"""The files in a folder that a person would want searched."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from pathspec import GitIgnoreSpec

from semsearch.errors import InputError

_INDEX_FILES = {"index.sqlite", "write.lock"}


class PathFilter:
    """--include and --exclude: patterns as in .gitignore, on paths within the given folder."""

    def __init__(self, include: Sequence[str], exclude: Sequence[str]) -> None:
        try:
            self._include, self._exclude = (
                GitIgnoreSpec.from_lines(pattern.removeprefix("./") for pattern in patterns) if patterns else None
                for patterns in (include, exclude)
            )
        except ValueError as error:
            raise InputError(f"{error}; write a pattern as in .gitignore, such as *.md or drafts/") from None

    def takes(self, relative: str) -> bool:
        return not self.excludes(relative) and (self._include is None or self._include.match_file(relative))

    def excludes(self, relative: str) -> bool:
        return self._exclude is not None and self._exclude.match_file(relative)


class _Ignored(NamedTuple):
    folder: str  # ends with a separator
    patterns: GitIgnoreSpec


def walk(root: str, choice: PathFilter, unreadable: dict[str, OSError]) -> Iterator[tuple[str, os.stat_result]]:
    """Each file's path within the root. What cannot be listed goes into `unreadable`. No link is followed."""
    waiting = [("", _ignored_above(Path(root)))]
    while waiting:
        relative, rules = waiting.pop()
        folder = f"{root.rstrip(os.sep)}{os.sep}{relative}"
        try:
            entries = {entry.name: entry for entry in os.scandir(folder)}
        except OSError as error:
            unreadable[folder] = error
            continue
        if entries.keys() >= _INDEX_FILES:
            continue
        rules = [*rules, *_read_rules(Path(folder), ".gitignore")]
        for name, entry in sorted(entries.items()):
            if name.startswith((".", "~$")):  # the latter are Office's lock files
                continue
            try:
                if entry.is_dir(follow_symlinks=False):
                    if not (_is_ignored(entry.path + os.sep, rules) or choice.excludes(f"{relative}{name}/")):
                        waiting.append((f"{relative}{name}{os.sep}", rules))
                elif entry.is_file(follow_symlinks=False) and not _is_ignored(entry.path, rules):
                    yield relative + name, entry.stat(follow_symlinks=False)
            except OSError as error:
                unreadable[entry.path] = error


def _is_ignored(path: str, rules: Sequence[_Ignored]) -> bool:
    for folder, patterns in reversed(rules):  # the nearest file decides
        if (verdict := patterns.check_file(path[len(folder) :]).include) is not None:
            return verdict
    return False


def _ignored_above(root: Path) -> list[_Ignored]:
    """The enclosing repository's rules, unless they ignore the very folder that was asked for."""
    top = next((folder for folder in (root, *root.parents) if os.path.lexists(folder / ".git")), None)
    if top is None:
        return []
    rules = _read_rules(top, ".git/info/exclude")
    for folder in reversed([folder for folder in root.parents if folder.is_relative_to(top)]):
        rules += _read_rules(folder, ".gitignore")
    return [] if root != top and _is_ignored(f"{root}{os.sep}", rules) else rules


def _read_rules(folder: Path, name: str) -> list[_Ignored]:
    try:
        lines = (folder / name).read_text("utf-8-sig", "surrogateescape").splitlines()
    except OSError:
        return []
    valid: list[Any] = []
    for line in lines:
        with suppress(ValueError):  # git skips a malformed pattern too
            valid += GitIgnoreSpec.from_lines([line]).patterns
    return [_Ignored(f"{str(folder).rstrip(os.sep)}{os.sep}", GitIgnoreSpec(valid))]
