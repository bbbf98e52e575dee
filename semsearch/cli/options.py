"""Options that several commands share."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

from semsearch.errors import InputError

Command = TypeVar("Command", bound=Callable[..., Any])


def _index_path(context: click.Context, parameter: click.Parameter, value: str) -> Path:
    if not value.strip():
        raise click.BadParameter("it is empty; give a name or a path")
    is_bare_name = Path(value).name == value and value not in ("..", "~")
    return Path("indexes", value) if is_bare_name else Path(value)


def _filter(context: click.Context, parameter: click.Parameter, expressions: tuple[str, ...]) -> Any:
    if not expressions:
        return None
    from semsearch.expressions import parse_expressions
    from semsearch.filters import parse_filter

    try:
        where = parse_expressions(expressions)
        parse_filter(where)
    except InputError as error:
        raise click.BadParameter(str(error)) from error
    return where


index = click.option(
    "--index",
    "path",
    default="default",
    envvar="SEMSEARCH_INDEX",
    show_envvar=True,
    show_default=True,
    metavar="NAME|PATH",
    callback=_index_path,
    help="The index. A bare name means indexes/NAME.",
)
where = click.option(
    "--where",
    multiple=True,
    metavar="EXPR",
    callback=_filter,
    help="Only documents whose metadata matches, as in year>=2020. All that are given must hold.",
)
format = click.option(
    "--format", type=click.Choice(["table", "json", "jsonl", "csv"]), default="table", help="How to print the result."
)
device = click.option("--device", default="auto", metavar="D", help="auto, cpu, cuda, cuda:N or mps.")
encoding = click.option("--encoding", metavar="NAME", help="For files that are not Unicode, as in windows-1252.")


def model(purpose: str, **settings: Any) -> Callable[[Command], Command]:
    return click.option("--model", metavar="M", help=f"A hub name or a folder. {purpose}", **settings)


def precision(default: str) -> Callable[[Command], Command]:
    return click.option(
        "--precision",
        type=click.Choice(["auto", "float32", "int8"]),
        default=default,
        show_default=True,
        help="auto takes int8 for 2,000 texts or more, where that is faithful and faster.",
    )
