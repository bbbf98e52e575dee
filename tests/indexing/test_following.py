"""An index remembers its paths, and follows them when they move."""

import shutil
import time
from pathlib import Path

import pytest
from support import write_files

from semsearch import Index, SemsearchError

FILES = {
    "docs/cats.md": "Cats purr when they are content.",
    "docs/dogs.md": "Dogs bark at the postman.",
    "docs/bees.md": "Bees make honey.",
    "lines.txt": "Snow fell.\nRain fell.\n",
}


def texts(index):
    return sorted(document.text for document in index.documents())


@pytest.fixture
def project(tmp_path, counting):
    root = write_files(tmp_path / "project", FILES)
    time.sleep(0.05)  # a file changed this very moment is always read again
    with Index.open(root / "indexes/default", create=True, model=counting) as index:
        index.sync([root / "docs", root / "lines.txt"])
        index.update(str(root / "docs/bees.md"), metadata={"starred": True})
    counting.passages.clear()
    return root


@pytest.mark.parametrize("move", [shutil.move, shutil.copytree])
@pytest.mark.parametrize("paths", [None, ["docs", "lines.txt"]])
def test_an_index_follows_a_project_that_is_renamed_or_copied(project, counting, monkeypatch, move, paths):
    moved = Path(move(project, project.with_name("renamed")))
    write_files(moved, {"docs/cats.md": "Cats hiss when they are cross.", "lines.txt": "Snow fell.\n"})
    (moved / "docs/dogs.md").unlink()
    monkeypatch.chdir(moved)
    with Index.open("indexes/default", model=counting) as index:
        report = index.sync(paths)
        assert texts(index) == ["Bees make honey.", "Cats hiss when they are cross.", "Snow fell."]
        assert (counting.passages, report.missing_sources) == (["Cats hiss when they are cross."], [])
        [hit] = index.search("honey", where="starred=true")
        assert hit.id == hit.path == str(moved / "docs/bees.md")
        assert index.check() == []


def test_hits_show_the_new_paths_before_any_sync(project):
    moved = project.rename(project.with_name("renamed"))
    with Index.open(moved / "indexes/default") as index:
        assert [(hit.path, hit.stale) for hit in index.search("snow", 1)] == [(str(moved / "lines.txt"), None)]


def test_an_index_that_records_no_home_follows_too(project):
    with Index.open(project / "indexes/default") as index:
        index._store.update_settings({"home": None, "roots": None})
    moved = project.rename(project.with_name("renamed"))
    (moved / "docs/dogs.md").unlink()
    with Index.open(moved / "indexes/default") as index:
        report = index.sync(moved / "docs")
        assert (report.added, report.removed, report.encoded, len(index)) == (0, 1, 0, 4)


def test_an_index_that_moves_alone_keeps_its_sources(project, tmp_path):
    other = write_files(tmp_path / "other", {"docs/cats.md": "Another project's page.", "indexes/README.md": ""})
    with Index.open(shutil.move(project / "indexes/default", other / "indexes")) as index:
        assert (index.sync().unchanged, sorted(index.sources())) == (5, sorted(str(project / name) for name in FILES))


@pytest.mark.parametrize("target", ["", "/cats.md"])
@pytest.mark.parametrize("by_name", [True, False])
def test_a_retargeted_link_lets_go_of_what_it_led_to(index, counting, tmp_path, target, by_name):
    write_files(tmp_path, {"v1/cats.md": "Cats purr.", "v1/bees.md": "Bees hum."})
    write_files(tmp_path, {"v2/cats.md": "Cats hiss.", "v2/bees.md": "Bees hum."})
    link = tmp_path / f"current{Path(target).suffix}"
    link.symlink_to(f"v1{target}")
    index.sync(link)
    link.unlink()
    link.symlink_to(f"v2{target}")
    counting.passages.clear()
    index.sync(link if by_name else None)
    assert (texts(index), counting.passages) == (["Bees hum.", "Cats hiss."][bool(target) :], ["Cats hiss."])
    assert index.sync().removed == 0 and len(index) == 2 - bool(target)


def test_a_folder_given_by_its_own_name_outlasts_a_link_to_it(index, tmp_path):
    write_files(tmp_path, {"v1/cats.md": "Cats purr.", "v2/cats.md": "Cats hiss."})
    (tmp_path / "current").symlink_to("v1")
    index.sync([tmp_path / "v1", tmp_path / "current"])
    (tmp_path / "current").unlink()
    (tmp_path / "current").symlink_to("v2")
    index.sync()
    assert texts(index) == ["Cats hiss.", "Cats purr."]


def test_with_no_path_a_sync_repeats_the_patterns_and_tags_that_it_was_given(index, tmp_path):
    with pytest.raises(SemsearchError, match="remembers no files"):
        index.sync()
    write_files(tmp_path, FILES | {"docs/drafts/plan.md": "A secret plan."})
    index.sync(tmp_path / "docs", exclude="drafts/", metadata={"team": "zoo"})
    write_files(tmp_path, {"docs/owls.md": "Owls hoot.", "docs/drafts/more.md": "Another plan."})
    assert index.sync().added == 1
    assert len(index) == len(list(index.documents(where="team=zoo"))) == 4


def test_any_sync_names_the_sources_that_are_gone_and_only_prune_removes_them(index, tmp_path):
    write_files(tmp_path, FILES | {"other.txt": "Wind blew.\n"})
    index.sync([tmp_path / "docs", tmp_path / "lines.txt"])
    shutil.rmtree(tmp_path / "docs")
    (tmp_path / "lines.txt").unlink()
    gone = [str(tmp_path / "docs"), str(tmp_path / "lines.txt")]
    assert index.sync(tmp_path / "other.txt").missing_sources == index.sync().missing_sources == gone
    assert (len(index), index.sync(prune=True).removed, index.sync().missing_sources) == (6, 5, [])
