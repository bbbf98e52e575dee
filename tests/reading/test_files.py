"""Decoding, and the limits on unpacking."""

import gzip
import io
import tracemalloc
import zipfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from semsearch import SemsearchError
from semsearch.reading.files import File

TRAPS = [
    "+AOk-",
    "~{<:Ky2;~}",
    "\x1b[31m",
    "\x1b(B",
    "%PDF-",
    "GIF89a",
    '<meta charset="koi8-r">',
    "# coding: latin-1\n",
]


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("cp1252", "It’s a naïve café, and “déjà vu” costs €5."),
        ("cp1251", "Привет, как дела? Это русский текст."),
        ("cp1254", "Çocuklar bahçede oynuyor, öğretmen ise sınıfta kitap okuyor."),
        ("shift_jis", "今日はいい天気ですね。散歩に行きましょう。"),
        ("gbk", "今天天气很好，我们去公园散步吧。"),
        ("mac_roman", "Die Brücke über den Fluss ist größer als früher."),
    ],
)
def test_an_older_encoding_is_detected_and_stated(read_file, encoding, text):
    result = read_file("a.txt", text.encode(encoding))
    assert result.text == text
    assert "is not UTF-8" in result.notices[0]
    assert not read_file("a.txt", encoding=encoding).notices


def test_polish(read_file, cases):
    assert read_file(cases / "windows-1250.txt").text.startswith("Żółta łódź płynie przez jezioro o świcie.\nKsiążka")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-32"])
def test_unicode_needs_no_notice(read_file, encoding):
    result = read_file("a.txt", "Grüße aus Köln, привет.\r\nBye.".encode(encoding))
    assert (result.text, result.notices) == ("Grüße aus Köln, привет.\nBye.", [])


def test_an_empty_file_gives_nothing_and_says_nothing(read_file, caplog):
    result = read_file("empty.txt", b"")
    assert (result.documents, result.notices, caplog.text) == ([], [], "")


@given(st.lists(st.sampled_from(TRAPS) | st.text("é€😀±→│©天Тa b{}<>|°µÃ\n\t\f")).map("".join))
def test_valid_utf8_is_never_taken_for_something_else(text):
    assert File("a", io.BytesIO(text.encode())).text() == text


def test_utf8_that_begins_after_the_head(read_file):
    text = "plain words\n" * 400_000 + "café"
    assert read_file("a.txt", text).text == text
    with pytest.raises(SemsearchError, match=r"line 400001 does not read as utf-8.*--encoding"):
        read_file("a.txt", text.encode("cp1252"))


def test_a_binary_file_that_is_named_is_called_what_it_is(read_file):
    with pytest.raises(SemsearchError, match="not text, nor in a format"):
        read_file("a.png", b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", named=True)


@pytest.mark.parametrize("suffix", ["txt", "json", "html", "pdf", "mbox"])
def test_a_gzip_bomb_is_refused_before_it_is_parsed(read_file, suffix):
    bomb = gzip.compress((b"[]," * 33_333 + b"\n") * 40) * 30
    tracemalloc.start()
    with pytest.raises(SemsearchError, match=r"unpacks to over 500 times|more than 16,000,000 characters"):
        read_file(f"a.{suffix}.gz", bomb, named=True)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 100e6


@pytest.mark.parametrize("suffix", ["docx", "pptx", "odt", "odp", "epub", "doc", "ppt", "rtf"])
def test_a_zip_bomb_is_refused(read_file, monkeypatch, suffix):
    monkeypatch.setattr("semsearch.reading.files._HARMLESS_BYTES", 10**5)
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("content.xml", bytes(10**6))
    with pytest.raises(SemsearchError, match="unpacks to over 500 times"):
        read_file(f"a.{suffix}", content.getvalue())
