"""The settings that an index takes from its first write: its model, its language and its passages' length."""

from collections.abc import Sequence

from semsearch._utils.validation import check_count
from semsearch.encoding.resolver import EncoderResolver
from semsearch.errors import InputError
from semsearch.indexing.items import Item
from semsearch.store.protocol import Store
from semsearch.text.language import detect_language

_LEAST_PASSAGE_TOKENS = 16


def checked_passage_tokens(tokens: int | None) -> int | None:
    """Return a limit on a passage's tokens as a plain integer, having checked it."""
    if tokens is None:
        return None
    check_count(tokens, "the limit on a passage's tokens", _LEAST_PASSAGE_TOKENS)
    return int(tokens)


def set_passage_tokens(store: Store, tokens: int | None) -> None:
    """Give a new index this limit, or make sure that an older one already has it."""
    if tokens is None or tokens == (contents := store.contents()).passage_tokens:
        return
    if not contents.is_new:
        raise InputError(
            f"this index has passages of up to {contents.passage_tokens} tokens, not {tokens}; "
            f"to cut them anew, run `semsearch reindex --passage-tokens {tokens}`"
        )
    store.update_settings({"passage_tokens": tokens})


def adapt_to_sample(store: Store, resolver: EncoderResolver, sample: Sequence[Item]) -> str | None:
    """Suit a new or small index to a job's first items. Return a notice if that chose another model."""
    contents, texts = store.contents(), [item.row.text for item in sample]
    # Only a folder can stem its stored words anew.
    outweighs_index = contents.is_new or (store.folder and sum(map(len, texts)) > contents.characters)
    language = detect_language(texts) if texts and outweighs_index else contents.language
    if language != contents.language:
        store.update_settings({"language": language})
    if not contents.is_new or contents.model or all(item.vector is not None and not item.model for item in sample):
        return None
    notice = resolver.choose_default(language)
    if any(item.vector is not None for item in sample):  # stored first, they would leave the index without a model
        store.use_model(resolver.encoder(contents, "passage").model)
    return notice
