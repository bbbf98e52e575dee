"""Lets an index follow its sources when they move together, as when a project's folder is renamed or copied."""

import os
from collections.abc import Collection, Iterator
from pathlib import Path

from semsearch.indexing.roots import Roots, is_within
from semsearch.store.protocol import Store

_TESTED_FILES = 200  # of one folder, to tell whether it came along


def follow_move(store: Store) -> None:
    """If the index is not where it last was, point its sources at the files that came along. No text changes."""
    if not (store.folder and store.writable):
        return
    settings, home = store.contents().settings, str(store.folder)
    if settings.get("home") == home or not (sources := sorted(store.sources(None))):
        return
    roots = Roots.from_settings(settings)
    former_homes = [settings["home"]] if "home" in settings else _possible_homes(sources, store.folder)
    moves: dict[str, str] = {}
    for former_home in former_homes:
        if moves := _moves(sources, roots, former_home, home):
            links = {_along(name, former_home, home): target for name, target in roots.links.items() if target in moves}
            links |= {name: target for name, target in roots.links.items() if target not in moves}
            roots = Roots(
                {moves.get(path, path): root for path, root in roots.folders.items()},
                {name: moves.get(target, target) for name, target in links.items()},
            )
            break
    store.move_sources({path: moves[path] for path in sources if path in moves}, roots.as_settings() | {"home": home})


def _moves(sources: Collection[str], roots: Roots, former_home: str, home: str) -> dict[str, str]:
    """Return the new path of each root and source that lies where it did relative to the index."""
    groups: dict[str, list[str]] = {}
    for path in sources:
        groups.setdefault(next(iter(roots.around(path)), ""), []).append(path)
    moves, taken = dict[str, str](), set(sources)
    for folder, paths in groups.items():
        inner_folders = [path for path in roots.folders if folder and is_within(path, folder)]
        candidates = {path: _along(path, former_home, home) for path in [*paths, *inner_folders]}
        files = [path for path in paths if candidates[path] not in taken]
        if folder and len(files) == len(paths) and _came_along(files, candidates):
            moves |= candidates
        elif not folder and (arrived := {path for path in files if os.path.lexists(candidates[path])}):
            # Of the files outside any remembered folder, one that was deleted on the way goes with the others.
            moves |= {path: candidates[path] for path in files if path in arrived or not Path(path).parent.exists()}
    return moves


def _came_along(files: list[str], candidates: dict[str, str]) -> bool:
    """Return whether files are at their new paths: any, if they left the old ones, and most, if those remain."""
    tested = files[:: len(files) // _TESTED_FILES + 1]
    arrived = sum(os.path.lexists(candidates[path]) for path in tested)
    return 2 * arrived > len(tested) if any(map(os.path.lexists, tested)) else arrived > 0


def _along(path: str, former_home: str, home: str) -> str:
    """Return where a path is if it moved along with the index."""
    try:
        return os.path.normpath(Path(home, os.path.relpath(path, former_home)))
    except ValueError:  # it lies on another drive
        return path


def _possible_homes(sources: Collection[str], folder: Path) -> Iterator[str]:
    """Yield where an index of format 1, which records no home, may have been: inside a folder that has gone."""
    for path in map(Path, sources):
        if gone := [parent for parent in path.parents if not parent.exists()]:
            for project in gone[::-1]:
                yield from (str(project / folder.relative_to(parent)) for parent in folder.parents)
            return
