"""Decides whether the vectors in a file may join an index. Those of another model would rank at random in it."""

from collections.abc import Iterable, Iterator

import numpy as np

from semsearch._utils.vectors import normalize, peak_scaled
from semsearch.encoding.resolver import EncoderResolver
from semsearch.indexing.items import Item
from semsearch.indexing.ledger import Ledger
from semsearch.store.protocol import Contents, Store
from semsearch.types import Report

_SAME_MODEL_COSINE = 0.9  # leaves room for rounding, a prompt, or a text that was cut short


def vet_vectors(
    items: Iterable[Item], store: Store, resolver: EncoderResolver, ledger: Ledger, report: Report
) -> Iterator[Item]:
    """Keep a file's vectors if the index has no model, or if they are its model's. Otherwise the text is encoded."""
    verdicts: dict[tuple[str | None, str | None], bool] = {}
    for item in items:
        key = item.source_name, item.model
        if item.vector is not None and key not in verdicts:
            verdicts[key] = _fits(item, store.contents(), resolver)
            if not verdicts[key]:
                report.notices.append(
                    f"{item.source_name}: left out its vectors, which this index's model did not make."
                )
        if item.vector is None or verdicts[key]:
            yield item
        elif item.row.text.strip():
            yield item._replace(vector=None)
        else:
            fault = f'"{item.row.id}" in "{item.source_name}" has no text, and a vector from another model'
            ledger.refuse(item, f"{fault}; index that file on its own, with the model that made it")


def _fits(item: Item, contents: Contents, resolver: EncoderResolver) -> bool:
    if contents.model is None or item.model == contents.model.fingerprint:
        return True
    if item.model or len(item.vector) != contents.model.dimension:
        return False
    if not item.row.text.strip():  # with nothing to test it by, only a file that was given by name is believed
        return item.is_named
    [expected] = resolver.encoder(contents, "query").encode_whole([item.row.text], "passage")
    return bool(normalize(peak_scaled(np.asarray(item.vector))) @ expected >= _SAME_MODEL_COSINE)
