import threading
from collections import defaultdict

import pytest

from semsearch import Encoder, Index


@pytest.fixture
def worker_threads(monkeypatch):
    """The threads in which each slow call of the library ran, by the call's name."""
    threads = defaultdict(set)

    def record(owner, name):
        call = getattr(owner, name)

        def recorded(*arguments, **options):
            threads[name].add(threading.current_thread())
            return call(*arguments, **options)

        monkeypatch.setattr(owner, name, recorded)

    for name in ("add", "search", "delete", "get", "documents"):
        record(Index, name)
    record(Encoder, "encode_whole")
    return threads
