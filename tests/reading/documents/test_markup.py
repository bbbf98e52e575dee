"""HTML, front matter, notebooks and subtitles."""

import json
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from semsearch import SemsearchError
from semsearch.reading.documents.html import html_text
from semsearch.reading.formats import places_of


def test_a_web_page(read_file, cases):
    page = (
        "<title>Zoo</title><style>p{}</style><nav>Menu</nav><h2>Pen<b>guins</b></h2><p>They\n  huddle &amp; dive."
        "<script>hidden()</script><ul><li>Fish<li>Krill</ul><pre># code\n\n  List&lt;String&gt;</pre>"
        "<table><tr><td>One<td><p>Two</p><tr><td>3<td>4</table>"
    )
    assert read_file("a.html", page).text == (
        "# Zoo\n\n## Penguins\n\nThey huddle & dive.\n\nFish\nKrill\n\n```\n# code\n\n  List<String>\n```\n\n"
        "One | Two\n3 | 4"
    )
    assert read_file(cases / "br-in-pre.html").text == (
        "# Backup guide\n\n```\ncd archive\nrsync photos\numount disk\n```\n\nNow ninety forty euros."
    )


@pytest.mark.parametrize(
    ("html", "text"),
    [
        ('a<p hidden>b</p><span style="DISPLAY: none">c</span><input type=hidden value=d><!-- e -->', "a"),
        ("<a>home</a><a>about</a><button>Go</button>claim<sup>1</sup>", "home about Go claim 1"),
        ("<span>Price</span><span>Total</span> <span>H</span><span>ello</span>", "Price Total Hello"),
        ("<code><span>get</span><span>User</span></code>", "getUser"),
        ('<label>Name</label><input value="Ann"><textarea>Hi</textarea>', "Name Ann Hi"),
        ('<head><script src="a.js"/><title/></head><body>Seen</body>', "Seen"),
        ('<body style="display:none">Shown by a script</body>', "Shown by a script"),
    ],
)
def test_only_what_is_seen_and_no_words_glued(html, text):
    assert html_text(html) == text


@pytest.mark.parametrize("tags", ["<div>", "<ul><li>", "<span><div></span>", "<b><p>", "<table><td>", "<dd><li>"])
def test_deep_nesting_takes_linear_time_and_loses_no_text(tags):
    started = time.process_time()
    assert html_text(f"first {tags * 40_000} last").split() == ["first", "last"]
    assert time.process_time() - started < 2


@given(st.lists(st.sampled_from(["<p>", "</p>", "<td>", "<table>", "<pre>", "<h1>", "<br>", "<span>", "</span>", "w"])))
def test_no_markup_loses_a_word(pieces):
    assert html_text("".join(pieces)).count("w") == pieces.count("w")


def test_a_data_uri_loses_its_base64_and_no_line(read_file):
    assert read_file("a.md", f"![Plot](data:image/png;base64,{'A' * 500})\nEnd").text == (
        "![Plot](data:image/png;base64,…)\nEnd"
    )


@pytest.mark.parametrize(
    ("front", "metadata"),
    [
        (
            "---\ntags: [a, b]\ndate: 2024-03-01\ndraft: true\nrank: 2\n---",
            {"tags": ["a", "b"], "date": "2024-03-01", "draft": True, "rank": 2},
        ),
        (
            "---\ncountry: no\nversion: 3.10\nzip: 02134\nat: 12:30\nnone:\n---",
            {"country": "no", "version": "3.10", "zip": "02134", "at": "12:30"},
        ),
        ('+++\ntitle = "Hi"\ndate = 2024-03-01\n+++', {"title": "Hi", "date": "2024-03-01"}),
        ("---\nday: 2024-13-45\ndate: March 1, 2024\n---", {"day": "2024-13-45", "date": "2024-03-01"}),
        ("---\nformat: slides\n---", {"front_matter_format": "slides"}),
        ("---\nJust prose between two rules.\n---", {}),
    ],
)
def test_front_matter(read_file, front, metadata):
    result = read_file("a.md", f"{front}\nText.")
    assert (result.metadata, result.notices, result.text) == (metadata, [], f"{front}\nText.")


@pytest.mark.parametrize(
    "yaml",
    ["title: a: b", "a: &a [x]\nb: [*a, *a]", "a: " + "[" * 50_000, "a: !!python/name:os.getcwd"],
    ids=range(4),
)
def test_bad_front_matter_is_named_and_the_text_is_kept(read_file, yaml):
    result = read_file("a.md", f"---\n{yaml}\n---\nText.")
    assert (result.metadata, result.text[-5:]) == ({}, "Text.")
    assert "front matter" in result.notices[0]


def test_a_notebook(read_file, cases):
    assert read_file(cases / "notebook.ipynb").text == (
        "# Churn study\nCustomers in Zürich leave after a price rise.\f```\nplot(churn)\n```"
    )
    outputs = [
        {"text": ["10%\r100%\n", "\x1b[1mdone\x1b[0m"]},
        {"data": {"text/plain": "<Figure>", "image/png": "AAAA"}},
    ]
    cells = [{"cell_type": "markdown", "source": ""}, {"cell_type": "code", "source": "fit()", "outputs": outputs}]
    assert read_file("a.ipynb", json.dumps({"cells": cells})).text == "\f```\nfit()\n```\n\n```\n100%\ndone\n```"


@pytest.mark.parametrize("content", ["[1]", '{"cells": [1]}', "[" * 100_000], ids=range(3))
def test_what_is_no_notebook(read_file, content):
    with pytest.raises(SemsearchError, match="not a notebook"):
        read_file("a.ipynb", content)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        (
            "a.srt",
            "1\n00:00:01,000 --> 00:00:02,000\nAnn: <i>Fish</i> & chips\n\n"
            "2\n00:00:03,000 --> 00:00:04,000\ncost\n12\n\n"
            "3\n01:01:23,000 --> 01:01:25,000\n{\\an8}Goodbye.\n",
        ),
        (
            "a.vtt",
            "WEBVTT\n\nintro\n00:01.000 --> 00:02.000 align:start\n<v Ann>Fish &amp; <c.red>chips</c>\n\n"
            "NOTE unseen\n\n"
            "next\n00:03.000 --> 00:04.000\ncost<00:00:03.500>\n12\n\n01:01:23.000 --> 01:01:25.000\nGoodbye.\n",
        ),
    ],
)
def test_subtitles_are_running_text_placed_by_time(read_file, name, content):
    (document,) = read_file(name, content).documents
    assert document.text == "[00:00:01] Ann: Fish & chips cost 12\f[01:01:23] Goodbye."
    assert [place.place for place in places_of(document.text, document.metadata, [(12, 15), (50, 55)])] == [
        "00:00:01",
        "01:01:23",
    ]
