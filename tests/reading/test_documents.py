"""Each format, from a file to a hit with its place."""

import docx
import pytest
from fpdf import FPDF
from hypothesis import given
from hypothesis import strategies as st
from support import E5

from semsearch import SemsearchError
from semsearch.text.sections import sections

MARKDOWN = """---
title: Notes
---
# Guide

## Types

Use `List<String>` for a list of strings & *keep* it.

```sh
# not a heading
```

Penguins
--------

They huddle in the Antarctic winter.
"""


def best(index, file, query):
    index.sync(file)
    return index.search(query)[0]


def test_markdown_is_kept_as_written_and_cut_at_headings(index, tmp_path):
    file = tmp_path / "a.md"
    file.write_bytes(MARKDOWN.replace("\n", "\r\n").encode("utf-16"))
    for _ in range(2):
        hit = best(index, file, "a list of strings")
        assert (hit.path, hit.lines, hit.heading) == (str(file), (4, 12), "Guide > Types")
        assert hit.text == "\n".join(MARKDOWN.splitlines()[3:12])
        hit = index.search("birds in the cold")[0]
        assert (hit.lines, hit.heading) == ((14, 17), "Guide > Penguins")
        assert [len(index.search("birds", passages=several)) for several in (False, True)] == [1, 3]
        index.reindex(E5)
    assert index.get(str(file)).text == MARKDOWN


def test_code_is_cut_at_definitions(index, tmp_path):
    functions = [f"# About {name}\ndef {name}():\n" + f"    print('{name}')\n" * 15 for name in ("login", "invoice")]
    (tmp_path / "a.py").write_text("import os\n\n\n" + "\n\n".join(functions))
    hit = best(index, tmp_path / "a.py", "billing")
    assert (hit.text, hit.heading, hit.lines) == (functions[1].strip(), "def invoice", (23, 39))


def test_html(index, tmp_path):
    (tmp_path / "a.html").write_text(
        "<title>Zoo</title><style>p{}</style><nav>Menu</nav><h2>Pen<b>guins</b></h2><p>They\n  huddle &amp; dive."
        "<script>hidden()</script><ul><li>Fish<li>Krill</ul><pre># code\n  List&lt;String&gt;</pre>"
        "<table><tr><td>One<td>Two</table>"
    )
    hit = best(index, tmp_path / "a.html", "penguins")
    assert (hit.heading, hit.lines) == ("Zoo > Penguins", None)
    assert hit.text == (
        "# Zoo\n\n## Penguins\n\nThey huddle & dive.\n\nFish\nKrill\n\n```\n# code\n  List<String>\n```\n\nOne | Two"
    )


def test_docx_with_a_table(index, tmp_path):
    document = docx.Document()
    document.add_heading("Cars", 1)
    document.add_paragraph("Engines burn fuel.")
    document.add_heading("Birds", 1)
    document.add_table(1, 1).cell(0, 0).text = "Penguins huddle."
    document.save(tmp_path / "a.docx")
    hit = best(index, tmp_path / "a.docx", "penguins")
    assert (hit.heading, hit.text) == ("Birds", "# Birds\n\nPenguins huddle.")


def write_pdf(file, pages):
    pdf = FPDF()
    pdf.set_font("Helvetica")
    for text in pages:
        pdf.add_page()
        pdf.cell(100, text=text)
    pdf.output(file)


def test_a_pdf_gives_its_page_and_one_with_no_text_keeps_what_it_gave(index, tmp_path):
    write_pdf(tmp_path / "a.pdf", ["Engines burn fuel.", "", "Penguins huddle."])
    hit = best(index, tmp_path / "a.pdf", "penguins")
    assert (hit.page, hit.text) == (3, "Penguins huddle.")
    write_pdf(tmp_path / "a.pdf", [""])
    with pytest.raises(SemsearchError, match=r"a\.pdf.*no text"):
        index.sync(tmp_path / "a.pdf")
    assert index.search("penguins") == [hit]


@given(
    text=st.lists(st.sampled_from(["# ", "\n", "\n\n", "---", "```", "a b", "def f", "\f", "\r", " ", "x" * 200])).map(
        "".join
    ),
    format=st.sampled_from(["markdown", "code", "pdf", "text"]),
)
def test_sections_leave_nothing_out(text, format):
    assert "".join("".join(text[start:end].split()) for start, end, _ in sections(text, format)) == "".join(
        text.split()
    )
