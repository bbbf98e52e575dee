"""Applies git's ignore rules, through ripgrep's walker."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import rignore


def paths_not_ignored(root: Path, pruned_names: Iterable[str]) -> set[str]:
    """Return the paths under a folder that git does not ignore, but for hidden ones and folders with these names.

    A folder that its own repository ignores was still asked for, so only the rules within it count.
    """
    ancestry = (root, *root.parents)
    repository = next((folder for folder in ancestry if os.path.lexists(folder / ".git")), None)
    below_repository = ancestry[: ancestry.index(repository)] if repository else ()
    if any(folder not in _walk(folder.parent, repository, max_depth=1) for folder in below_repository):
        repository = None
    overrides = ["!.*", *(f"!{name}/" for name in pruned_names)]
    return set(map(str, _walk(root, repository, overrides=overrides)))


def is_ignored(path: str, not_ignored: set[str]) -> bool:
    """Return whether git ignores a path. rignore cannot tell for one that is not valid Unicode, so that is kept."""
    return path not in not_ignored and not re.search("[\udc80-\udcff]", path)


def _walk(folder: Path, repository: Path | None, **limits: Any) -> Iterator[Path]:
    excludes = os.path.expanduser(_setting(repository, "excludesfile"))  # noqa: PTH111 - it never raises
    walker = rignore.walk(
        folder,
        ignore_hidden=False,
        read_ignore_files=False,
        read_parents_ignores=bool(repository),
        require_git=bool(repository),
        case_insensitive=_setting(repository, "ignorecase") == "true",  # as git sets it on macOS and Windows
        additional_ignore_paths=[excludes] if os.path.isfile(excludes) else None,  # noqa: PTH113
        **limits,
    )
    while True:
        with suppress(OSError, ValueError):  # it goes on after a folder that it cannot list, or a name it cannot give
            yield from walker
            return


def _setting(repository: Path | None, name: str) -> str:
    """Return a value from a repository's own configuration, which rignore does not read."""
    with suppress(OSError):
        config = os.fsdecode((repository / ".git/config").read_bytes()) if repository else ""
        if values := re.findall(rf"(?im)^[ \t]*{name}[ \t]*=(.*)", config):
            return str(values[-1]).strip('"\r\t ')
    return ""
