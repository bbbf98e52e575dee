import json
import pickle
import shutil
import socket

import numpy as np
import pytest
from support import CORPUS, MINILM, run_python, start_python

from semsearch import Encoder, SemsearchError
from semsearch.encoding.model.hub import locate


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(locate(MINILM).folder, tmp_path / "model")


def edit(file, **changes):
    file.write_text(json.dumps(json.loads(file.read_text()) | changes))


def test_the_fingerprint_recipe_is_stable(encoder):
    """Indexes store it, so a new recipe would lock users out of them."""
    assert encoder.model.fingerprint == "1e56a3380e754f5f5e76851161338f20"


def test_a_copied_folder_is_the_same_model_until_it_is_edited(folder, encoder):
    assert Encoder.load(folder).model.fingerprint == encoder.model.fingerprint
    edit(folder / "1_Pooling/config.json", pooling_mode_mean_tokens=False, pooling_mode_cls_token=True)
    assert Encoder.load(folder).model.fingerprint != encoder.model.fingerprint


@pytest.mark.parametrize("change", [{"model_type": "brand-new"}, {"position_embedding_type": "alibi"}])
def test_code_in_a_folder_is_never_run(folder, change):
    edit(folder / "config.json", auto_map={"AutoModel": "custom.Model"}, **change)
    with pytest.raises(SemsearchError, match="never runs"):
        Encoder.load(folder)


def test_code_is_not_needed_for_a_built_in_architecture(folder, encoder):
    edit(folder / "config.json", auto_map={"AutoModel": "custom.Model"})
    (folder / "custom.py").write_text("raise SystemExit")
    np.testing.assert_array_equal(Encoder.load(folder).encode("text"), encoder.encode("text"))


def test_a_pickle_is_never_run(folder, tmp_path):
    class Trap:
        def __reduce__(self):
            return open, (str(tmp_path / "ran"), "w")

    (folder / "model.safetensors").unlink()
    (folder / "pytorch_model.bin").write_bytes(pickle.dumps(Trap(), protocol=2))
    with pytest.raises(SemsearchError, match="cannot load"):
        Encoder.load(folder).encode(["text"])
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("file", ["model.safetensors", "config.json", "tokenizer.json", "modules.json"])
def test_a_truncated_file_gets_a_clear_error(folder, file):
    (folder / file).write_bytes((folder / file).read_bytes()[:100])
    with pytest.raises(SemsearchError, match="again"):
        Encoder.load(folder).encode(["text"])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"model": "./no/such/folder"}, "no model folder"),
        ({"precision": "int4"}, "unknown precision"),
        ({"device": "gpu"}, "unknown device"),
        ({"device": "cuda:99"}, "no device"),
    ],
)
def test_bad_choices(options, message):
    with pytest.raises(SemsearchError, match=message):
        Encoder.load(**options).encode(["text"])


LOAD = """
    from semsearch import Encoder, SemsearchError
    try:
        Encoder.load("no-such-model")
    except SemsearchError as error:
        print(error)
"""


def test_no_network_gets_one_message(tmp_path):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        hub = {"HF_ENDPOINT": f"http://127.0.0.1:{closed.getsockname()[1]}", "HF_HUB_CACHE": str(tmp_path)}
        assert "connect to the network once" in run_python(LOAD, env=hub)


def test_an_unknown_model_gets_one_message(tmp_path):
    hub_with_no_models = """
        from http.server import HTTPServer, SimpleHTTPRequestHandler
        server = HTTPServer(("127.0.0.1", 0), SimpleHTTPRequestHandler)
        print(server.server_port, flush=True)
        server.serve_forever()
    """
    with start_python(hub_with_no_models, cwd=tmp_path) as server:
        try:
            hub = {"HF_ENDPOINT": f"http://127.0.0.1:{int(server.stdout.readline())}", "HF_HUB_CACHE": str(tmp_path)}
            assert 'unknown model "no-such-model"' in run_python(LOAD, env=hub)
        finally:
            server.kill()


def test_a_missing_extra_names_its_install_command():
    script = """
        sys.modules["torch"] = None
        from semsearch import Encoder, SemsearchError
        try:
            Encoder.load(device="cuda").encode(["text"])
        except SemsearchError as error:
            print(error)
    """
    assert 'pip install ".[torch]"' in run_python(script)


def test_concurrent_starts_share_one_graph(tmp_path, encoder):
    script = "from semsearch import Encoder; print(Encoder.load().encode('text')[0])"
    processes = [start_python(script, env={"SEMSEARCH_CACHE": str(tmp_path)}) for _ in range(3)]
    firsts = [float(process.communicate()[0]) for process in processes]
    assert firsts == pytest.approx([encoder.encode("text")[0]] * 3, abs=1e-6)
    assert len(list(tmp_path.glob("*/graph.onnx"))) == 1


def test_a_forked_child_encodes_and_searches(tmp_path):
    script = """
        import multiprocessing
        index = Index.open(sys.argv[1], create=True)
        index.sync(CORPUS)
        def best(query):
            index.add([f"Note on {query}", "Another one"])
            return index.search(query)[0].text
        best("dogs")
        with multiprocessing.get_context("fork").Pool(2) as pool:
            print(pool.map(best, ["volcanoes", "chess"]))
    """
    assert run_python(script, tmp_path / "index") == "['Note on volcanoes', 'Note on chess']\n"


def test_with_the_model_cached_nothing_connects_and_torch_stays_out(tmp_path, encoder):
    script = """
        os.environ.pop("CI", None)
        def watch(event, arguments):
            if event in ("socket.connect", "socket.getaddrinfo", "socket.sendto"):
                os._exit(3)
            if event == "import" and arguments[0] == "onnxruntime" and os.getenv("ORT_DISABLE_TELEMETRY") != "1":
                os._exit(4)
        sys.addaudithook(watch)
        from semsearch.cli import main
        for command in (["index", sys.argv[1]], ["query", "pasta"]):
            main(command, standalone_mode=False)
        assert "onnxruntime" in sys.modules
        assert not {"torch", "transformers"} & set(sys.modules)
    """
    assert "spaghetti" in run_python(script, CORPUS, cwd=tmp_path, env={"ORT_DISABLE_TELEMETRY": "0"})
