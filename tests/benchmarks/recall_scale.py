"""Recall over years: python -m tests.benchmarks.recall_scale LOCOMO GOEMOTIONS_TSV WORK [PART…]

The parts are build, speed, launch and stalls. The companions that `build` makes are kept in WORK.
Each message joins a LoCoMo sentence to a GoEmotions comment, drawn with a fixed seed.
"""

import asyncio
import multiprocessing
import random
import re
import resource
import shutil
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path

import numpy as np

from nestdesktop.recall.indexer import IndexingProgress
from nestdesktop.recall.vectors import from_blobs, to_blob
from nestdesktop.store.sql import rows
from tests.benchmarks import launch
from tests.benchmarks.measuring import Stalls, application, companion, report
from tests.benchmarks.recall_quality import read_lines
from tests.support.desk import eventually, play

SMALL, LARGE = 30_000, 300_000
A_DAY = 40
SECONDS_OF_EMBEDDING = 60
END = datetime(2024, 1, 1, tzinfo=UTC)  # So that the dates in LoCoMo's questions have messages.


def messages(locomo, comments_file, count):
    chance = random.Random(count)
    turns = [
        turn["text"]
        for path in sorted(locomo.glob("*.transcript.jsonl"))
        for turn in read_lines(path)
    ]
    sentences = [sentence for turn in turns for sentence in re.split(r"(?<=[.!?]) ", turn)]
    comments = [
        line.split("\t")[0] for line in comments_file.read_text("utf-8").split("\n") if line
    ]
    for number in range(count):
        yield {
            "conversation": number // A_DAY,
            "role": ("carrier", "companion")[number % 2],
            "text": f"{chance.choice(sentences)} {chance.choice(comments)}",
            "time": (END - timedelta(days=(count - number) / A_DAY)).isoformat(),
        }


def build(locomo, comments, work):
    companion(work / "0").close()
    with closing(companion(work / str(SMALL))) as small:
        small.nest.indexer.close()
        small.import_lines(messages(locomo, comments, SMALL))
        small.index()
        real = from_blobs([data for (data,) in small.sql("SELECT data FROM vectors")])
    with closing(companion(work / str(LARGE))) as large:
        large.nest.indexer.close()
        began = time.perf_counter()
        large.import_lines(messages(locomo, comments, LARGE))
        report(
            "Import, stored and word-searchable", f"{LARGE / (time.perf_counter() - began):.0f}/s"
        )
        add_synthetic_vectors(large, real)
        for _ in range(large.nest.index.waiting() // 1000 + 1):
            large.nest.index.consolidate(4096)


def add_synthetic_vectors(world, real):
    """Blends of two real vectors, which cluster as real ones do."""
    chance = np.random.default_rng(0)
    with world.nest.database.write() as session:
        for (passage,) in rows(session, "SELECT id FROM passages WHERE embedded = 0"):
            first, second = real[chance.integers(len(real), size=2)]
            blend = first + 0.6 * second
            blob = to_blob(blend / np.linalg.norm(blend))
            rows(session, "INSERT INTO vectors(passage_id, data) VALUES (?, ?)", passage, blob)
        rows(session, "UPDATE passages SET embedded = 1 WHERE embedded = 0")


def time_recall(folder, questions):
    """In a process of its own, so that its memory and first load are its own."""
    with closing(companion(folder)) as world:
        embedder = world.nest.indexer.embedder()
        first_load = timed(world.nest.index.waiting)
        first_load += timed(world.nest.recall.search, "first", 10)
        embedding = [timed(embedder.query, question) for question in questions]
        recall = [timed(world.nest.recall.search, question, 10) for question in questions]
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    return np.percentile(embedding, [50, 95]), np.percentile(recall, [50, 95]), first_load, peak


def timed(work, *arguments):
    began = time.perf_counter()
    work(*arguments)
    return 1000 * (time.perf_counter() - began)


def speed(locomo, work):
    files = sorted(locomo.glob("*.questions.jsonl"))
    questions = [line["question"] for path in files for line in read_lines(path)]
    for size in (0, SMALL, LARGE):
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
            result = process.submit(time_recall, work / str(size), questions).result()
        embedding, recall, first_load, peak = result
        report(
            f"{size:,}: embedding the query",
            f"median {embedding[0]:.1f}, p95 {embedding[1]:.1f} ms",
        )
        report(f"{size:,}: recall", f"median {recall[0]:.1f}, p95 {recall[1]:.1f} ms")
        report(f"{size:,}: Chroma's import and first load", f"{first_load:.0f} ms")
        report(
            f"{size:,}: peak memory",
            f"{peak:.0f} MiB, of which vectors {size * 384 * 4 / 2**20:.0f}",
        )


def launches(work):
    for size in (0, LARGE):
        with closing(companion(work / str(size))) as world:
            paths = world.paths
        launch.report_launch(f"{size:,}: ", paths)


def stalls(work):
    """The window is open while Chroma is refilled, and while everything is embedded again."""
    application()
    for label in ("Filing memories", "Reading memories"):
        shutil.rmtree(work / "stalls", ignore_errors=True)
        world = companion(shutil.copytree(work / str(SMALL), work / "stalls"))
        if label == "Reading memories":
            world.sql("DELETE FROM markers WHERE key = 'embedded_by'")
        else:
            forget = timed(partial(world.nest.call, "memory_forget", feeling_ids=[1]))
            report(f"{SMALL:,}: forgetting one memory", f"{forget:.0f} ms")
        play(world.restart(), partial(watch_indexing, world.nest, label))


async def watch_indexing(nest, label, _desk):
    stages = []
    nest.events.subscribe(lambda e: isinstance(e, IndexingProgress) and stages.append(e.progress))
    await eventually(lambda: stages)
    began = time.perf_counter()
    with Stalls() as gaps:
        while stages[-1] and stages[-1].label == label:
            done = stages[-1].done
            if label == "Reading memories" and time.perf_counter() - began > SECONDS_OF_EMBEDDING:
                break
            await asyncio.sleep(0.2)
    report(
        f"Window while {label.lower()}", f"{gaps}; {done:,} in {time.perf_counter() - began:.0f} s"
    )


if __name__ == "__main__":
    locomo, comments, work = map(Path, sys.argv[1:4])
    parts = {
        "build": lambda: build(locomo, comments, work),
        "speed": lambda: speed(locomo, work),
        "launch": lambda: launches(work),
        "stalls": lambda: stalls(work),
    }
    for part in sys.argv[4:] or parts:
        parts[part]()
