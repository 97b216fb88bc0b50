"""Evidence recall@10 on LoCoMo: python -m tests.benchmarks.recall_quality FOLDER

The folder holds NAME.transcript.jsonl, in the plain transcript format, and NAME.questions.jsonl,
whose lines have `question`, `category` and the ids of the `evidence` turns.
"""

import json
import sqlite3
import sys
import tempfile
from collections import defaultdict
from contextlib import closing
from pathlib import Path

import numpy as np

from nestdesktop.recall.words import words_of
from tests.benchmarks.measuring import companion, report

TOP = 10


def read_lines(path):
    with path.open(encoding="utf-8") as file:
        return [json.loads(line) for line in file]


def rankers(nest, turns, words):
    ids, embedder = [turn["id"] for turn in turns], nest.indexer.embedder()
    # Both baselines do far better when they are told who spoke.
    texts = [f"{turn['speaker']}: {turn['text']}" for turn in turns]
    vectors = embedder.passages(texts)
    words.execute("CREATE VIRTUAL TABLE turns USING fts5(id UNINDEXED, text, tokenize = porter)")
    words.executemany("INSERT INTO turns VALUES (?, ?)", zip(ids, texts, strict=True))

    def by_vectors(question):
        return [ids[at] for at in np.argsort(-vectors @ embedder.query(question))[:TOP]]

    def by_words(question):
        match = " OR ".join(f'"{word}"' for word in words_of(question))
        query = "SELECT id FROM turns(?) ORDER BY rank LIMIT ?"
        return [row[0] for row in words.execute(query, (match, TOP))]

    def ours(question, floor):
        return [hit.source_id for hit in nest.recall.search(question, TOP, only_relevant=floor)]

    return {
        "NESTdesktop": lambda question: ours(question, floor=False),
        "NESTdesktop, with the relevance floor": lambda question: ours(question, floor=True),
        "Plain vectors": by_vectors,
        "Plain BM25": by_words,
    }


def main(data):
    shares = defaultdict(list)
    for transcript in sorted(data.glob("*.transcript.jsonl")):
        questions = read_lines(
            transcript.with_name(transcript.name.replace("transcript", "questions"))
        )
        with (
            tempfile.TemporaryDirectory() as folder,
            closing(companion(Path(folder))) as world,
            closing(sqlite3.connect(":memory:")) as words,
        ):
            world.nest.call("import_files", paths=[str(transcript)])
            world.index()
            for name, rank in rankers(world.nest, read_lines(transcript), words).items():
                for question in questions:
                    evidence = set(question["evidence"])
                    share = len(evidence & set(rank(question["question"]))) / len(evidence)
                    shares[name].append(share)
                    if name == "NESTdesktop":
                        shares[f"  category {question['category']}"].append(share)
                        shares[f"  {transcript.name.split('.')[0]}"].append(share)
    for name in sorted(shares, key=lambda name: (name.startswith(" "), name)):
        report(name, f"{100 * np.mean(shares[name]):.1f} (n={len(shares[name])})")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
