"""Priors on source code: definitions before uses, source before its tests, and a module before a stub."""

import os
import re
from collections.abc import Sequence
from math import log

import numpy as np

from semsearch.reading.formats import CODE, format_of
from semsearch.search.ranked import Scores
from semsearch.store.candidates import Candidate

DEFINITION_BOOST = 0.25
SIZE_BOOST = 0.035  # for each factor of e in a file's length
SIDE_CODE_WEIGHT = 0.6
SAME_FILE_WEIGHT = 0.6  # of a passage, for each better one in its file
_TYPICAL_FILE = 4000  # characters

_TEST_FILE = re.compile(
    r"(?i:(?:^|[/_.-])(?:tests?|specs?|testdata|__tests__)(?:_suite)?/|(?:^|/)(?:test_|conftest\.)"
    r"|(?:^|[/_.-])tests?\.\w+$|[_.-]spec\.\w+$)|[a-z](?:Tests?|Spec)\.\w+$"
)
_EXAMPLE_FILE = re.compile(r"(?i)(?:^|/)(?:examples?|samples?|demos?|benchmarks?|benches)/")
_MENTIONS_TESTS = re.compile(r"(?i:(?<![a-z])(?:test|spec\b|specs\b|fixture|mock))|[a-z]Test")
_ASKS_FOR_TESTS = re.compile(r"(?i)\b(?:tests|tested|unit test|test (?:for|of|that|case)|specs)\b|\btest_|\btest$")
_MENTIONS_EXAMPLES = re.compile(r"(?i)\b(?:example|sample|demo|bench)")


def is_code(pool: Sequence[Candidate]) -> bool:
    """Return whether most of the candidates are source code."""
    return 2 * sum(format_of(candidate.document.metadata) is CODE for candidate in pool) > len(pool)


def code_priors(query: str, pool: Sequence[Candidate]) -> Scores:
    """Return a factor for each candidate's score. It is 1 for all that is not code."""
    factors = np.ones(len(pool))
    formats = [format_of(candidate.document.metadata) for candidate in pool]
    if CODE not in formats:
        return factors
    from semsearch.text.definitions import defined_names

    paths = {row: pool[row].document.metadata["path"] for row, format in enumerate(formats) if format}
    # The folders above all the files say nothing about any one of them.
    shared = os.path.commonprefix(list(paths.values())).rfind(os.sep) + 1  # noqa: RUF071
    words = re.findall(r"\w+", query)
    named, weights = set(words), _weights_by_kind(query)
    for row, path in paths.items():
        if formats[row] is CODE:
            factors[row] = weights[_kind_of(path[shared:].replace(os.sep, "/"))]
            if not named.isdisjoint(defined_names(pool[row].text, path)):
                factors[row] *= 1 + DEFINITION_BOOST / len(words) ** 0.5
            # A longer file holds more of the program, and BM25 counts its length against it.
            factors[row] *= 1 + SIZE_BOOST * log(len(pool[row].document.text) / _TYPICAL_FILE)
    return factors


def _kind_of(path: str) -> str:
    return "test" if _TEST_FILE.search(path) else "example" if _EXAMPLE_FILE.search(path) else "source"


def _weights_by_kind(query: str) -> dict[str, float]:
    """Return the weights of source, tests and examples. To mention tests, as "test client" does, favours neither."""
    return {
        "source": SIDE_CODE_WEIGHT if _ASKS_FOR_TESTS.search(query) else 1,
        "test": 1 if _MENTIONS_TESTS.search(query) else SIDE_CODE_WEIGHT,
        "example": 1 if _MENTIONS_EXAMPLES.search(query) else SIDE_CODE_WEIGHT,
    }
