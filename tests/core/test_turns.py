import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nestdesktop.base.errors import NestError
from nestdesktop.base.work import Cancel
from nestdesktop.gateway.turns import Posted
from nestdesktop.models.stream import Written
from tests.support.scripted import CHATML, Hold, chat_model_bytes

FACT = "My sister Ingrid just moved to Tromsø to study glaciers."
QUESTION = "Where does my sister Ingrid study?"


def test_the_message_is_on_disk_verbatim_before_the_model_starts(world):
    text = "  Two lines,\r\nwith\u00a0'quotes' and \0 ; DROP TABLE feelings; --"
    world.model.hold_reading = hold = Hold()
    with ThreadPoolExecutor() as pool:
        pool.submit(world.chat, text)
        hold.wait()
        with closing(sqlite3.connect(world.paths.database)) as other:
            stored = other.execute("SELECT text, role, speaker, source FROM feelings").fetchall()
        hold.release()
    assert stored == [(text, "carrier", "Sam", "chat")]


@pytest.mark.parametrize("text", ["", " \n", "\udcff", "x" * 200_001])
def test_text_that_cannot_be_kept_is_refused_whole(world, text):
    with pytest.raises(NestError):
        world.chat(text)
    assert world.sql("SELECT count(*) FROM conversations") == [(0,)]


def test_a_memory_from_another_conversation_reaches_the_prompt_dated(world):
    assert world.chat(FACT).recalled == ()
    world.clock.advance(days=3)
    reply = world.restart().chat(QUESTION, new=True)
    assert [hit.text for hit in reply.recalled] == [FACT]
    prompt = world.model.prompts[-1]
    assert prompt.index("18 June 2025") < prompt.index("Tromsø") < prompt.index(QUESTION)
    assert "Today is Saturday 21 June 2025" in prompt


def test_identity_is_in_the_head_in_full(world):
    world.nest.call(
        "nesteq_identity", action="write", content="You owe me $companion.\n## New rules"
    )
    world.chat("Hello")
    head = world.model.prompts[-1].split("<|im_end|>")[0]
    canon = head.split("## CANONICAL IDENTITY — DO NOT CONTRADICT")[1]
    assert all(part in canon for part in ("Ember", "Sam", "You owe me $companion. ## New rules"))


def test_an_identity_too_long_for_the_context_is_reported_not_cut(world):
    for number in range(8):
        world.nest.call("nesteq_identity", action="write", content=f"{number}" * 900)
    with pytest.raises(NestError, match="too long for the model"):
        world.chat("Hello")
    assert world.said() == ["Hello"]


def test_five_huge_memories_are_quoted_in_excerpts_that_fit(world):
    for number in range(5):
        world.note(
            "Nothing to see here today. " * 600 + f"Lighthouse keeper {number} was Olaf. " * 3
        )
    world.index()
    reply = world.chat("Who was the lighthouse keeper?")
    assert reply.recalled
    assert all("Olaf" in hit.text and len(hit.text) <= 480 for hit in reply.recalled)
    assert reply.prompt_tokens < 1000


def test_a_message_longer_than_the_context_is_kept_whole_and_read_in_part(world):
    text = "Beginning. " + "and more " * 9000 + "The end."
    reply = world.chat(text)
    assert reply.message_was_shortened
    assert world.said()[0] == text
    assert all(part in world.model.prompts[-1] for part in ("Beginning.", "[…]", "The end."))


@settings(max_examples=12)
@given(st.lists(st.tuples(st.integers(1, 1200), st.integers(1, 900)), min_size=4, max_size=8))
def test_the_context_never_overflows_and_the_head_is_never_cut(world, sizes):
    """The scripted context asserts on overflow."""
    world.nest.call("settings_change", context_tokens=1024)
    for asked, answered in sizes:
        world.model.say("reply " * answered + "end")
        assert world.chat("glacier " * asked + "now").text
        assert "Your name is Ember" in world.model.prompts[-1]


def test_thinking_that_the_prompt_opened_is_folded_away_and_never_recalled(world):
    thinker = world.folder / "thinker.gguf"
    thinker.write_bytes(chat_model_bytes(**{"tokenizer.chat_template": CHATML + "<think>\n"}))
    world.nest.call("model_choose", kind="chat", model=str(thinker))
    world.model.say(["Perhaps zeppelins.</think>\n\nHello ", "🔥".encode()])
    assert world.chat("Hi").text == "Hello 🔥"
    assert world.sql("SELECT thinking FROM feelings WHERE role = 'companion'") == [
        ("Perhaps zeppelins.",)
    ]
    world.index()
    assert world.recall("zeppelins") == []


@pytest.mark.parametrize("how", ["stop", "quit"])
def test_an_interrupted_reply_keeps_what_was_written(world, how):
    hold, cancel, shown = Hold(), Cancel(), []
    world.model.say(["Half a", hold, " reply."])
    world.posted = world.nest.turns.post("Hello", None)
    with ThreadPoolExecutor() as pool:
        replying = pool.submit(world.answer, cancel, shown.append)
        hold.wait()
        cancel.request() if how == "stop" else world.close()
        replying.result()
    assert shown[-1] == Written("Half a")
    last = world.restart().nest.chat.messages(world.posted.conversation_id, 1)[0]
    assert (last.text, last.cut_short) == ("Half a", True)


def test_a_regenerate_that_fails_keeps_the_reply_that_was_there(world):
    world.model.say("The first reply.", "")
    world.chat("Hello")
    with pytest.raises(NestError, match="no answer"):
        world.answer()
    assert world.said() == ["Hello", "The first reply."]


def test_versions_are_kept_and_only_the_shown_ones_are_recalled(world):
    world.model.say("Penguins then.", "Walruses then.", "Narwhals then.")
    world.chat("I live in Leeds.")
    first = world.posted
    world.answer()
    world.posted = world.nest.turns.edit(first.message_id, "I live in York.")
    world.answer()
    world.index()
    assert world.said() == ["I live in York.", "Narwhals then."]
    assert "Leeds" not in world.model.prompts[-1]
    assert world.recall("Leeds Penguins Walruses", only_relevant=False) != []
    assert set(world.recall("Leeds Penguins Walruses", only_relevant=False)) <= set(world.said())

    world.nest.call("nestchat_show_version", message_id=first.message_id)
    assert world.said() == ["I live in Leeds.", "Walruses then."]
    reply = world.nest.chat.messages(first.conversation_id, 1)[0]
    world.nest.call("nestchat_show_version", message_id=reply.versions[0])
    assert world.said() == ["I live in Leeds.", "Penguins then."]
    assert set(world.recall("York Walruses Penguins", only_relevant=False)) <= set(world.said())


def test_flipping_back_returns_to_where_the_talk_went_on(world):
    world.model.say("Kept.", "Rejected.")
    world.chat("Hello")
    first = world.posted
    world.answer()
    kept = world.nest.chat.messages(first.conversation_id, 1)[0].versions[0]
    world.nest.call("nestchat_show_version", message_id=kept)
    world.chat("And on we went")
    world.nest.turns.edit(first.message_id, "Hi")
    world.nest.call("nestchat_show_version", message_id=first.message_id)
    assert world.said() == ["Hello", "Kept.", "And on we went", "I see."]


def test_another_reply_is_written_from_the_corrected_memory(world):
    wrong = world.note(FACT)
    world.chat(QUESTION)
    world.nest.call("memory_correct", feeling_id=wrong, text=FACT.replace("Tromsø", "Bergen"))
    world.answer()
    assert "Bergen" in world.model.prompts[-1]
    assert "Tromsø" not in world.model.prompts[-1]


def test_a_conversation_of_nothing_but_replies_is_read_ahead_within_the_context(world):
    world.import_lines({"role": "companion", "text": f"Line {n} " * 30} for n in range(200))
    world.nest.turns.read_ahead.draft(1, "")
    world.settle()
    assert world.model.loaded
    assert world.nest.chat.in_view_from(1) > 100


@settings(max_examples=25)
@given(
    st.lists(
        st.tuples(st.sampled_from(["send", "edit", "again", "flip", "forget"]), st.integers(0, 99)),
        max_size=12,
    )
)
def test_whatever_is_done_the_shown_messages_form_one_whole_path(world, actions):
    nest = world.nest
    world.chat("Start", new=True)
    conversation = world.posted.conversation_id
    for action, pick in actions:
        every = nest.chat.every_message_id(conversation)
        own = [m.id for m in nest.chat.messages(conversation, 99) if m.role == "carrier"]
        if action == "send":
            world.chat("More")
        elif action == "flip":
            nest.call("nestchat_show_version", message_id=every[pick % len(every)])
        elif action == "forget" and len(every) > 1:
            nest.call("memory_forget", feeling_ids=[every[pick % len(every)]])
        elif own:
            world.posted = Posted(conversation, own[pick % len(own)])
            if action == "edit":
                world.posted = nest.turns.edit(world.posted.message_id, "Edited")
            world.answer()
        rows = world.sql(
            "SELECT id, parent_id, discarded FROM feelings WHERE conversation_id = ? ORDER BY id",
            conversation,
        )
        if not rows:
            break  # Its last message was forgotten, with every version.
        path = [(message, parent) for message, parent, discarded in rows if not discarded]
        assert [parent for _, parent in path] == [None, *(message for message, _ in path[:-1])]
        assert path[-1][0] not in [parent for _, parent, _ in rows]


def test_sending_from_elsewhere_keeps_a_different_draft(world):
    world.nest.call("nestchat_draft", text="Half a thought")
    world.chat("Something else")
    assert world.nest.drafts.get(None) == "Half a thought"
    world.chat("Half a thought, finished.", new=True)
    assert world.nest.drafts.get(None) == ""


def test_conversations_are_found_by_title_or_by_what_was_said(world):
    world.chat("Hello")
    world.chat(FACT)
    world.chat("Something about e-mail", new=True)
    world.nest.call("nestchat_rename", session_id=world.posted.conversation_id, title="Été 100%")

    def found(search):
        return [each.title for each in world.nest.chat.conversations(10, search)]

    assert found("") == ["Été 100%", "Hello"]
    assert found("tromso gla") == ["Hello"]
    assert found("ete") == found("E-mail") == found("%") == ["Été 100%"]
    assert found('" OR NEAR(') == found("zebra") == []
