"""The package as users get it: outside the checkout, with the base dependencies alone."""

import shutil
import subprocess
import sys

from support import CORPUS, ROOT


def test_a_wheel_and_a_git_url_both_run_the_main_job(tmp_path):
    def run(*command, cwd=tmp_path):
        done = subprocess.run(list(map(str, command)), cwd=cwd, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    source, programs = tmp_path / "source", tmp_path / "venv/bin"
    shutil.copytree(ROOT / "semsearch", source / "semsearch")
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(ROOT / name, source)
    author = "-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"
    for step in (["init"], ["add", "."], [*author, "commit", "-m", "Add the package"]):
        run("git", *step, cwd=source)
    run(sys.executable, "-m", "venv", "venv")
    run(programs / "pip", "wheel", "--no-deps", source)

    for number, origin in enumerate([*tmp_path.glob("*.whl"), f"git+{source.as_uri()}"]):
        run(programs / "pip", "install", "--no-compile", origin)
        assert "torch" not in run(programs / "pip", "list")
        run(programs / "semsearch", "index", CORPUS, "--index", number, "--precision", "int8")
        assert "spaghetti" in run(programs / "semsearch", "query", "A man is eating pasta.", "--index", number)
        [package] = tmp_path.glob("venv/lib/*/site-packages/semsearch")
        assert (package / "py.typed").exists()
        assert (package / "server/page/index.html").exists()
        assert (package / "encoding/backends/calibration.txt").exists()
        run(programs / "pip", "uninstall", "--yes", "semsearch")
    assert number == 1
