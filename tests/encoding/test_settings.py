"""A folder's settings give sentence-transformers' vectors, or a refusal that names them."""

import hashlib
import json
import shutil
import threading
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest
from sentence_transformers import SentenceTransformer
from sentence_transformers.sentence_transformer import modules
from support import run_python, write_tiny_model

from semsearch import Encoder, Index
from semsearch.encoding.model.files import model_files
from semsearch.errors import ModelError

TEXTS = ["A man is eating pasta.", "The Committee met again on Tuesday and agreed on nothing. " * 8]
MODEL, MODULE = "config_sentence_transformers.json", "sentence_bert_config.json"
PROMPTS = {"prompts": {"query": "Find: ", "document": ""}, "default_prompt_name": "query"}


@pytest.fixture(scope="module")
def bare(tmp_path_factory):
    return write_tiny_model(tmp_path_factory.mktemp("bare"), "bert")


@pytest.fixture(scope="module")
def saved(bare, tmp_path_factory):
    folder = tmp_path_factory.mktemp("saved")
    layers = [modules.Transformer(str(bare)), modules.Pooling(48)]
    SentenceTransformer(modules=layers, device="cpu").save(str(folder), create_model_card=False)
    return folder


@pytest.fixture
def folder(saved, tmp_path):
    return shutil.copytree(saved, tmp_path / "model")


def edit(file, changes):
    file.write_text(json.dumps(json.loads(file.read_text()) | changes))


def add_normalize(folder):
    step = {"idx": 2, "name": "2", "path": "2_Normalize", "type": "sentence_transformers.models.Normalize"}
    (folder / "modules.json").write_text(json.dumps([*json.loads((folder / "modules.json").read_text()), step]))


def assert_agrees(folder):
    ours, theirs = Encoder.load(folder), SentenceTransformer(str(folder), device="cpu")
    for role, encode in [(None, theirs.encode), ("query", theirs.encode_query), ("passage", theirs.encode_document)]:
        np.testing.assert_allclose(ours.encode(TEXTS, role=role, normalize=False), encode(TEXTS), atol=1e-4)
    np.testing.assert_allclose(np.linalg.norm(ours.encode(TEXTS), axis=1), 1, atol=1e-5)


@pytest.mark.parametrize(
    ("file", "changes"),
    [
        (MODEL, {"truncate_dim": 16}),
        (MODEL, {"similarity_fn_name": "dot"}),
        (MODEL, PROMPTS),
        (MODEL, {"prompts": {"search": "Find: "}, "default_prompt_name": "search"}),
        (MODULE, {"query_length": 6, "document_length": 20}),
    ],
)
def test_settings_are_followed(folder, file, changes):
    add_normalize(folder)
    edit(folder / file, changes)
    assert_agrees(folder)


def test_an_older_name_for_the_modules_settings(folder):
    (folder / MODULE).unlink()
    (folder / "sentence_roberta_config.json").write_text('{"max_seq_length": 12}')
    assert_agrees(folder)
    assert "sentence_roberta_config.json" in model_files(folder)


def test_a_bare_causal_model_pools_its_last_token_unless_it_is_for_chat(tmp_path):
    write_tiny_model(tmp_path, "gpt_neox")
    edit(tmp_path / "config.json", {"architectures": ["GPTNeoXForCausalLM"], "auto_map": {"AutoModel": "code.Model"}})
    assert_agrees(tmp_path)
    (tmp_path / "chat_template.jinja").write_text("{{ messages }}")
    with pytest.raises(ModelError, match="chat template"):
        Encoder.load(tmp_path)


@pytest.mark.parametrize(
    ("file", "changes"),
    [
        (MODEL, {"similarity_fn_name": "dot"}),
        (MODEL, {"similarity_fn_name": "manhattan"}),
        (MODULE, {"query_expansion": {"length": 32}}),
        (MODULE, {"processing_kwargs": {"text": {"add_special_tokens": False}}}),
        ("tokenizer_config.json", {"truncation_side": "left"}),
    ],
)
def test_other_settings_are_refused_by_name(folder, file, changes):
    edit(folder / file, changes)
    with pytest.raises(ModelError, match=next(iter(changes))):
        Encoder.load(folder)


def test_an_index_that_was_built_without_a_setting_keeps_its_vectors(folder, tmp_path):
    """Version 0.2 read the edited folder as it is before the edit."""
    edit(folder / MODEL, {"prompts": {"query": "Find: ", "document": "Find: "}})
    with Index.open(tmp_path / "index", create=True, model=folder) as index:
        index.add(TEXTS)
        before = index.search("pasta")
    edit(folder / MODEL, PROMPTS | {"truncate_dim": 16, "similarity_fn_name": "dot"})
    for model in (None, folder):
        with Index.open(tmp_path / "index", model=model) as index:
            assert index.search("pasta") == before


class Hub(BaseHTTPRequestHandler):
    """Serves a folder as Hugging Face serves a repository, and notes the files that are fetched."""

    COMMIT = "a" * 40

    def __init__(self, folder, fetched, *arguments):
        self.files, self.fetched = model_files(folder), fetched
        super().__init__(*arguments)

    def do_HEAD(self):
        name = self.path.partition("/resolve/")[2].partition("/")[2]
        listing = {"id": "test/model", "sha": self.COMMIT, "siblings": [{"rfilename": name} for name in self.files]}
        tree = [{"type": "file", "path": n, "oid": "0", "size": file.stat().st_size} for n, file in self.files.items()]
        body = (
            self.files[name].read_bytes() if name else json.dumps(tree if "/tree/" in self.path else listing).encode()
        )
        self.fetched.add(name)
        self.send_response(200)
        headers = {"X-Repo-Commit": self.COMMIT, "ETag": hashlib.sha1(body).hexdigest(), "Content-Length": len(body)}
        for header, value in headers.items():
            self.send_header(header, value)
        self.end_headers()
        return body

    def do_GET(self):
        self.wfile.write(self.do_HEAD())


def load_from_hub(folder, tmp_path):
    """Return what loading the folder from a hub prints, and the files that it fetched."""
    source = """
        from semsearch import Encoder, SemsearchError
        try:
            print(Encoder.load("test/model").model.dimension)
        except SemsearchError as error:
            print(error)
    """
    fetched = set()
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Hub, folder, fetched)) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,)).start()
        env = {"HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}", "HF_HUB_CACHE": str(tmp_path / "hub")}
        try:
            return run_python(source, env=env | {"SEMSEARCH_CACHE": str(tmp_path / "cache")}), fetched
        finally:
            server.shutdown()


def test_a_refusal_comes_before_the_weights(folder, tmp_path):
    edit(folder / MODEL, {"similarity_fn_name": "dot"})
    output, fetched = load_from_hub(folder, tmp_path)
    assert "similarity_fn_name" in output
    assert MODEL in fetched and "model.safetensors" not in fetched


def test_a_cached_plain_model_needs_no_network_and_a_cached_part_is_not_taken_for_one(bare, folder, tmp_path):
    assert load_from_hub(bare, tmp_path / "plain")[0] == "48\n"
    assert load_from_hub(bare, tmp_path / "plain") == ("48\n", set())
    edit(folder / "1_Pooling/config.json", {"pooling_mode": ["cls", "mean"]})
    load_from_hub(folder, tmp_path / "part")
    next(tmp_path.glob("part/hub/*/snapshots/*/modules.json")).unlink()
    assert load_from_hub(folder, tmp_path / "part")[0] == "96\n"
