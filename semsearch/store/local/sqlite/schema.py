"""The tables, which docs/storage.md describes. Any change to them needs a migration.

A column of type BLOB takes any value unconverted, so numbers compare as numbers and "007" stays text.
"""

FORMAT_VERSION = 2
APPLICATION_ID = int.from_bytes(b"SEMS")

# A passage's key is its document's key followed by its own number, so a document's passages are one range.
PASSAGE_BITS = 24

IS_PENDING = "vector IS NULL AND digest IS NOT NULL"
IS_READY = "vector IS NOT NULL AND digest IS NULL"


def passage_table(name: str) -> str:
    """Return the statement that creates `passages`, or `staged_passages` for an unfinished reindex."""
    return f"""CREATE TABLE {name} (
        key INTEGER NOT NULL PRIMARY KEY,
        start INTEGER NOT NULL,
        stop INTEGER NOT NULL,
        digest BLOB,  -- of the text; null where it is unreadable, or the vector came ready
        vector BLOB,  -- null where the text is unreadable, or its encoding is pending
        heading TEXT,
        checksum INTEGER NOT NULL  -- of all but the vector, which has its own
    )"""


PASSAGE_INDEXES = (
    "CREATE INDEX passages_by_digest ON passages (digest) WHERE digest IS NOT NULL",
    "CREATE INDEX staged_passages_by_digest ON staged_passages (digest) WHERE digest IS NOT NULL",
    f"CREATE INDEX pending_passages ON passages (key) WHERE {IS_PENDING}",
)

SCHEMA = (
    """CREATE TABLE index_state (
        state TEXT NOT NULL,  -- a JSON object; the table has one row
        checksum INTEGER NOT NULL
    )""",
    """CREATE TABLE documents (
        key INTEGER NOT NULL PRIMARY KEY,  -- never reused; changed text gets a new one
        id TEXT NOT NULL UNIQUE,
        added BOOLEAN NOT NULL,  -- held by a call of add
        passages INTEGER NOT NULL,
        checksum INTEGER NOT NULL,
        metadata TEXT NOT NULL,  -- with the overrides applied
        text TEXT NOT NULL
    )""",
    """CREATE TABLE overrides (
        document INTEGER NOT NULL PRIMARY KEY,
        given TEXT NOT NULL,  -- the metadata without the overrides
        changes TEXT NOT NULL,
        checksum INTEGER NOT NULL
    )""",
    passage_table("passages"),
    passage_table("staged_passages"),
    *PASSAGE_INDEXES,
    """CREATE TABLE sources (
        key INTEGER NOT NULL PRIMARY KEY,
        path TEXT NOT NULL UNIQUE,
        options TEXT,
        signature TEXT  -- null unless the index holds exactly what the file held in that state
    )""",
    """CREATE TABLE occurrences (
        document INTEGER NOT NULL,
        source INTEGER NOT NULL,
        lines BLOB,  -- a number, a JSON list of several, or null where there are none
        PRIMARY KEY (document, source)
    ) WITHOUT ROWID""",
    "CREATE INDEX occurrences_by_source ON occurrences (source)",
    """CREATE TABLE fields (
        key INTEGER NOT NULL PRIMARY KEY,
        digest BLOB NOT NULL,  -- of the name
        kind TEXT NOT NULL,
        name TEXT,  -- compact erases it once no document has the field, and filters on it still work
        multiple BOOLEAN NOT NULL DEFAULT 0,  -- some document has had several values in it
        UNIQUE (digest, kind)
    )""",
    """CREATE TABLE field_values (
        document INTEGER NOT NULL,
        field INTEGER NOT NULL,
        value BLOB NOT NULL,
        PRIMARY KEY (document, field, value)
    ) WITHOUT ROWID""",
    "CREATE INDEX field_values_by_value ON field_values (field, value)",
)
