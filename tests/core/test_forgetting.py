import random
from concurrent.futures import ThreadPoolExecutor

import pytest

from nestdesktop.base.errors import NestError
from nestdesktop.gateway.router import Routing
from nestdesktop.store.sql import id_list
from nestdesktop.store.tables import Role
from nestdesktop.toolkit.tool import Call, Caller
from tests.support.scripted import Hold

WORD = "Zanzibarqx"
SECRET = f"My secret hiding place is called {WORD}."


@pytest.fixture
def told(world, monkeypatch):
    """The secret as a title, in a prompt, a tool's result, a proposal, a summary and the cache."""
    nest = world.nest
    world.chat(SECRET)
    world.secret = world.posted
    world.chat("Something harmless that stays.")
    world.index()
    search = Routing((nest.router.routes["search"],), sure=True)
    with monkeypatch.context() as patch:
        patch.setattr(nest.router, "route", lambda _text: search)
        call = '<tool_call>{"name": "nesteq_search", "arguments": {"query": "hiding place"}}'
        world.model.say(call, f"<think>It is {WORD}.</think>I know where.")
        reply = world.chat("What is my secret hiding place called again?", new=True)
    assert WORD in reply.rounds[0].result
    assert WORD in reply.recalled[0].text
    by_model = Call(Caller.MODEL, world.secret.message_id)
    nest.gateway.call("nesteq_identity", {"action": "write", "content": WORD}, by_model)
    with nest.database.write() as session:
        nest.feelings.feel(
            session,
            f"A summary that names {WORD}.",
            role=Role.COMPANION,
            source="summary",
            machine_made=True,
            cites=[world.secret.message_id],
        )
    world.restart().nest.start()
    world.chat("Hello")
    assert len(world.files_holding(WORD)) >= 2
    return world


def test_a_forgotten_message_leaves_every_file_at_once(told):
    told.nest.call("memory_forget", feeling_ids=[told.secret.message_id])
    assert told.files_holding(WORD) == []
    told.chat("What is my secret hiding place called?")
    assert WORD not in told.model.prompts[-1]
    assert "Something harmless that stays." in told.recall("harmless")
    told.close()
    assert told.files_holding(WORD) == []


def test_deleting_a_conversation_forgets_every_version(told):
    told.nest.turns.edit(told.secret.message_id, "An edited opening.")
    told.nest.call("nestchat_draft", session_id=told.secret.conversation_id, text=WORD)
    told.nest.call("nestchat_delete", session_id=told.secret.conversation_id)
    assert told.files_holding(WORD) == told.files_holding("edited opening") == []
    assert len(told.nest.chat.conversations(10)) == 1


def test_the_replies_that_drew_on_it_are_counted_and_go_if_asked(told):
    found = told.nest.forgetting.preview([told.secret.message_id])
    texts = sorted(memory.text for memory in told.nest.timeline.by_id(list(found.replies)))
    assert texts == ["I know where.", "I see."]
    assert len(found.made_from_them) == 2
    told.nest.call("memory_forget", feeling_ids=[told.secret.message_id], with_replies=True)
    assert told.nest.timeline.by_id(list(found.replies)) == []


def test_an_erase_cut_short_finishes_at_the_next_start(told, monkeypatch):
    monkeypatch.setattr(told.nest.forgetting, "finish", lambda: None)
    told.nest.call("memory_forget", feeling_ids=[told.secret.message_id])
    told.close()
    assert told.files_holding(WORD)
    assert told.open().files_holding(WORD) == []


def test_its_vector_goes_with_the_next_rebuild(told):
    [(passage, blob)] = told.sql(
        "SELECT p.id, data FROM vectors JOIN passages p ON p.id = passage_id WHERE feeling_id = ?",
        told.secret.message_id,
    )
    vector = told.nest.indexer.embedder().passages([SECRET])[0]
    told.nest.call("memory_forget", feeling_ids=[told.secret.message_id])
    told.index()
    assert passage not in told.nest.index.nearest(vector, 100)
    files = [path for path in told.paths.home.rglob("*") if path.is_file()]
    assert not any(blob[:64] in path.read_bytes() for path in files)


def test_a_reply_being_written_from_it_is_dropped(told):
    hold = Hold()
    told.model.say([f"It is {WORD}", hold, " of course."])
    with ThreadPoolExecutor() as pool:
        replying = pool.submit(told.chat, "My secret hiding place is called what?", new=True)
        hold.wait()
        told.nest.call("memory_forget", feeling_ids=[told.secret.message_id])
        assert replying.result().id is None
    told.close()
    assert told.files_holding(WORD) == []


@pytest.mark.parametrize("which", [0, 1])
def test_a_memory_and_its_correction_are_forgotten_together(world, which):
    wrong = world.note(SECRET)
    right = world.nest.call("memory_correct", feeling_id=wrong, text=f"{WORD} Hill.").data["id"]
    world.nest.call("memory_forget", feeling_ids=[(wrong, right)[which]])
    assert world.files_holding(WORD) == []


@pytest.mark.parametrize("opening", [True, False])
def test_forgetting_an_edited_message_does_not_revive_its_earlier_version(world, opening):
    if not opening:
        world.chat("Hello")
    world.chat(SECRET + " Shh")
    world.posted = world.nest.turns.edit(world.posted.message_id, SECRET)
    world.answer()
    world.nest.call("memory_forget", feeling_ids=[world.posted.message_id], with_replies=True)
    assert world.files_holding(WORD) == []


def test_a_later_reply_that_echoes_it_from_the_conversation_is_offered_too(world):
    world.model.say("Noted.", "Nice weather.", f"That would be {WORD}.")
    world.chat(SECRET)
    secret = world.posted.message_id
    world.chat("Lovely day.")
    world.chat("Where was it?")
    world.nest.call("memory_forget", feeling_ids=[secret], with_replies=True)
    assert world.said() == ["Lovely day.", "Nice weather.", "Where was it?"]


def test_no_copy_is_left_in_pages_that_were_split_and_rewritten(world):
    chance = random.Random(2)
    lines = [f"Line qz{n:04}qz " + "so on " * chance.randrange(40) for n in range(1500)]
    world.import_lines({"role": "carrier", "text": text} for text in lines)
    for _ in range(3):
        ids = id_list(chance.sample(range(1, 1501), 700))
        grow = "UPDATE feelings SET heat = heat + 0.1, thinking = thinking || 'hm, let me see' "
        world.sql(grow + "WHERE id IN (SELECT value FROM json_each(?))", ids)
    going = chance.sample(range(1500), 300)
    world.nest.call("memory_forget", feeling_ids=[n + 1 for n in going])
    content = world.paths.database.read_bytes()
    assert [n for n in going if f"qz{n:04}qz".encode() in content] == []


def test_an_import_does_not_bring_it_back(world):
    lines = [{"role": "carrier", "text": "Bob."}, {"role": "carrier", "text": SECRET}]
    world.import_lines(lines)
    world.nest.call("nestchat_delete", session_id=1)
    report = world.import_lines([*lines, {"id": "other", "role": "carrier", "text": SECRET}])
    assert (report.added, len(report.skipped)) == (0, 3)
    assert world.files_holding(WORD) == []


def test_one_unknown_id_forgets_nothing(world):
    kept = world.note(SECRET)
    with pytest.raises(NestError, match="Nothing was forgotten"):
        world.nest.call("memory_forget", feeling_ids=[kept, 999])
    assert world.nest.timeline.by_id([kept])
