"""Retrieval quality, measured through the same index and the same searches that users get."""

import os
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from semsearch._utils.validation import as_list
from semsearch.encoding.encoder import Encoder, ModelChoice
from semsearch.errors import InputError, UnreadFilesError
from semsearch.evaluation.metrics import DEPTH
from semsearch.evaluation.questions import read_questions
from semsearch.evaluation.results import RetrievalResult, Run, summarize
from semsearch.index import Index
from semsearch.reading.qrels import Qrels, read_beir
from semsearch.search.request import SearchOptions
from semsearch.types import Document, Hit, Mode, PathLike, Precision, ProgressCallback, Span, Vectors, same_space


def evaluate_retrieval(
    folder: PathLike,
    models: ModelChoice | Iterable[ModelChoice] = (),
    modes: Mode | Iterable[Mode] = "auto",
    *,
    queries: PathLike | None = None,
    judgments: PathLike | None = None,
    rerank: bool = False,
    reranker: PathLike | None = None,
    split: str = "test",
    truncate: bool = False,
    precision: Precision = "float32",
    device: str = "auto",
    progress: ProgressCallback | None = None,
) -> list[RetrievalResult]:
    """Index a folder in a temporary place, once for each model, and measure search on it.

    Args:
        folder: A data set in BEIR's layout, or, with `queries`, any folder of files.
        models: One or more models. By default, the one that a new index would choose.
        modes: One or more search modes.
        queries: A table of the queries' ids and texts. Without `judgments`, one of queries and the files or ids that
            answer them.
        judgments: A table of query ids, document ids and grades. A file's id is its path within the folder.
        rerank: Whether to measure each mode with reranking too.
        reranker: The cross-encoder to rerank with, in place of the default one.
        split: Which of a BEIR folder's judgments to use.
        truncate: Whether to encode only the beginning of each BEIR document, as MTEB does.
        precision: The precision to encode documents in.
        device: "auto", "cpu", "cuda", "cuda:N" or "mps".
        progress: A function that is told how far each model's indexing has come.

    Returns:
        One result for each model and mode, with its gain over the first.

    Raises:
        InputError: The data cannot be read, or the judgments name none of its documents.
        ModelError: A model cannot be loaded.
    """
    searches = _searches(modes, rerank, reranker)
    if queries is None and judgments is not None:
        raise InputError("the judgments have no queries; give both, or neither for a BEIR folder")
    if queries is None:
        corpus, qrels = read_beir(folder, split)
    elif truncate:
        raise InputError("truncate applies to a BEIR folder only; leave it out")
    else:
        corpus, qrels = None, read_questions(queries, judgments)
    encoders: list[Any] = _load(models, precision, device)
    if truncate:
        encoders = [_Truncating(encoder) for encoder in encoders or [Encoder.load(precision=precision, device=device)]]
    runs: list[Run] = []
    for encoder in encoders or [None]:
        with (
            tempfile.TemporaryDirectory() as scratch,
            Index.open(scratch, create=True, model=encoder, precision=precision, device=device) as index,
        ):
            if corpus is not None:
                index.add([Document(text, id) for id, text in corpus.items()], progress=progress)
            else:
                with suppress(UnreadFilesError):  # a judged file among those counts as missing
                    index.sync(folder, progress=progress)
            runs += _runs(index, _Judged.within(index, qrels, folder), searches)
    return summarize(runs, *qrels)


def evaluate_index(
    index: Index,
    queries: PathLike,
    judgments: PathLike | None = None,
    modes: Mode | Iterable[Mode] = "auto",
    *,
    models: ModelChoice | Iterable[ModelChoice] = (),
    rerank: bool = False,
    reranker: PathLike | None = None,
    precision: Precision = "float32",
    device: str = "auto",
    progress: ProgressCallback | None = None,
) -> list[RetrievalResult]:
    """Measure search on an index with your own queries, or compare models on its documents.

    Args:
        index: The index. Its documents and its model stay as they are, and any deferred encoding is finished.
        queries: A table of the queries' ids and texts. Without `judgments`, one of queries and the files or ids that
            answer them.
        judgments: A table of query ids, document ids and grades. A file's id is its path, or enough of that path's end
            to tell it from the other files.
        modes: One or more search modes.
        models: The models to compare. Each but the index's own encodes a temporary copy of the index.
        rerank: Whether to measure each mode with reranking too.
        reranker: The cross-encoder to rerank with, in place of the default one.
        precision: The precision that those models encode documents in.
        device: "auto", "cpu", "cuda", "cuda:N" or "mps".
        progress: A function that is told how far each model's encoding has come.

    Returns:
        One result for each model and mode, with its gain over the first.

    Raises:
        InputError: A table cannot be read, or the judgments name none of the index's documents.
        ModelError: A model cannot be loaded.
    """
    searches, qrels = _searches(modes, rerank, reranker), read_questions(queries, judgments)
    judged, runs = _Judged.within(index, qrels, "."), list[Run]()
    encoders: list[Encoder | None] = [*_load(models, precision, device)]
    for encoder in encoders or [None]:
        if encoder is None or same_space(encoder.model, index.info().model):
            index.finish_encoding(progress=progress)  # or each query's score would depend on those before it
            runs += _runs(index, judged, searches)
            continue
        with tempfile.TemporaryDirectory() as scratch:
            index.copy_to(scratch, progress=progress)
            with Index.open(scratch) as copy:
                copy.reindex(encoder, progress=progress)
                runs += _runs(copy, judged, searches)
    return summarize(runs, *qrels)


class _Judged(NamedTuple):
    """Judgments, matched to the documents and files of an index."""

    queries: list[str]
    ids: set[str]
    ids_by_path: dict[str, str]
    missing: int

    @classmethod
    def within(cls, index: Index, qrels: Qrels, folder: PathLike) -> _Judged:
        ids = {id for grades in qrels.grades.values() for id in grades}
        absent = {id for id in ids if id not in index}
        ids_by_path = _match_files(index, absent, folder) if absent else {}
        relevant = {id for grades in qrels.grades.values() for id, grade in grades.items() if grade > 0}
        missing = relevant & absent - set(ids_by_path.values())
        if missing == relevant:
            raise InputError(
                f'the index has none of the judged documents, such as "{min(missing)}"; use its ids, or paths of files'
            )
        return cls(list(qrels.queries.values()), ids, ids_by_path, len(missing))

    def ranking(self, hits: Sequence[Hit]) -> list[str]:
        """Return the hits as judged ids. A judged file counts once, at its first row."""
        ids = (hit.id if hit.id in self.ids else self.ids_by_path.get(hit.path or "", hit.id) for hit in hits)
        return list(dict.fromkeys(ids))


def _match_files(index: Index, ids: Iterable[str], folder: PathLike) -> dict[str, str]:
    """Return the ids that name an indexed file, by its stored path."""
    sources = index.sources(None)
    by_name: dict[str, list[str]] = {}
    for source in sources:
        by_name.setdefault(Path(source).name, []).append(source)
    ids_by_path = {}
    for id in sorted(ids):
        exact, ending = os.path.realpath(Path(folder, id)) if "\0" not in id else "", os.sep + os.path.normpath(id)
        paths = [exact] if exact in sources else [p for p in by_name.get(Path(id).name, ()) if p.endswith(ending)]
        if len(paths) > 1:
            raise InputError(f'the judged file "{id}" may be "{paths[0]}" or "{paths[1]}"; give more of its path')
        ids_by_path.update(dict.fromkeys(paths, id))
    return ids_by_path


def _searches(modes: Mode | Iterable[Mode], rerank: bool, reranker: PathLike | None) -> list[SearchOptions]:
    """Return the options of each search to measure, so that a bad one is refused before any indexing."""
    if not (modes := as_list(modes)):
        raise InputError("there is no mode to measure; give at least one")
    searches = []
    for mode in modes:
        reranked = SearchOptions(mode=mode, rerank=rerank, reranker=reranker)
        searches += [SearchOptions(mode=mode), reranked] if reranked.reranks else [reranked]
    return searches


def _load(models: Any, precision: Precision, device: str) -> list[Encoder]:
    is_several = isinstance(models, Iterable) and not hasattr(models, "encode")
    return [Encoder.load(model, precision=precision, device=device) for model in (models if is_several else [models])]


def _runs(index: Index, judged: _Judged, searches: Sequence[SearchOptions]) -> Iterator[Run]:
    model = index.info().model
    for search in searches:
        hits = index.search_many(
            judged.queries, DEPTH, mode=search.mode, rerank=search.rerank, reranker=search.reranker
        )
        rankings = list(map(judged.ranking, hits))
        yield Run(model.name if model else "", search.mode, search.reranks, judged.missing, rankings)


class _Truncating:
    """An encoder for which a text is one passage, of which the model reads the beginning."""

    def __init__(self, encoder: Encoder) -> None:
        self.model, self._encoder = encoder.model, encoder

    def split(self, texts: Sequence[str]) -> list[list[Span]]:
        passages = zip(texts, self._encoder.split(texts), strict=True)
        return [[Span(0, len(text), spans[0].readable)] if spans else [] for text, spans in passages]

    def encode(self, texts: Sequence[str], **options: Any) -> Vectors:
        return self._encoder.encode(texts, **options)
