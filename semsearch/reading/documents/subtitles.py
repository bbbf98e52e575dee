"""Reads SRT and WebVTT subtitles as running text, in stretches that each begin with their time."""

import html
import re
from collections.abc import Iterator

import pysubs2

from semsearch.errors import InputError
from semsearch.reading.files import File, parsing
from semsearch.reading.records import Extract
from semsearch.text.sections import PAGE_BREAK

_STRETCH_MILLISECONDS = 30_000  # a stretch runs on to the end of its sentence, for up to twice this
_SPEAKER = re.compile(r"<v(?:\.[\w.]+)? ([^<>]+)>")
_BREAK = re.compile(r"<br ?/?>", re.IGNORECASE)
_MARKUP = re.compile(r"</?[\w:.]+(?: [^<>]*)?>|\{\\[^{}]*\}")


def read_subtitles(file: File) -> Iterator[Extract]:
    """Yield a file of subtitles."""
    source = file.text()
    is_vtt = source.startswith("WEBVTT")
    # pysubs2 would take a note or a cue's name for text, and a cue's last number for the next one's name.
    blocks = re.split(r"\n\s*\n" if is_vtt else r"\n(?=\d+ *\n[^\n]{0,20}-->)", source)
    cues_only = "".join(f"{_from_its_time(block)}\n\n0\n" for block in blocks if "-->" in block)
    with parsing(file, "subtitle"):
        cues = pysubs2.SSAFile.from_string(cues_only, "vtt" if is_vtt else "srt", keep_html_tags=True)
    if not cues and source.strip() and not is_vtt:
        raise InputError(f'"{file.name}" has no times as in 00:01:23,000 --> 00:01:25,000; read it with --as lines')
    stretches: list[tuple[int, list[str]]] = []
    previous, previous_end = list[str](), 0
    for cue in cues:
        text = html.unescape(_MARKUP.sub("", _SPEAKER.sub(r"\1: ", _BREAK.sub(" ", cue.text))))
        lines = [trimmed for line in text.split(r"\N") if (trimmed := " ".join(line.split()))]
        scrolls = lines[:1] == previous[-1:] and cue.start <= previous_end  # as automatic captions do
        new_lines = lines[1:] if scrolls else lines
        previous, previous_end = lines or previous, cue.end
        if new_lines and (not stretches or _is_over(*stretches[-1], cue.start)):
            stretches.append((cue.start, []))
        if new_lines:
            stretches[-1][1].extend(new_lines)
    yield Extract(PAGE_BREAK.join(f"[{_clock(start)}] {' '.join(lines)}" for start, lines in stretches))


def _from_its_time(block: str) -> str:
    return block[block.rfind("\n", 0, block.find("-->")) + 1 :].strip()


def _is_over(start: int, lines: list[str], now: int) -> bool:
    ends_sentence = lines[-1].endswith((".", "!", "?", "。", "…"))
    return abs(now - start) >= _STRETCH_MILLISECONDS * (1 if ends_sentence else 2)


def _clock(milliseconds: int) -> str:
    seconds = milliseconds // 1000
    return f"{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}"
