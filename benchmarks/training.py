"""Pairs a second in training, beside sentence-transformers' trainer: the same model, batches and loss."""

import tempfile
import time
from statistics import median

from common import PEER_PYTHON, Worker, data
from results import ratio, report

BASE = "sentence-transformers/bert-base-nli-mean-tokens"
BATCH, STEPS, WARM_STEPS, ROUNDS = 32, 4, 1, 3


def rate(step_ends):
    return BATCH * (STEPS - WARM_STEPS) / (step_ends[-1] - step_ends[WARM_STEPS - 1])


class TheirTrainer:
    def run(self, rows, precision):
        import sentence_transformers as st
        from datasets import Dataset
        from sentence_transformers.sentence_transformer.losses import CoSENTLoss
        from transformers import TrainerCallback

        ends = []

        class Clock(TrainerCallback):
            def on_step_end(self, *arguments, **keywords):
                ends.append(time.perf_counter())

        def in_order(dataset, **keywords):
            return [list(range(start, start + BATCH)) for start in range(0, len(dataset), BATCH)]

        model = st.SentenceTransformer(BASE, device="cpu")
        dataset = Dataset.from_list([dict(zip(("first", "second", "score"), row, strict=True)) for row in rows])
        with tempfile.TemporaryDirectory() as folder:
            settings = st.SentenceTransformerTrainingArguments(
                folder,
                num_train_epochs=1,
                batch_sampler=in_order,
                use_cpu=True,
                bf16=precision == "auto",
                save_strategy="no",
                report_to="none",
                disable_tqdm=True,
            )
            st.SentenceTransformerTrainer(model, settings, dataset, loss=CoSENTLoss(model), callbacks=[Clock()]).train()
        return rate(ends)


def ours(file, precision):
    from semsearch import train
    from semsearch.training.settings import Settings

    ends, settings = [], Settings(loss="cosent", epochs=1, batch_size=BATCH, precision=precision)
    with tempfile.TemporaryDirectory() as folder:
        train(
            "sts",
            file,
            f"{folder}/model",
            base=BASE,
            settings=settings,
            progress=lambda _: ends.append(time.perf_counter()),
        )
    return rate(ends)


def main():
    import json
    import random
    from unittest.mock import patch

    from semsearch.reading.pairs import read_pairs
    from semsearch.training.examples import shuffled_batches
    from semsearch.training.optimizer import half_type

    precisions = {"float32": "float32"}
    if half_type("cpu", "auto"):  # elsewhere the peer would emulate bfloat16, at a crawl
        precisions["bfloat16 mixed in"] = "auto"
    pairs = random.Random(0).sample(read_pairs(data("stsb/sts-train.csv"), ["sts"]).pairs, BATCH * STEPS)
    rows = [pair[:3] for batch in shuffled_batches(pairs, BATCH, 1, seed=0) for pair in batch]
    peer, table = Worker("TheirTrainer", python=PEER_PYTHON), []
    # No dev pairs are held out, so that both sides take the same steps and nothing else.
    with (
        tempfile.NamedTemporaryFile("w", suffix=".jsonl") as file,
        patch("semsearch.training.examples._LEAST_DEV", 10**9),
    ):
        file.writelines(json.dumps({"first": a, "second": b, "score": score}) + "\n" for a, b, score, _ in pairs)
        file.flush()
        for name, precision in precisions.items():
            turns = [(peer.run(rows, precision), ours(file.name, precision)) for _ in range(ROUNDS)]
            theirs, own = map(median, zip(*turns, strict=True))
            label = f"Training in {name.split()[0]}, against sentence-transformers"
            times = ratio(label, median(b / a for a, b in turns))
            table.append([name, f"{theirs:.1f}", f"{own:.1f} ({times})"])
    peer.stop()
    report("training", ["Pairs/s", "sentence-transformers", "semsearch"], *table)


if __name__ == "__main__":
    main()
