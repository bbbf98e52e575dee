"""Options that several commands share."""

import json
import logging
import re
from collections.abc import Callable
from functools import reduce, wraps
from pathlib import Path
from typing import Any, get_args

import click

from semsearch.cli.locations import index_names, locate_index
from semsearch.errors import InputError, require_extra
from semsearch.types import Mode, Precision

type Command = Callable[..., Any]

MODES = click.Choice(get_args(Mode.__value__))
FILE = click.Path(dir_okay=False, path_type=Path)


def index_name(context: click.Context, parameter: click.Parameter, name: str | None) -> str | None:
    """Check the name or path of an index, and leave it to the command to locate."""
    if name is not None and not name.strip():
        raise click.BadParameter("it is empty; give a name or a path")
    return name


def index_location(context: click.Context, parameter: click.Parameter, name: str | None) -> str | None:
    """Turn the name or path of an existing index into its location."""
    return index_name(context, parameter, name) and locate_index(str(name))


def field_values(context: click.Context, parameter: click.Parameter, pairs: tuple[str, ...]) -> dict[str, Any] | None:
    """Turn each `FIELD=VALUE`, or JSON object, into metadata. Return None where there is none."""
    metadata: dict[str, Any] = {}
    for pair in pairs:
        name, equals, text = pair.partition("=")
        if isinstance(fields := _typed(pair), dict):
            metadata |= fields
        elif equals and name.strip() and not pair.startswith("{"):
            metadata[name.strip()] = _typed(text.strip())
        else:
            raise click.BadParameter(f'"{pair:.60}" is neither FIELD=VALUE nor a JSON object; write it like team=sales')
    return metadata if pairs else None


def refuse_overwriting(file: str, output: Path | None) -> None:
    """Refuse an output file that is the command's input."""
    if output and output.exists() and Path(file).exists() and output.samefile(file):
        raise click.UsageError(f'"{output}" is the input too; name another output file')


def _typed(text: str) -> Any:
    """Return the value that a text spells in JSON, or else the text. A number such as 3.10 keeps its text."""
    try:
        value = json.loads(text, parse_constant=str)
    except ValueError, RecursionError:
        return text
    return text if isinstance(value, int | float) and json.dumps(value) != text else value


def _dask_client(context: click.Context, parameter: click.Parameter, address: str | None) -> Any:
    if address is None or context.resilient_parsing:
        return None
    require_extra("dask", "a scheduler was given", "distributed")
    from semsearch.encoding.backends.dask import connect

    logging.getLogger("distributed").setLevel(logging.CRITICAL)  # its failures come as errors too
    return context.with_resource(connect(address))


def _complete_index(context: click.Context, parameter: click.Parameter, start: str) -> list[str]:
    return [name for name in index_names() if name.startswith(start)]


def _filter(context: click.Context, parameter: click.Parameter, expressions: tuple[str, ...]) -> Any:
    if not expressions:
        return None
    from semsearch.filters.tree import parse_filter

    where = {"$and": list(expressions)}
    try:
        parse_filter(where)
    except InputError as error:
        raise click.BadParameter(str(error)) from error
    return where


def _plot_path(context: click.Context, parameter: click.Parameter, path: Path | None) -> Path | None:
    if path and not context.resilient_parsing:
        from semsearch.plots import check_plot

        check_plot(path)
    return path


def _table_path(context: click.Context, parameter: click.Parameter, path: Path | None) -> Path | None:
    if path and not context.resilient_parsing:
        from semsearch.writing.tables import check_table_path

        check_table_path(path)
    return path


def _index(callback: Callable[..., str | None]) -> Callable[[Command], Command]:
    return click.option(
        "--index",
        "path",
        default="default",
        envvar="SEMSEARCH_INDEX",
        show_envvar=True,
        show_default=True,
        metavar="NAME|PATH",
        callback=callback,
        shell_complete=_complete_index,
        help="The index. A bare name means the nearest indexes/NAME, and milvus://host:port/collection a server.",
    )


index = _index(index_location)
unlocated_index = _index(index_name)  # for a command that may create it
where = click.option(
    "--where",
    multiple=True,
    metavar="FILTER",
    callback=_filter,
    help='Only documents whose metadata matches, as in "year>=2020". All that are given must hold.',
)
format = click.option(
    "--format", type=click.Choice(["table", "json", "jsonl", "csv"]), default="table", help="How to print the result."
)
output = click.option(
    "-o",
    "--output",
    type=FILE,
    callback=_table_path,
    help="Write a table in place of printing: .csv, .tsv, .xlsx, .parquet, .json or .jsonl.",
)
device = click.option("--device", default="auto", metavar="D", help="auto, cpu, cuda, cuda:N or mps.")
scheduler = click.option(
    "--scheduler", "client", metavar="ADDRESS", callback=_dask_client, help="Encode on this Dask scheduler's workers."
)
encoding = click.option("--encoding", metavar="NAME", help="The character encoding of text files.  [default: detected]")
text_columns = click.option(
    "--text", multiple=True, metavar="COL", help="A table's column of text. Several are joined."
)
id_column = click.option(
    "--id", metavar="COL", help='A table\'s column of ids, or "" for none.  [default: the obvious one]'
)
seed = click.option("--seed", type=click.IntRange(0), default=0, help="The same seed gives the same result.")
models = click.option(
    "--model",
    "models",
    metavar="M",
    multiple=True,
    default=["all-MiniLM-L6-v2"],
    show_default=True,
    help="A hub name, a folder or openai:NAME. Repeat it to compare several.",
)


def combined(*decorators: Callable[[Any], Any]) -> Callable[[Command], Command]:
    """Return one decorator that applies all of these, as if they were stacked in this order."""
    return lambda command: reduce(lambda inner, decorator: decorator(inner), reversed(decorators), command)


def plot(purpose: str) -> Callable[[Command], Command]:
    """Return `--plot`, whose file is checked before any work."""
    return click.option("--plot", type=FILE, callback=_plot_path, help=f"{purpose} A .png or .svg file.")


def pair_columns(third: str, purpose: str, *, labels: bool = False) -> Callable[[Command], Command]:
    """Return the options that name the columns of a table of pairs. They reach the command as one, `columns`."""

    def gather(command: Command) -> Command:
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
    """Return `--model`, with a sentence on what the command does with it."""
    return click.option("--model", metavar="M", help=f"A hub name, a folder or openai:NAME. {purpose}", **settings)


def passage_tokens(purpose: str) -> Callable[[Command], Command]:
    """Return `--passage-tokens`, with a sentence on what the command does with it."""
    return click.option("--passage-tokens", type=int, metavar="N", help=f"The most tokens in a passage. {purpose}")


def precision(default: str) -> Callable[[Command], Command]:
    """Return `--precision`, with the command's own default."""
    return click.option(
        "--precision",
        type=click.Choice(get_args(Precision.__value__)),
        default=default,
        show_default=True,
        help="auto takes int8 for large jobs, where that is faithful and faster.",
    )
