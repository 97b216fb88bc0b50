"""The inference thread: who goes first, and what is never read twice."""

from concurrent.futures import ThreadPoolExecutor

import llama_cpp
import numpy as np
import pytest

from nestdesktop.base.errors import NestError
from nestdesktop.base.work import Cancel
from nestdesktop.models.cache_file import CacheFile
from nestdesktop.models.interface import Sampling
from nestdesktop.models.native import LlamaBackend
from nestdesktop.models.reader import Reader, ReadingSpeed
from nestdesktop.models.template import Message
from nestdesktop.models.worker import ModelState, Priority
from tests.support.scripted import Hold
from tests.support.world import until


@pytest.fixture
def pool():
    with ThreadPoolExecutor() as executor:
        yield executor


def dream(world):
    engine = world.nest.engine
    prompt = engine.prompter().for_reply([Message("system", "Dream a little.")])
    return engine.generate(
        prompt, Sampling(), Cancel(), priority=Priority.BACKGROUND
    ).written.speech


def test_a_reply_interrupts_a_dream_which_then_resumes_and_evicts_nothing(world, pool):
    world.chat("One message to have something to evict.")
    world.settle()
    hold = Hold()
    world.model.say(["I dreamed", hold, " of ice."], "Here I am.")
    dreaming = pool.submit(dream, world)
    hold.wait()
    reply = world.chat("Hello")
    assert (reply.text, dreaming.done()) == ("Here I am.", False)
    assert reply.evaluated_tokens < 10
    hold.release()
    assert dreaming.result() == "I dreamed of ice."
    assert world.chat("Hello again").evaluated_tokens < 20
    assert len(world.model.threads) == 1


def test_a_heartbeat_during_a_reply_finishes_after_it(world, pool):
    hold = Hold()
    world.model.say(["Let me", hold, " finish."], "QUIET")
    replying = pool.submit(world.chat, "Hello")
    hold.wait()
    beating = pool.submit(dream, world)
    world.clock.advance(minutes=20)
    world.nest.heartbeat.pulse()
    assert len(world.model.prompts) == 1
    hold.release()
    assert (replying.result().text, beating.result()) == ("Let me finish.", "QUIET")
    assert world.model.loads == 1


def test_stop_interrupts_reading(world, pool):
    world.model.hold_reading = hold = Hold()
    world.posted, cancel = world.nest.turns.post("A long story.", None), Cancel()
    replying = pool.submit(world.answer, cancel)
    hold.wait()
    cancel.request()
    assert replying.result().id is None
    until(lambda: not world.nest.engine._worker.has_work(Priority.REPLY))
    hold.release()
    assert world.said() == ["A long story."]
    assert world.answer().text == "I see."


def test_a_failing_model_is_reported_and_loaded_afresh(world):
    world.model.say(["So", NestError("The model stopped working.")])
    with pytest.raises(NestError, match="stopped working"):
        world.chat("Hello")
    assert world.answer().text == "I see."
    assert world.model.loads == 2


def test_the_model_rests_when_unused_and_comes_back_with_its_cache(world):
    world.chat("A message that is read only once, however long the rest.")
    world.settle()
    world.clock.advance(minutes=14)
    world.nest.heartbeat.pulse()
    world.clock.advance(minutes=1)
    assert world.model.loaded
    world.nest.heartbeat.pulse()
    until(lambda: world.nest.engine.state == ModelState.RESTING)
    assert not world.model.loaded
    fed = world.model.fed
    world.nest.turns.read_ahead.draft(world.posted.conversation_id, "")
    world.settle()
    assert (world.model.loaded, world.model.fed) == (True, fed)


@pytest.mark.parametrize("harm", ["none", "flipped", "cut", "other model", "other size"])
def test_the_cache_survives_a_restart_unless_stale_or_damaged(world, harm):
    world.chat("Something to keep in the cache.")
    if harm == "other size":
        world.settle()
        world.nest.call("settings_change", context_tokens=2048)
    world.close()
    [cache] = world.paths.model_cache.iterdir()
    assert cache.stat().st_mode & 0o077 == 0
    if harm == "flipped":
        cache.write_bytes(cache.read_bytes().replace(b"256", b"257", 1))
    elif harm == "cut":
        cache.write_bytes(cache.read_bytes()[:40])
    elif harm == "other model":
        model = world.library.path_of("smollm2-360m")
        model.write_bytes(model.read_bytes() + b" ")
    reply = world.open().chat("Hello")
    if harm == "none":
        assert reply.evaluated_tokens < 20
    else:
        assert reply.evaluated_tokens == reply.prompt_tokens


def test_a_reply_written_in_unusual_pieces_is_not_read_again(world):
    world.model.say([b"Glaciers", " move very slowly, but they do move, " * 20 + "you know."])
    world.chat("Hello")
    fed = world.model.fed
    world.chat("Oh")
    world.settle()
    assert world.model.fed - fed < 60


def test_a_model_that_cannot_rewind_still_answers_the_right_prompt(world):
    world.model.can_rewind = False
    world.chat("First")
    world.settle()
    fed = world.model.fed
    world.nest.turns.read_ahead.draft(
        world.posted.conversation_id, "A guess that it must not read."
    )
    world.settle()
    assert world.model.fed == fed
    world.chat("Second", new=True)
    assert "Second" in world.model.prompts[-1]
    assert "First" not in world.model.prompts[-1]


def test_a_warm_cache_predicts_what_a_cold_read_does(models, tmp_path):
    backend, path = LlamaBackend(), models / "smollm2-135m.gguf"
    vocabulary, weights = backend.vocabulary(path), backend.weights(path, 512, Cancel())
    story = "Ingrid moved north to study the ice. " * 12 + "The capital of France is"
    tokens, other = vocabulary.tokenize(story), vocabulary.tokenize(story[:-20] + "weather was")
    cold, first, restored, copied = readers = [
        Reader(weights.new_context(size), size, vocabulary, ReadingSpeed())
        for size in (512, 512, 512, 256)
    ]

    def predict(reader, wanted):
        *_, (read, _total) = reader.read(wanted, to_reply=True)
        logits = np.array(llama_cpp.llama_get_logits_ith(reader.context.handle, -1)[:49152])
        odds = np.exp(logits - logits.max())
        return read, odds / odds.sum()

    _, expected = predict(cold, tokens)
    weights.set_interrupted(True)
    assert not first.context.feed(tokens[:50], 0)
    weights.set_interrupted(False)
    _, different = predict(first, other)
    CacheFile(tmp_path / "Абв").save(first.context, first.tokens, "owner")
    restored.hold(CacheFile(tmp_path / "Абв").restore(restored.context, "owner"))
    assert copied.context.copy_from(first.context)
    copied.hold(first.tokens)
    for warm in (first, restored, copied):
        read, found = predict(warm, tokens)
        assert read < 8
        assert np.abs(found - expected).sum() / 2 < 0.05
    assert np.abs(different - expected).sum() / 2 > 0.5
    for reader in readers:
        reader.context.close()
    weights.close()
