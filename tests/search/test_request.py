"""The declaration of search options, and their checks."""

from pathlib import Path

import numpy as np
import pytest

from semsearch.errors import InputError
from semsearch.search.request import OPTIONS, SearchOptions

BAD = {
    "integer": [-1, 1.5, "3", True, None],
    "number": [2, -1.5, float("nan"), "0.5", True],
    "flag": ["any text", "false", 1, 0, None, np.array([True, False])],
    "choice": ["sparse", None, ["dense"]],
    "text": ["", 3, True, b"name"],
    "texts": [3, [""], ["a", None], b"a", ["a"] * 10_001],
    "filter": [],
}


@pytest.mark.parametrize("option", OPTIONS, ids=lambda option: option.name)
def test_a_bad_value_is_refused_by_name(option):
    assert option.help.endswith(".")
    for value in BAD[option.kind]:
        with pytest.raises(InputError, match=option.name):
            SearchOptions(**{option.name: value})


def test_values_take_their_plain_types():
    options = SearchOptions(k=np.int64(3), exact=np.True_, min_score=np.float32(0.5), paths=Path("src"), globs=["*.py"])
    assert options == SearchOptions(k=3, exact=True, min_score=0.5, paths=("src",), globs=("*.py",))
    assert (type(options.k), type(options.exact), type(options.min_score)) == (int, bool, float)


def test_naming_a_reranker_turns_reranking_on():
    assert SearchOptions(reranker="a/model").reranks and not SearchOptions().reranks
