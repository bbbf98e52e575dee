"""What a batch changes, and what it may not, alike in every store."""

from collections.abc import Collection, Mapping
from pathlib import Path
from typing import NamedTuple

from semsearch._utils.validation import Row
from semsearch.errors import InputError
from semsearch.store.protocol import Passages, Stored, WriteConflict
from semsearch.types import ModelInfo, same_space


class Changes(NamedTuple):
    new: list[Row]  # these get new passages
    retagged: list[Row]  # these keep their passages, and get new metadata
    differing: list[Row]  # those of either kind that replace other content


def find_changes(rows: Mapping[str, Row], stored: Mapping[str, Stored], passages: Passages) -> Changes:
    changes = Changes([], [], [])
    for id, row in rows.items():
        old = stored.get(id)
        if old is None or old.text != row.text or (passages.model is None and id in passages.spans):
            if id not in passages.spans:
                raise WriteConflict
            changes.new.append(row)
        elif old.metadata_json != row.metadata_json:
            changes.retagged.append(row)
        if old and (old.text, old.metadata_json) != (row.text, row.metadata_json):
            changes.differing.append(row)
    return changes


def check_space(passages: Passages, model: ModelInfo | None, dimension: int) -> None:
    """Vectors from two models, or of two sizes, must never meet in one index."""
    if passages.model and not same_space(passages.model, model):
        raise WriteConflict
    if passages.vectors.shape[1] != dimension:
        raise InputError(f"the vectors have {passages.vectors.shape[1]} dimensions, where the index has {dimension}")


def check_claim(row: Row, holders: Collection[str | None], changing: Collection[str]) -> None:
    """A file may not overwrite what another holder put there. None stands for a call of add."""
    for holder in holders if row.source else ():
        in_use = row.source not in holders if holder is None else holder not in changing and Path(holder).exists()
        if holder != row.source and in_use:
            other = f'"{holder}"' if holder else "an earlier add"
            raise InputError(
                f'the id "{row.id}" comes from both {other} and "{row.source}", with different content; '
                "give one of them another id, or delete the stored document"
            )
