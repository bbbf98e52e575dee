import os
from pathlib import Path

os.environ.update(HF_HUB_DISABLE_TELEMETRY="1", ORT_DISABLE_TELEMETRY="1", ANONYMIZED_TELEMETRY="False")
os.environ.update(LANGSMITH_TRACING="false", LANGCHAIN_TRACING_V2="false", OTEL_SDK_DISABLED="true")
os.environ.pop("SEMSEARCH_INDEX", None)
os.environ.pop("SEMSEARCH_TOKEN", None)

import pytest
from click.testing import CliRunner
from hypothesis import HealthCheck, settings
from support import SMALL_THRESHOLDS, CountingEncoder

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


@pytest.fixture
def index(tmp_path, counting):
    """An empty index on the default model."""
    with Index.open(tmp_path / "index", create=True, model=counting) as opened:
        yield opened


@pytest.fixture
def bare(tmp_path):
    """An empty index for ready vectors."""
    with Index.open(tmp_path / "bare", create=True) as opened:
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
