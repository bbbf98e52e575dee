"""How a file is to be read."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal, get_args

from semsearch.errors import InputError
from semsearch.reading.files import check_encoding

type Kind = Literal["lines", "document", "table"]


@dataclass(frozen=True)
class ReadOptions:
    """How to read a file. What is left unsaid is taken from the last sync, or else from the file itself.

    Attributes:
        kind: Whether each line, the whole file or each row is a document.
        text: A table's columns of text.
        id: A table's column of ids, or "" for none.
        encoding: The encoding of its text.
        named: Whether it was asked for by name, and not found in a folder.
        metadata: Fields to lay over the metadata of its documents. An empty mapping clears the remembered ones.
    """

    kind: Kind | None = None
    text: tuple[str, ...] = ()
    id: str | None = None
    encoding: str | None = None
    named: bool = False
    metadata: Mapping[str, Any] | None = None

    def __post_init__(self) -> None:
        check_encoding(self.encoding)
        if self.kind not in (None, *get_args(Kind.__value__)):
            raise InputError(
                f'unknown way "{self.kind}" to read a file; use one of {", ".join(get_args(Kind.__value__))}'
            )

    def over(self, remembered: str | None) -> ReadOptions:
        """Return these options, with the gaps filled from an earlier `as_json`."""
        earlier = json.loads(remembered) if remembered and remembered != "{}" else {}
        gaps = {name: value for name, value in earlier.items() if getattr(self, name) in (None, (), False)}
        return replace(self, **gaps) if gaps else self

    def as_json(self) -> str:
        """Return the options that are set. Equal options give equal text."""
        given = {name: value for name, value in vars(self).items() if value not in (None, (), [], {}, False)}
        return json.dumps(given, sort_keys=True) if given else "{}"
