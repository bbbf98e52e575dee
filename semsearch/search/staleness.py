"""Whether a hit's file has changed or gone since it was indexed."""

import os
from stat import S_ISREG
from typing import Literal

from semsearch.errors import SemsearchError
from semsearch.store.protocol import Store

type Staleness = Literal["changed", "gone"] | None

_MAX_REREAD_BYTES = 1_000_000


class StalenessCheck:
    """The verdicts of one search. A file costs one stat, and is read only if its times alone have changed."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._files: dict[str, Staleness | set[str]] = {}  # a verdict, or the texts that the file holds now

    def status(self, path: str, text: str) -> Staleness:
        """Return whether the file that a document's text came from has "changed" or is "gone", or else None."""
        if path not in self._files:
            self._files[path] = self._inspect(path)
        outcome = self._files[path]
        if isinstance(outcome, set):
            return None if text in outcome else "changed"
        return outcome

    def _inspect(self, path: str) -> Staleness | set[str]:
        signatures = self._store.signatures([path])
        if path not in signatures:  # metadata that came with `add` may name any path
            return None
        try:
            status = os.stat(path)  # noqa: PTH116
        except FileNotFoundError, NotADirectoryError:
            return None if "\\x" in path else "gone"  # a name that is not Unicode is stored escaped
        except OSError:
            return None
        # A file that was indexed the moment it was saved has no signature.
        then = [int(part) for part in (signatures[path] or "").split()[:4]]
        now = [status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino]
        if then == now:
            return None
        if (then and then[0] != status.st_size) or not S_ISREG(status.st_mode):
            return "changed"
        if status.st_size > _MAX_REREAD_BYTES:
            return "changed" if then and then[1] != status.st_mtime_ns else None
        return self._texts_in(path)

    def _texts_in(self, path: str) -> set[str]:
        from semsearch.reading.options import ReadOptions
        from semsearch.reading.records import Record
        from semsearch.reading.sources import Source

        known = self._store.sources(path).get(path)
        source = Source(path, ReadOptions().over(known.options if known else None), path, path)
        try:
            documents = [event.document for event in source.records() if isinstance(event, Record)]
        except SemsearchError:
            return set()
        return {document if isinstance(document, str) else document.text for document in documents}
