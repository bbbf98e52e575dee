"""Reads a message that Outlook saved. olefile opens the container, whose streams are the properties of [MS-OXMSG]."""

import io
import struct
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from functools import cached_property
from typing import Any

import olefile

from semsearch.reading.documents.html import html_text
from semsearch.reading.documents.mail import Mail, decode_part, mail_events, parse_mail
from semsearch.reading.documents.plain import read_text
from semsearch.reading.files import MAX_UNPACKED_BYTES, OLE_MAGIC, File, detect_encoding, parsing
from semsearch.reading.records import Extract, Notice

# The ids of properties.
_SUBJECT, _SUBMIT_TIME, _HEADERS, _BODY, _RTF, _HTML = 0x0037, 0x0039, 0x007D, 0x1000, 0x1009, 0x1013
_CODE_PAGE, _HTML_CODE_PAGE = 0x3FFD, 0x3FDE
_SENDER_NAMES, _SENDER_ADDRESSES = (0x0042, 0x0C1A), (0x5D02, 0x5D01, 0x0065, 0x0C1F)
_RECIPIENT_TYPE, _DISPLAY_NAME, _RECIPIENT_ADDRESSES = 0x0C15, 0x3001, (0x39FE, 0x3003)
_ATTACHED, _FILE_NAMES, _MEDIA_TYPE = 0x3701, (0x3707, 0x3704, _DISPLAY_NAME), 0x370E

_UNICODE, _EIGHT_BIT, _BINARY, _STORAGE = "001F", "001E", "0102", "000D"  # their types
_ROLES = {2: "cc", 3: "bcc"}
_EPOCH = datetime(1601, 1, 1, tzinfo=UTC)


def read_msg(file: File) -> Iterator[Extract | Notice]:
    """Yield a message. Other programs keep plain text under this suffix, which is read as such."""
    content = file.whole()
    if not content.startswith(OLE_MAGIC):
        yield from read_text(file.with_content(content))
        return
    with parsing(file, "Outlook"), olefile.OleFileIO(io.BytesIO(content)) as container:
        if sum(entry.size for entry in container.direntries if entry) > MAX_UNPACKED_BYTES:
            raise ValueError("its streams overlap")
        message = _Properties(container, container.root, [])
        mail = _mail(message)
        if not mail.body and message.binary(_RTF):
            yield Notice(f'"{file.name}" has no body as text or HTML; if Outlook shows one, save it as .eml')
    yield from mail_events(f'"{file.name}"', mail)


class _Properties:
    """The properties of a message, a recipient or an attachment."""

    def __init__(self, container: Any, entry: Any, path: list[str], message: _Properties | None = None) -> None:
        self._container, self._path, self._message = container, path, message or self
        self._entries = {child.name: child for child in entry.kids}

    def text(self, *ids: int) -> str:
        """Return the first of these strings that is set."""
        texts = (
            self.binary(id, _UNICODE).decode("utf-16-le", "ignore") or self._decode(self.binary(id, _EIGHT_BIT))
            for id in ids
        )
        return next(filter(None, (text.strip("\0") for text in texts)), "")

    def binary(self, id: int, type: str = _BINARY) -> bytes:
        """Return a property's bytes, which are none if it is not set."""
        return self._read(f"__substg1.0_{id:04X}{type}")

    def number(self, id: int, layout: str = "<I") -> int:
        """Return an integer, or 0 if it is not set."""
        table = self._read("__properties_version1.0")
        # The table's header has 32 bytes at the top, and 8 or 24 below it. Each entry has 16.
        starts = range(8 if self._path else 32, len(table) - 15, 16)
        start = next((start for start in starts if struct.unpack_from("<H", table, start + 2)[0] == id), None)
        return 0 if start is None else int(struct.unpack_from(layout, table, start + 8)[0])

    def children(self, prefix: str, *, are_messages: bool = False) -> Iterator[_Properties]:
        """Yield the objects within this one whose names begin so."""
        for name, entry in sorted(self._entries.items()):
            if name.startswith(prefix):
                yield _Properties(self._container, entry, [*self._path, name], None if are_messages else self._message)

    def _read(self, name: str) -> bytes:
        return bytes(self._container.openstream([*self._path, name]).read()) if name in self._entries else b""

    def _decode(self, content: bytes) -> str:
        return decode_part(content, self._message._charset) if content else ""

    @cached_property
    def _charset(self) -> str:
        if code_page := self.number(_CODE_PAGE):
            return f"cp{code_page}"
        return detect_encoding(b"\n".join(self.binary(id, _EIGHT_BIT).strip(b"\0") for id in (_SUBJECT, _BODY)))


def _mail(message: _Properties) -> Mail:
    headers = parse_mail(message.text(_HEADERS).encode())
    sender = _person(message, _SENDER_NAMES, _SENDER_ADDRESSES)
    senders = [sender] if any(sender) else []
    people = {"from": senders if sender[1] else headers.people["from"] or senders, "to": [], "cc": [], "bcc": []}
    for recipient in message.children("__recip_"):
        role = _ROLES.get(recipient.number(_RECIPIENT_TYPE), "to")
        people[role].append(_person(recipient, (_DISPLAY_NAME,), _RECIPIENT_ADDRESSES))
    texts, attachments = [message.text(_BODY).strip() or _html_body(message)], []
    for attachment in message.children("__attach_"):
        if inner := next(attachment.children(f"__substg1.0_{_ATTACHED:04X}{_STORAGE}", are_messages=True), None):
            enclosed = _mail(inner)
        elif attachment.text(_MEDIA_TYPE).startswith(("multipart/", "message/")):  # as a signed message is kept
            enclosed = parse_mail(attachment.binary(_ATTACHED))
        else:
            attachments.append((attachment.text(*_FILE_NAMES) or "unnamed", attachment.binary(_ATTACHED)))
            continue
        texts += [enclosed.subject, enclosed.body]
        attachments += enclosed.attachments
    ticks = message.number(_SUBMIT_TIME, "<Q")
    date = _EPOCH + timedelta(seconds=ticks // 10**7) if ticks else headers.date
    body = "\n\n".join(dict.fromkeys(text.replace("\r\n", "\n") for text in texts if text))
    return Mail(message.text(_SUBJECT), people, date, body, attachments)


def _person(properties: _Properties, names: tuple[int, ...], addresses: tuple[int, ...]) -> tuple[str, str]:
    """Return a name and an address. Exchange's own addresses, such as /o=Firm/cn=Ann, mean nothing to a reader."""
    texts = map(properties.text, addresses)
    return properties.text(*names), next((text for text in texts if "@" in text and not text.startswith("/")), "")


def _html_body(message: _Properties) -> str:
    return html_text(message.text(_HTML) or decode_part(message.binary(_HTML), f"cp{message.number(_HTML_CODE_PAGE)}"))
