"""Draws every ratio that the benchmarks kept, and records the machine and the versions."""

import json
import os
import platform
import re
from importlib.metadata import version
from pathlib import Path

from common import HERE
from matplotlib.figure import Figure
from results import DOCS, RATIOS, report

OURS = ("onnxruntime", "tokenizers", "faiss-cpu", "numpy", "distributed")
FEATURES = ("avx2", "avx512f", "avx512_vnni", "avx512_bf16", "amx_int8")
GOAL = 2


def draw():
    ratios = sorted(json.loads(RATIOS.read_text(encoding="utf-8")).items(), key=lambda item: item[1])
    labels, values = zip(*ratios, strict=True)
    figure = Figure(figsize=(9, 1 + 0.26 * len(values)), layout="constrained")
    axes = figure.subplots()
    colours = ["#1a7f37" if value >= GOAL else "#8c959f" if value >= 1 else "#cf222e" for value in values]
    bars = axes.barh(labels, [value - 1 for value in values], left=1, color=colours)
    axes.bar_label(bars, [f"{value:.2f}×" if value < 10 else f"{value:.0f}×" for value in values], padding=3)
    axes.set_xscale("log")
    axes.set_xticks([0.5, 1, 2, 5, 10, 20], ["0.5", "1", "2", "5", "10", "20"], minor=False)
    axes.set(xlim=(min(*values, 0.5) / 2.2, max(values) * 1.6), xlabel="Times as good as the peer. The goal is 2.")
    axes.minorticks_off()
    axes.margins(y=0.01)
    axes.axvline(1, color="black", linewidth=0.8)
    axes.axvline(GOAL, color="black", linewidth=0.5, linestyle=":", zorder=0)
    axes.spines[["top", "right", "left"]].set_visible(False)
    figure.savefig(DOCS / "benchmarks.png", dpi=100)


def describe():
    cpu = Path("/proc/cpuinfo").read_text()
    name, features = re.search(r"model name\s*: (.*)", cpu), [flag for flag in FEATURES if flag in cpu.split()]
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") / 2**30
    hardware = f"{len(os.sched_getaffinity(0))} cores of {name[1] if name else platform.machine()}"
    pins = {
        file.stem.partition("-")[2]: re.findall(r"^([\w-]+)\S*==(\S+)", file.read_text(), re.MULTILINE)
        for file in sorted(HERE.glob("requirements-*.txt"), reverse=True)
    }
    report(
        "machine",
        ["", ""],
        ["Machine", f"{hardware} ({', '.join(features)}), {memory:.0f} GiB, {platform.system()}"],
        ["semsearch", ", ".join([f"Python {platform.python_version()}", *(f"{own} {version(own)}" for own in OURS)])],
        *([f"In `{group}`", ", ".join(map(" ".join, own))] for group, own in pins.items()),
    )


if __name__ == "__main__":
    draw()
    describe()
