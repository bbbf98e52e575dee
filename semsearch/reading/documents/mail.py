"""Reads mail: the subject, the body and the attachments as text, and the headers as metadata."""

import io
import mimetypes
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from email import message_from_bytes, policy
from email.message import Message
from email.utils import getaddresses, parsedate_to_datetime
from typing import Any, NamedTuple

from semsearch._utils.validation import MAX_TEXT_CHARACTERS
from semsearch.errors import InputError
from semsearch.reading.documents.html import html_text
from semsearch.reading.files import MAX_UNPACKED_BYTES, File, detect_encoding, parsing
from semsearch.reading.formats import TEXT, format_for
from semsearch.reading.records import Extract, Notice, RowFailure
from semsearch.reading.skipping import BINARY, reason_by_name
from semsearch.text.sections import PAGE_BREAK

# A body's line may begin with "From " too.
_SEPARATOR = re.compile(rb"From (?:\S* .{0,60}\d\d:\d\d|(?:-|\S+@\S+|MAILER-DAEMON)\s*$)")
_QUOTED_FROM = re.compile(rb"(?m)^>(>*From )")
_APPLE_WRAPPER = re.compile(rb"(\d{1,10}) *\n")  # an .emlx file gives its message's length first
_SOFT_BREAK = re.compile(r"(?<!^--) \r?\n(?:>+ ?)?", re.MULTILINE)
_SIGNATURE = re.compile(r"application/(?:x-)?(?:pgp|pkcs7)-signature")
_ENCRYPTED = re.compile(r"multipart/encrypted|application/(?:x-)?pkcs7-mime")
_MAIL_FORMATS = ("eml", "mbox", "msg")
# A part of the last three types is a body only if its boundaries are missing.
_BODY_TYPES = (
    "text/plain",
    "text/html",
    "text/enriched",
    "multipart/mixed",
    "multipart/alternative",
    "multipart/related",
)
# Almost any bytes would decode as UTF-16, so that claim is left to the detector.
_CHARSETS: dict[str | None, str | None] = {"iso-8859-1": "cp1252", "utf-16": None, "utf-16le": None, "utf-16be": None}
_LONGEST_HEADER = 20_000


class Mail(NamedTuple):
    """A message, whichever format it came in. People are pairs of a name and an address."""

    subject: str
    people: dict[str, list[tuple[str, str]]]  # under "from", "to", "cc" and "bcc"
    date: datetime | None
    body: str
    attachments: list[tuple[str, bytes]]


def read_eml(file: File) -> Iterator[Extract | Notice]:
    """Yield a message."""
    content = file.whole()
    if b"\0" in content[:4]:  # PowerShell and Notepad save it as UTF-16, which no mail parser takes
        content = file.with_content(content).text(MAX_UNPACKED_BYTES).encode()
    if wrapper := _APPLE_WRAPPER.match(content):
        content = content[wrapper.end() :][: int(wrapper[1])]
    with parsing(file, "mail"):
        mail = parse_mail(content)
    yield from mail_events(f'"{file.name}"', mail)


def read_mbox(file: File) -> Iterator[Extract | Notice | RowFailure]:
    """Yield each message of a mailbox, which may be of any size."""
    for line, content in _messages(file):
        try:
            mail = parse_mail(_QUOTED_FROM.sub(rb"\1", content))
        except (RecursionError, ValueError) as error:
            yield RowFailure(f"{file.place(line)} begins a message that cannot be read ({error}); remove it")
        else:
            yield from mail_events(file.place(line), mail, line)


def mail_events(place: str, mail: Mail, line: int | None = None) -> Iterator[Extract | Notice]:
    """Yield a message as one document, and a notice if some attachments could not be part of it."""
    subject = " ".join(mail.subject.split())
    sections, unread = [subject and f"# {subject}", mail.body.strip()], []
    room = MAX_TEXT_CHARACTERS - len(mail.body)
    for name, content in mail.attachments:
        text = _attachment_text(name, content) if room > 0 else ""
        room -= len(name) + len(text) + 10
        if text and room > _LONGEST_HEADER:
            sections.append(f"## {name}\n\n{text}")
        elif reason_by_name(name) != BINARY:  # every signature has its logo
            unread.append(name)
    if unread:
        yield Notice(f"{place}: these attachments were not read: {', '.join(dict.fromkeys(unread)):.300}")
    addresses = {role: [address.lower() or name for name, address in pairs] for role, pairs in mail.people.items()}
    metadata: dict[str, Any] = addresses | {
        "from": next(iter(addresses["from"]), None),
        "from_name": next((name for name, _ in mail.people["from"]), None),
        "subject": subject,
        "date": mail.date and mail.date.isoformat(),
        "attachments": [name for name, _ in mail.attachments],
    }
    text = "\n\n".join(filter(None, sections)) or " ".join([*addresses["from"], *metadata["attachments"]])
    text = text.replace("\r\n", "\n").replace(PAGE_BREAK, "\n\n").replace("\0", "")
    yield Extract(text, {name: value for name, value in metadata.items() if value}, line)


def _attachment_text(name: str, content: bytes) -> str:
    """Return the text of an attached document. Workbooks are left out, and so is whatever a walk would skip."""
    format = TEXT if name.lower().endswith((".txt", ".log", ".csv", ".tsv")) else format_for(name)
    if format and not (format.is_table or format.name in _MAIL_FORMATS or reason_by_name(name)):
        with suppress(InputError, UnicodeError):
            events = format.load_reader(name)(File(name, io.BytesIO(content)))
            return "".join(event.text for event in events if isinstance(event, Extract)).strip()
    return ""


def _messages(file: File) -> Iterator[tuple[int, bytes]]:
    """Yield the first line's number and the bytes of each message."""
    start, content = 1, bytearray()
    for number, line in enumerate(file.byte_lines(), 1):
        if line.startswith(b"From ") and _SEPARATOR.match(line):
            if content.strip():
                yield start, bytes(content)
            start, content = number, bytearray()
        content += line
        if len(content) > MAX_UNPACKED_BYTES:
            raise InputError(f"{file.place(start)} begins a message of over {MAX_UNPACKED_BYTES // 10**6} MB; split it")
    if content.strip():
        yield start, bytes(content)


def parse_mail(content: bytes) -> Mail:
    """Return the message in some MIME."""
    message = message_from_bytes(content.removeprefix(b"\xef\xbb\xbf").lstrip())
    headers: dict[str, list[str]] = {}
    for name, value in message.raw_items():  # unencoded headers are in whatever encoding the sender used
        text = value if value.isascii() else decode_part(value.encode("ascii", "surrogateescape"), "utf-8")
        headers.setdefault(name.lower(), []).append(text[:_LONGEST_HEADER])
    people = {role: _people(headers.get(role, ())) for role in ("from", "to", "cc", "bcc")}
    attachments: list[tuple[str, bytes]] = []
    body = _body(message, attachments)
    return Mail(
        _header_text(headers.get("subject", [""])[0]), people, _date(headers.get("date", [""])[0]), body, attachments
    )


def _date(header: str) -> datetime | None:
    with suppress(ValueError, OverflowError):
        return datetime.fromisoformat(header.strip()) if header[4:5] == "-" else parsedate_to_datetime(header)
    return None


def _people(headers: Sequence[str]) -> list[tuple[str, str]]:
    """Return each person in some headers. Outlook puts semicolons between them, and no quotes around "Doe, John"."""
    people = [(_header_text(name), address) for name, address in getaddresses(list(headers), strict=False) if address]
    return [person for person in people if "@" in person[1]] or [
        (_header_text(h).strip(), "") for h in headers if people
    ]


def _header_text(value: str) -> str:
    text = str(policy.default.header_fetch_parse("subject", value)) if "=?" in value else value
    return text.encode(errors="replace").decode()


def _body(part: Message, attachments: list[tuple[str, bytes]]) -> str:
    """Return the text of a part and of those within it, and add its attachments to the list."""
    payload: Any = part.get_payload() if part.is_multipart() else part.get_payload(decode=True) or b""
    type, name = part.get_content_type(), part.get_filename()
    if _ENCRYPTED.fullmatch(type):
        attachments.append(("encrypted message", b""))
        return ""
    if part.is_multipart():
        texts = [_body(child, attachments) for child in payload]
        if part.get_content_subtype() == "alternative":  # the last is the richest, and what a mail program shows
            return next((text for text in reversed(texts) if text), "")
        subjects = [_header_text(str(child["subject"])) for child in payload if "subject" in child]  # if forwarded
        return "\n\n".join(filter(None, [*subjects, *texts]))
    if name or type not in _BODY_TYPES:
        if (name or type.startswith("application/")) and not _SIGNATURE.fullmatch(type):
            name = name or f"unnamed{mimetypes.guess_extension(type) or ''}"
            attachments.append((" ".join(_header_text(name).split()), payload))
        return ""
    text = decode_part(payload, part.get_content_charset())
    if type in ("text/html", "text/enriched"):
        return html_text(text)
    if str(part.get_param("format")).lower() == "flowed":  # a line that ends with a space goes on in the next
        text = _SOFT_BREAK.sub("" if str(part.get_param("delsp")).lower() == "yes" else " ", text)
    return text.strip()


def decode_part(content: bytes, charset: str | None) -> str:
    """Decode as a part says, unless that is unknown or untrue. Its Latin-1 means Windows-1252, as on the web."""
    with suppress(LookupError, ValueError):
        return content.decode(_CHARSETS.get(charset, charset) or "ascii")
    return content.decode(detect_encoding(content), "replace")
