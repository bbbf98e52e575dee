import pytest


@pytest.fixture(autouse=True)
def caches(tmp_path, monkeypatch):
    """Keeps each test's project caches apart, while the model's graphs stay shared."""
    monkeypatch.setattr("semsearch.projects.caches.cache_root", lambda: tmp_path / "cache")
    return tmp_path / "cache" / "projects"
