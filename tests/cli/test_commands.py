import csv
import io
import json
import os
import pty
import signal
import subprocess
import sys
import time
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from support import CORPUS, E5, NLI_BERT, run_python, write_lines

from semsearch import Document, Index, SemsearchError
from semsearch.cli import main

RECORDS = [
    {"id": "pasta", "text": "A man is eating spaghetti.", "year": 2019},
    {"id": "bread", "text": "A baker shapes a loaf.", "year": 2021},
    {"id": "trap", "text": "=cmd|'/c calc'!A1 \x1b[31m [bold]red[/bold]", "year": 2022},
]


@pytest.fixture
def filled(cli):
    cli("index", write_lines(Path("records.jsonl"), map(json.dumps, RECORDS)))
    return cli


def as_json(cli, *arguments):
    return json.loads(cli(*arguments, "--format", "json").stdout)


def test_the_published_examples(cli, data):
    examples = json.loads((data / "sbert-examples.json").read_text())
    cli("index", write_lines(Path("corpus.txt"), examples["corpus"]), "--model", NLI_BERT)
    for query, published in examples["top5"].items():
        hits = as_json(cli, "query", query)
        assert [hit["text"] for hit in hits] == [hit["text"] for hit in published]
        assert [hit["score"] for hit in hits] == pytest.approx([hit["score"] for hit in published], abs=0.00015)


def test_index_sums_up_in_one_line_and_encodes_nothing_twice(cli):
    first, second = cli("index", CORPUS), cli("index", CORPUS)
    assert (first.stdout, first.stderr.count("\n")) == ("", 1)
    assert "24 added; encoded 24 passages" in first.stderr
    assert "24 unchanged; encoded 0 passages" in second.stderr
    assert "1 repeated" in cli("index", "-", input="From a pipe.\nFrom a pipe.\n").stderr
    assert as_json(cli, "info")["documents"] == 25


def test_no_hits_for_a_phrase_say_why(filled):
    assert "quotation marks" in filled("query", 'pasta "with zebras"', "--mode", "hybrid").stderr
    assert filled("query", "zebras", "--mode", "keyword").stderr == "No hits.\n"
    assert "quotation marks" in filled("query", '"striped zebras"', "--mode", "hybrid").stderr
    assert filled("query", '"striped zebras"', "--min-score", "0.99").stderr == "No hits.\n"


def test_query(filled):
    assert [hit["id"] for hit in as_json(filled, "query", "pasta", "-k", 2)] == ["pasta", "bread"]
    assert as_json(filled, "query", "pasta", "--where", "year>=2020", "--exact")[0]["metadata"] == {"year": 2021}
    assert as_json(filled, "query", "pasta", "--min-score", 0.99) == []
    assert as_json(filled, "query", "--like", "pasta")[0]["id"] == "bread"
    answers = as_json(filled, "query", "--file", write_lines(Path("queries.txt"), ["noodles", "bakery"]))
    assert [(answer["query"], answer["hits"][0]["id"]) for answer in answers] == [
        ("noodles", "pasta"),
        ("bakery", "bread"),
    ]


def test_list_get_delete_export_and_upkeep(filled):
    assert [row["id"] for row in as_json(filled, "list", "--offset", 1, "--limit", 1)] == ["bread"]
    assert as_json(filled, "get", "bread")["text"] == "A baker shapes a loaf."
    filled("delete", "pasta", "nothing", code=1)
    assert "Deleted 1 document" in filled("delete", "--where", "year>2021").stderr
    filled("compact")
    filled("reindex", "--model", E5)
    assert "is sound, with 2 documents" in filled("check").stderr
    filled("export", "-o", "all.jsonl")
    filled("index", "all.jsonl", "--index", "copy")
    filled("index", "-", "--index", "piped", input=filled("export").stdout)
    for other in ("indexes/copy", "piped"):
        assert as_json(filled, "list", "--index", other) == as_json(filled, "list")
    assert as_json(filled, "info")["model"] == E5


def test_text_stays_text_in_a_terminal_and_a_spreadsheet(filled):
    for format in ("table", "json", "jsonl"):
        assert "\x1b" not in filled("list", "--format", format).stdout
    rows = list(csv.DictReader(io.StringIO(filled("list", "--format", "csv").stdout)))
    assert rows[2]["text"].startswith("'=cmd")
    shown = on_a_terminal("list")
    assert "[bold]red[/bold]" in shown
    assert "\x1b[31m" not in shown


def test_embed_writes_a_row_for_each_text(cli, encoder):
    texts = ["One.", "Two.", "One."]
    cli("embed", write_lines(Path("texts.txt"), texts), "-o", "vectors.npy")
    np.testing.assert_allclose(np.load("vectors.npy"), encoder.encode(texts), atol=1e-6)


@pytest.mark.parametrize(
    ("arguments", "code", "message"),
    [
        (["query", "pasta"], 1, 'no index at "indexes/default"'),
        (["query", " "], 2, "the query is empty"),
        (["query", "pasta", "-k", "0"], 2, "k is 0"),
        (["query", "pasta", "--where", "year"], 2, "write it like year>=2020"),
        (["index", "missing.txt"], 1, 'cannot read "missing.txt"'),
        (["index", CORPUS, "--model", "./missing"], 1, 'no model folder "./missing"'),
        (["embed", CORPUS, "-o", "no/folder.npy"], 1, "cannot write"),
        (["delete"], 2, "give the ids"),
    ],
)
def test_a_failure_is_one_message_and_creates_nothing(cli, arguments, code, message):
    result = cli(*arguments, code=code)
    assert message in result.stderr
    assert (result.stdout, list(Path().iterdir())) == ("", [])


def on_a_terminal(*arguments):
    ours, theirs = pty.openpty()
    environment = os.environ | {"TERM": "xterm", "COLUMNS": "120"}
    command = [sys.executable, "-m", "semsearch", *arguments]
    shown = b""
    with subprocess.Popen(command, stdout=theirs, stderr=theirs, env=environment), suppress(OSError):
        os.close(theirs)
        while chunk := os.read(ours, 4096):
            shown += chunk
    os.close(ours)
    return shown.decode()


def test_ctrl_c_keeps_finished_work_and_a_terminal_gets_a_bar(cli):
    file = write_lines(Path("many.txt"), (f"Line {number}" for number in range(16_000)))
    heed = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)  # a shell's background job inherits ignoring it
    command = [sys.executable, "-m", "semsearch", "index", file]
    with subprocess.Popen(command, stderr=subprocess.PIPE, preexec_fn=heed) as process:
        while process.poll() is None and not stored_so_far():
            time.sleep(0.02)
        process.send_signal(signal.SIGINT)
        assert b"carry on" in process.stderr.read()
    kept = stored_so_far()
    assert 0 < kept < 16_000
    shown = on_a_terminal("index", file)
    assert "/s" in shown
    assert f"encoded {16_000 - kept:,} passages" in shown


def stored_so_far():
    with suppress(SemsearchError), Index.open("indexes/default") as index:
        return len(index)


def commands(group, path=()):
    for name, command in getattr(group, "commands", {}).items():
        yield (*path, name)
        yield from commands(command, (*path, name))


@pytest.mark.parametrize("command", list(commands(main)), ids=" ".join)
def test_every_help_has_an_example(cli, command):
    assert f"  semsearch {' '.join(command)}" in cli(*command, "--help").stdout.partition("Example")[2]


def test_help_loads_nothing_heavy():
    script = "import sys, semsearch.cli; print({'numpy', 'faiss', 'sqlite3', 'rich'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"


def test_a_closed_pipe_is_no_error(filled):
    script = """
        reader, writer = os.pipe()
        os.close(reader)
        listing = subprocess.run([sys.executable, "-m", "semsearch", "list"], stdout=writer, stderr=-1, text=True)
        print(listing.returncode, repr(listing.stderr))
    """
    assert run_python(script) == "0 ''\n"


def test_shell_completion(cli):
    Index.open("indexes/notes", create=True).close()
    for words, offered in (("qu", "query"), ("query --mode h", "hybrid"), ("info --index n", "notes")):
        asked = {"COMP_WORDS": f"semsearch {words}", "COMP_CWORD": str(len(words.split()))}
        result = CliRunner().invoke(main, prog_name="semsearch", env=asked | {"_SEMSEARCH_COMPLETE": "bash_complete"})
        assert result.stdout == f"plain,{offered}\n"


def test_a_long_list_keeps_a_column_that_starts_empty(cli):
    with Index.open("indexes/default", create=True) as index:
        index.add([*map(str, range(1500)), Document("The last.", metadata={"late": True})], [[1, 0]] * 1501)
    lines = cli("list").stdout.splitlines()
    assert (len(lines), lines[-1].endswith('{"late": true}')) == (1502, True)
