"""Carries out a sync's plan: reads the files that changed, and removes what is gone."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from semsearch.encoding.resolver import EncoderResolver
from semsearch.errors import InputError
from semsearch.indexing.file_vectors import vet_vectors
from semsearch.indexing.items import Item, searchable_row
from semsearch.indexing.ledger import Ledger
from semsearch.indexing.pipeline import FILE_BATCH, IndexingPipeline
from semsearch.indexing.plan import Plan, SyncRequest, plan_sync
from semsearch.reading.records import Notice, Record, RowFailure, TableSummary
from semsearch.reading.sources import Source
from semsearch.store.protocol import FinishedSource, Store
from semsearch.types import Document, ProgressCallback, Report

_NAMED_ROWS = 10  # of one file's failures; the rest are counted


def sync(
    store: Store, resolver: EncoderResolver, request: SyncRequest, on_progress: ProgressCallback | None, *, defer: bool
) -> Report:
    """Make the store match the request's paths.

    A file that cannot be read whole is among the report's failures. It keeps what it gave earlier, but for a mirror.
    """
    pipeline = IndexingPipeline(store, resolver, on_progress, defer=defer, refuse_unreadable=not request.mirror)
    plan, report = plan_sync(request, store), pipeline.report
    report.unchanged, report.failures, report.skipped = plan.unchanged.total(), plan.failures, plan.skipped
    report.empty_sources, report.missing_sources = plan.empty, plan.missing
    if not (plan.retired or request.mirror):  # otherwise an interrupted run would forget what a link led to before
        _remember(store, plan)
    changing = {source.path for source in plan.read if source.path} | set(plan.gone)
    reader, ledger = _PlanReader(plan, report), Ledger(store, report, is_strict=False, changing=changing)
    items = vet_vectors(pipeline.begin(reader.items()), store, resolver, ledger, report)
    pipeline.write(items, FILE_BATCH, ledger, plan.unchanged)

    finished = [FinishedSource(path, None, None, [], []) for path in plan.gone]
    for source in plan.read:
        account, is_whole = ledger.accounts[source.path], source.name in reader.read_whole
        if not (is_whole or request.mirror):
            continue
        if not (account.keys or account.refusals or request.prune) and source.name == source.origin:
            report.empty_sources.append(source.name)  # more often an accident than a wish to delete
        elif source.path:
            signature = source.signature if is_whole and not account.refusals else None  # so that faults are told again
            finished.append(
                FinishedSource(source.path, source.reading.as_json(), signature, account.keys, account.lines)
            )
    if finished:
        report.removed = store.finish_sources(finished)
    if not request.mirror:
        plan.roots.forget(plan.retired)
        _remember(store, plan)
    store.refresh_snapshot(wait=True)
    for messages in (*reader.row_failures.values(), *(account.refusals for account in ledger.accounts.values())):
        report.failures += _abridged(messages)
    return report


class _PlanReader:
    """Reads a plan's files as items, and notes in the report how each was read."""

    def __init__(self, plan: Plan, report: Report) -> None:
        self._sources, self._report = plan.read, report
        self._total_bytes = sum(source.size for source in plan.read) if all(s.path for s in plan.read) else 0
        self._done_bytes = 0
        self.read_whole: set[str] = set()  # by name
        self.row_failures: dict[str, list[str]] = defaultdict(list)

    def items(self) -> Iterator[Item]:
        for source in self._sources:
            try:
                yield from self._read(source)
                if source.name not in self.row_failures:
                    self.read_whole.add(source.name)
            except InputError as error:
                self._report.failures.append(str(error))
            self._done_bytes += source.size

    def _read(self, source: Source) -> Iterator[Item]:
        report = self._report
        for event in source.records():
            match event:
                case Record():
                    try:
                        yield self._item(event, source)
                    except InputError as error:
                        self.row_failures[source.name].append(f"{event.place}: {error}")
                case RowFailure(message):
                    self.row_failures[source.name].append(message)
                case Notice(message):
                    report.notices.append(message)
                case TableSummary():
                    report.blank += event.blank_rows
                    if event.chosen_columns:
                        report.columns[source.name] = event.chosen_columns

    def _item(self, record: Record, source: Source) -> Item:
        document = record.document
        if tags := source.reading.metadata:
            document = Document(document) if isinstance(document, str) else document
            document = replace(document, metadata={**document.metadata, **tags})
        share = min(1, (self._done_bytes + record.bytes_read) / self._total_bytes) if self._total_bytes else None
        row = searchable_row(document, record.vector, source.path, record.line)
        return Item(row, record.vector, share, source.origin, source.name, record.vector_model)


def _remember(store: Store, plan: Plan) -> None:
    settings, stored = plan.roots.as_settings(), store.contents().settings
    if store.folder:
        settings["home"] = str(store.folder)
    if changes := {name: value for name, value in settings.items() if value != (stored.get(name) or {})}:
        store.update_settings(changes)


def _abridged(messages: list[str]) -> list[str]:
    if len(messages) <= _NAMED_ROWS:
        return messages
    return [*messages[:_NAMED_ROWS], f"and {len(messages) - _NAMED_ROWS:,} more rows of that file could not be stored"]
