"""Encodes an index's documents again, with another model or the same one."""

from collections.abc import Mapping
from typing import Any

from semsearch._utils.progress import ProgressTracker
from semsearch.encoding.encoder import Encoder, is_bulk
from semsearch.encoding.resolver import cannot_read, is_unreadable
from semsearch.indexing.passages import PassageEncoding, split_documents
from semsearch.store.protocol import Store
from semsearch.types import ProgressCallback, Report

_LEAST_SAMPLE = 100  # documents, from which a model is judged unable to read a larger index


def reindex(
    store: Store, encoder: Encoder, on_progress: ProgressCallback | None, settings: Mapping[str, Any] | None = None
) -> Report:
    """Encode every document, trusting no old vector. The model and the changes to `settings` take effect at the end."""
    report, tracker, contents = Report(), ProgressTracker(on_progress), store.contents()
    max_tokens = (settings or {}).get("passage_tokens", contents.passage_tokens)
    bulk = is_bulk(contents.passages, contents.characters)
    with store.staging(encoder.model, settings or {}) as staging:
        encoding = PassageEncoding(staging, tracker, report)
        while not staging.commit():
            documents, share = staging.next_batch()
            tracker.begin_batch(len(documents), share)
            spans = split_documents(encoder, documents, max_tokens)
            unreadable = [id for id in documents if is_unreadable(spans[id])]
            if not report.updated and 2 * len(unreadable) > max(len(documents), min(contents.documents, _LEAST_SAMPLE)):
                raise cannot_read(encoder.model, f'most documents, such as "{documents[unreadable[0]].text:.40}"')
            staging.stage(encoding.encode(encoder, documents, spans, bulk=bulk))
            report.updated += len(documents)
    store.refresh_snapshot(wait=True)
    return report
