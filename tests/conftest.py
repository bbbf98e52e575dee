import os
import uuid
from contextlib import nullcontext
from pathlib import Path

os.environ.update(HF_HUB_DISABLE_TELEMETRY="1", ORT_DISABLE_TELEMETRY="1", ANONYMIZED_TELEMETRY="False")
os.environ.update(LANGSMITH_TRACING="false", LANGCHAIN_TRACING_V2="false", OTEL_SDK_DISABLED="true")
# The reference libraries download models too, and a timeout of many days overflows their client.
os.environ["HF_HUB_ETAG_TIMEOUT"] = str(min(int(os.environ.get("HF_HUB_ETAG_TIMEOUT", 10)), 86_400))
if "PYTEST_XDIST_WORKER" in os.environ:  # torch's threads spin, and crawl when another worker has their core
    os.environ["OMP_NUM_THREADS"] = "1"
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # or each of the many processes would compile the package anew
os.environ.pop("SEMSEARCH_INDEX", None)
os.environ.pop("SEMSEARCH_TOKEN", None)
os.environ.pop("MILVUS_TOKEN", None)

import pytest
from click.testing import CliRunner
from hypothesis import HealthCheck, settings
from support import SMALL_THRESHOLDS, CountingEncoder, milvus_lite

from semsearch import Encoder, Index
from semsearch.cli import main

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, suppress_health_check=HealthCheck)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    if "SEMSEARCH_DATA" not in os.environ:
        pytest.skip("SEMSEARCH_DATA is not set")
    return Path(os.environ["SEMSEARCH_DATA"]).resolve()


@pytest.fixture(scope="session")
def encoder():
    return Encoder.load()


@pytest.fixture
def counting(encoder):
    return CountingEncoder(encoder)


@pytest.fixture(scope="session")
def milvus(tmp_path_factory):
    """Gives the address of a collection that does not exist yet."""
    real = os.environ.get("SEMSEARCH_MILVUS")  # a server's address, in place of Milvus Lite
    with nullcontext((None, real)) if real else milvus_lite(tmp_path_factory.mktemp("milvus")) as (_, server):
        yield lambda: f"{server}/test_{uuid.uuid4().hex}"


@pytest.fixture
def place(tmp_path):
    """Gives the location of a new index. The contract's tests put it in each kind of store."""
    return lambda name: tmp_path / name


@pytest.fixture
def index(place, counting):
    """An empty index on the default model."""
    with Index.open(place("index"), create=True, model=counting) as opened:
        yield opened


@pytest.fixture
def bare(place):
    """An empty index for ready vectors."""
    with Index.open(place("bare"), create=True) as opened:
        yield opened


@pytest.fixture
def small_thresholds(monkeypatch):
    for name, value in SMALL_THRESHOLDS.items():
        monkeypatch.setattr(name, value)


@pytest.fixture
def cli(tmp_path, monkeypatch):
    """Runs a command in a folder of its own, and checks its exit code."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, code=0, input=None):
        result = CliRunner().invoke(main, list(map(str, arguments)), input=input, catch_exceptions=False)
        assert result.exit_code == code, result.output
        return result

    return run
