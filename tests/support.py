"""Helpers that several test files share."""

import json
import os
import re
import subprocess
import sys
import textwrap
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path

import numpy as np

from semsearch import Document

ROOT = Path(__file__).resolve().parents[1]
CORPUS = ROOT / "examples" / "corpus.txt"
MINILM = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL = "paraphrase-multilingual-MiniLM-L12-v2"
NLI_BERT = "bert-base-nli-mean-tokens"
E5 = "intfloat/e5-small-v2"

# With these, a few dozen rows cross every structure that half a million do.
SMALL_THRESHOLDS = {
    "semsearch.store.local.search.vector.builder.EXACT_ROWS": 40,
    "semsearch.store.local.search.vector.builder.RECENT_ROWS": 8,
    "semsearch.store.local.search.vector.cache.MAX_RECENT_ROWS": 30,
    "semsearch.store.local.search.vector.nearest.FEW_DOCUMENTS": 4,
}


class CountingEncoder:
    """A real encoder that remembers what it was asked to encode."""

    def __init__(self, encoder):
        self.model, self.split, self._encode = encoder.model, encoder.split, encoder.encode
        self.passages = []

    def encode(self, texts, *, role, **options):
        if role == "passage":
            self.passages += texts
        return self._encode(texts, role=role, **options)


def vectors_for(numbers, dimension=32):
    """Each number always gets the same unit vector, in every process."""
    rows = np.array([np.random.default_rng(number).normal(size=dimension) for number in numbers], np.float32)
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)


def add_numbered(index, numbers):
    documents = [Document(f"text {number}", str(number), {"number": number}) for number in numbers]
    return index.add(documents, vectors=vectors_for(numbers))


def assert_found(index, numbers):
    """Counts can be right while rows are lost, so each row is sought by its own vector."""
    numbers = list(numbers)
    hits = index.search_many(vectors_for(numbers), k=1) if numbers else []
    assert [(own[0].id, own[0].text) for own in hits] == [(str(number), f"text {number}") for number in numbers]


def lower_thresholds():
    for name, value in SMALL_THRESHOLDS.items():
        module, _, attribute = name.rpartition(".")
        setattr(import_module(module), attribute, value)


def start_python(script, *arguments, env=None, **options):
    """A process that runs the script, with this module's names, `Index` and `sys` at hand."""
    source = "from support import *\nfrom semsearch import Index\n" + textwrap.dedent(script)
    environment = os.environ | {"PYTHONPATH": os.pathsep.join([str(ROOT / "tests"), str(ROOT)])} | (env or {})
    command = [sys.executable, "-c", source, *map(str, arguments)]
    return subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True, **options)


def run_python(script, *arguments, **options):
    with start_python(script, *arguments, **options) as process:
        try:
            output = process.communicate(timeout=90)[0]
        finally:
            process.kill()
    assert process.returncode == 0
    return output


def folder_bytes(folder):
    return b"".join(file.read_bytes() for file in sorted(folder.iterdir()))


def write_lines(file, lines):
    file.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
    return file


def write_files(root, files):
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return root


def write_beir(folder):
    """The example corpus in BEIR's layout, with four queries that share few words with their answers."""
    texts = CORPUS.read_text().splitlines()
    answers = {
        "eating pasta": "spaghetti",
        "cutting vegetables": "tomatoes",
        "bicycle repair": "cyclist",
        "pizza": "pizza",
    }
    (folder / "qrels").mkdir(parents=True)
    write_lines(folder / "corpus.jsonl", (json.dumps({"_id": f"d{n}", "text": text}) for n, text in enumerate(texts)))
    write_lines(
        folder / "queries.jsonl", (json.dumps({"_id": f"q{n}", "text": text}) for n, text in enumerate(answers))
    )
    rows = [f"q{q}\td{d}\t1" for q, word in enumerate(answers.values()) for d, text in enumerate(texts) if word in text]
    for split in ("train", "test"):
        write_lines(folder / f"qrels/{split}.tsv", ["query-id\tcorpus-id\tscore", *rows])
    return folder


def write_tiny_model(folder, kind):
    """A plain encoder of this architecture, with seeded random weights and a real vocabulary."""
    import torch
    from transformers import AutoConfig, AutoModel, AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained(MINILM, model_max_length=200)
    sizes = {"hidden_size": 48, "num_hidden_layers": 2, "num_attention_heads": 4, "initializer_range": 0.2}
    padding = 1 if kind == "mpnet" else tokenizer.pad_token_id
    torch.manual_seed(0)
    config = AutoConfig.for_model(kind, vocab_size=len(tokenizer), pad_token_id=padding, **sizes)
    AutoModel.from_config(config).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder


@contextmanager
def serving(folder, *flags, env=None):
    """`semsearch serve` on a free loopback port. It must then stop cleanly, having logged nothing."""
    command = [sys.executable, "-m", "semsearch", "serve", "--index", folder, "--port", "0", *flags]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=os.environ | (env or {})) as server:
        try:
            yield re.search(r"http://127\.0\.0\.1:\d+", server.stderr.readline())[0]
            server.terminate()
            logged = server.communicate(timeout=30)[1]
            assert (logged, server.returncode) == ("", 0), logged
        finally:
            server.kill()


@contextmanager
def milvus_lite(folder):
    """A server on a free loopback port: its process, and its address."""
    script = """
        from milvus_lite.adapter.grpc.server import start_server_in_thread
        server, _, port = start_server_in_thread(sys.argv[1], host="127.0.0.1")
        print(port, flush=True)
        server.wait_for_termination()
    """
    with start_python(script, folder) as server:
        try:
            yield server, f"milvus://127.0.0.1:{int(server.stdout.readline())}"
        finally:
            server.kill()
