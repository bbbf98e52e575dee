"""Writes docs/reference.md from the docstrings of all that `semsearch` exports. `make reference` runs it."""

import inspect
import re
import textwrap
from pathlib import Path

import semsearch

PAGE = Path(__file__).resolve().parents[1] / "docs" / "reference.md"
INTRODUCTION = """\
# Reference

Everything here imports from `semsearch`. `make reference` writes this page from the docstrings, and the tests run its
examples. In those, `index` holds `Document("A cheetah runs.", "7", {"kind": "animal"})` and
`Document("Stocks fell.", "9", {"kind": "news"})`, and `corpus.txt` is `examples/corpus.txt`.
"""
_SECTION = re.compile(r"^(Args|Attributes|Returns|Raises|Example):\n((?:(?: {4}.*)?\n)*)", re.M)


def public_objects():
    """Yield the name of each exported class and function, and of each class's methods, with the object."""
    for name in semsearch.__all__:
        exported = getattr(semsearch, name)
        yield name, exported
        names = [method for method in vars(exported) if not method.startswith("_")] if inspect.isclass(exported) else []
        members = (getattr(exported, method) for method in names)
        methods = [member for member in members if inspect.isfunction(member) or inspect.ismethod(member)]
        for method in sorted(methods, key=lambda method: method.__code__.co_firstlineno):
            yield f"{name}.{method.__name__}", method


def parameters_of(function):
    return [parameter for parameter in inspect.signature(function).parameters.values() if parameter.name != "self"]


def render():
    return "\n".join([INTRODUCTION, *(_entry(name, exported) for name, exported in public_objects())])


def _entry(name, exported):
    heading = f"{'###' if '.' in name else '##'} {name}\n\n"
    if inspect.isroutine(exported):
        bare = [parameter.replace(annotation=parameter.empty) for parameter in parameters_of(exported)]
        heading += f"`{name}{inspect.Signature(bare)}`\n\n"
    return heading + _SECTION.sub(_section, inspect.getdoc(exported) + "\n").rstrip() + "\n"


def _section(match):
    title, body = match[1], textwrap.dedent(match[2]).strip()
    if title == "Example":
        return f"```pycon\n{body}\n```\n\n"
    if title == "Returns":
        return f"**Returns:** {' '.join(body.split())}\n\n"
    entries = (" ".join(entry.split()).partition(": ") for entry in re.split(r"\n(?=\S)", body))
    rows = "".join(f"| `{name}` | {meaning.replace('|', chr(92) + '|')} |\n" for name, _, meaning in entries)
    columns = {"Args": "Parameter | Meaning", "Attributes": "Attribute | Meaning", "Raises": "Error | When"}[title]
    return f"| {columns} |\n|---|---|\n{rows}\n"


if __name__ == "__main__":
    PAGE.write_text(render(), encoding="utf-8")
