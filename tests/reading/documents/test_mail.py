from email.message import EmailMessage

import pytest

from semsearch import SemsearchError

SEPARATOR = "From ann@example.org Fri Mar  1 09:00:00 2024\n"


def test_a_message_with_its_headers_and_attachments(read_file, cases):
    message = EmailMessage()
    message["From"], message["To"] = '"Müller, Ann" <Ann@Example.org>', "bo@example.org, Cy <cy@example.org>"
    message["Subject"], message["Date"] = "Grüße " * 20, "Fri, 01 Mar 2024 09:00:00 +0100"
    message.set_content("Your mail program shows no HTML.")
    message.add_alternative("<p>Café<p hidden>Preview", subtype="html", cte="base64")
    for name in ("talk.odt", "logo.png", "data.csv", "prod.env"):
        content = (cases / name).read_bytes() if name == "talk.odt" else b"a=b"
        message.add_attachment(content, "application", "octet-stream", filename=name)
    result = read_file("a.eml", bytes(message))
    assert (
        result.text == f"#{' Grüße' * 20}\n\nCafé\n\n## talk.odt\n\nThe canteen closes in August.\n\n## data.csv\n\na=b"
    )
    assert result.metadata == {
        "from": "ann@example.org",
        "from_name": "Müller, Ann",
        "to": ["bo@example.org", "cy@example.org"],
        "subject": " ".join(["Grüße"] * 20),
        "date": "2024-03-01T09:00:00+01:00",
        "attachments": ["talk.odt", "logo.png", "data.csv", "prod.env"],
    }
    assert result.notices[0].endswith("not read: prod.env")


@pytest.mark.parametrize("charset", ["windows-1251", "utf-8", "us-ascii", "no-such"])
def test_a_wrong_charset_or_date_loses_nothing(read_file, charset):
    body = "Привет, как дела? Это русский текст."
    headers = f"Subject: Café\nDate: soon\nContent-Type: text/plain; charset={charset}\n\n"
    result = read_file("a.eml", headers.encode() + body.encode("cp1251"))
    assert (result.text, result.metadata) == (f"# Café\n\n{body}", {"subject": "Café"})


def test_a_mailbox_gives_each_message_an_id_that_lasts(read_file):
    messages = [f"{SEPARATOR}Subject: {name}\n\nFrom now on,\n>From here.\n\n" for name in ("One", "Two")]
    one, two = read_file("a.mbox", "".join(messages)).documents
    assert (one.text, two.metadata["subject"]) == ("# One\n\nFrom now on,\nFrom here.", "Two")
    assert one.id != two.id == read_file("a.mbox", messages[1].replace("\n", "\r\n")).documents[0].id


def test_deep_nesting_fails_that_message_alone(read_file):
    nested = "Content-Type: message/rfc822\n\n" * 5000
    with pytest.raises(SemsearchError, match="not a mail file"):
        read_file("a.eml", nested)
    result = read_file("a.mbox", f"{SEPARATOR}{nested}{SEPARATOR}Subject: Fine\n\n")
    assert result.text == "# Fine" and "line 1 begins a message" in result.notices[0]


def test_an_outlook_message(read_file, cases):
    result = read_file(cases / "visit.msg.gz")
    assert result.text.startswith("# Boiler visit\n\nThe plumber replaces the thermostat.\nCafé is closed.")
    assert result.text.endswith("## quote.txt\n\nParts and labour.")
    assert [result.metadata[name] for name in ("from", "to", "cc", "date")] == [
        "ann@example.org",
        ["bo@example.org"],
        ["cy@example.org"],
        "2024-03-01T09:00:00+00:00",
    ]
