"""The write path's pipeline: one batch is read while the one before is encoded, and the one before that committed."""

from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Future, wait
from functools import partial
from itertools import chain
from typing import NamedTuple

from numpy.typing import ArrayLike

from semsearch._utils.progress import ProgressTracker
from semsearch._utils.threads import in_background
from semsearch.encoding.encoder import is_bulk
from semsearch.encoding.resolver import EncoderResolver, cannot_read, is_unreadable
from semsearch.indexing.items import BatchSize, Item, added_items, batches, first_batch, ready_passages
from semsearch.indexing.ledger import Ledger
from semsearch.indexing.passages import PassageEncoding, split_documents
from semsearch.indexing.settings import adapt_to_sample
from semsearch.store.protocol import Passages, Store, WriteConflict
from semsearch.types import ModelInfo, ProgressCallback, Report, Span

# A call of add is as atomic as memory allows. A sync commits often, so that little is lost to Ctrl-C.
ADD_BATCH = BatchSize(50_000, 64_000_000)
FILE_BATCH = BatchSize(8192, 700_000)
_SAMPLE = BatchSize(10_000, 2_000_000)  # read ahead, to judge the job's size and language
_WAITS_FOR_SNAPSHOT = 1000  # documents or passages written by one call


class _Encoding(NamedTuple):
    """The work that gives a batch its passages. It returns None where the vectors came ready."""

    run: Callable[[], Passages | None]
    is_thread_safe: bool = True


class IndexingPipeline:
    """One call of add or sync. Text that the store already holds is not encoded again."""

    def __init__(
        self,
        store: Store,
        resolver: EncoderResolver,
        on_progress: ProgressCallback | None,
        *,
        defer: bool = False,
        refuse_unreadable: bool = True,
    ) -> None:
        self._store, self._resolver, self._defers, self._refuses_unreadable = store, resolver, defer, refuse_unreadable
        self._tracker = ProgressTracker(on_progress)
        self.report = Report()
        self._passages = PassageEncoding(store, self._tracker, self.report)
        self._readable = Counter[str | None]()  # documents so far, by origin
        self._is_bulk = False

    def add(self, documents: object, vectors: ArrayLike | None) -> Report:
        """Store what a caller gave to add."""
        items = self.begin(added_items(documents, vectors, self._store.contents().dimension))
        self.write(items, ADD_BATCH, Ledger(self._store, self.report, is_strict=True))
        report = self.report
        self._store.refresh_snapshot(wait=max(report.added + report.updated, report.encoded) >= _WAITS_FOR_SNAPSHOT)
        return report

    def begin(self, items: Iterator[Item]) -> Iterator[Item]:
        """Set the job and a new index up from the first items, and return all the items again."""
        sample = first_batch(items, _SAMPLE)
        self._is_bulk = is_bulk(len(sample), sum(len(item.row.text) for item in sample))
        if sample and (notice := adapt_to_sample(self._store, self._resolver, sample)):
            self.report.notices.append(notice)
        return chain(sample, items)

    def write(
        self, items: Iterator[Item], size: BatchSize, ledger: Ledger, unchanged: Mapping[str, int] | None = None
    ) -> None:
        """Encode and commit the items in batches. `unchanged` counts the documents that the job skips, by origin."""
        self._readable.update(unchanged or {})
        encoded: Future[Passages | None] | None = None
        commits: deque[Future[None]] = deque()
        try:
            for whole_batch in batches(items, size):
                batch, distinct = ledger.without_conflicts(whole_batch)
                encoding = self._prepare(distinct)
                if len(commits) > 1:
                    commits[0].result()
                    commits.popleft()
                if encoding.is_thread_safe:
                    encoded = in_background(self._encode, whole_batch, encoding, after=encoded)
                else:
                    encoded = Future()
                    encoded.set_result(self._encode(whole_batch, encoding))
                previous = commits[-1] if commits else None
                commits.append(in_background(self._commit, ledger, batch, distinct, encoded, previous))
            for commit in commits:
                commit.result()
        except KeyboardInterrupt:
            self._tracker.interrupt()
            raise
        finally:
            wait(commits)
        self.report.unreadable = list(dict.fromkeys(self.report.unreadable))

    def _prepare(self, batch: dict[str, Item]) -> _Encoding:
        """Cut the texts that are not stored yet into passages, and return the work of encoding them."""
        if next(iter(batch.values())).vector is not None:
            return _Encoding(lambda: None)
        stored = self._store.lookup(list(batch))
        rows = {id: item.row for id, item in batch.items() if id not in stored or stored[id].text != item.row.text}
        if not rows:
            self._readable.update(item.origin for item in batch.values())
            return _Encoding(partial(ready_passages, []))
        contents = self._store.contents()
        encoder = self._resolver.encoder(contents, "passage")
        spans = split_documents(encoder, rows, contents.passage_tokens)
        if self._refuses_unreadable:
            self._refuse_unreadable(spans, batch, encoder.model)
        defer = self._defers and contents.can_defer
        run = partial(self._passages.encode, encoder, rows, spans, bulk=self._is_bulk, defer=defer)
        return _Encoding(run, encoder.thread_safe)

    def _encode(self, batch: Sequence[Item], encoding: _Encoding) -> Passages | None:
        self._tracker.begin_batch(len(batch), batch[-1].share)
        passages = encoding.run()
        self._tracker.through_batch(1)
        return passages

    def _commit(
        self,
        ledger: Ledger,
        batch: Sequence[Item],
        distinct: dict[str, Item],
        encoded: Future[Passages | None],
        previous: Future[None] | None,
    ) -> None:
        wait([encoded])  # whatever fails, no thread outlives the last commit
        if previous:
            previous.result()
        passages = encoded.result()
        while True:
            try:
                return ledger.commit(batch, distinct, passages)
            except WriteConflict:
                passages = self._prepare(distinct).run()

    def _refuse_unreadable(self, spans: dict[str, list[Span]], batch: dict[str, Item], model: ModelInfo) -> None:
        """Stop if the model cannot read most of a given path. A stray unreadable document is only reported."""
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
