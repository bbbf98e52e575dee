"""Documents, in batches, to one commit each. What is already stored is not encoded again."""

from collections import Counter, defaultdict, deque
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from concurrent.futures import Future, wait
from functools import partial
from itertools import chain

from numpy.typing import ArrayLike

from semsearch._utils.progress import ProgressTracker
from semsearch._utils.threads import in_background
from semsearch._utils.validation import Row
from semsearch.encoding.resolver import EncoderResolver, cannot_read, is_unreadable
from semsearch.indexing.items import BatchSize, Item, added_items, batches, conflict, distinct, ready_passages
from semsearch.indexing.passages import PassageEncoding, split_documents
from semsearch.store.protocol import Passages, Store, Stored, WriteConflict
from semsearch.types import BULK_TEXTS, ModelInfo, ProgressCallback, Report, Span

# A call of add is as whole as memory allows; a file is committed often, so that little is lost to Ctrl-C.
ADD_BATCH = BatchSize(50_000, 64_000_000)
FILE_BATCH = BatchSize(8192, 700_000)
_BULK_CHARACTERS = BULK_TEXTS * 1000  # a few long documents make as many passages
_LOOK_AHEAD = BatchSize(BULK_TEXTS, 8 * _BULK_CHARACTERS)  # metadata counts here too, and must not crowd text out
_WAITS_FOR_SNAPSHOT = 1000  # documents or passages written by one call


class IndexingPipeline:
    """One call of add or sync."""

    def __init__(self, store: Store, models: EncoderResolver, on_progress: ProgressCallback | None) -> None:
        self._store, self._models = store, models
        self._tracker = ProgressTracker(on_progress)
        self.report = Report()
        self._passages = PassageEncoding(store, self._tracker, self.report)
        self.keys: dict[str | None, set[int]] = defaultdict(set)  # written so far, by source
        self._seen: set[int] = set()  # hashes of the ids written so far
        self._readable = Counter[str | None]()  # documents so far, by origin
        self._changing: Collection[str] = ()

    def add(self, documents: object, vectors: ArrayLike | None) -> Report:
        self.write(added_items(documents, vectors, self._store.contents().dimension), ADD_BATCH)
        report = self.report
        self._store.refresh_snapshot(wait=max(report.added + report.updated, report.encoded) >= _WAITS_FOR_SNAPSHOT)
        return report

    def write(
        self,
        items: Iterator[Item],
        size: BatchSize,
        *,
        changing: Collection[str] = (),
        unchanged: Mapping[str, int] = {},
    ) -> None:
        """`changing` are the sources that this job reads or removes; `unchanged` counts what it skips, by origin."""
        self._changing = changing
        self._readable.update(unchanged)
        ahead = next(batches(items, _LOOK_AHEAD, by_kind=False), [])
        bulk = len(ahead) >= BULK_TEXTS or sum(len(item.row.text) for item in ahead) >= _BULK_CHARACTERS
        encoding: Future[Passages | None] | None = None
        commits: deque[Future[None]] = deque()
        try:  # one batch is read while the one before is encoded, and the one before that goes to disk
            for batch in batches(chain(ahead, items), size):
                first = distinct(batch)
                encode = self._prepare(first, bulk)
                if len(commits) > 1:
                    commits[0].result()
                    commits.popleft()
                if self._models.is_ours:
                    encoding = in_background(self._metered, batch, encode, after=encoding)
                else:  # a user's encoder may be bound to its thread
                    encoding = Future()
                    encoding.set_result(self._metered(batch, encode))
                last = commits[-1] if commits else None
                commits.append(in_background(self._commit, batch, first, encoding, last, bulk))
            for commit in commits:
                commit.result()
        except KeyboardInterrupt:
            self._tracker.interrupt()
            raise
        finally:
            wait(commits)
        self.report.unreadable = list(dict.fromkeys(self.report.unreadable))

    def _metered(self, batch: Sequence[Item], encode: Callable[[], Passages | None]) -> Passages | None:
        self._tracker.begin_batch(len(batch), batch[-1].share)
        encoded = encode()
        self._tracker.through_batch(1)
        return encoded

    def _commit(
        self,
        batch: Sequence[Item],
        first: dict[str, Item],
        encoding: Future[Passages | None],
        last: Future[None] | None,
        bulk: bool,
    ) -> None:
        wait([encoding])  # whatever fails, no thread outlives the last commit
        if last:
            last.result()
        encoded = encoding.result()
        while True:
            suspects = self._store.lookup([id for id in first if hash(id) in self._seen]) if self._seen else {}
            earlier = {id for id, old in suspects.items() if self._is_repeat(first[id].row, old)}
            passages = encoded or ready_passages([item for id, item in first.items() if id not in earlier])
            try:
                written = self._store.put([item.row for item in batch], passages, self._changing)
                break
            except WriteConflict:
                encoded = self._prepare(first, bulk)()

        for item in batch:
            self.keys[item.row.source].add(written.keys[item.row.id])
        self._seen.update(map(hash, written.keys))
        report = self.report
        report.added += written.added
        report.updated += written.updated
        report.repeated += len(batch) - len(first) + len(earlier)
        report.unchanged += len(first) - len(earlier) - written.added - written.updated

    def _prepare(self, batch: dict[str, Item], bulk: bool) -> Callable[[], Passages | None]:
        """The work that gives the passages of the texts not stored yet, or None where the vectors came ready."""
        if next(iter(batch.values())).vector is not None:
            return lambda: None
        stored = self._store.lookup(list(batch))
        rows = {id: item.row for id, item in batch.items() if id not in stored or stored[id].text != item.row.text}
        if not rows:
            self._readable.update(item.origin for item in batch.values())
            return partial(ready_passages, [])
        encoder = self._models.encoder(self._store.contents(), "passage")
        spans = split_documents(encoder, rows)
        self._refuse_unreadable(spans, batch, encoder.model)
        return partial(self._passages.encode, encoder, rows, spans, bulk=bulk)

    def _refuse_unreadable(self, spans: dict[str, list[Span]], batch: dict[str, Item], model: ModelInfo) -> None:
        """A stray unreadable document is reported. Where most of a given path's are such, the model is wrong."""
        unreadable = defaultdict(list)
        for id, item in batch.items():
            if id in spans and is_unreadable(spans[id]):
                unreadable[item.origin].append(item.row.text)
            else:
                self._readable[item.origin] += 1
        for origin, texts in unreadable.items():
            if len(texts) > self._readable[origin]:
                share = f"{len(texts):,} of {len(texts) + self._readable[origin]:,} texts"
                where = f' from "{origin}"' if origin else ""
                raise cannot_read(model, f'{share}{where}, such as "{texts[0]:.40}"')

    def _is_repeat(self, row: Row, old: Stored) -> bool:
        """Whether this job wrote the document before. It may not have been with other content."""
        if (old.text, old.metadata_json) == (row.text, row.metadata_json):
            return True
        for source, keys in self.keys.items():
            if old.key in keys:
                raise conflict(row, source, "content")
        return False
