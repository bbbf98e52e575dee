"""The options of a search, declared once. The command line, HTTP and MCP derive theirs from this record."""

# ruff: noqa: RUF009  (`_option` makes a dataclass field)

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, get_args

from semsearch.errors import InputError
from semsearch.types import Mode, PathLike

if TYPE_CHECKING:
    from semsearch.filters.tree import Where

MAX_PATTERNS = 10_000

Kind = Literal["integer", "number", "flag", "choice", "text", "texts", "filter"]


class Option(NamedTuple):
    """The declaration of one search option.

    Attributes:
        name: Its name in Python and in JSON.
        default: Its value where none is given. An option that defaults to None also takes None.
        kind: The type of its values.
        help: A sentence that says what it does.
        metavar: The placeholder for its value on the command line.
        minimum: The least number that it takes.
        maximum: The greatest number that it takes.
        choices: The values that it takes, if its kind is "choice".
    """

    name: str
    default: Any
    kind: Kind
    help: str
    metavar: str | None = None
    minimum: float | None = None
    maximum: float | None = None
    choices: tuple[str, ...] = ()


def _option(default: Any, kind: Kind, help: str, **details: Any) -> Any:
    return field(default=default, metadata={"kind": kind, "help": help, **details})


@dataclass(frozen=True, kw_only=True)
class SearchOptions:
    """The options of one search. A value of the wrong type or beyond its limits raises `InputError`."""

    k: int = _option(5, "integer", "How many hits to give.", metavar="N", minimum=1)
    where: Where | None = _option(
        None, "filter", 'Search only documents that match, as in "year>=2020".', metavar="FILTER"
    )
    mode: Mode = _option(
        "auto",
        "choice",
        "Rank by meaning (dense), by words (keyword) or by both (hybrid). auto is dense for short texts, else hybrid.",
        choices=get_args(Mode.__value__),
    )
    rerank: bool = _option(False, "flag", "Refine the order of the best hits with a cross-encoder.")
    reranker: PathLike | None = _option(
        None, "text", "Rerank with this cross-encoder in place of the default one.", metavar="MODEL"
    )
    min_score: float | None = _option(
        None, "number", "Leave out hits with a lower cosine.", metavar="S", minimum=-1, maximum=1
    )
    exact: bool = _option(False, "flag", "Compare with every vector, however large the index.")
    passages: bool = _option(False, "flag", "List passages, of which several may be of one document.")
    paths: PathLike | Sequence[PathLike] = _option((), "texts", "Search only these files and folders.", metavar="PATH")
    globs: str | Sequence[str] = _option(
        (), "texts", "Search only files that match, as in .gitignore. A leading ! excludes.", metavar="GLOB"
    )
    context: int = _option(
        0, "integer", "Widen each hit by this many passages on either side.", metavar="N", minimum=0, maximum=1000
    )
    diversity: float = _option(
        0.0,
        "number",
        "Favour hits unlike those above them, from 0 (not at all) to 1.",
        metavar="D",
        minimum=0,
        maximum=1,
    )
    offset: int = _option(0, "integer", "Skip this many hits, to get a later page.", metavar="N", minimum=0)

    def __post_init__(self) -> None:
        for option in OPTIONS:
            value = getattr(self, option.name)
            if value is not option.default:
                object.__setattr__(self, option.name, _CHECKS[option.kind](option, value))

    @property
    def reranks(self) -> bool:
        """Return whether a cross-encoder is asked for. Naming one is enough."""
        return self.rerank or self.reranker is not None


OPTIONS = tuple(Option(entry.name, entry.default, **entry.metadata) for entry in fields(SearchOptions))


def options_among(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """Gather the search options from a method's arguments, which spell them out for editors and for `help`."""
    return {option.name: arguments[option.name] for option in OPTIONS}


def _refusal(option: Option, value: object, wanted: str) -> InputError:
    return InputError(f"{option.name} is {value!r:.60}; give {wanted}")


def _number(option: Option, value: Any) -> float:
    is_whole = option.kind == "integer"
    if isinstance(value, Integral if is_whole else Real) and not isinstance(value, bool):
        number: Any = value
        if number >= option.minimum and (option.maximum is None or number <= option.maximum):
            return int(number) if is_whole else float(number)
    limits = f", {option.minimum} or more" if option.maximum is None else f" from {option.minimum} to {option.maximum}"
    raise _refusal(option, value, f"a {'whole ' * is_whole}number{limits}")


def _flag(option: Option, value: Any) -> bool:
    if isinstance(value, bool) or getattr(value, "dtype", None) == "bool" and not value.shape:  # noqa: RUF021
        return bool(value)
    hint = ", and name a model with reranker=" if option.name == "rerank" and isinstance(value, str) else ""
    raise _refusal(option, value, f"True or False{hint}")


def _choice(option: Option, value: Any) -> str:
    if isinstance(value, str) and value in option.choices:
        return value
    raise InputError(f"unknown {option.name} {value!r:.60}; use one of {', '.join(option.choices)}")


def _text(option: Option, value: Any) -> str:
    text = os.fspath(value) if isinstance(value, os.PathLike) else value
    if isinstance(text, str) and text.strip() and "\0" not in text:
        return text
    raise _refusal(option, value, "a string that is not blank")


def _texts(option: Option, value: Any) -> tuple[str, ...]:
    if value is None:
        return ()
    listed = list(value) if isinstance(value, Iterable) and not isinstance(value, str | bytes) else [value]
    if len(listed) > MAX_PATTERNS:
        raise InputError(f"{option.name} has {len(listed):,} entries; give at most {MAX_PATTERNS:,}")
    return tuple(_text(option, entry) for entry in listed)


_CHECKS: dict[Kind, Callable[[Option, Any], Any]] = {
    "integer": _number,
    "number": _number,
    "flag": _flag,
    "choice": _choice,
    "text": _text,
    "texts": _texts,
    "filter": lambda option, value: value,  # checked as it is parsed
}
