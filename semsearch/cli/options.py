"""Options that several commands share."""

import logging
import re
from collections.abc import Callable
from functools import reduce, wraps
from pathlib import Path
from typing import Any

import click

from semsearch._utils.addresses import is_address
from semsearch.errors import InputError, require_extra

type Command = Callable[..., Any]


def index_location(context: click.Context, parameter: click.Parameter, value: str | None) -> str | None:
    if value is None:
        return None
    if not value.strip():
        raise click.BadParameter("it is empty; give a name or a path")
    if is_address(value):
        for name in ("pymilvus", "pymilvus.milvus_client"):  # its failures come as errors too
            logging.getLogger(name).addHandler(logging.NullHandler())
        return value
    is_bare_name = Path(value).name == value and value not in ("..", "~")
    return str(Path("indexes", value) if is_bare_name else Path(value))


def _dask_client(context: click.Context, parameter: click.Parameter, address: str | None) -> Any:
    if address is None or context.resilient_parsing:
        return None
    require_extra("dask", "a scheduler was given", "distributed")
    from semsearch.encoding.backends.dask import connect

    logging.getLogger("distributed").setLevel(logging.CRITICAL)  # its failures come as errors too
    return context.with_resource(connect(address))


def _index_names(context: click.Context, parameter: click.Parameter, start: str) -> list[str]:
    return sorted(path.name for path in Path("indexes").glob("*") if path.is_dir() and path.name.startswith(start))


def _filter(context: click.Context, parameter: click.Parameter, expressions: tuple[str, ...]) -> Any:
    if not expressions:
        return None
    from semsearch.filters.parser import parse_expressions
    from semsearch.filters.tree import parse_filter

    try:
        where = parse_expressions(expressions)
        parse_filter(where)
    except InputError as error:
        raise click.BadParameter(str(error)) from error
    return where


def _plot_path(context: click.Context, parameter: click.Parameter, path: Path | None) -> Path | None:
    if path and not context.resilient_parsing:
        from semsearch.plots import check_plot

        check_plot(path)
    return path


index = click.option(
    "--index",
    "path",
    default="default",
    envvar="SEMSEARCH_INDEX",
    show_envvar=True,
    show_default=True,
    metavar="NAME|PATH",
    callback=index_location,
    shell_complete=_index_names,
    help="The index. A bare name means indexes/NAME, and milvus://host:port/collection a server.",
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
scheduler = click.option(
    "--scheduler", "client", metavar="ADDRESS", callback=_dask_client, help="Encode on this Dask scheduler's workers."
)
encoding = click.option("--encoding", metavar="NAME", help="For files in neither Unicode nor Windows-1252.")
text_columns = click.option(
    "--text",
    multiple=True,
    metavar="COL",
    help="A table's column of text. Several are joined.",
)
MODES = click.Choice(["dense", "keyword", "hybrid"])
seed = click.option("--seed", type=click.IntRange(0), default=0, help="The same seed gives the same result.")
models = click.option(
    "--model",
    "models",
    metavar="M",
    multiple=True,
    default=["all-MiniLM-L6-v2"],
    show_default=True,
    help="A hub name or a folder. Repeat it to compare several.",
)


def combined(*decorators: Callable[[Any], Any]) -> Callable[[Command], Command]:
    return lambda command: reduce(lambda inner, decorator: decorator(inner), reversed(decorators), command)


def plot(purpose: str) -> Callable[[Command], Command]:
    kind = click.Path(dir_okay=False, path_type=Path)
    return click.option("--plot", type=kind, callback=_plot_path, help=f"{purpose} A .png or .svg file.")


def pair_columns(third: str, purpose: str, *, labels: bool = False) -> Callable[[Command], Command]:
    """Options that reach the command as one argument, `columns`."""

    def gather(command: Callable[..., Any]) -> Callable[..., Any]:
        @wraps(command)
        def gathered(first: Any, second: Any, third: Any, encoding: Any, labels: str = "", **others: Any) -> Any:
            from semsearch.reading.pairs import Columns

            return command(
                columns=Columns(first, second, third, re.findall(r"\w+", labels.lower()), encoding), **others
            )

        return gathered

    meanings = click.option("--labels", default="", metavar="A,B,C", help="What the labels 0, 1 and 2 stand for.")
    return combined(
        click.option("--first", metavar="COL", help="The column of first texts, by name or number."),
        click.option("--second", metavar="COL", help="The column of second texts."),
        click.option(third, "third", metavar="COL", help=purpose),
        *[meanings] * labels,
        encoding,
        gather,
    )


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
