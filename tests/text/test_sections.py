import tracemalloc

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from semsearch.text.sections import sections


def outline(text, structure="headings"):
    return [(text[start:end], heading) for start, end, heading in sections(text, structure, "a.py")]


def test_a_heading_names_those_above_it_and_an_empty_one_joins_the_next():
    text = "---\n# front: matter\n---\n# Guide\n\n## C# ##\nTypes.\n\nBirds\n-----\nThey huddle.\n# End\n"
    assert outline(text) == [
        ("---\n# front: matter\n---", None),
        ("# Guide\n\n## C# ##\nTypes.", "Guide > C#"),
        ("Birds\n-----\nThey huddle.", "Guide > Birds"),
        ("# End", "End"),
    ]


def test_pages_are_never_crossed():
    text = "# One\na\f```\n# code\f\f# Two\f# Three\nb"
    assert outline(text, "pages") == [(page, None) for page in text.split("\f") if page]
    assert [heading for _, heading in outline(text, "pages with headings")] == ["One", "One", "Two", "Three"]


BLOCKS = [
    "# Title",
    "  # Indented #",
    "#hashtag",
    "Underlined\n===",
    "Two\nlines\n=",
    "plain text",
    "***",
    "- item\n---\ntext",
    "> # quoted\n> text\n===",
    "    # indented code",
    "```sh\n# comment\n\n~~~\n```",
    "````\n```\n# nested\n```\n````",
    "``` not `a` fence",
    "1. ```\n   # in a list\n   ```\n\ntext",
    "<!--\n\n# hidden\n-->",
    "<pre>\n\n# raw\n</pre>",
    "| a |\n|---|",
]


@settings(max_examples=200)
@given(st.lists(st.sampled_from(BLOCKS), max_size=8), st.sampled_from(["\n", "\r\n"]))
def test_headings_are_those_of_commonmark(blocks, newline):
    text = "".join(f"{block}\n\nbody\n\n" for block in blocks).replace("\n", newline)
    tokens = MarkdownIt("commonmark").parse(text)
    expected = [
        (token.map[0], " ".join(tokens[position + 1].content.split()))
        for position, token in enumerate(tokens)
        if token.type == "heading_open" and token.level == 0
    ]
    headed = [section for section in sections(text, "headings", "") if section.heading]
    assert [(text.count("\n", 0, start), heading) for start, _, heading in headed] == expected


@given(
    st.lists(st.sampled_from(["# ", "\n", "\n\n", "---", "```", "a b", "def f", "\f", "\r", " ", "x" * 200])).map(
        "".join
    ),
    st.sampled_from(["plain", "headings", "code", "pages", "pages with headings", None]),
)
def test_sections_leave_nothing_out(text, structure):
    pieces = [piece for piece, _ in outline(text, structure)]
    assert "".join("".join(pieces).split()) == "".join(text.split())
    assert "pages" not in str(structure) or not any("\f" in piece for piece in pieces)


@pytest.mark.parametrize("unit", ["- item\n", "> ", "* ", "`", "a\n", "<"])
def test_long_markdown_takes_little_memory(unit):
    text = "# List\n" + unit * (100_000 // len(unit))
    tracemalloc.start()
    headings = [section.heading for section in sections(text, "headings", "")]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert headings == ["List"]
    assert peak < 10 * len(text)
