"""Counts the values of fields from their index, inside a caller's transaction."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import Connection, distinct, func, select

from semsearch.filters.tree import Condition, Filter, Kind, typed
from semsearch.store.fields import flatten
from semsearch.store.local.sqlite.codec import Damaged
from semsearch.store.local.sqlite.documents import documents_at
from semsearch.store.local.sqlite.fields import FieldCatalog, as_stored
from semsearch.store.local.sqlite.matching import Matcher
from semsearch.store.local.sqlite.schema import field_values
from semsearch.store.local.sqlite.sql import Keys, listed_keys, listing
from semsearch.store.mistakes import MAX_SUGGESTED_VALUES, no_field, suggest_value
from semsearch.types import FieldSummary

_document, _field, _value = field_values.c.document, field_values.c.field, field_values.c.value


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
        statement = select(_value).where(_field == catalog.kinds(name)["text"].key).distinct()
        return [text for text in connection.scalars(statement.limit(MAX_SUGGESTED_VALUES)) if isinstance(text, str)]

    return suggest_value(filter, occurs, texts_of)


def _summary(
    connection: Connection, catalog: FieldCatalog, name: str, among: dict[str, str], limit: int
) -> FieldSummary | None:
    kinds = {field.key: kind for kind, field in catalog.kinds(name).items()}
    # Adding zero hides the field from the planner, which must go by document under a filter.
    chosen = [_document.in_(listed_keys), (_field + 0).in_(kinds)] if among else [_field.in_(kinds)]
    groups = (
        select(_field, _value, func.count().label("documents"), func.min(_document).label("first"))
        .where(*chosen)
        .group_by(_field, _value)
        .subquery()
    )
    totals = select(
        groups.c.field, func.sum(groups.c.documents), func.count(), func.min(groups.c.value), func.max(groups.c.value)
    )
    by_kind = sorted(connection.execute(totals.group_by(groups.c.field), among), key=lambda row: kinds[row[0]])
    if not by_kind:
        return None
    field, documents, _, *bounds = max(by_kind, key=lambda row: row[1])
    if len(by_kind) > 1 or not catalog.is_single_valued(name):
        documents = connection.scalar(select(func.count(distinct(_document))).where(*chosen), among)
    common = connection.execute(select(groups).order_by(groups.c.documents.desc(), groups.c.first).limit(limit), among)
    values = [
        (_spelling(connection, name, kinds[row.field], row.value, row.first), row.documents) for row in common.all()
    ]
    if kinds[field] == "date":
        first = select(func.min(_document)).where(_field == field)
        bounds = [
            _spelling(connection, name, "date", bound, connection.scalar(first.where(_value == bound)))
            for bound in bounds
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
