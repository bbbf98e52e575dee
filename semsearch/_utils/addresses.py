"""The address of an index on a server."""

import re
from typing import NamedTuple

from semsearch.errors import InputError

TOKEN_VARIABLE = "MILVUS_TOKEN"

# A Path keeps one slash of the two.
_ANY_ADDRESS = re.compile(r"[a-z][a-z0-9+]+://|milvus(\+tls)?:/", re.IGNORECASE)
_MILVUS = re.compile(
    r"milvus(?P<tls>\+tls)?://?(?P<host>[\w.-]+|\[[0-9a-f:]+\])(?::(?P<port>\d{1,5}))?"
    r"/(?:(?P<database>[a-z_]\w{0,254})/)?(?P<collection>[a-z_]\w{0,239})/?",
    re.IGNORECASE | re.ASCII,
)
_USUAL_PORT = 19530


class Address(NamedTuple):
    text: str
    server: str
    database: str
    collection: str


def is_address(location: str) -> bool:
    """Return whether an index's location names a server, and not a folder."""
    return bool(_ANY_ADDRESS.match(location))


def parse_address(text: str) -> Address:
    match = _MILVUS.fullmatch(text)
    if not match or int(match["port"] or 0) > 65535:
        # A mistaken address may hold a password, so it is not repeated.
        raise InputError(
            "the index's address is not of the form milvus://host:port/collection; a collection's name has "
            f"letters, digits and underscores, and a token or password goes in {TOKEN_VARIABLE}"
        )
    server = f"{'https' if match['tls'] else 'http'}://{match['host']}:{match['port'] or _USUAL_PORT}"
    return Address(text, server, match["database"] or "", match["collection"])
