"""Narrowing a search to some files: the `paths` and `globs` options, resolved to stored sources."""

import os
from collections.abc import Collection, Iterator, Sequence

from semsearch._utils.validation import as_list
from semsearch.errors import NotFoundError
from semsearch.search.request import SearchOptions
from semsearch.store.protocol import Contents, Store


def sources_in_scope(store: Store, contents: Contents, options: SearchOptions) -> set[str] | None:
    """Return the paths of the sources that a search is limited to, or None if it has no such limit."""
    if not (options.paths or options.globs):
        return None
    roots = list(contents.settings.get("roots", ()))
    located = [_locate(store, path, roots) for path in as_list(options.paths)]
    sources = {source for _, within in located for source in within} if located else set(store.sources(None))
    if not options.globs:
        return sources
    return _matching(sources, as_list(options.globs), [*roots, *(path for path, _ in located), os.path.realpath(".")])


def _locate(store: Store, name: str, roots: Sequence[str]) -> tuple[str, Collection[str]]:
    """Return a path in its stored form, with the sources at or under it.

    A relative path is looked up in the working folder, and then in each indexed folder: a server's clients know only
    the latter.
    """
    from semsearch.reading.sources import stored_path

    for base in (".", *roots):
        path = stored_path(os.path.realpath(os.path.join(base, name)))  # noqa: PTH118
        sources = store.sources(path)
        if sources or os.path.lexists(path):
            return path, sources
    raise NotFoundError(f'the index has no file at or under "{name}"; check the path')


def _matching(sources: Collection[str], globs: Sequence[str], bases: Sequence[str]) -> set[str]:
    """Return the sources that the globs keep. A glob may match the path below any of the base folders."""
    from semsearch.reading.walk import PathFilter

    include = PathFilter([glob for glob in globs if not glob.startswith("!")], [])
    exclude = PathFilter([], [glob[1:] for glob in globs if glob.startswith("!")])
    prefixes = {base.rstrip(os.sep) + os.sep for base in bases}
    kept = set()
    for source in sources:
        names = set(_relative_names(source, prefixes)) or {source.rpartition(os.sep)[2]}
        if any(map(include.takes, names)) and not any(map(exclude.excludes, names)):
            kept.add(source)
    return kept


def _relative_names(path: str, prefixes: Collection[str]) -> Iterator[str]:
    return (path.removeprefix(prefix) for prefix in prefixes if path.startswith(prefix))
