"""The table of formats, and each kind of file from a sync to a hit with its place."""

import dataclasses
import gzip
import random
import time
from contextlib import suppress

import pytest
from support import E5

from semsearch import SemsearchError
from semsearch.reading import formats
from semsearch.reading.formats import FORMATS, Place, format_for, places_of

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
    assert (hit.text, hit.heading, hit.lines) == (functions[1].strip(), "invoice", (23, 39))


@pytest.mark.parametrize(
    ("name", "query", "where", "heading"),
    [
        ("slides.pptx", "emperor penguins", "slide 3", "Пингвины"),
        ("slides.ppt.gz", "diesel", "slide 1", "Engines"),
        ("notebook.ipynb", "why do customers leave", "cell 1", "Churn study"),
        ("part-scanned.pdf", "lease", "page 1", None),
        ("letter.docx", "penguins", None, "Birds"),
        ("mail.eml", "heating repair", None, "Boiler visit"),
    ],
)
def test_a_hit_gives_its_place(index, cases, name, query, where, heading):
    hit = best(index, cases / name, query)
    assert (hit.path, hit.lines, hit.place, hit.heading) == (str(cases / name), None, where, heading)


def test_a_pdf_that_loses_its_text_keeps_what_it_gave(index, tmp_path, cases):
    (tmp_path / "a.pdf").write_bytes((cases / "filled-form.pdf").read_bytes())
    hit = best(index, tmp_path / "a.pdf", "hail")
    (tmp_path / "a.pdf").write_bytes(b"%PDF-1.4")
    with pytest.raises(SemsearchError, match=r"a\.pdf.*not a PDF"):
        index.sync(tmp_path / "a.pdf")
    assert index.search("hail")[0].text == hit.text


def test_front_matter_and_mail_headers_are_filters(index, tmp_path, cases):
    (tmp_path / "a.md").write_text("---\ntags: [home, repair]\ndate: 2023-05-01\n---\nThe boiler leaks.")
    index.sync([tmp_path / "a.md", cases / "visit.msg.gz"])
    for where, format in [("tags=home", "markdown"), ("date>=2024-01-01", "msg"), ("cc=cy@example.org", "msg")]:
        assert [document.metadata["format"] for document in index.documents(where=where)] == [format]


def test_a_better_reader_reads_again_and_encodes_only_what_changed(index, counting, tmp_path, monkeypatch):
    (tmp_path / "a.md").write_text("# Cats\n\nCats purr.\n\n# Dogs\n\nDogs bark.")
    time.sleep(0.05)  # a file changed this very moment is always read again
    index.sync(tmp_path / "a.md")
    counting.passages.clear()
    monkeypatch.setattr("semsearch.reading.sources.without_blobs", lambda text: text + " Loudly.")
    assert index.sync(tmp_path / "a.md").unchanged == 1
    monkeypatch.setitem(formats._BY_SUFFIX, "md", dataclasses.replace(format_for("a.md"), version=99))
    assert index.sync(tmp_path / "a.md").updated == 1
    assert len(counting.passages) == 1 and counting.passages[0].endswith("Dogs bark. Loudly.")


def test_every_entry_has_a_reader_and_its_own_suffixes():
    assert all(callable(format.load_reader()) for format in FORMATS)
    assert all(
        format_for(f"A.{suffix.upper()}.gz") is format for format in FORMATS for suffix in format.suffixes.split()
    )
    assert (format_for("a.exs").name, format_for("md"), format_for("a.md/notes")) == ("code", None, None)


@pytest.mark.parametrize(
    ("format", "places"),
    [
        *((name, [Place("a", lines=(2, 3)), Place("a", lines=(1, 1))]) for name in ("text", "markdown", "code")),
        *((name, [Place("a")] * 2) for name in ("html", "docx")),
        ("pdf", [Place("a", page=2, place="page 2"), Place("a", page=1, place="page 1")]),
        ("csv", [Place()] * 2),
    ],
)
def test_released_formats_keep_their_places(format, places):
    assert places_of("ab\n\fcd\nef", {"path": "a", "format": format}, [(4, 9), (0, 2)]) == places


@pytest.mark.parametrize(
    "name",
    ["slides.ppt.gz", "letter.doc.gz", "letter.rtf.gz", "visit.msg.gz", "filled-form.pdf", "mail.eml", "talk.odt"],
)
def test_a_damaged_file_gives_text_or_a_message(read_file, cases, name):
    whole = (cases / name).read_bytes()
    whole, name = (gzip.decompress(whole), name[:-3]) if name.endswith(".gz") else (whole, name)
    generator, readable = random.Random(0), 0
    for _ in range(60):
        content = bytearray(whole)
        for position in generator.choices(range(len(whole)), k=generator.choice([1, 4, len(whole) // 200])):
            content[position] = generator.choice([0, 255, generator.randrange(256)])
        with suppress(SemsearchError):
            read_file(name, bytes(content)).text.encode()
            readable += 1
    assert readable
