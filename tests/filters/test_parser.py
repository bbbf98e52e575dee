import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from semsearch import SemsearchError
from semsearch.filters.numbers import with_numbers, without_numbers
from semsearch.filters.tree import merge_ranges, parse_filter


@pytest.mark.parametrize("quotes", ['""', "''", "“”", "””", "„“", "‘’", "«»", '“"'])
def test_any_pair_of_quotation_marks(quotes):
    left, right = quotes
    expected = parse_filter({"book title": {"$in": ["war and peace"]}})
    assert parse_filter(f"{left}book title{right}={left}war and peace{right}") == expected
    assert parse_filter(f"book title in ({left}war and peace{right})") == expected


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("k=‘it’s here’", "it’s here"),
        ("k=it’s", "it’s"),
        ('k="say “hi”"', "say “hi”"),
        ("k=OR", "OR"),
        ("k=a orb", "a orb"),
    ],
)
def test_marks_and_words_inside_a_value(text, value):
    assert parse_filter(text) == parse_filter({"k": value})


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("k=a and", 'ends in "and"'),
        ("k=a OR  ", 'ends in "OR"'),
        ("k in a, b or", 'ends in "or"'),
        ("(k=a and)", "needs a field"),
        ("k=“open", "closing quotation mark"),
        ("k=a j=b", 'needs "and", "or" or the end'),
        ("k", "needs one of"),
        ("k=" + "a" * 20_000, "more than 20,000 characters"),
        ("(" * 100, "nested more than"),
    ],
    ids=range(9),
)
def test_mistakes_are_named(text, message):
    with pytest.raises(SemsearchError, match=message):
        parse_filter(text)


@pytest.mark.parametrize("start", ["k=a", "k", "k not", "k in (a", "k=‘"])
@pytest.mark.parametrize("filler", [" ", " a", " not", "’a"])
def test_long_filters_parse_or_get_a_clear_error(start, filler):
    try:
        parse_filter(start + filler * (19_900 // len(filler)) + "b")
    except SemsearchError as error:
        assert "needs" in str(error)


PIECES = [*"()[]=<>!,'\"“”‘’„«» {\n\0\ud800", " and ", " or ", "not ", " in ", "k", "k=1", "$or", "1e99", "2024-02-30"]


@settings(max_examples=400)
@given(st.lists(st.sampled_from(PIECES)).map("".join))
def test_any_text_parses_or_gets_a_clear_error(text):
    try:
        assert parse_filter(text) is not None
    except SemsearchError as error:
        assert ";" in str(error) or " not " in str(error)


def combined(parts):
    def joined(word):
        return st.tuples(parts, parts).map(
            lambda p: (f"({p[0][0]} {word} {p[1][0]})", {f"${word}": [p[0][1], p[1][1]]})
        )

    return joined("and") | joined("or") | parts.map(lambda part: (f"not {part[0]}", {"$not": part[1]}))


EQUALITIES = st.text("ab =<(),'’and or").map(lambda value: (f'k="{value}"', {"k": value}))
RANGES = st.integers(-9, 9).map(lambda number: (f"n >= {number}", {"n": {"$gte": number}}))


@given(st.recursive(EQUALITIES | RANGES, combined, max_leaves=6))
def test_both_forms_give_one_tree(forms):
    assert parse_filter(forms[0]) == parse_filter(forms[1])


def test_text_may_stand_for_a_part_of_a_dictionary():
    mixed = {"$and": ["year>=2020 or n<1", {"kind": "a=b"}, {"$not": '{"$or": ["n>5", "n<0"]}'}]}
    assert parse_filter(mixed) == parse_filter('(year>=2020 or n<1) and kind="a=b" and not (n>5 or n<0)')
    with pytest.raises(SemsearchError, match="more than 20,000 characters"):
        parse_filter({"$or": ["k=" + "a" * 998] * 21})


def test_bounds_merge_only_on_single_valued_fields():
    filter = parse_filter("not (n>1 and (m>1 and n<5) and m<5)")
    expected = {"$not": {"$and": [{"n": {"$gt": 1, "$lt": 5}}, {"m": {"$gt": 1}}, {"m": {"$lt": 5}}]}}
    assert merge_ranges(filter, lambda field: field == "n") == parse_filter(expected)


def test_typed_numbers_lapse_with_their_text():
    metadata = {"price": ["$5", 7], "fee": "free", "$numbers": {"price": {"$5": 5}, "fee": {"1.50": 1.5}}}
    assert with_numbers(metadata) == {"price": [5, 7], "fee": "free"}
    assert without_numbers(metadata) == {"price": ["$5", 7], "fee": "free"}
