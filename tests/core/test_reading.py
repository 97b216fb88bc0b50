"""The prompt only grows at its end, and is read before anyone waits for it."""

from itertools import pairwise

from nestdesktop.gateway.read_ahead import ReadingAhead
from nestdesktop.models.engine import Reading
from tests.support.scripted import Hold
from tests.support.world import until

FACTS = [
    "Ingrid studies glaciers near Tromsø.",
    "Biscuit chews every slipper.",
    "Okafor prescribed stronger tablets.",
]
CLOSING = 8  # The template's tokens between a message and its reply, and some to spare.


def remember(world):
    for fact in FACTS:
        world.note(fact)
    world.index()


def type_out(world, text, conversation=None):
    for length in range(1, len(text) + 1):
        world.nest.turns.read_ahead.draft(conversation, text[:length])
        world.settle()


def test_each_prompt_begins_with_the_last_whatever_is_recalled(world):
    remember(world)
    messages = ["Ingrid studies what?", "Biscuit chews what?", "Ingrid studies glaciers, right?"]
    replies = []
    for message in messages:
        world.clock.advance(hours=7)
        replies.append(world.chat(message))
    assert [[hit.text for hit in reply.recalled] for reply in replies] == [
        [FACTS[0]],
        [FACTS[1]],
        [FACTS[0]],
    ]
    for before, after in pairwise(world.model.prompts):
        assert after.startswith(before + "I see.")
    for before, after in pairwise(replies):
        assert after.evaluated_tokens <= after.prompt_tokens - before.prompt_tokens
    assert world.model.prompts[-1].count("Tromsø") == 1
    assert world.model.prompts[-1].count("Today is") == 2


def test_regenerate_and_edit_read_only_what_changed(world):
    remember(world)
    world.chat("A first message, which is then left alone for good.")
    world.chat("Ingrid studies what?")
    assert world.answer().evaluated_tokens == 1
    world.posted = world.nest.turns.edit(world.posted.message_id, "Ingrid studies where?")
    assert world.answer().evaluated_tokens <= 2 + CLOSING


def test_a_new_or_other_conversation_keeps_the_head(world):
    head = world.model.fed
    first = world.chat("Hello")
    earlier = world.posted
    assert first.evaluated_tokens == first.prompt_tokens - head
    assert world.chat("Good morning", new=True).evaluated_tokens <= 2 + CLOSING
    world.posted = earlier
    back = world.chat("Hello again")
    assert back.evaluated_tokens < back.prompt_tokens - head


def test_typing_leaves_next_to_nothing_to_read_and_stores_nothing(world):
    remember(world)
    stored = world.sql("SELECT id, heat FROM feelings")
    text = "I wonder how Ingrid finds those glaciers, now that the winter has come to stay."
    type_out(world, text)
    assert world.sql("SELECT id, heat FROM feelings") == stored
    reply = world.chat(text)
    assert [hit.text for hit in reply.recalled] == [FACTS[0]]
    assert reply.evaluated_tokens == 0


def test_what_only_the_last_words_recall_is_still_included(world):
    remember(world)
    type_out(world, "Ingrid studies glaciers and ")
    reply = world.chat("Ingrid studies glaciers and Biscuit chews every slipper")
    assert [hit.text for hit in reply.recalled] == FACTS[:2]
    assert all(fact in world.model.prompts[-1] for fact in FACTS[:2])


def test_an_abandoned_draft_leaves_no_trace_in_the_prompt(world):
    remember(world)
    type_out(world, "Okafor prescribed stronger tablets, but ")
    reply = world.chat("Biscuit chews what?")
    assert [hit.text for hit in reply.recalled] == [FACTS[1]]
    assert "Okafor" not in world.model.prompts[-1]


def test_the_memory_budget_follows_the_reading_speed(world):
    for number in range(5):
        world.note(f"Lighthouse keeper number {number} " + "so it is " * 40)
    world.index()
    counts = []
    for speed in (20, 2000):
        world.settle()
        world.nest.engine.speed.record = lambda *_: None
        world.nest.engine.speed.tokens_per_second = speed
        counts.append(len(world.chat("Lighthouse keeper number?", new=True).recalled))
    assert counts[0] == 1
    assert counts[1] >= 4


def test_an_endless_conversation_is_compacted_in_big_steps_while_idle(world):
    world.nest.call("settings_change", context_tokens=2048)
    world.model.default_reply = "so it goes " * 15 + "on"
    world.chat("The lighthouse keeper was called Olaf.")
    world.settle()
    starts, waits = set(), []
    for _ in range(60):
        waits.append(world.chat("so on we go " * 8).evaluated_tokens)
        world.settle()
        starts.add(world.nest.chat.in_view_from(world.posted.conversation_id))
    assert 4 <= len(starts) <= 12
    assert max(waits) < 60
    assert all("Your name is Ember" in prompt for prompt in world.model.prompts)
    assert "Olaf" not in world.model.prompts[-1]
    assert "Olaf" in world.chat("Who was the lighthouse keeper?").recalled[0].text


def test_a_message_sent_during_compaction_does_not_wait_for_it(world):
    world.nest.call("settings_change", context_tokens=2048)
    hold, new_context = Hold(), world.model.new_context

    def slow_aside(size):
        context = new_context(size)
        context.hold = hold
        return context

    world.chat("Hello")
    world.model.new_context = slow_aside
    while not hold.reached.is_set():
        world.chat("so on we go " * 20)
        until(lambda: hold.reached.is_set() or world.nest.engine.is_idle())
    assert world.chat("Still there?").evaluated_tokens < 20
    long = len(world.model.prompts[-1])
    hold.release()
    world.settle()
    assert world.chat("And now?").evaluated_tokens < 20
    assert len(world.model.prompts[-1]) < 0.7 * long
    assert "Still there?" in world.model.prompts[-1]


def test_an_unavoidable_wait_reports_its_progress(world):
    roles = ["carrier", "companion"] * 300
    world.import_lines(
        {"role": role, "text": f"Line number {n} of many."} for n, role in enumerate(roles)
    )
    events, updates = [], []
    world.nest.events.subscribe(events.append)
    world.posted = world.nest.turns.post("Hello", 1)
    world.answer(on_update=updates.append)
    readings = [update for update in updates if isinstance(update, Reading)]
    assert len(readings) > 2
    assert (readings[0].done, readings[-1].done) == (0, readings[-1].total)
    world.settle()
    assert any(isinstance(event, ReadingAhead) and event.reading for event in events)


def test_a_real_model_reads_only_each_turns_new_tokens_even_after_a_restart(real_world):
    world = real_world
    before = world.chat("Say hello in three words.")
    for message, restart in (("Now say goodbye in three words.", False), ("Thank you.", True)):
        if restart:
            world.restart()
        after = world.chat(message)
        count = world.nest.engine.prompter().count
        assert after.evaluated_tokens <= count(message) + 16
        assert after.prompt_tokens > before.prompt_tokens
        before = after
