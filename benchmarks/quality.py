"""Ranking quality on every public set, for docs/quality.md. Name some parts to run only those.

Usage: quality.py [defaults] [modes] [signals] [deferred] [rerank]
"""

import sys
from contextlib import ExitStack
from functools import cache
from statistics import fmean, median
from unittest.mock import patch

from judged import Beir, LongDocuments, repositories
from results import report

from semsearch.search.queries import encode_queries

GRANITE = "ibm-granite/granite-embedding-30m-english"
ROWS = {
    "SciFact": [Beir("scifact")],
    "Cranfield": [Beir("cranfield")],
    "covid-faq": [Beir("covid-faq")],
    **{f"XQuAD, {language}": [Beir(f"xquad-{language}")] for language in ("en", "de", "ru", "zh")},
    "long-documents": [LongDocuments("long-documents")],
    "code": repositories(),
    "SciFact, granite": [Beir("scifact", GRANITE)],
    "Cranfield, granite": [Beir("cranfield", GRANITE)],
}
# Each signal, and the values that turn it off.
SIGNALS = {
    "BM25 of the whole document": {"fusion.DOCUMENT_WEIGHT": 0},
    "The file's name and folders": {"fusion.PATH_WEIGHT": 0},
    "Headings and defined names": {"fusion.NAMES_WEIGHT": 0},
    "A definition before its uses": {"code_priors.DEFINITION_BOOST": 0},
    "Source before tests and examples": {"code_priors.SIDE_CODE_WEIGHT": 1},
    "A module before a stub": {"code_priors.SIZE_BOOST": 0},
    "Feedback from the best documents": {"feedback.FEEDBACK_WEIGHT": 0},
    "Feedback from neighbouring passages": {"feedback.ADJACENCY_WEIGHT": 0},
}


@cache
def query_vectors(judged):
    """Return the vectors that search would compute, so that trying another weight encodes nothing."""
    return encode_queries(judged.index.encoder(), [question.text for question in judged.questions], must_read=False)


def scores(judged, keep, **options):
    """Return the score of each question that `keep` takes."""
    rows = [row for row, question in enumerate(judged.questions) if keep(question)]
    questions = [judged.questions[row] for row in rows]
    options["vectors"] = query_vectors(judged)[rows]
    hits = judged.index.search_many([question.text for question in questions], **judged.options | options)
    return dict(zip(rows, map(judged.score, questions, hits, strict=True), strict=True))


def mean(scored, keep):
    """Return the mean score of some questions, in points. Each repository counts alike."""
    groups = [[score for row, score in by_row.items() if keep(judged.questions[row])] for judged, by_row in scored]
    return 100 * fmean(fmean(group) for group in groups if group)


def measured(sets, keep, **options):
    return mean([(judged, scores(judged, keep, **options)) for judged in sets], keep)


def is_published(question):
    return question.is_published


def is_tuning(question):
    return question.half == "tuning"


def is_held_out(question):
    return not is_tuning(question)


def defaults():
    table = [["Set", "Whole set", "Tuning half", "Held-out half"]]
    for name, sets in ROWS.items():
        scored = [(judged, scores(judged, bool)) for judged in sets]
        table.append([name, *(f"{mean(scored, keep):.1f}" for keep in (is_published, is_tuning, is_held_out))])
    report("quality", *table)


def modes():
    names = ("dense", "keyword", "hybrid")
    rows = [[name, *(f"{measured(sets, is_published, mode=m):.1f}" for m in names)] for name, sets in ROWS.items()]
    report("modes", ["Set", *names], *rows)


def changed(values):
    """Return a context in which these constants of semsearch.search have other values."""
    stack = ExitStack()
    for name, value in values.items():
        stack.enter_context(patch(f"semsearch.search.{name}", value))
    return stack


def signals():
    columns = {
        name: (ROWS[name], is_held_out) for name in ("SciFact", "Cranfield", "XQuAD, de", "long-documents", "code")
    }
    columns["code, tuning half"] = ROWS["code"], is_tuning
    whole, table = [measured(*column) for column in columns.values()], []
    for signal, values in SIGNALS.items():
        with changed(values):
            gains = [score - measured(*column) for column, score in zip(columns.values(), whole, strict=True)]
        table.append([signal, *(f"{gain:+.1f}" if abs(gain) >= 0.05 else "" for gain in gains)])
    report("signals", ["Signal", *columns], *table)


def first_answers(judged, keep, **options):
    """Return each question's score as the first search of a deferred index, and how many passages that encodes."""
    scored, work, vectors = {}, [], query_vectors(judged)
    with judged.unencoded() as (index, encoded):
        half = index.info().passages / 2
        for row, question in enumerate(judged.questions):
            if keep(question):
                encoded.clear()
                hits = index.search(question.text, vector=vectors[row], **judged.options | options)
                scored[row] = judged.score(question, hits)
                work.append((len(encoded), len(encoded) > half))
    return scored, work


def deferred_cells(sets, keep, **options):
    complete = [(judged, scores(judged, keep, **options)) for judged in sets]
    answers = [first_answers(judged, keep, **options) for judged in sets]
    first = [(judged, scored) for judged, (scored, _) in zip(sets, answers, strict=True)]
    pairs = [(whole[row], part[row]) for (_, whole), (_, part) in zip(complete, first, strict=True) for row in whole]
    counts, encoded_most = zip(*(entry for _, work in answers for entry in work), strict=True)
    return [
        f"{mean(complete, keep):.1f}",
        f"{mean(first, keep):.1f}",
        f"{fmean(whole > 0 == part for whole, part in pairs):.1%}",
        f"{median(counts):.0f}",
        f"{fmean(encoded_most):.1%}",
    ]


def deferred():
    rows = [[name, *deferred_cells(ROWS[name], is_published)] for name in ("SciFact", "Cranfield", "code")]
    rows.append(["code, by passage as in `grep`", *deferred_cells(ROWS["code"], is_published, passages=True)])
    head = ["Complete index", "First answer", "Lose every relevant hit", "Passages encoded, median", "Encode most"]
    report("deferred", ["Set", *head], *rows)


def rerank():
    rows = [
        [name, *(f"{measured(ROWS[name], is_held_out, rerank=flag):.1f}" for flag in (False, True))]
        for name in ("SciFact", "Cranfield", "covid-faq", "long-documents", "code")
    ]
    report("rerank", ["Held-out half", "No flags", "`--rerank`"], *rows)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (defaults, modes, signals, deferred, rerank)}
    for name in sys.argv[1:] or parts:
        parts[name]()
