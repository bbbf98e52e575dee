"""Commits a job's batches, and keeps account of them: what each source gave, what repeats, and what was refused."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from semsearch.errors import InputError
from semsearch.indexing.items import Item, conflict_message, difference, ready_passages
from semsearch.store.protocol import Passages, Store
from semsearch.types import Report


@dataclass
class SourceAccount:
    """What one source gave: a key and a line for each row, repeats included, and the rows that were refused."""

    keys: list[int] = field(default_factory=list)
    lines: list[int | None] = field(default_factory=list)
    refusals: list[str] = field(default_factory=list)


class Ledger:
    """One job's commits.

    An id that comes with two contents fails a strict job, as add is. In a sync, only the later row fails.
    `changing` are the sources that the job reads or removes, whose documents another file may take over.
    """

    def __init__(self, store: Store, report: Report, *, is_strict: bool, changing: Collection[str] = ()) -> None:
        self._store, self._report, self._is_strict, self._changing = store, report, is_strict, changing
        self.accounts: dict[str | None, SourceAccount] = defaultdict(SourceAccount)
        self._first_sources: dict[int, str | None] = {}  # of the ids committed so far, by their hashes

    def refuse(self, item: Item, message: str) -> None:
        """Fail one row, or the whole job if it is strict."""
        if self._is_strict:
            raise InputError(message)
        self.accounts[item.row.source].refusals.append(message)

    def without_conflicts(self, batch: Sequence[Item]) -> tuple[list[Item], dict[str, Item]]:
        """Return the items that agree with the batch's first item of their id, and those first items by id."""
        kept, distinct = [], dict[str, Item]()
        for item in batch:
            first = distinct.setdefault(item.row.id, item)
            if first is not item and (fault := difference(item, first)):
                self.refuse(item, conflict_message(item.row, first.row.source, fault))
            else:
                kept.append(item)
        return kept, distinct

    def commit(self, batch: Sequence[Item], distinct: dict[str, Item], passages: Passages | None) -> None:
        """Store a batch. With `passages` None, its items have ready vectors."""
        repeats, rivals = self._committed_earlier(distinct)
        refused = {id: conflict_message(distinct[id].row, source, "content") for id, source in rivals.items()}
        if refused and self._is_strict:
            raise InputError(next(iter(refused.values())))
        if passages is None:
            passages = ready_passages([item for id, item in distinct.items() if id not in repeats and id not in rivals])
        written = self._store.put([item.row for item in batch if item.row.id not in rivals], passages, self._changing)
        refused |= written.refused
        stored = 0
        for item in batch:
            row = item.row
            if row.id in refused:
                self.refuse(item, refused[row.id])
                continue
            stored += 1
            account = self.accounts[row.source]
            account.keys.append(written.keys[row.id])
            account.lines.append(row.line)
            self._first_sources.setdefault(hash(row.id), row.source)
        new_to_job = len(written.keys) - len(repeats)
        self._report.added += written.added
        self._report.updated += written.updated
        self._report.repeated += stored - new_to_job
        self._report.unchanged += new_to_job - written.added - written.updated

    def _committed_earlier(self, distinct: dict[str, Item]) -> tuple[set[str], dict[str, str | None]]:
        """Return the ids that an earlier batch gave with the same content, and those with another and their source."""
        suspects = [id for id in distinct if hash(id) in self._first_sources]
        repeats, rivals = set(), {}
        for id, old in self._store.lookup(suspects).items() if suspects else ():
            if (old.text, old.metadata_json) == (distinct[id].row.text, distinct[id].row.metadata_json):
                repeats.add(id)
            else:
                rivals[id] = self._first_sources[hash(id)]
        return repeats, rivals
