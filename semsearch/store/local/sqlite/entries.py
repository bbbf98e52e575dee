"""Documents with all that is stored of them, inside a caller's transaction."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from sqlalchemy import Connection, select

from semsearch._utils.batching import batched_by_weight
from semsearch.store.local.sqlite.codec import unpack
from semsearch.store.local.sqlite.rows import passages_of, read_documents
from semsearch.store.local.sqlite.schema import PASSAGE_BITS, passages
from semsearch.store.local.sqlite.sources import holders
from semsearch.store.local.sqlite.sql import Keys, fetch, listed, listing
from semsearch.store.protocol import Entry
from semsearch.types import Span

_BLOCK_CHARACTERS = 1_000_000
_PASSAGES_OF = select(
    passages.c.key, passages.c.start, passages.c.stop, passages.c.heading, passages.c.digest, passages.c.vector
).select_from(listed.join(passages, passages_of(passages, listed.c.value)))


def read_entries(connection: Connection, keys: Keys | None, dimension: int) -> Iterator[Entry]:
    for block in batched_by_weight(
        read_documents(connection, keys), lambda row: 500 + len(row[1].text), _BLOCK_CHARACTERS
    ):
        own_keys = [key for key, _ in block]
        held, rows = holders(connection, own_keys), sorted(fetch(connection, _PASSAGES_OF, listing(own_keys)))
        vectors, first = unpack([row[-1] for row in rows if row[-1]], dimension), 0
        by_document: dict[int, list[Any]] = defaultdict(list)
        for key, *columns in rows:
            by_document[key >> PASSAGE_BITS].append(columns)
        for key, document in block:
            spans = [Span(start, end, bool(blob), heading) for start, end, heading, _, blob in by_document[key]]
            is_ready = any(blob and not digest for *_, digest, blob in by_document[key])
            after = first + sum(span.readable for span in spans)
            yield Entry(document, held[key], spans, vectors[first:after], is_ready)
            first = after
