"""A small retrieval app: keeps a folder indexed, and prints a prompt that cites the passages on a question.

python examples/answer.py docs/ "What happens when the disk is full?"
"""

import sys

from semsearch import Index

folder, question = sys.argv[1:]

with Index.open("indexes/answer", create=True) as index:
    index.sync(folder, defer=True)  # reads only what has changed; the search encodes only what it needs
    hits = index.search(
        question,
        k=4,
        paths=folder,
        where="archived!=true",  # `index.update(id, metadata={"archived": True})` hides a file
        passages=True,  # one file may hold several answers
        diversity=0.2,  # but the same answer is not wanted twice
        context=1,  # each comes with the passage before it and after it
    )

print("Answer from these sources alone, and cite them by number.\n")
for number, hit in enumerate(hits, 1):
    place = f"lines {hit.lines[0]}-{hit.lines[1]}" if hit.lines else hit.place
    print(f"[{number}] {', '.join(filter(None, [hit.path, place, hit.heading]))}\n{hit.text}\n")
print(f"Question: {question}")
