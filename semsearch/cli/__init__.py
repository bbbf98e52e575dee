"""The command line. Commands import the library inside their bodies, which keeps `--help` instant."""

import os
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import click

from semsearch.cli import (
    analysing,
    documents,
    encoding,
    evaluating,
    grepping,
    indexing,
    maintenance,
    searching,
    serving,
    training,
)
from semsearch.cli.output import note, printable, sentence
from semsearch.errors import SemsearchError, SemsearchWarning

_INTERRUPTED = 130


@contextmanager
def _warnings_as_notes() -> Iterator[None]:
    """Print each of the library's warnings once, as a sentence with no file and line of code."""
    show_other, shown = warnings.showwarning, set[str]()

    def show(message: Warning | str, category: type[Warning], *place: Any, **details: Any) -> None:
        if not issubclass(category, SemsearchWarning):
            show_other(message, category, *place, **details)
        elif str(message) not in shown:
            shown.add(str(message))
            note(sentence(str(message)))

    with warnings.catch_warnings(action="default", category=SemsearchWarning):
        warnings.showwarning = show
        yield


class _Commands(click.Group):
    """Lists the commands in the order of their use, and turns the library's errors into messages."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            with _warnings_as_notes():
                return super().invoke(ctx)
        except BrokenPipeError:  # the reader, such as `head`, has all that it wants
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            return None
        except (SemsearchError, OSError) as error:
            raise click.ClickException(printable(str(error))) from error
        except KeyboardInterrupt:
            click.echo("Interrupted. Finished work is kept; run the same command to carry on.", err=True)
            ctx.exit(_INTERRUPTED)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(package_name="semsearch")
def main() -> None:
    """Search text by meaning.

    \b
    Example:
      semsearch grep "where are failed requests retried?" src/
      semsearch index corpus.txt
      semsearch query "A man is eating pasta."
    """


for _command in (
    grepping.grep,
    indexing.index,
    searching.query,
    documents.list_documents,
    documents.get,
    documents.fields,
    documents.update,
    documents.delete,
    documents.export,
    maintenance.info,
    maintenance.check,
    maintenance.compact,
    maintenance.copy,
    grepping.cache,
    encoding.reindex,
    encoding.embed,
    analysing.cluster,
    analysing.duplicates,
    evaluating.evaluate,
    training.train,
    serving.serve,
    serving.mcp,
):
    main.add_command(_command)
