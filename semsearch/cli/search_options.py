"""The options that `query` and `grep` share. Those of the search itself are derived from the library's declaration."""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from functools import wraps
from pathlib import Path
from typing import Any

import click

from semsearch.cli import options
from semsearch.cli.hits import View
from semsearch.cli.options import Command
from semsearch.errors import InputError, NotFoundError
from semsearch.search.request import OPTIONS, Option, SearchOptions

_SHORT_FLAGS = {"globs": "-g"}
_TYPES = {"integer": int, "number": float, "text": str, "texts": str}


def search(*, without: Collection[str] = ()) -> Callable[[Command], Command]:
    """Return a parameter for each search option, under the name that `Index.search` takes it by."""
    return options.combined(*(_parameter(option) for option in OPTIONS if option.name not in without))


def view(command: Command) -> Command:
    """Add the options that say how to show hits. They reach the command as one argument, `view`."""

    @click.option("-l", "--files-with-matches", "files_only", is_flag=True, help="List files, each by its best hit.")
    @click.option(
        "-C",
        "--context-lines",
        type=click.IntRange(0),
        default=0,
        metavar="N",
        help="Show this many lines around each hit in a file.",
    )
    @click.option("--vimgrep", is_flag=True, help="Print each hit as path:line:column:text, for editors and fzf.")
    @click.option(
        "--color", type=click.Choice(["auto", "always", "never"]), default="auto", help="When to use colours."
    )
    @options.format
    @options.output
    @wraps(command)
    def gathered(**arguments: Any) -> Any:
        view = View(*(arguments.pop(name) for name in View._fields))
        if view.vimgrep and (view.format != "table" or view.output):
            raise click.UsageError("--vimgrep is a format of its own; leave out --format and -o")
        return command(view=view, **arguments)

    return gathered


def check_query(text: str) -> None:
    """Refuse a query with nothing in it."""
    if not text.strip():
        raise click.UsageError("the query is empty; give some text to search for")


@contextmanager
def suggesting_quotes(text: str | None, paths: Sequence[str]) -> Iterator[None]:
    """Explain the error that comes when a query's later words were taken for paths."""
    try:
        yield
    except (InputError, NotFoundError) as error:
        if text and " " not in text and paths and not Path(paths[0]).exists() and paths[0] in str(error):
            raise InputError(f"{error}, and put a query of several words in quotation marks") from error
        raise


def _parameter(option: Option) -> Callable[[Command], Command]:
    if option.name == "paths":
        return click.argument("paths", nargs=-1, metavar="[PATH]...", type=click.Path(readable=False))
    if option.kind == "filter":
        return options.where
    is_repeated = option.kind == "texts"
    word = (option.name.removesuffix("s") if is_repeated else option.name).replace("_", "-")
    flags = [f"-{word}" if len(word) == 1 else f"--{word}", *_SHORT_FLAGS.get(option.name, "").split()]
    if option.kind == "flag":
        return click.option(*flags, option.name, is_flag=True, help=option.help)
    return click.option(
        *flags,
        option.name,
        type=click.Choice(option.choices) if option.choices else _TYPES[option.kind],
        multiple=is_repeated,
        default=option.default,
        show_default=bool(option.default),
        metavar=option.metavar,
        callback=_checked,
        help=option.help,
    )


def _checked(context: click.Context, parameter: click.Parameter, value: Any) -> Any:
    try:
        SearchOptions(**{str(parameter.name): value})
    except InputError as error:
        raise click.BadParameter(str(error)) from error
    return value
