"""Turns what a user types into an index, a document or a path, and a stored path into what a user reads."""

import logging
import os
import re
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from semsearch._utils.addresses import is_address
from semsearch.cli.progress import progress_bar
from semsearch.types import Hit

if TYPE_CHECKING:
    from semsearch.index import Index

INDEXES = "indexes"
_DATABASE = "index.sqlite"
_PLACE = re.compile(r"(?P<path>.+):(?P<line>\d{1,18})(-\d+)?", re.ASCII)


def locate_index(name: str, *, may_create: bool = False) -> str:
    """Return the location of an index. A bare name means indexes/NAME, in the nearest folder upward that has it.

    A command that may create the index looks no further than the current project, so that it never adds one project's
    files to another's index. A new index goes beside the project's others.
    """
    if is_address(name):
        for logger in ("pymilvus", "pymilvus.milvus_client"):  # its failures come as errors too
            logging.getLogger(logger).addHandler(logging.NullHandler())
        return name
    if Path(name).name != name or name in ("..", "~"):
        return str(Path(name))
    homes = [folder / INDEXES for folder in _folders_upward(within_project=may_create)]
    candidates = [home for home in homes if _is_own_index(home / name)]
    if may_create:
        candidates += [home for home in homes if any(map(_is_own_index, home.glob("*")))]
    return os.path.relpath(candidates[0] / name) if candidates else str(Path(INDEXES, name))


def index_names() -> list[str]:
    """Return the bare names that lead to an index from the working folder."""
    folders = (index for folder in _folders_upward(within_project=False) for index in (folder / INDEXES).glob("*"))
    return sorted({folder.name for folder in folders if _is_own_index(folder)})


def open_index(location: str, **settings: Any) -> Index:
    """Open an index with the arguments of `Index.open`, showing the progress of any migration."""
    from semsearch.index import Index

    with progress_bar("Upgrading the index", "documents") as progress:
        return Index.open(location, progress=progress, **settings)


def document_id(index: Index, name: str) -> str:
    """Return the id that a name stands for: itself, or that of the document at a `path` or `path:line` of a hit."""
    from semsearch.reading.sources import stored_path

    if name in index:
        return name
    if (path := stored_path(os.path.realpath(name))) in index:
        return path
    if place := _PLACE.fullmatch(name):
        path = stored_path(os.path.realpath(place["path"]))
        return path if path in index else index.id_at(path, int(place["line"])) or name
    return name


def shown_path(path: str) -> str:
    """Return a stored path relative to the working folder, unless the absolute one is shorter."""
    return _shortest_form(path, os.getcwd())  # noqa: PTH109


def shown_place(path: str | None, *lines: int | None) -> str:
    """Return a place in a file as `path`, `path:line` or `path:first-last`, which `document_id` takes back."""
    numbers = "-".join(str(line) for line in dict.fromkeys(lines) if line)
    return "" if path is None else shown_path(path) + f":{numbers}" * bool(numbers)


def hit_place(hit: Hit) -> str:
    """Return where a hit lies, as in "docs/a.md:5-7 (Dogs)" or "report.pdf page 3"."""
    parts = shown_place(hit.path, *hit.lines or ()), hit.place, hit.heading and f"({hit.heading})"
    return " ".join(filter(None, parts))


@lru_cache(4096)  # a table's rows all ask for the same path
def _shortest_form(path: str, here: str) -> str:
    if Path(path).anchor != Path(here).anchor:  # it is relative, or on another drive
        return path
    return min(os.path.relpath(path, here), path, key=len)


def _folders_upward(*, within_project: bool) -> list[Path]:
    """Return the working folder and its parents. A project ends at a repository's root, and below the home folder."""
    folders = [Path.cwd()]
    for parent in folders[0].parents:
        if within_project and ((folders[-1] / ".git").exists() or Path.home().resolve().is_relative_to(parent)):
            break
        folders.append(parent)
    return folders


def _is_own_index(folder: Path) -> bool:
    """Return whether a folder is an index of the working folder's owner. Anyone can leave one in /tmp."""
    return (folder / _DATABASE).is_file() and folder.stat().st_uid == Path().stat().st_uid
