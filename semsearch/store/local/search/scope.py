"""The documents that a search may return: those that pass its filter and that one of its sources holds."""

import json
from sqlite3 import Connection

from semsearch.store.candidates import SearchRequest
from semsearch.store.local.sqlite.matching import Matcher
from semsearch.store.local.sqlite.schema import PASSAGE_BITS
from semsearch.store.local.sqlite.sql import LISTED, Keys, contains, distinct, fetch_keys

_HELD_BY = f"SELECT group_concat(document) FROM occurrences JOIN sources ON sources.key = source WHERE path IN {LISTED}"


class Scope:
    """A broad filter is tested on candidates (post-filtering), until a caller has it listed (pre-filtering)."""

    def __init__(self, connection: Connection, request: SearchRequest) -> None:
        self.matcher = Matcher(connection, request.filter) if request.filter else None
        self.documents: Keys | None = None  # sorted, once they are listed
        if request.sources is not None:
            held = fetch_keys(connection, _HELD_BY, {"keys": json.dumps(list(request.sources))})
            self.documents = self.matcher.keys(among=held) if self.matcher else held

    @property
    def is_unlisted(self) -> bool:
        """Return whether there is a filter whose documents have not been listed."""
        return self.matcher is not None and self.documents is None

    def list_documents(self, *, if_fewer_than: int | None = None) -> None:
        """List the documents in scope, perhaps only if they are few."""
        cap = if_fewer_than
        if self.matcher and self.documents is None and (cap is None or self.matcher.count(cap) < cap):
            self.documents = self.matcher.keys()

    def keep(self, passage_keys: Keys) -> Keys:
        """Return those passages that are in scope, in the same order."""
        owners = passage_keys >> PASSAGE_BITS
        if self.documents is not None:
            return passage_keys[contains(self.documents, owners)]
        if self.matcher:
            return passage_keys[contains(self.matcher.keys(among=distinct(owners)), owners)]
        return passage_keys
