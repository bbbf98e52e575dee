"""Carries out a sync's plan: reads what has changed, and lets go of what is gone."""

from collections.abc import Iterator

from semsearch._utils.vectors import as_matrix
from semsearch.errors import InputError, UnreadFilesError
from semsearch.indexing.items import Item, checked_item
from semsearch.indexing.pipeline import FILE_BATCH, IndexingPipeline
from semsearch.indexing.plan import Plan
from semsearch.reading.records import Notice, Record, RowFailure, Skipped, TableSummary
from semsearch.reading.sources import Source
from semsearch.store.protocol import FinishedSource, Store
from semsearch.types import Report


def sync(store: Store, ingest: IndexingPipeline, plan: Plan, *, prune: bool) -> Report:
    """A file that cannot be read keeps what it gave earlier, and is reported once the rest is done."""
    report, whole = ingest.report, list[Source]()
    report.unchanged, report.empty_sources, report.failures = plan.unchanged.total(), plan.empty, plan.failures
    changing = {source.path for source in plan.read if source.path} | set(plan.gone)
    ingest.write(_items(plan, report, whole), FILE_BATCH, changing=changing, unchanged=plan.unchanged)
    finished = [FinishedSource(path, None, None, ()) for path in plan.gone]
    for source in whole:
        keys = ingest.keys.get(source.path, ())
        if not keys and source.name == source.origin and not prune:  # more often an accident than a wish
            report.empty_sources.append(source.name)
        elif source.path:
            finished.append(FinishedSource(source.path, source.reading.as_json(), source.signature, keys))
    if finished:
        report.removed = store.finish_sources(finished)
    store.refresh_snapshot(wait=True)
    if report.failures:
        raise UnreadFilesError(report)
    return report


def _items(plan: Plan, report: Report, whole: list[Source]) -> Iterator[Item]:
    total = sum(source.size for source in plan.read) if all(source.path for source in plan.read) else 0
    done = 0
    for source in plan.read:
        try:
            for event in source.records():
                if isinstance(event, TableSummary):
                    report.blank += event.blank_rows
                    if event.chosen_columns:
                        report.columns[source.name] = event.chosen_columns
                elif isinstance(event, Notice):
                    report.notices.append(event.message)
                elif isinstance(event, RowFailure):
                    report.failures.append(event.message)
                elif isinstance(event, Skipped):
                    report.skipped.setdefault(event.reason, []).append(source.name)
                if not isinstance(event, Record):
                    continue
                document, values, _, place, bytes_read = event
                try:
                    vector = None if values is None else as_matrix([values], None)[0]
                    share = min(1, (done + bytes_read) / total) if total else None
                    yield checked_item(document, vector, share, source.path, source.origin)
                except InputError as error:
                    raise InputError(f"{place}: {error}") from None
            whole.append(source)
        except InputError as error:
            report.failures.append(str(error))
        done += source.size
