"""Changes to a collection, ordered so that a kill between any two requests leaves every document whole."""

import json
import time
from collections import Counter, defaultdict
from collections.abc import Collection as Several
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from semsearch._utils.batching import batched
from semsearch._utils.validation import Row
from semsearch._utils.vectors import normalize, peak_scaled
from semsearch.errors import InputError
from semsearch.store.changes import check_claim, find_changes
from semsearch.store.milvus import catalog
from semsearch.store.milvus.catalog import holder_of
from semsearch.store.milvus.collection import Collection
from semsearch.store.milvus.documents import Record, as_rows, head_key, read_records, read_with_vectors
from semsearch.store.milvus.filtering import columns_of
from semsearch.store.milvus.schema import KEY_LENGTH, MOST_ELEMENTS, Part, listed
from semsearch.store.protocol import FinishedSource, KnownSource, Passages, Stored, WriteConflict, Written
from semsearch.types import Vectors

_AT_ONCE = 4096
_ABANDONED_NANOSECONDS = 24 * 3600 * 10**9


def stored_as(record: Record) -> Stored:
    return Stored(int(head_key(record.id), 16), record.text, record.metadata_json)


class Writer:
    def __init__(self, collection: Collection, dimension: int) -> None:
        self._collection, self._dimension = collection, dimension

    def put(self, rows: Sequence[Row], passages: Passages, changing: Several[str]) -> Written:
        by_id = {row.id: row for row in rows}
        old = {record.id: record for record in read_records(self._collection, list(map(head_key, by_id))).values()}
        changes = find_changes(by_id, {id: stored_as(record) for id, record in old.items()}, passages)
        unfinished = catalog.paths_by_holder({row.source for row in rows if row.source})
        sources = catalog.read_sources(self._collection) if unfinished or changes.differing else {}
        paths = catalog.paths_by_holder(sources)
        for row in changes.differing:
            held = {holder: paths.get(holder) for holder in old[row.id].holders}
            check_claim(row, held.values(), changing)
            unfinished |= {holder: path for holder, path in held.items() if path}

        holders = defaultdict(set, {id: set(record.holders) for id, record in old.items()})
        for row in rows:
            holders[row.id].add(holder_of(row.source))
        now, vectors = _next_version(old.values()), passages.by_id()
        documents = []
        for serial, (id, text, _, metadata_json, _) in enumerate(changes.new, now):
            content = id, text, metadata_json, passages.spans[id], passages.model is None
            documents.append(
                (Record(*content, serial, now, 0, frozenset(holders[id])), normalize(peak_scaled(vectors[id])))
            )
        new, retagged = {row.id for row in changes.new}, {row.id for row in changes.retagged}
        kept = [id for id in old if id not in new and (id in retagged or holders[id] != old[id].holders)]
        for record, own in read_with_vectors(self._collection, list(map(head_key, kept)), self._dimension):
            if record.text == by_id[record.id].text:
                metadata_json, held_by = by_id[record.id].metadata_json, frozenset(holders[record.id])
                documents.append((replace(record, version=now, metadata_json=metadata_json, holders=held_by), own))
        if len(documents) < len(new) + len(kept):
            raise WriteConflict

        self._write(documents, old, _unfinished(unfinished.values(), sources))
        added = len(new - old.keys())
        return Written({id: int(head_key(id), 16) for id in by_id}, added, len(new) - added + len(retagged))

    def finish_sources(self, finished: Sequence[FinishedSource]) -> int:
        kept = {holder_of(source.path): set(source.keys) for source in finished}
        released: dict[str, set[int]] = defaultdict(set)
        counts = Counter[int]()
        for own in batched(list(kept), _AT_ONCE):
            chosen = set(own)
            for page in self._collection.scan(f"array_contains_any(holders, {listed(own)})", ["holders"]):
                for key, holder in ((row["key"], holder) for row in page for holder in chosen & set(row["holders"])):
                    if int(key, 16) in kept[holder]:
                        counts[holder] += 1
                    else:
                        released[key].add(holder)
        removed = sum(self._release({key: released[key] for key in own}) for own in batched(list(released), _AT_ONCE))
        rows = []
        for path, options, signature, keys in (source for source in finished if source.options):
            count = counts[holder_of(path)]  # too few if another writer deleted some meanwhile
            rows.append(
                catalog.source_row(path, KnownSource(options, signature if count == len(keys) else None, count))
            )
        self._collection.upsert(rows, self._dimension)
        self._collection.delete([catalog.source_key(source.path) for source in finished if not source.options])
        return removed

    def delete(self, keys: Sequence[str]) -> int:
        count, sources = 0, catalog.read_sources(self._collection) if keys else {}
        paths = catalog.paths_by_holder(sources)
        for own in batched(keys, _AT_ONCE):
            records = list(read_records(self._collection, own).values())
            changed = {paths[holder] for record in records for holder in record.holders if holder in paths}
            self._mark(_unfinished(changed, sources))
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

    def _release(self, released: Mapping[str, set[int]]) -> int:
        orphans, documents, old = [], [], {}
        for record, vectors in read_with_vectors(self._collection, list(released), self._dimension):
            if holders := record.holders - released[head_key(record.id)]:
                documents.append((replace(record, version=_next_version([record]), holders=holders), vectors))
                old[record.id] = record
            else:
                orphans.append(record)
        self._write(documents, old, {})
        return self._drop(orphans)

    def _write(
        self, documents: Sequence[tuple[Record, Vectors]], old: Mapping[str, Record], sources: Mapping[str, KnownSource]
    ) -> None:
        """Whatever can be refused is refused before the first request."""
        heads, tails, fields = [], [], set()
        for record, vectors in documents:
            if len(record.holders) > MOST_ELEMENTS:
                raise InputError(f'"{record.id}" is in over {MOST_ELEMENTS:,} files, which Milvus cannot record')
            columns = columns_of(record.id, json.loads(record.metadata_json))
            head, *rest = as_rows(record, vectors, columns)
            heads.append(head)
            tails += rest
            fields |= columns.fields
        self._mark(sources)
        self._collection.upsert([*catalog.field_rows(fields), *tails], self._dimension)
        self._collection.upsert(heads, self._dimension)
        self._collection.delete([key for new, _ in documents if new.id in old for key in old[new.id].keys()[1:]])

    def _mark(self, sources: Mapping[str, KnownSource]) -> None:
        self._collection.upsert([catalog.source_row(*source) for source in sources.items()], self._dimension)

    def _drop(self, records: Sequence[Record]) -> int:
        keys = [record.keys() for record in records]
        self._collection.delete([own[0] for own in keys])
        self._collection.delete([key for own in keys for key in own[1:]])
        return len(records)


def _unfinished(paths: Iterable[str], known: Mapping[str, KnownSource]) -> dict[str, KnownSource]:
    """Without its signature, a file is read again at the next sync."""
    return {path: known.get(path, KnownSource(None, None, 1))._replace(signature=None) for path in paths}


def _next_version(replaced: Iterable[Record]) -> int:
    """The time, unless a coarse or wrong clock would give a document the version that it already has."""
    return max([time.time_ns(), *(record.version + 1 for record in replaced)])
