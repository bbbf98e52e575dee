import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import E5, MINILM, MULTILINGUAL
from tokenizers import Tokenizer

from semsearch import Encoder
from semsearch.encoding.model.hub import locate

pieces = st.sampled_from(["word ", "Sentence ends. ", "\n\n", "天气", "🍝", "x" * 150, "a,b;", " \t", "naïve "])
texts = st.lists(st.tuples(pieces | st.text(max_size=8), st.integers(1, 200)), max_size=8).map(
    lambda runs: "".join(piece * count for piece, count in runs)
)


@pytest.fixture(scope="module", params=[MINILM, MULTILINGUAL, E5])
def splitter(request):
    tokenizer = Tokenizer.from_file(str(locate(request.param).folder / "tokenizer.json"))
    tokenizer.no_truncation()
    tokenizer.no_padding()
    return Encoder.load(request.param), tokenizer, "passage: " if request.param == E5 else ""


@settings(max_examples=60)
@given(text=texts)
def test_passages_fit_the_model_and_leave_nothing_out(splitter, text):
    encoder, tokenizer, prompt = splitter
    passages = [text[start:end] for start, end, *_ in encoder.split([text])[0]]
    assert "".join("".join(passages).split()) == "".join(text.split())
    assert all(len(tokenizer.encode(prompt + passage)) <= encoder.max_length for passage in passages)


def test_passages_end_with_sentences(encoder):
    text = "The river rose overnight, and by morning the lower fields were under water. " * 3000
    spans = encoder.split([text])[0]
    assert len(spans) > 100
    assert all(text[start:end].startswith("The") and text[end - 1] == "." for start, end, *_ in spans)
