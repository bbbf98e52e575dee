"""Changes a collection, in such an order that a kill between any two requests leaves every document whole."""

import json
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from collections.abc import Collection as Several
from dataclasses import replace
from typing import Any

from semsearch._utils.batching import batched
from semsearch._utils.validation import Row
from semsearch._utils.vectors import normalize, peak_scaled
from semsearch.errors import InputError
from semsearch.store.changes import Holders, find_changes, stored_row, visible_metadata
from semsearch.store.milvus import catalog
from semsearch.store.milvus.catalog import holder_of
from semsearch.store.milvus.collection import Collection, Layout
from semsearch.store.milvus.documents import Record, as_rows, head_key, read_records, read_with_vectors
from semsearch.store.milvus.filtering import columns_of
from semsearch.store.milvus.schema import KEY_LENGTH, MOST_ELEMENTS, Part, listed
from semsearch.store.protocol import FinishedSource, KnownSource, Passages, WriteConflict, Written
from semsearch.text.analyzer import Analyzer
from semsearch.text.language import ENGLISH
from semsearch.types import Vectors

_AT_ONCE = 4096
_ABANDONED_NANOSECONDS = 24 * 3600 * 10**9


class DocumentWriter:
    """Writes documents to a collection that has been made."""

    def __init__(self, collection: Collection, layout: Layout) -> None:
        self._collection, self._layout, self._dimension = collection, layout, layout.dimension or 0
        self._analyzer = Analyzer(layout.settings.get("language", ENGLISH)) if layout.has_words else None

    def put(self, rows: Sequence[Row], passages: Passages, changing: Several[str]) -> Written:
        """Store a batch, as `Store.put` describes."""
        keys = {row.id: head_key(row.id) for row in rows}
        old = {record.id: record for record in read_records(self._collection, list(keys.values())).values()}
        sources = catalog.read_sources(self._collection) if old or any(row.source for row in rows) else {}
        paths = catalog.paths_by_holder(sources)

        def holders_of(ids: list[str]) -> dict[str, Holders]:
            return {id: [paths.get(holder) for holder in old[id].holders] for id in ids}

        stored = {id: record.stored() for id, record in old.items()}
        new, retagged, replaced, refused = find_changes(rows, stored, passages, holders_of, changing)
        holders = defaultdict(dict, {id: dict(record.holders) for id, record in old.items()})
        for row in (row for row in rows if row.id not in refused):
            holders[row.id].setdefault(holder_of(row.source), () if row.line is None else (row.line,))

        version, vectors, documents = _next_version(old.values()), passages.by_id(), []
        for serial, row in enumerate(new, version):
            record = Record(
                row.id,
                row.text,
                **_metadata_of(row),
                spans=passages.spans[row.id],
                is_ready=passages.model is None,
                serial=serial,
                version=version,
                pieces=0,
                holders=holders[row.id],
            )
            documents.append((record, normalize(peak_scaled(vectors[row.id]))))
        new_ids, changes = {row.id for row in new}, {row.id: _metadata_of(row) for row in retagged}
        kept = [id for id in old if id not in new_ids and (id in changes or holders[id] != old[id].holders)]
        for record, kept_vectors in read_with_vectors(self._collection, [keys[id] for id in kept], self._dimension):
            if record.text == old[record.id].text:
                changed = replace(record, version=version, holders=holders[record.id], **changes.get(record.id, {}))
                documents.append((changed, kept_vectors))
        if len(documents) < len(new) + len(kept):
            raise WriteConflict

        outdated = {path for held_by in holders_of(replaced).values() for path in held_by if path}
        self._write(documents, old, _unfinished(outdated | {row.source for row in rows if row.source}, sources))
        added = len(new_ids - old.keys())
        numbers = {id: int(key, 16) for id, key in keys.items() if id not in refused}
        return Written(numbers, added, len(new) - added + len(retagged), refused)

    def override(self, keys: Sequence[str], changes: Mapping[str, Any]) -> int:
        """Add these changes to the overrides of these documents, and count those that exist."""
        return sum(
            self._rewrite(batch, lambda record: _metadata_of(stored_row(record.id, record.stored(), changes)))
            for batch in batched(keys, _AT_ONCE)
        )

    def finish_sources(self, finished: Sequence[FinishedSource]) -> int:
        """Let each source hold just its documents, at their lines, and count those that nothing holds any more."""
        lines = {holder_of(source.path): source.lines_by_key() for source in finished}
        counts, doubtful = Counter[int](), set()
        for batch in batched(list(lines), _AT_ONCE):
            chosen = set(batch)
            for page in self._collection.scan(f"array_contains_any(holders, {listed(batch)})", ["holders"]):
                for key, holder in ((row["key"], holder) for row in page for holder in chosen & set(row["holders"])):
                    wanted = lines[holder].get(int(key, 16))
                    counts[holder] += wanted is not None
                    if wanted != ():  # it is released, or its lines may have moved
                        doubtful.add(key)

        def holders_after(record: Record) -> dict[int, tuple[int, ...]]:
            key = record.stored().key
            after = {
                holder: lines[holder].get(key) if holder in lines else old for holder, old in record.holders.items()
            }
            return {holder: new for holder, new in after.items() if new is not None}

        removed = 0
        for keys in batched(list(doubtful), _AT_ONCE):
            records = read_records(self._collection, keys)
            changed = [key for key, record in records.items() if holders_after(record) not in ({}, record.holders)]
            self._rewrite(changed, lambda record: {"holders": holders_after(record)})
            removed += self._drop([record for record in records.values() if not holders_after(record)])
        sources = {}
        for source in (source for source in finished if source.options):
            count = counts[holder_of(source.path)]  # too few if another writer deleted some meanwhile
            is_whole = count == len(lines[holder_of(source.path)])
            sources[source.path] = KnownSource(source.options, source.signature if is_whole else None, count)
        self._save_sources(sources)
        self._collection.delete([catalog.source_key(source.path) for source in finished if not source.options])
        return removed

    def delete(self, keys: Sequence[str]) -> int:
        """Delete these documents, and count those that existed."""
        count, sources = 0, catalog.read_sources(self._collection) if keys else {}
        paths = catalog.paths_by_holder(sources)
        for batch in batched(keys, _AT_ONCE):
            records = list(read_records(self._collection, batch).values())
            changed = {paths[holder] for record in records for holder in record.holders if holder in paths}
            self._save_sources(_unfinished(changed, sources))
            count += self._drop(records)
        return count

    def sweep(self) -> int:
        """Delete the tails that killed writers left. Recent ones may yet get their head."""
        count, before = 0, time.time_ns() - _ABANDONED_NANOSECONDS
        for page in self._collection.scan(f"part == {Part.TAIL} and version < {before}", ["version"]):
            heads = self._collection.get(list({row["key"][:KEY_LENGTH] for row in page}), ["version"])
            strays = [r["key"] for r in page if heads.get(r["key"][:KEY_LENGTH], {}).get("version") != r["version"]]
            self._collection.delete(strays)
            count += len(strays)
        return count

    def _rewrite(self, keys: Sequence[str], changes_for: Callable[[Record], dict[str, Any]]) -> int:
        """Write these documents again with the same passages and some other fields, and count those that exist."""
        stored = read_with_vectors(self._collection, keys, self._dimension)
        documents = [
            (replace(old, version=_next_version([old]), **changes_for(old)), vectors) for old, vectors in stored
        ]
        self._write(documents, {old.id: old for old, _ in stored}, {})
        return len(documents)

    def _write(
        self, documents: Sequence[tuple[Record, Vectors]], old: Mapping[str, Record], sources: Mapping[str, KnownSource]
    ) -> None:
        """Write the tails, then the heads, and delete the old tails. Any refusal comes before the first request."""
        heads, tails, fields = [], [], set()
        for record, vectors in documents:
            if len(record.holders) > MOST_ELEMENTS:
                raise InputError(f'"{record.id}" is in over {MOST_ELEMENTS:,} files, which Milvus cannot record')
            columns = columns_of(record.id, json.loads(record.metadata_json))
            head, *rest = as_rows(record, vectors, columns, self._analyzer)
            heads.append(head)
            tails += rest
            fields |= columns.fields
        self._save_sources(sources)
        self._collection.upsert([*catalog.field_rows(fields), *tails], self._layout)
        self._collection.upsert(heads, self._layout)
        self._collection.delete([key for new, _ in documents if new.id in old for key in old[new.id].keys()[1:]])

    def _save_sources(self, sources: Mapping[str, KnownSource]) -> None:
        self._collection.upsert([catalog.source_row(*source) for source in sources.items()], self._layout)

    def _drop(self, records: Sequence[Record]) -> int:
        keys = [record.keys() for record in records]
        self._collection.delete([rows[0] for rows in keys])
        self._collection.delete([key for rows in keys for key in rows[1:]])
        return len(records)


def _metadata_of(row: Row) -> dict[str, Any]:
    """Return the fields of a record that hold a row's metadata."""
    return {
        "metadata_json": visible_metadata(row)[1],
        "given_json": row.metadata_json,
        "overrides": row.overrides or {},
    }


def _unfinished(paths: Iterable[str], known: Mapping[str, KnownSource]) -> dict[str, KnownSource]:
    """Return these sources without their signatures, so that the next sync reads them again."""
    return {path: known.get(path, KnownSource(None, None, 1))._replace(signature=None) for path in paths}


def _next_version(replaced: Iterable[Record]) -> int:
    """Return the time, unless a coarse or wrong clock would give a document the version that it already has."""
    return max([time.time_ns(), *(record.version + 1 for record in replaced)])
