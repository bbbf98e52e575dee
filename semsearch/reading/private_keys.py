"""Finds private keys in text. Prose or code that only mentions one has none."""

import re

# Between the first line and the key may come line breaks, escaped or not, and headers such as "Proc-Type: 4".
_ARMOR = r"PRIVATE KEY(?: BLOCK)? ?-{4,5}(?:\\+[nr]|&#\w+;|[\w-]{1,20}: [^\n\\]{0,200}+|\W){0,200}+[A-Za-z0-9+/]{32}"
_KEYS = [
    re.compile(pattern)
    for pattern in (
        _ARMOR + r"(?s:.{0,20000}?-{4,5} ?END|[\w+/=\s\\]*)",
        r"PRIVATE KEY-----\r?\n[A-Za-z0-9+/=\s]{4,200}+-----END",  # one that was cut short
        r"LS0tLS1CRUdJTiB(?:QUklWQVRF|SU0EgUFJJVkFUR|FQyBQUklWQVRF|PUEVOU1NIIFBSSVZBVEU)[\w+/=]{64,}",  # base64 of that
        r"Private-Lines: \d+\s[\w+/=\s]{32,}",  # PuTTY
        r"AGE-SECRET-KEY-1[A-Z0-9]{50,}",
        r'"d"\s{0,3}:\s{0,3}"[\w-]{43,}"(?s:(?=.{0,4000}?"(?:kty|crv|dp|x|n)"))',  # JSON Web Key
        r'"kty"(?s:[^}]{0,4000}?)"d"\s{0,3}:\s{0,3}"[\w-]{43,}"',
    )
]


def has_private_key(text: str) -> bool:
    """Return whether a text holds a private key."""
    return any(key.search(text) for key in _KEYS)


def without_private_keys(text: str) -> str:
    """Return a text with its private keys cut out."""
    for key in _KEYS:
        text = key.sub("[private key]", text)
    return text
