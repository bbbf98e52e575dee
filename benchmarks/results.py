"""Where figures go: tables into their marked places in the docs, and ratios into the chart."""

import json
import re

from common import HERE

DOCS = HERE.parent / "docs"
RATIOS = HERE / "ratios.json"


def report(name, *rows):
    """Replace the table between `<!-- name -->` and `<!-- end -->`."""
    lines = ["| " + " | ".join(map(str, row)) + " |" for row in [rows[0], ["---"] * len(rows[0]), *rows[1:]]]
    table = "\n".join(lines)
    print(table, end="\n\n", flush=True)
    pattern = re.compile(rf"(<!-- {name} -->\n).*?(<!-- end -->)", re.DOTALL)
    [page] = [page for page in DOCS.glob("*.md") if pattern.search(page.read_text(encoding="utf-8"))]
    text = pattern.sub(lambda place: f"{place[1]}{table}\n{place[2]}", page.read_text(encoding="utf-8"))
    page.write_text(text, encoding="utf-8")


def ratio(label, value):
    """Keep how many times better than the peer semsearch is, and return that for a cell. A loss is bold."""
    known = json.loads(RATIOS.read_text(encoding="utf-8")) if RATIOS.exists() else {}
    RATIOS.write_text(json.dumps(known | {label: round(value, 2)}, indent=1) + "\n", encoding="utf-8")
    text = f"{value:.2f}×" if value < 10 else f"{value:.1f}×"
    return text if value >= 1 else f"**{text}**"
