from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from semsearch.text.analyzer import Analyzer

ENGLISH = Analyzer()

fragments = st.sampled_from(
    [*"-_.+# \n'(\u0301\u00ad\u00a0", "get", "User", "HTTP", "NET", "1", "23", "é", "мой", "天气"]
)
texts = st.lists(fragments | st.text(max_size=3), max_size=15).map("".join)


@pytest.mark.parametrize(
    ("word", "terms"),
    [
        ("getUserById", "getuserbyid get user by id"),
        ("HTTPServer", "httpserver http server"),
        ("URLs", "url"),
        ("__init__", "init"),
        ("v1.2.3,", "v1.2.3 v 1.2.3 1.2 1 2 3"),
        ("ZX-4021", "zx4021 zx 4021"),
        ("1-2", "1-2 1 2"),
        ("C#.", "c# c"),
        ("C++17", "c++ c 17"),
        ("ASP.NET", "asp .net net"),
        ("os.path.join()", "os path join"),
        ("3f9a1c70", "3f9a1c70"),
        ("天气好", "天气 气好 天 气 好"),
    ],
)
def test_words_count_whole_and_in_parts(word, terms):
    assert ENGLISH.terms(word) == terms.split()


@pytest.mark.parametrize(
    ("language", "query", "text"),
    [
        ("en", "rate_limiter", "new RateLimiter()"),
        ("en", "retry header", "parseRetryAfterHeader"),
        ("en", "email", "E-mails"),
        ("en", "zx4021", "ZX\u20114021"),
        ("en", "3.11", "Python 3.11.4"),
        ("en", "cafe file", "Cafe\u0301 ﬁle"),
        ("en", "the who", "The Who"),
        ("en", "книга", "о книгах"),
        ("de", "Was ist ein Haus", "Häuser"),
        ("de", "STRASSE", "Straße"),
        ("fr", "etudiees", "étudiées"),
        ("fr", "étudier", "étudiées"),
        ("ru", "какой красный server", "красная servers"),
        ("el", "ΣΚΥΛΟΣ", "σκύλοι"),
        ("ar", "كتاب", "الكِتَاب"),
        ("hi", "लड़का", "लड़कों"),
        ("vi", "Việt", "viet"),
    ],
)
def test_a_query_meets_other_spellings_and_inflections(language, query, text):
    analyzer = Analyzer(language)
    assert set() < set(analyzer.query(query).terms) <= set(analyzer.terms(text))


def test_stop_words_follow_the_language():
    assert ENGLISH.query("the die is cast").terms == ("die", "cast")
    assert Analyzer("de").content_words("Die Häuser und der Garten") == ["häuser", "garten"]
    assert ENGLISH.content_words("The C# e-mail и почта") == ["c#", "e-mail", "почта"]


@pytest.mark.parametrize(
    ("query", "accepted", "refused"),
    [
        ('"third party" cookies', "Third-\nParty data", "the party came third"),
        ('"running shoes"', "RUNNING shoes!", "run shoe"),
        ('"cat"', "a cat.", "concatenate"),
        ('"1.2.3"', "v1.2.3", "1 2 3"),
        ("“C#”", "in C#.", "in C"),
        ('"a b" "c d"', "c d a b", "a b d c"),
        ('"=>"', "x => y", "x = y"),
        ('今天"天气好"吗', "这里天气好极了", "好天气"),
    ],
)
def test_a_quoted_phrase_must_occur(query, accepted, refused):
    analyzed = ENGLISH.query(query)
    assert analyzed.accepts(accepted)
    assert not analyzed.accepts(refused)
    assert set(analyzed.required) <= set(ENGLISH.terms(accepted))


@pytest.mark.parametrize("query", ['a 27" or 24" monitor', 'one " mark', 'empty "" marks', "it's Ann's"])
def test_stray_quotation_marks_make_no_phrase(query):
    assert ENGLISH.query(query).accepts is None


def test_matched_words_are_located():
    text = "The users call getUserById, get_user_name in Cafe\u0301 and 今天天气好."
    spans = ENGLISH.matches("the user café 天气好", text)
    assert [text[start:end] for start, end in spans] == ["users", "getUserById", "user", "Cafe\u0301", "天气好"]


@settings(max_examples=200)
@given(st.lists(texts, max_size=4), st.sampled_from(["en", "de", "ru", "vi"]))
def test_a_batch_has_the_terms_of_each_text(passages, language):
    analyzer = Analyzer(language)
    vocabulary, ids, lengths = analyzer.batch(passages)
    rows = np.split(ids, np.cumsum(lengths))[:-1]
    assert [[vocabulary[id] for id in row] for row in rows] == [analyzer.terms(passage) for passage in passages]


@settings(max_examples=200)
@given(texts)
def test_a_text_is_found_by_quoting_it(text):
    query, terms = ENGLISH.query(f'"{text}"'), set(ENGLISH.terms(text))
    assert {*query.terms, *query.required} <= terms
    assert not query.accepts or query.accepts(text)
    edges = [edge for span in ENGLISH.matches(query, text) for edge in span]
    assert edges == sorted(set(edges))


@pytest.mark.parametrize("unit", ["a", "a-", "-", "1.", "aB", "a1", "\u0301", "天", '"a', "“"])
def test_long_runs_take_linear_time(unit):
    text = "x" + unit * 30_000
    assert sum(map(len, ENGLISH.terms(text))) <= 4 * len(text)
    assert ENGLISH.matches(text, "zebra") == []


def test_threads_share_an_analyzer():
    passages = [f"running{letter}ations Häusern {letter}ing " * 50 for letter in "abcdefgh"]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(Analyzer().terms, passages)) == list(map(Analyzer().terms, passages))
