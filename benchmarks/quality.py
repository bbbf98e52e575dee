"""Ranking quality on every public set, for docs/quality.md. Name some parts to run only those.

Usage: quality.py [defaults] [modes] [rerank] [signals] [deferred]
"""

from functools import cache
from statistics import fmean

from judged import Beir, LongDocuments, repositories
from results import report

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
}


@cache
def query_vectors(judged):
    """Return the vectors that search would compute, so that trying another weight encodes nothing."""
    return judged.index.encoder().encode_whole([question.text for question in judged.questions], "query")


def scores(judged, keep, **options):
    """Return the score of each question that `keep` takes."""
    rows = [row for row, question in enumerate(judged.questions) if keep(question)]
    questions = [judged.questions[row] for row in rows]
    if options.pop("cached", True):
        options["vectors"] = query_vectors(judged)[rows]
    hits = judged.index.search_many([question.text for question in questions], **judged.options, **options)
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
        scored = [(judged, scores(judged, bool, cached=False)) for judged in sets]
        table.append([name, *(f"{mean(scored, keep):.1f}" for keep in (is_published, is_tuning, is_held_out))])
    report("quality", *table)
