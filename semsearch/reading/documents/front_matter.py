"""Turns the YAML or TOML at the top of a Markdown file into metadata."""

import math
import re
from datetime import date, time
from functools import cache
from typing import Any

_FRONT_MATTER = re.compile(r"(---|\+\+\+)[ \t]*\n((?:.*\n)*?)(?:\1|\.\.\.)[ \t]*(?:\n|\Z)")
_MAX_CHARACTERS = 100_000
_MAX_DEPTH = 16
_RESERVED = ("path", "format")  # these describe the file itself


def front_matter(text: str) -> dict[str, Any]:
    """Return the fields of a text's front matter. Raise a ValueError if it is malformed or past the limits."""
    match = _FRONT_MATTER.match(text, 0, _MAX_CHARACTERS)
    # Prose between two rules begins with no field's name.
    if not match or not re.search(r"(?m)^[\w\"'][^\n:=]{0,60}(?::(?:\s|$)|=)", match[2]):
        return {}
    fields = _parse_yaml(match[2]) if match[1] == "---" else _parse_toml(match[2])
    if not isinstance(fields, dict):
        return {}
    fields = {f"front_matter_{name}" if name in _RESERVED else name: value for name, value in _as_json(fields).items()}
    return {name: _iso_date(value) for name, value in fields.items()}


def _iso_date(value: Any) -> Any:
    """Return a value, or its ISO form if it is a date that can be read in only one way."""
    if not (isinstance(value, str) and re.search(r"\b\d{4}\b", value[:60])):
        return value
    from semsearch.reading.tables.dates import ANY_ORDER, parse_date, pick_date

    return pick_date(parse_date(value), ANY_ORDER) or value


def _parse_toml(text: str) -> Any:
    import tomllib

    try:
        return tomllib.loads(text)
    except RecursionError:
        raise _too_deep() from None


def _parse_yaml(text: str) -> Any:
    import yaml

    loader, depth = _yaml_loader(), 0
    try:
        for event in yaml.parse(text, loader):  # aliases can multiply a value without end, and depth ends the stack
            depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
            if isinstance(event, yaml.AliasEvent):
                raise ValueError("it has a YAML alias")
            if depth > _MAX_DEPTH:
                raise _too_deep()
        return yaml.load(text, loader)
    except yaml.YAMLError as error:
        raise ValueError(getattr(error, "problem", None) or error) from None


@cache
def _yaml_loader() -> Any:
    """Return a safe loader that keeps `no`, `3.10`, `012` and `12:30` as the text that was typed."""
    import yaml

    loader: Any = type("Loader", (getattr(yaml, "CSafeLoader", yaml.SafeLoader),), {})
    for tag in ("bool", "int", "float", "timestamp", "binary", "value"):
        loader.add_constructor(f"tag:yaml.org,2002:{tag}", lambda self, node: _scalar(self.construct_scalar(node)))
    return loader


def _scalar(text: str) -> Any:
    if text.lower() in ("true", "false"):
        return text.lower() == "true"
    if not re.fullmatch(r"-?\d{1,15}(\.\d{1,15})?", text):
        return text
    number = float(text) if "." in text else int(text)
    return number if str(number) == text else text


def _as_json(value: Any, depth: int = 0) -> Any:
    if depth > _MAX_DEPTH:
        raise _too_deep()
    match value:
        case dict():
            return {str(name): _as_json(item, depth + 1) for name, item in value.items() if item is not None}
        case list() | tuple() | set():
            return [_as_json(item, depth + 1) for item in value]
        case date() | time():
            return value.isoformat()
        case float() if not math.isfinite(value):
            return str(value)
    return value


def _too_deep() -> ValueError:
    return ValueError(f"it is nested more than {_MAX_DEPTH} deep")
