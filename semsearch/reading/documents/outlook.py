"""Reads a message that Outlook saved."""

import io
from collections.abc import Iterator

from oxmsg import Message

from semsearch.reading.documents.html import html_text
from semsearch.reading.documents.mail import Mail, mail_events, named_addresses
from semsearch.reading.documents.plain import read_text
from semsearch.reading.files import OLE_MAGIC, File, parsing
from semsearch.reading.records import Extract, Notice

_RECIPIENT_TYPE = 0x0C15
_ROLES = {2: "cc", 3: "bcc"}


def read_msg(file: File) -> Iterator[Extract | Notice]:
    """Yield a message. Other programs keep plain text under this suffix, which is read as such."""
    content = file.whole()
    if not content.startswith(OLE_MAGIC):
        yield from read_text(File(file.name, io.BytesIO(content), file.encoding))
        return
    with parsing(file, "Outlook"):
        message = Message.load(io.BytesIO(content))
        people = {"from": named_addresses([message.sender or ""]), "to": [], "cc": [], "bcc": []}
        for recipient in message.recipients:
            role = _ROLES.get(recipient.properties.int_prop_value(_RECIPIENT_TYPE) or 1, "to")
            people[role].append((recipient.name, recipient.email_address))
        body = message.body or html_text(message.html_body or "")
        attachments = [
            (item.file_name or "an attached message", item.file_bytes or b"") for item in message.attachments
        ]
        mail = Mail(message.subject.strip("\0"), people, message.sent_date, body, attachments)
    if not body:
        yield Notice(f'"{file.name}" has no body as text or HTML; if Outlook shows one, save it as .eml')
    yield from mail_events(f'"{file.name}"', mail)
