"""A small retrieval app: keeps a folder indexed, and prints a prompt that cites the passages on a question.

python examples/answer.py docs/ "What happens when the disk is full?"
"""

import sys
from pathlib import Path

from semsearch import Index

folder, question = sys.argv[1:]

with Index.open("indexes/answer", create=True) as index:
    index.sync(folder)  # encodes only what has changed since the last run
    hits = index.search(question, k=3, mode="hybrid", passages=True)

print("Answer from these sources alone, and cite them by number.\n")
for number, hit in enumerate(hits, 1):
    print(f"[{number}] {Path(hit.path or hit.id).name}, {hit.heading or 'start'}\n{hit.text}\n")
print(f"Question: {question}")
