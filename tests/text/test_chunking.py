from functools import cache

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import E5, MINILM, MULTILINGUAL
from tokenizers import Tokenizer

from semsearch.encoding.model.hub import locate
from semsearch.errors import InputError
from semsearch.text.chunking import Chunker, chunk_documents, split_by_length
from semsearch.text.counting import WordCounter

BYTE_LEVEL = "ibm-granite/granite-embedding-30m-english"
SENTENCE = "The river rose overnight, and by morning the lower fields were under water. "

pieces = st.sampled_from(
    [*"天🍝\f\v\x00\u00a0\u0301。한—", "word ", "It ends. ", "\n\n", "x" * 150, "a,b;", " \t", "naïve ", "[UNK]", "qzx"]
)
texts = st.lists(st.tuples(pieces | st.text(max_size=8), st.sampled_from([1, 1, 3, 40])), max_size=12).map(
    lambda runs: "".join(piece * count for piece, count in runs)
)


@cache
def tokenizer_of(model):
    tokenizer = Tokenizer.from_file(str(locate(model).folder / "tokenizer.json"))
    tokenizer.no_truncation()
    tokenizer.no_padding()
    return tokenizer


@cache
def chunker_of(model, prompt=""):
    return Chunker(tokenizer_of(model), 128, prompt)


def assert_nothing_is_left_out(text, spans):
    edges = [edge for span in spans for edge in span[:2]]
    assert edges == sorted(edges)
    assert "".join("".join(text[start:end] for start, end, *_ in spans).split()) == "".join(text.split())


@pytest.mark.parametrize(
    ("model", "prompt"), [(MINILM, ""), (E5, "passage: "), (MULTILINGUAL, ""), (BYTE_LEVEL, ""), (BYTE_LEVEL, "text: ")]
)
@settings(max_examples=60)
@given(batch=st.lists(texts, max_size=3), limit=st.sampled_from([16, 50, 512]))
def test_passages_fit_and_leave_nothing_out(model, prompt, batch, limit):
    chunker = chunker_of(model, prompt)
    for text, spans in zip(batch, chunker.split(batch, limit), strict=True):
        assert_nothing_is_left_out(text, spans)
        assert all(len(tokenizer_of(model).encode(prompt + text[s.start : s.end])) <= min(limit, 128) for s in spans)
        assert chunker.split([text], limit) == [spans]


@settings(max_examples=200)
@given(texts)
def test_counting_by_words_never_counts_too_few(text):
    tokenizer = tokenizer_of(MINILM)
    count = WordCounter(tokenizer, tokenizer.token_to_id("[UNK]")).layout(text, 100).count_within(0, len(text))
    tokens = len(tokenizer.encode(text, add_special_tokens=False))
    assert count is None or (count >= tokens if "[UNK]" in text else count == tokens)


@pytest.mark.parametrize("model", [MINILM, BYTE_LEVEL, None])
def test_passages_of_a_long_text_are_full_and_end_with_sentences(model):
    text = SENTENCE * 2000
    [spans] = chunker_of(model).split([text]) if model else split_by_length([text], 200)
    assert_nothing_is_left_out(text, spans)
    assert 240 < len(spans) < 300
    assert all(text[start:end].startswith("The") and text[end - 1] == "." for start, end, *_ in spans)


@given(texts)
def test_without_a_tokenizer_passages_are_cut_by_length(text):
    [spans] = split_by_length([text], 20)
    assert_nothing_is_left_out(text, spans)
    assert all(len(text[start:end].encode()) <= 3 * 20 + 3 for start, end, *_ in spans)


def test_a_limit_with_no_room_is_refused():
    with pytest.raises(InputError, match="allow at least 6"):
        chunker_of(MINILM).split(["text"], 2)


def test_passages_lie_within_sections_and_carry_their_headings():
    guide = f"# Rivers\n\n{SENTENCE * 12}\n\n# Birds\n\nThey huddle.\n"
    documents = [(guide, "headings", "a.md"), (" ", None, ""), ("# A row", None, "")]
    first, blank, row = chunk_documents(documents, chunker_of(MINILM).split)
    assert [span.heading for span in first] == ["Rivers", "Rivers", "Birds"]
    assert guide[first[2].start : first[2].end] == "# Birds\n\nThey huddle."
    assert (blank, row) == ([], [(0, 7, True, None)])


@pytest.mark.parametrize(
    "text",
    [
        "Собака весь день спит в саду.",
        "Да",
        "Ο σκύλος κοιμάται όλη μέρα στον κήπο.",
        "ينام الكلب طوال اليوم في الحديقة.",
        "कुत्ता पूरे दिन बगीचे में सोता है।",
        "הכלב ישן כל היום בגינה",
        "中国的大学",
        "ありがとうございます",
        "개가 정원에서 잔다",
        "Установите Python и запустите программу",
    ],
)
def test_text_that_a_model_only_spells_out_is_unreadable(text):
    readable = [chunker_of(model).split([text])[0][0].readable for model in (MINILM, BYTE_LEVEL, MULTILINGUAL)]
    assert readable == [False, False, True]


@pytest.mark.parametrize("model", [MINILM, BYTE_LEVEL, MULTILINGUAL])
@pytest.mark.parametrize(
    "text",
    [
        "x[i] = a*b + f(q, z) / 2;",
        "α + β = γ",
        "Die Größe der Straßenbahnhaltestelle überrascht.",
        "TNF-α and IFN-γ activate NF-κB.",
        "Moscow (Москва) is the capital.",
        "Dinner was great 🍝",
    ],
)
def test_code_formulas_and_stray_foreign_letters_are_readable(model, text):
    assert chunker_of(model).split([text]) == [[(0, len(text), True, None)]]


@pytest.mark.parametrize("text", ["🍝🍝", "x" * 150, "ሰላም ለዓለም", "\x00"])
def test_unknown_tokens_are_unreadable(text):
    assert not chunker_of(MINILM).split([text])[0][0].readable
