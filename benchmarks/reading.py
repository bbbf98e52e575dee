"""Reading each format, with no encoder: on a small file, a large one, and one of ten times that size.

The files hold SciFact's abstracts. LibreOffice writes the office formats, so `soffice` must be on the PATH.
"""

import html
import json
import subprocess
import sys
import tempfile
import time
from email.message import EmailMessage
from pathlib import Path

from common import WORK, abstracts, peak_megabytes
from results import report

from semsearch.reading.options import ReadOptions
from semsearch.reading.records import Record
from semsearch.reading.sources import Source

SIZES = (3, 100, 1000)  # abstracts
CONVERTED = {"html": ("docx", "doc", "odt", "rtf", "epub", "pdf"), "fodp": ("pptx", "ppt", "odp")}
SUFFIXES = ("txt", "md", "html", "eml", "mbox", "ipynb", "srt", *CONVERTED["html"], *CONVERTED["fodp"])


def mail(number, text):
    message = EmailMessage()
    message["From"], message["To"], message["Subject"] = "Ann <ann@example.org>", "bo@example.org", f"Study {number}"
    message.set_content(text, cte="base64")
    return message.as_string()


def subtitles(texts):
    cues = enumerate(sentence for text in texts for sentence in text.split(". "))
    clock = [time.strftime("%H:%M:%S,000", time.gmtime(second)) for second in range(86_400)]
    return "".join(f"{n + 1}\n{clock[n]} --> {clock[n + 1]}\n{sentence}.\n\n" for n, sentence in cues)


def slides(texts):
    prefixes = {"office": "office", "draw": "drawing", "text": "text"}
    spaces = " ".join(
        f'xmlns:{key}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"' for key, name in prefixes.items()
    )
    frames = [
        f"<draw:frame><draw:text-box><text:p>{html.escape(t)}</text:p></draw:text-box></draw:frame>" for t in texts
    ]
    pages = "".join(f"<draw:page>{''.join(frames[start : start + 3])}</draw:page>" for start in range(0, len(texts), 3))
    return (
        f'<?xml version="1.0"?><office:document {spaces} '
        'office:mimetype="application/vnd.oasis.opendocument.presentation">'
        f"<office:body><office:presentation>{pages}</office:presentation></office:body></office:document>"
    )


def write_files(folder, texts):
    numbered = list(enumerate(texts))
    contents = {
        "txt": "\n\n".join(texts),
        "md": "---\ntitle: Studies\n---\n" + "".join(f"# Study {n}\n\n{text}\n\n" for n, text in numbered),
        "html": "<!DOCTYPE html><meta charset=utf-8>"
        + "".join(f"<h1>Study {n}</h1><p>{html.escape(text)}</p>" for n, text in numbered),
        "eml": mail(0, "\n\n".join(texts)),
        "mbox": "".join(f"From ann@example.org Mon Jan  1 09:00:00 2024\n{mail(n, text)}\n" for n, text in numbered),
        "ipynb": json.dumps({"cells": [{"cell_type": "markdown", "source": [text]} for text in texts]}),
        "srt": subtitles(texts),
        "fodp": slides(texts),
    }
    folder.mkdir(parents=True, exist_ok=True)
    for suffix, content in contents.items():
        (folder / f"file.{suffix}").write_text(content, encoding="utf-8")
    with tempfile.TemporaryDirectory() as profile:
        for source, targets in CONVERTED.items():
            for target in targets:
                if not (folder / f"file.{target}").exists():
                    command = ["soffice", f"-env:UserInstallation={Path(profile).as_uri()}", "--headless"]
                    command += ["--infilter=HTML (StarWriter)"] * (source == "html")
                    command += ["--convert-to", target, "--outdir", folder, folder / f"file.{source}"]
                    subprocess.run(command, check=True, capture_output=True)


def read(path):
    """Return the least CPU time of three readings, and the characters read."""
    times = []
    for _ in range(3):
        started = time.process_time()
        events = Source(str(path), ReadOptions(), "", str(path)).records()
        characters = sum(len(event.document.text) for event in events if isinstance(event, Record))
        times.append(time.process_time() - started)
    return min(times), characters


if __name__ == "__main__":
    folders = [WORK / "reading" / str(size) for size in SIZES]
    if suffix := next(iter(sys.argv[1:]), None):  # each format runs in a process of its own, for its peak memory
        times, sizes = zip(*(read(folder / f"file.{suffix}") for folder in folders), strict=True)
        cells = [*(f"{1000 * spent:,.1f}" for spent in times), f"{sizes[-1] / 1e6:.1f}", f"{peak_megabytes():.0f}"]
        print(suffix, *cells)
    else:
        for size, folder in zip(SIZES, folders, strict=True):
            write_files(folder, abstracts()[:size])
        head = ["Format", *(f"{size:,} abstracts" for size in SIZES), "Million characters", "Peak MB"]
        rows = [subprocess.check_output([sys.executable, __file__, suffix], text=True).split() for suffix in SUFFIXES]
        report("reading", head, *rows)
