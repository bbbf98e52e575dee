"""Cuts encoded pictures, fonts and signatures out of a text, since nobody reads them."""

import re
import string

_SHORTEST_LINE = 60  # of base64; it is usually wrapped at 64 or 76
_SHORTEST_BLOB = 180  # a hash or a token is shorter, and somebody may search for one
_ALPHABET = f"{string.ascii_letters}{string.digits}+/".encode()
_AS_LETTERS = bytes.maketrans(_ALPHABET, b"a" * len(_ALPHABET))
_DATA_URI = re.compile(r"(data:[\w.+-]{1,40}/[\w.+;=-]{1,100}+,)[^\s\"')<>`]{64,}+(?:\s{1,9}+[\w+/=]{60,}+)*+")
_BASE64 = re.compile(
    rf"(?<![A-Za-z0-9+/])(?:[A-Za-z0-9+/]{{{_SHORTEST_LINE},}}+(?:\\[nr]|[ \t]*+\n[ \t>]*+)?)++(?:[A-Za-z0-9+/]*+=++)?"
)


def without_blobs(text: str) -> str:
    """Return a text with an ellipsis in place of each data URI's content and each block of base64. No line is lost."""
    text = _DATA_URI.sub(lambda match: match[1] + _ellipsis(match[0]), text)
    if b"a" * _SHORTEST_LINE not in text.encode(errors="replace").translate(_AS_LETTERS):  # quicker than the pattern
        return text
    return _BASE64.sub(lambda match: _ellipsis(match[0]) if _is_base64(match[0]) else match[0], text)


def _is_base64(text: str) -> bool:
    """Return whether a run of its characters is base64, and not a gene, a list of hashes or of paths, or a rule."""
    if len(text) < _SHORTEST_BLOB:
        return False
    capitals, small = (sum(map(text.count, letters)) for letters in (string.ascii_uppercase, string.ascii_lowercase))
    return 4 * capitals > len(text) and small > 0 and any(digit in text for digit in string.digits)


def _ellipsis(blob: str) -> str:
    return "…" + "\n" * blob.count("\n")
