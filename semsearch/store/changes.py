"""Works out what a write changes and what it may not, alike for every store.

A document's metadata has two layers: what its file gave, and overrides from `add` and `update`. A sync replaces the
first and leaves the second, so the user's changes survive edits of the file.
"""

import json
from collections.abc import Callable, Collection, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from semsearch._utils.validation import Row, metadata_to_json
from semsearch.store.protocol import Passages, Stored, WriteConflict

type Holders = Collection[str | None]  # the paths of a document's sources, and None for a call of add


class Changes(NamedTuple):
    """A batch's rows by what becomes of them. Each carries the overrides that it will have."""

    new: list[Row]  # these get new passages
    retagged: list[Row]  # these keep their passages, and get new metadata
    replaced: list[str]  # the ids whose earlier sources no longer match, and must be read again
    refused: dict[str, str]  # a message for each id


def find_changes(
    rows: Sequence[Row],
    stored: Mapping[str, Stored],
    passages: Passages,
    holders_of: Callable[[list[str]], Mapping[str, Holders]],
    changing: Collection[str],
) -> Changes:
    """Compare a batch with what is stored. `changing` are the sources whose documents may be overwritten."""
    by_id = {row.id: row for row in rows}
    if not stored and by_id.keys() <= passages.spans.keys():
        return Changes(list(by_id.values()), [], [], {})
    holders = holders_of([id for id, old in stored.items() if old.overrides or _differs(by_id[id], old)])
    changes = Changes([], [], [], {})
    for id, row in by_id.items():
        old = stored.get(id)
        if old and id in holders:
            row = _with_overrides(row, old, holders[id])
            if _differs(row, old):
                if refusal := _refusal(row, holders[id], changing):
                    changes.refused[id] = refusal
                    continue
                changes.replaced.append(id)
        if old is None or old.text != row.text or (passages.model is None and id in passages.spans):
            if id not in passages.spans:
                raise WriteConflict
            changes.new.append(row)
        elif old.metadata_json != row.metadata_json or not _same_json(old.overrides or None, row.overrides or None):
            changes.retagged.append(row)
    return changes


def stored_row(id: str, stored: Stored, changes: Mapping[str, Any]) -> Row:
    """Return a stored document as a row, with these changes added to its overrides."""
    metadata = json.loads(stored.metadata_json)
    return Row(id, stored.text, metadata, stored.metadata_json, None, overrides={**stored.overrides, **changes})


def visible_metadata(row: Row) -> tuple[Mapping[str, Any], str]:
    """Return a row's metadata with its overrides applied, and that as JSON."""
    if not row.overrides:
        return row.metadata, row.metadata_json
    metadata = apply_changes(row.metadata, row.overrides)
    return metadata, metadata_to_json(metadata, f'the metadata of "{row.id}"')


def apply_changes(values: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """Return the values with these changes, where None removes a name."""
    return {name: value for name, value in {**values, **changes}.items() if value is not None or name not in changes}


def _differs(row: Row, old: Stored) -> bool:
    return old.text != row.text or old.metadata_json != row.metadata_json


def _same_json(left: Any, right: Any) -> bool:
    """Compare as JSON does, where true is not 1."""
    return left is right or json.dumps(left, sort_keys=True) == json.dumps(right, sort_keys=True)


def _with_overrides(row: Row, old: Stored, holders: Holders) -> Row:
    if row.source:
        return row._replace(overrides={**old.overrides, **(row.overrides or {})})
    if row.overrides is not None or row.text != old.text or not any(holders):
        return row
    # A file holds this very text. Only the fields that differ become overrides, so the others still follow the file.
    given = json.loads(old.metadata_json)
    overrides = {name: value for name, value in row.metadata.items() if not _same_json(value, given.get(name))}
    return row._replace(metadata=given, metadata_json=old.metadata_json, overrides=overrides)


def _refusal(row: Row, holders: Holders, changing: Collection[str]) -> str | None:
    """Return why a file's row may not overwrite the stored document, if another holder still needs that."""
    for holder in holders if row.source else ():
        in_use = row.source not in holders if holder is None else holder not in changing and Path(holder).exists()
        if holder != row.source and in_use:
            other = f'"{holder}"' if holder else "an earlier add"
            return (
                f'the id "{row.id}" comes from both {other} and "{row.source}", with different content; '
                "give one of them another id, or delete the stored document"
            )
    return None
