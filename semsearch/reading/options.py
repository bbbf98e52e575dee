"""How a file is to be read."""

import json
from dataclasses import dataclass, replace
from typing import Literal, TypeAlias, get_args

from semsearch.errors import InputError
from semsearch.reading.files import check_encoding

Kind: TypeAlias = Literal["lines", "document", "table"]


@dataclass(frozen=True)
class ReadOptions:
    """How to read a file. What is left unsaid is taken from the last time, or else from the file itself."""

    kind: Kind | None = None
    text: tuple[str, ...] = ()
    id: str | None = None
    encoding: str | None = None
    named: bool = False  # it was asked for by name, not found in a folder

    def __post_init__(self) -> None:
        check_encoding(self.encoding)
        if self.kind not in (None, *get_args(Kind)):
            raise InputError(f'unknown way "{self.kind}" to read a file; use one of {", ".join(get_args(Kind))}')

    def over(self, remembered: str | None) -> "ReadOptions":
        earlier = json.loads(remembered or "{}")
        return replace(self, **{name: earlier[name] for name in earlier if getattr(self, name) in (None, (), False)})

    def as_json(self) -> str:
        return json.dumps({name: value for name, value in vars(self).items() if value not in (None, (), [], False)})
