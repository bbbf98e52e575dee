"""Pairs of texts for evaluation and training: with a score, with an NLI label, or as a query and its passage."""

import math
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, NamedTuple

from semsearch._utils.validation import check_text
from semsearch.errors import InputError
from semsearch.reading.files import open_file
from semsearch.reading.qrels import read_beir
from semsearch.reading.tables.opening import read_table
from semsearch.reading.tables.table import Table, is_blank
from semsearch.types import PathLike

type PairKind = Literal["sts", "nli", "pairs"]

NLI_LABELS = ("contradiction", "neutral", "entailment")  # from least to most alike
_NO_CONSENSUS = ("-", "-1")
_STSB_COLUMNS = ("6", "7", "5")
_TEXT_NAMES = [
    *((f"{stem}1", f"{stem}2") for stem in ("sentence", "text", "sent", "s", "question", "string", "phrase")),
    *((f"{stem}_a", f"{stem}_b") for stem in ("sentence", "text", "sent")),
    ("premise", "hypothesis"),
    ("first", "second"),
    ("left", "right"),
    *(
        (first, second)
        for first in ("query", "anchor", "question")
        for second in ("positive", "passage", "answer", "document", "pos", "context", "text")
    ),
]
_THIRD_NAMES: dict[PairKind, tuple[str, ...]] = {
    "sts": ("score", "relatedness_score", "similarity_score", "similarity", "gold_score", "gold", "sim", "label"),
    "nli": ("gold_label", "entailment_judgment", "entailment_label", "label", "relation"),
    "pairs": ("negative", "hard_negative", "neg"),
}
_FLAGS: dict[PairKind, str] = {"sts": "--score", "nli": "--label", "pairs": "--negative"}


class Pair(NamedTuple):
    """Two texts, and what is known about them.

    Attributes:
        first: The first sentence, the premise or the query.
        second: The second sentence, the hypothesis or the passage.
        value: The similarity score, or the label's position in `NLI_LABELS`.
        negative: A passage that does not answer the query, if the file gives one.
    """

    first: str
    second: str
    value: float = 0
    negative: str | None = None


@dataclass(frozen=True)
class Columns:
    """How to read a file of pairs whose columns have unusual names.

    Attributes:
        first: The name or number of the first text's column.
        second: The name or number of the second text's column.
        third: The name or number of the column with the score, the label or the negative.
        labels: What the numeric labels 0, 1 and 2 stand for: "entailment", "neutral" and "contradiction" in some order.
        encoding: The file's text encoding, where it should not be detected.
    """

    first: str | None = None
    second: str | None = None
    third: str | None = None
    labels: Sequence[str] = ()
    encoding: str | None = None


class Dataset(NamedTuple):
    """The pairs of one file or folder.

    Attributes:
        name: Its path.
        kind: What its pairs have: scores ("sts"), labels ("nli") or neither ("pairs").
        pairs: The pairs, in order.
        unscored: The number of rows that were left out because they have no score or label.
    """

    name: str
    kind: PairKind
    pairs: list[Pair]
    unscored: int


def read_pairs(
    path: PathLike, kinds: Sequence[PairKind], columns: Columns | None = None, *, is_dev: bool = False
) -> Dataset:
    """Read pairs of texts.

    Args:
        path: A table, or a folder in BEIR's or SentEval's layout.
        kinds: The kinds of pairs that will do. The first whose columns the file has is taken.
        columns: The columns to read, where their names are unusual.
        is_dev: Whether this is dev data, which need not have the columns named for the training data.

    Returns:
        The pairs, with their kind.

    Raises:
        InputError: The columns are unclear, a row is faulty, or there are no pairs.
    """
    name, columns = os.fspath(path), columns or Columns()
    if "pairs" in kinds and Path(name, "qrels").is_dir():
        kind, rows = "pairs", _beir_rows(name, "dev" if is_dev else "train")
    elif "sts" in kinds and Path(name).is_dir():
        kind, rows = "sts", _senteval_rows(Path(name), columns.encoding)
    else:
        given = [column for column in (columns.first, columns.second, columns.third) if column]
        usual = [known for group in (*_TEXT_NAMES, *_THIRD_NAMES.values()) for known in group]
        with open_file(name, columns.encoding) as file:
            table = read_table(file, given + usual)
            if is_dev and not all(table.find([column]) for column in given):
                columns = Columns(labels=columns.labels)
            kind, rows = _table_rows(table, kinds, columns)
    pairs = [row for row in rows if row]
    if not pairs:
        raise InputError(f'"{name}" holds no {"" if kind == "pairs" else "scored or labelled "}pairs; check the file')
    return Dataset(name, kind, pairs, len(rows) - len(pairs))  # type: ignore[arg-type]


def _table_rows(table: Table, kinds: Sequence[PairKind], given: Columns) -> tuple[Any, list[Pair | None]]:
    if not table.sample:
        return kinds[0], [None for _ in table.rows()]  # which raises a failure, if there are only such rows
    choices = {kind: _choose_columns(table, kind, given) for kind in kinds}
    usable = [kind for kind, (one, two, third) in choices.items() if one and two and (third or kind == "pairs")]
    if not usable:
        raise InputError(
            f'it is unclear which columns of "{table.name}" to read: {table.describe_columns()}; '
            f"name them with --first, --second and {_FLAGS[kinds[0]]}"
        )
    kind = usable[0]
    if kind == "sts" and "nli" in usable and any(_number(cell) is None for cell in table.values(choices[kind][2])[:1]):
        kind = "nli"  # both go by the name "label"
    read = {"sts": _scored, "nli": _labeller(given.labels), "pairs": _with_negative}[kind]
    rows = []
    for line, cells in table.rows():
        try:
            rows.append(read(*(cells.get(column) for column in choices[kind])))
        except InputError as error:
            raise InputError(f"{table.place(line)}: {error}") from None
    return kind, rows


def _choose_columns(table: Table, kind: PairKind, given: Columns) -> list[str]:
    """Return the columns of the first text, the second and the third value, with "" for any that cannot be told."""
    if table.has_header:
        named = ([table.find([name]) or "" for name in names] for names in _TEXT_NAMES)
        guess = [*next((pair for pair in named if all(pair)), ["", ""]), table.find(_THIRD_NAMES[kind]) or ""]
    else:
        guess = _by_content(table, kind)
    asked = given.first, given.second, given.third
    chosen = [table.column(name) if name else guessed for name, guessed in zip(asked, guess, strict=True)]
    if len(set(filter(None, chosen))) < len(list(filter(None, chosen))):
        raise InputError(f'one column of "{table.name}" is given two roles; {table.describe_columns()}')
    return chosen


def _by_content(table: Table, kind: PairKind) -> list[str]:
    """Return the three columns of a table that has no header, by what their cells hold."""

    def mostly(column: str, test: Callable[[Any], bool]) -> bool:
        return 2 * sum(map(test, table.values(column))) > len(table.values(column))

    used = [column for column in table.columns if table.values(column)]
    numbers = [column for column in used if mostly(column, lambda cell: _number(cell) is not None)]
    labels = [column for column in used if mostly(column, lambda cell: str(cell).strip().lower() in NLI_LABELS)]
    texts = [column for column in used if column not in numbers + labels]
    if kind == "sts" and len(used) >= 7 and "5" in numbers and {"1", "2", "6", "7"} <= set(texts):
        return list(_STSB_COLUMNS)
    if kind == "pairs":
        return [*texts, ""][:3] if len(texts) in (2, 3) and texts == used else ["", "", ""]
    thirds = numbers if kind == "sts" else labels or numbers
    return [*(texts if len(texts) == 2 else ["", ""]), thirds[0] if len(thirds) == 1 else ""]


def _scored(first: Any, second: Any, score: Any) -> Pair | None:
    if is_blank(score):
        return None
    if (value := _number(score)) is None:
        raise InputError(f"the score {score!r:.40} is not a number; correct it, or leave it blank")
    return Pair(_text(first), _text(second), value)


def _labeller(numbered: Sequence[str]) -> Callable[[Any, Any, Any], Pair | None]:
    if numbered and sorted(numbered) != sorted(NLI_LABELS):
        raise InputError(f"the labels are {','.join(numbered)}; list entailment, neutral and contradiction, each once")
    meanings: Mapping[str, str] = {str(number): label for number, label in enumerate(numbered)}

    def labelled(first: Any, second: Any, label: Any) -> Pair | None:
        word = str(label).strip().lower()
        if is_blank(label) or word in _NO_CONSENSUS:
            return None
        if meanings.get(word, word) not in NLI_LABELS:
            # Data sets number these three in different orders, so a guess could train for the opposite.
            advice = "say what 0, 1 and 2 mean, as in --labels entailment,neutral,contradiction"
            raise InputError(f"the label {label!r:.40} is not entailment, neutral or contradiction; {advice}")
        return Pair(_text(first), _text(second), NLI_LABELS.index(meanings.get(word, word)))

    return labelled


def _with_negative(query: Any, passage: Any, negative: Any) -> Pair:
    return Pair(_text(query), _text(passage), negative=None if is_blank(negative) else _text(negative))


def _text(cell: Any) -> str:
    if is_blank(cell):
        raise InputError("a text is missing; add it, or remove the row")
    text = str(cell) if type(cell) in (int, float) else cell
    check_text(text, "a text")
    return str(text).strip()


def _number(cell: Any) -> float | None:
    try:
        value = float(cell.replace(",", ".") if isinstance(cell, str) else cell)  # no score runs to thousands
    except TypeError, ValueError, OverflowError:
        return None
    return value if math.isfinite(value) else None


def _beir_rows(folder: str, split: str) -> list[Pair | None]:
    corpus, (queries, grades) = read_beir(folder, split)
    relevant = ((query, id) for query, judged in grades.items() for id, grade in judged.items() if grade > 0)
    return [Pair(queries[query], corpus[id]) if corpus.get(id) else None for query, id in relevant]


def _senteval_rows(folder: Path, encoding: str | None) -> list[Pair | None]:
    """Return the pairs of every subset, whose input file and gold file match line by line."""
    inputs = sorted(folder.glob("*.input.*.txt"))
    if not inputs:
        raise InputError(f'"{folder}" is a folder without SentEval\'s STS.input.*.txt files; name a file in it')
    rows = []
    for texts_path in inputs:
        gold_path = texts_path.with_name(texts_path.name.replace(".input.", ".gs."))
        with open_file(str(texts_path), encoding) as texts, open_file(str(gold_path), encoding) as gold:
            lines, scores = [line.split("\t") for line in texts.lines()], dict(gold.filled_lines())
        if max(scores, default=0) > len(lines):
            raise InputError(f'"{gold_path}" has more lines than "{texts_path}"; give one score for each pair')
        for number, cells in enumerate(lines, 1):
            try:
                if number in scores or "".join(cells).strip():
                    rows.append(_scored(cells[0], (*cells, "")[1], scores.get(number)))
            except InputError as error:
                raise InputError(f"{texts.place(number)}: {error}") from None
    return rows
