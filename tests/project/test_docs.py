import re
import shlex
import shutil
import subprocess
import sys

import pytest
from support import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.S)


def test_the_readme_commands_run(cli, tmp_path, monkeypatch):
    monkeypatch.setattr("semsearch.projects.caches._home", lambda: tmp_path / "caches")
    for name in ("examples", "docs"):
        shutil.copytree(ROOT / name, tmp_path / name)
    lines = [line for block in blocks(PAGES[0], "sh") for line in block.splitlines() if line.startswith("semsearch ")]
    outputs = [cli(*shlex.split(line, comments=True)[1:]).stdout for line in lines]
    assert blocks(PAGES[0], "text")[0] in outputs


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "python")], ids=lambda page: page.name)
def test_python_examples_run(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    exec("\n".join(blocks(page, "python")), {})
    assert "A cheetah runs." in capsys.readouterr().out


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\(([\w./-]+)#?([\w-]*)\)", page.read_text()):
        assert (page.parent / target).exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", (page.parent / target).read_text(), re.M)
            assert anchor in [heading.lower().replace(" ", "-") for heading in headings]


def test_the_example_app(tmp_path):
    command = [sys.executable, ROOT / "examples/answer.py", ROOT / "docs", "What happens when the disk is full?"]
    prompt = subprocess.check_output(command, cwd=tmp_path, text=True)
    assert re.search(r"\[\d\] \S+storage.md, lines [\d-]+, Storage", prompt)
    assert "A full disk gives a clear error" in prompt
