"""Everything but SQLite can be rebuilt."""

import random
import shutil

import pytest

from nestdesktop.recall.indexer import IndexingProgress
from tests.support.scripted import embedder_bytes
from tests.support.world import until

WORDS = random.Random(5)
TEXTS = [" ".join("".join(WORDS.choices("abcdefgh", k=6)) for _ in range(4)) for _ in range(1100)]


@pytest.fixture
def filled(world):
    """More than Chroma's flush interval, so that its vector files are in use."""
    world.import_lines({"role": "carrier", "text": text} for text in TEXTS)
    world.index()
    return world


def finds_by_meaning_alone(world):
    embedder = world.nest.indexer.embedder()
    return all(
        next(iter(world.nest.index.nearest(embedder.query(TEXTS[n]), 20)), None) == n + 1
        for n in range(0, len(TEXTS), 99)
    )


def harm(folder, how):
    [vectors] = folder.glob("*/data_level0.bin")
    match how:
        case "deleted":
            shutil.rmtree(folder)
        case "segment deleted":
            shutil.rmtree(vectors.parent)
        case "truncated":
            vectors.write_bytes(vectors.read_bytes()[:5000])
        case "overwritten":
            vectors.write_bytes(random.Random(1).randbytes(vectors.stat().st_size))
        case "all garbage":
            for path in filter(lambda path: path.is_file(), folder.rglob("*")):
                path.write_bytes(b"\xff" * 10)


def test_a_harmed_index_answers_correctly_and_is_rebuilt_unasked(filled):
    for how in ("deleted", "segment deleted", "truncated", "overwritten", "all garbage"):
        filled.close()
        harm(filled.paths.index, how)
        filled.open()
        assert finds_by_meaning_alone(filled), how
        assert filled.nest.index.waiting() == len(TEXTS)
        filled.nest.start()
        until(lambda: filled.nest.index.waiting() == 0)
        assert finds_by_meaning_alone(filled), how


def test_a_whole_index_is_kept_and_newer_vectors_are_found_beside_it(filled):
    filled.restart()
    newest = filled.note("something entirely different")
    filled.nest.indexer.embed_newest()
    assert filled.nest.index.waiting() == 1
    assert finds_by_meaning_alone(filled)
    vector = filled.nest.indexer.embedder().query("something entirely different")
    assert next(iter(filled.nest.index.nearest(vector, 1))) == newest


@pytest.mark.parametrize("mid_write", [False, True])
def test_a_kill_costs_the_index_only_if_it_came_during_a_write(filled, mid_write):
    filled.restart()
    assert finds_by_meaning_alone(filled)
    if mid_write:
        for text in ("one more", "two more"):
            filled.note(text)
        filled.nest.indexer.embed_newest()
        filled.nest.index.consolidate(1)
    as_killed = shutil.copytree(filled.paths.index, filled.folder / "as killed")
    filled.close()
    shutil.rmtree(filled.paths.index)
    as_killed.rename(filled.paths.index)
    assert finds_by_meaning_alone(filled.open())
    assert filled.nest.index.was_rebuilt == mid_write


def test_an_index_that_is_ahead_of_the_database_is_replaced(world):
    world.close()
    older = world.paths.database.read_bytes()
    world.open().note("lost with the newer database")
    world.index()
    world.close()
    world.paths.database.write_bytes(older)
    world.open().note("stored afterwards")
    world.index()
    vector = world.nest.indexer.embedder().query("stored afterwards")
    assert world.nest.index.nearest(vector, 1) == {1: pytest.approx(1, abs=1e-3)}


def test_another_embedder_reindexes_with_progress_and_never_mixes_vectors(filled):
    (other := filled.folder / "other.gguf").write_bytes(embedder_bytes(128))
    events = []
    filled.nest.events.subscribe(events.append)
    filled.nest.call("model_choose", kind="embedder", model=str(other))
    assert filled.recall(TEXTS[7], 1) == [TEXTS[7]]
    until(lambda: IndexingProgress(None) in events and not filled.nest.indexer.unembedded())
    assert any(isinstance(event, IndexingProgress) and event.progress for event in events)
    assert filled.sql("SELECT DISTINCT length(data) FROM vectors") == [(128 * 4,)]
    assert finds_by_meaning_alone(filled)


def test_doctor_repairs_the_word_index(world):
    world.note("The lighthouse keeper.")
    world.note("The harbour master.")
    world.sql("DELETE FROM passage_words WHERE rowid = 1")
    world.sql("DELETE FROM passages WHERE id = 2")
    findings = world.nest.call("doctor").data
    assert (findings.ok, findings.feelings) == (True, 2)
    assert "word index" in findings.repaired[0]
    assert len(world.sql("SELECT 1 FROM passage_words('lighthouse OR harbour')")) == 2
    assert world.nest.call("doctor").data.repaired == []
