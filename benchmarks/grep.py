"""`semsearch grep` beside semble, as whole processes that take turns, on three folders of source code.

`python benchmarks/grep.py huge` times one first answer on about 200,000 passages instead. semble gets a random static
model of its own model's size, which is right for timing alone. Both sides run from compiled bytecode.
"""

import os
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import time
from collections import defaultdict
from pathlib import Path
from statistics import median

from common import SEMSEARCH, WORK, data
from results import ratio, report

SEMBLE = WORK / "peers/bin/semble"
HUGE_CHARACTERS = 125_000_000
QUESTIONS = {
    "requests": [
        "how are redirects followed",
        "where is the proxy taken from the environment",
        "digest authentication header",
        "decode the body of a response as text",
        "merge cookies into a jar",
        "verify the server's certificate",
    ],
    "serde": [
        "how is an untagged enum deserialized",
        "rename fields to camel case",
        "error for a missing field",
        "serialize a map with a known length",
        "add trait bounds to generic parameters",
        "borrow a string from the input",
    ],
    "library": [
        "parse a URL's query string",
        "run a coroutine with a timeout",
        "copy a directory tree",
        "format a log record",
        "read a member of a zip archive",
        "cache the results of a function",
    ],
    "huge": ["clip the norm of gradients", "pad a batch of token sequences"],
}
STEPS = ["First answer", "Another question", "After one edit"]


def copy_sources(source, target, pattern, characters=sys.maxsize):
    """Copy the files that both sides read, and return them, the smallest first."""
    copies = []
    for file in sorted(source.rglob(pattern)):
        relative, size = file.relative_to(source), file.stat().st_size
        is_skipped = {"site-packages", "venv", "build", "dist"} & set(relative.parts[:-1])
        if not is_skipped and size < 1_000_000 and (characters := characters - size) > 0:
            (target / relative).parent.mkdir(parents=True, exist_ok=True)
            copies.append(shutil.copy(file, target / relative))
    return sorted(copies, key=lambda file: file.stat().st_size)


class Rivals:
    """The two commands, with their caches in a scratch folder."""

    def __init__(self, scratch):
        self._scratch, self._environment = scratch, dict(os.environ)
        self._environment.pop("PYTHONDONTWRITEBYTECODE", None)
        self._environment |= {
            "PYTHONPYCACHEPREFIX": str(WORK / "bytecode"),
            "SEMSEARCH_CACHE": str(WORK / "grep-cache"),
            "SEMBLE_CACHE_LOCATION": str(scratch / "semble"),
            "SEMBLE_MODEL_NAME": str(scratch),
        }
        # In a process of its own, since a child's peak memory starts at its parent's.
        script = "import static, sys; static.write_model(static.Path(sys.argv[1]))"
        subprocess.run([sys.executable, "-c", script, scratch], cwd=WORK.parent, env=self._environment, check=True)

    def clear(self):
        for folder in (WORK / "grep-cache/projects", self._scratch / "semble"):
            shutil.rmtree(folder, ignore_errors=True)

    def ask(self, question, folder):
        """Return the seconds and the peak megabytes of semsearch, and those of semble."""
        commands = [SEMSEARCH, "grep", question, "-k", "5"], [SEMBLE, "search", question, "--format", "text"]
        return [self._run(command, folder) for command in commands]

    def passages(self, folder):
        script = "from semsearch import Project; print(Project().info().passages)"
        return int(subprocess.check_output([sys.executable, "-Pc", script], cwd=folder, env=self._environment))

    def _run(self, command, folder):
        started = time.perf_counter()
        with tempfile.TemporaryFile() as output:
            process = subprocess.Popen(command, cwd=folder, env=self._environment, stdout=output, stderr=output)
            _, process.returncode, usage = os.wait4(process.pid, 0)
            spent = time.perf_counter() - started
            output.seek(0)
            assert process.returncode == 0, output.read().decode()
        return spent, usage.ru_maxrss * 1024 / 1e6


def compare(rivals, folder, files, questions):
    """Return a row of medians. Each round starts with no cache, and asks three different questions."""
    times, edited = defaultdict(list), files[len(files) * 3 // 4]
    for start in range(0, len(questions), 2):
        rivals.clear()
        for step, question in zip(STEPS, (questions * 2)[start:], strict=False):
            if step == STEPS[-1]:
                edited.write_bytes(edited.read_bytes() + b"\nrevision = %d\n" % start)
            times[step].append([spent for spent, _ in rivals.ask(question, folder)])
    passages, cells = rivals.passages(folder), []
    for step, turns in times.items():
        ours, theirs = map(median, zip(*turns, strict=True))
        times_faster = ratio(f"grep on {folder.name}, {step.lower()}, against semble", theirs / ours)
        cells.append(f"{ours:.2f} s against {theirs:.2f} ({times_faster})")
    return [folder.name, f"{passages:,}", *cells]


def usual_folders(rivals, scratch):
    sources = {
        "requests": (data("code/requests/files"), "*.py"),
        "serde": (data("code/serde/files"), "*.rs"),
        "library": (Path(sysconfig.get_path("stdlib")), "*.py"),
    }
    files = {name: copy_sources(source, scratch / name, pattern) for name, (source, pattern) in sources.items()}
    rivals.ask("compile the bytecode and build the graphs", scratch / "requests")
    rows = [compare(rivals, scratch / name, files[name], QUESTIONS[name]) for name in sources]
    report("grep", ["Folder", "Passages", *STEPS], *rows)


def huge_folder(rivals, scratch):
    folder, rows = scratch / "huge", []
    copy_sources(Path(sysconfig.get_path("purelib")), folder, "*.py", HUGE_CHARACTERS)
    rivals.clear()
    for step, question in zip(STEPS, QUESTIONS["huge"], strict=False):
        rows.append([step, *(f"{spent:.1f} s, {peak:,.0f} MB" for spent, peak in rivals.ask(question, folder))])
    report("grep-huge", [f"{rivals.passages(folder):,} passages", "semsearch", "semble"], *rows)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        (huge_folder if sys.argv[1:] == ["huge"] else usual_folders)(Rivals(Path(name)), Path(name))
