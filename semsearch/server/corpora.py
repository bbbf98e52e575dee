"""What the MCP server searches: an index as it stands, or folders that are synced at every call."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any, Protocol

from semsearch.errors import NotFoundError
from semsearch.index import Index
from semsearch.indexing.roots import is_within
from semsearch.projects import Project
from semsearch.server.options import stored_paths
from semsearch.types import Document, Hit, ProgressCallback

_MAX_NAMED = 50  # paths or fields in a description


class Corpus(Protocol):
    """The documents that the tools offer. No call tells anything of a file that is not among them."""

    @property
    def index(self) -> Index:
        """Return the index as the last call left it."""

    def describe(self) -> str:
        """Return a few sentences on what there is to find."""

    def search(self, query: str, paths: str | Sequence[str], **options: Any) -> list[Hit]:
        """Return the hits, under a client's paths."""

    def get(self, id: str) -> Document | None:
        """Return a document by its id, or by a path in any form that `search` takes."""

    def failures(self) -> Sequence[str]:
        """Return a message for each file that the last call could not read."""

    def finish_encoding(self, *, limit: int, progress: ProgressCallback) -> int:
        """Encode at most this many pending passages, and count them."""


class IndexCorpus:
    """An index, which is never synced. A hit whose file has changed or gone is marked."""

    def __init__(self, index: Index) -> None:
        self.index = index

    def describe(self) -> str:
        info = self.index.info()
        paths = self.index.status().roots or list(self.index.sources())
        return (
            f"It holds {info.documents:,} document{'s' * (info.documents != 1)}"
            f"{f', from {_listed(paths)}' if paths else ''}. Metadata fields: {_listed(info.fields) or 'none'}."
        )

    def search(self, query: str, paths: str | Sequence[str], **options: Any) -> list[Hit]:
        return self.index.search(query, paths=self._stored(paths), **options)

    def get(self, id: str) -> Document | None:
        with suppress(NotFoundError):
            return self.index.get(id) or self.index.get(self._stored(id)[0])
        return None

    def failures(self) -> Sequence[str]:
        return ()

    def finish_encoding(self, *, limit: int, progress: ProgressCallback) -> int:
        return self.index.finish_encoding(limit=limit, progress=progress)

    def _stored(self, paths: str | Sequence[str]) -> list[str]:
        return stored_paths(paths, self.index.status().roots, self.index.sources)


class FolderCorpus:
    """Files and folders, as `semsearch grep` searches them."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self._was_synced = False

    @property
    def index(self) -> Index:
        return self._project.index

    def describe(self) -> str:
        # Counts would need a sync, and a client does not wait long for a server to start.
        return (
            f"It holds the files in {_listed(self._project.paths)}, as they are at each call, "
            "except for ignored, generated and private ones."
        )

    def search(self, query: str, paths: str | Sequence[str], **options: Any) -> list[Hit]:
        stored = self._project.use(lambda index: self._stored(index, paths)) if paths else []
        return self._project.search(query, paths=stored, **options)

    def get(self, id: str) -> Document | None:
        return self._project.get(id)

    def failures(self) -> Sequence[str]:
        return self._project.report.failures

    def finish_encoding(self, *, limit: int, progress: ProgressCallback) -> int:
        if not self._was_synced:  # which spares the first call most of its wait
            self._was_synced = self._project.use(lambda index: True, progress=progress)
        return self._project.finish_encoding(limit=limit, progress=progress)

    def _stored(self, index: Index, paths: str | Sequence[str]) -> list[str]:
        served = self._project.paths

        def is_served(path: str) -> bool:  # the project's index may hold other folders too
            return any(is_within(source, folder) for source in index.sources(path) for folder in served)

        return stored_paths(paths, [*served, str(self._project.root)], is_served)


def _listed(names: Sequence[str]) -> str:
    more = f" and {len(names) - _MAX_NAMED:,} more" if len(names) > _MAX_NAMED else ""
    return ", ".join(names[:_MAX_NAMED]) + more
