"""Counts the values of fields from their index, inside a caller's transaction."""

from collections.abc import Sequence
from sqlite3 import Connection
from typing import Any

from semsearch.filters.tree import Condition, Filter, Kind, typed
from semsearch.store.fields import flatten
from semsearch.store.local.sqlite.codec import Damaged
from semsearch.store.local.sqlite.documents import documents_at
from semsearch.store.local.sqlite.fields import FieldCatalog, as_stored
from semsearch.store.local.sqlite.matching import Matcher
from semsearch.store.local.sqlite.sql import LISTED, Keys, fetch, fetch_value, listing
from semsearch.store.mistakes import MAX_SUGGESTED_VALUES, no_field, suggest_value
from semsearch.types import FieldSummary


def summarize(connection: Connection, names: Sequence[str] | None, keys: Keys | None, limit: int) -> list[FieldSummary]:
    """Summarize these fields, or all, over these documents, or all. A field that none of them has is left out."""
    catalog = FieldCatalog(connection)
    if unknown := [name for name in names or () if not catalog.kinds(name)]:
        raise no_field(unknown[0], catalog.names())
    among = {} if keys is None else listing(keys)
    summaries = (
        _summary(connection, catalog, name, among, limit) for name in (catalog.names() if names is None else names)
    )
    return [summary for summary in summaries if summary]


def suggest(connection: Connection, filter: Filter) -> str | None:
    """Return a sentence with the nearest value, if the filter asks for a text that no document has."""
    catalog = FieldCatalog(connection)

    def occurs(condition: Condition) -> bool:
        return "text" not in catalog.kinds(condition.field) or Matcher(connection, condition).count(1) > 0

    def texts_of(name: str) -> list[str]:
        statement = "SELECT DISTINCT value FROM field_values WHERE field = ? AND typeof(value) = 'text' LIMIT ?"
        return [
            text for (text,) in fetch(connection, statement, (catalog.kinds(name)["text"].key, MAX_SUGGESTED_VALUES))
        ]

    return suggest_value(filter, occurs, texts_of)


def _summary(
    connection: Connection, catalog: FieldCatalog, name: str, among: dict[str, str], limit: int
) -> FieldSummary | None:
    kinds = {field.key: kind for kind, field in catalog.kinds(name).items()}
    field_keys = ", ".join(f"{key:d}" for key in kinds)
    # The plus hides the field from the planner, which must go by document under a filter.
    chosen = f"field_values WHERE {f'document IN {LISTED} AND +' if among else ''}field IN ({field_keys})"
    groups = f"SELECT field, value, count(*) AS documents, min(document) AS first FROM {chosen} GROUP BY field, value"
    totals = f"SELECT field, sum(documents), count(*), min(value), max(value) FROM ({groups}) GROUP BY field"
    by_kind = sorted(fetch(connection, totals, among), key=lambda row: kinds[row[0]])
    if not by_kind:
        return None
    field, documents, _, *bounds = max(by_kind, key=lambda row: row[1])
    if len(by_kind) > 1 or not catalog.is_single_valued(name):
        documents = fetch_value(connection, f"SELECT count(DISTINCT document) FROM {chosen}", among)
    common = fetch(connection, f"{groups} ORDER BY documents DESC, first LIMIT {min(limit, 2**62):d}", among)
    values = [(_spelling(connection, name, kinds[key], value, first), count) for key, value, count, first in common]
    if kinds[field] == "date":
        first = "SELECT min(document) FROM field_values WHERE field = ? AND value = ?"
        bounds = [
            _spelling(connection, name, "date", end, fetch_value(connection, first, (field, end))) for end in bounds
        ]
    low, high = bounds if kinds[field] in ("number", "date") else (None, None)
    return FieldSummary(name, kinds[field], documents, sum(row[2] for row in by_kind), values, low, high)


def _spelling(connection: Connection, name: str, kind: Kind, stored: Any, document_key: Any) -> Any:
    """Return a value as it stands in a document, since dates and long texts are indexed in another form."""
    if kind != "date" and not isinstance(stored, bytes):
        return bool(stored) if kind == "boolean" else stored
    for field, value in flatten(documents_at(connection, [document_key])[document_key].metadata):
        if field == name and typed(value).kind == kind and as_stored(typed(value).value) == stored:
            return value
    raise Damaged("a filter value does not match its document")
