"""Flips single bits in a database, and sorts out what becomes of the answers.

As a script it prints the outcomes of 250 seeded flips.
"""

import random
import shutil
import sys
import tempfile
from collections import Counter
from pathlib import Path

from support import vectors_for

from semsearch import Document, Index, SemsearchError

COUNT = 300
WORDS = ("river", "engine", "pasta", "violin", "glacier", "harbour", "lantern")


def build(folder):
    documents = [
        Document(f"text {n} about a {WORDS[n % 7]}", f"id-{n}", {"number": n, "kind": WORDS[n % 5]})
        for n in range(COUNT)
    ]
    with Index.open(folder, create=True) as index:
        index.add(documents, vectors=vectors_for(range(COUNT)))
    return folder


def hits(index, numbers, k, **options):
    found = index.search_many(vectors_for(numbers), k=k, **options)
    return [[(hit.id, hit.text, hit.metadata, round(hit.score, 4)) for hit in each] for each in found]


FILTERS = [*({"kind": word} for word in WORDS[:5]), {"number": {"$gte": 100, "$lt": 250}}, {"kind": {"$ne": "pasta"}}]
READS = {
    "search": lambda index: hits(index, range(COUNT), 1),
    "filtered search": lambda index: [hits(index, [0], COUNT, where=where) for where in FILTERS],
    "get": lambda index: [index.get(f"id-{n}") for n in range(COUNT)],
    "list": lambda index: list(index.documents()),
    "filtered list": lambda index: [list(index.documents(where=where)) for where in FILTERS],
    "export": lambda index: list(index.export()),
}


def answers(folder):
    """Return each read's answer, or None where it gave a clear error. Any other exception is a wrong answer."""
    results = dict.fromkeys([*READS, "check"])
    for name, read in (READS | {"check": Index.check}).items():
        try:
            with Index.open(folder) as index:
                results[name] = read(index)
        except SemsearchError:
            pass
        except Exception as error:
            print(f"{name}: {error!r}", file=sys.stderr)
            results[name] = error
    return results


def outcomes(folder, flips, seed=0):
    """Yield, for each flip, the reads that answered wrongly, whether any failed, and whether check noticed."""
    sound = build(folder / "sound")
    expected, content, chance = answers(sound), (sound / "index.sqlite").read_bytes(), random.Random(seed)
    used = [place for place, byte in enumerate(content) if byte]  # most of the zeros are free space
    for _ in range(flips):
        damaged = bytearray(content)
        damaged[chance.choice(used)] ^= 1 << chance.randrange(8)
        shutil.rmtree(folder / "damaged", ignore_errors=True)
        (shutil.copytree(sound, folder / "damaged") / "index.sqlite").write_bytes(damaged)
        results = answers(folder / "damaged")
        wrong = tuple(name for name in READS if results[name] not in (None, expected[name]))
        yield wrong, any(results[name] is None for name in READS), results["check"] is None


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for (wrong, failed, noticed), count in Counter(
            outcomes(Path(scratch), 250, *map(int, sys.argv[1:]))
        ).most_common():
            print(count, f"wrong: {', '.join(wrong) or 'none'}; error: {failed}; check noticed: {noticed}")
