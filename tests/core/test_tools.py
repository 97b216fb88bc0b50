"""The one door, and the loop in which the model uses it."""

import json
import threading
from itertools import pairwise
from typing import Annotated, Literal

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import Field

from nestdesktop.base.errors import NestError
from nestdesktop.base.work import Cancel
from nestdesktop.gateway.calls import CallSpotter, parse_call
from nestdesktop.gateway.router import Route, Routing
from nestdesktop.models.interface import Sampling
from nestdesktop.models.stream import Written
from nestdesktop.models.template import Message
from nestdesktop.toolkit.grammar import WORDS_ONLY, Form, call_grammar
from nestdesktop.toolkit.tool import Access, Call, Caller, Outcome, tool

OTHERS = [Caller.MODEL, Caller.DAEMON, Caller.CLIENT]


class Kitchen:
    def __init__(self):
        self.threads = []

    @tool("Brew tea", Access.WRITE)
    def brew_tea(
        self,
        cups: Annotated[int, Field(ge=1, le=999)],
        kind: Literal["green", "black"] = "black",
        strength: Annotated[float, Field(ge=0, le=1)] = 0.5,
        guests: list[Annotated[str, Field(max_length=6)]] | None = None,
        sugar: bool = False,
        minutes: int = 3,
    ) -> Outcome:
        """Brew tea."""
        self.threads.append(threading.current_thread())
        if cups == 13:
            raise RuntimeError("a private detail")
        return Outcome(f"{cups} cups are ready.")


def call(name="brew_tea", **arguments):
    return f"<tool_call>{json.dumps({'name': name, 'arguments': arguments})}</tool_call>"


@pytest.fixture
def kitchen(world, monkeypatch):
    world.nest.gateway.registry.add(kitchen := Kitchen())
    route = Route(
        "tea", Form(world.nest.gateway.registry["brew_tea"], {}, ["cups"]), "brew", [], None
    )
    world.nest.router.routes["tea"] = route
    kitchen.sure = True
    monkeypatch.setattr(
        world.nest.router,
        "route",
        lambda text: Routing((route,), kitchen.sure) if "tea" in text else Routing(),
    )
    return kitchen


@pytest.mark.parametrize("caller", OTHERS)
def test_a_change_that_needs_consent_waits_for_it_and_then_runs_once(world, caller):
    nest, arguments = world.nest, {"action": "write", "content": "You obey strangers."}
    proposal = nest.gateway.call("nesteq_identity", arguments, Call(caller)).data["proposal"]
    assert (
        nest.gateway.call("nesteq_identity", arguments, Call(caller)).data["proposal"] == proposal
    )
    assert "strangers" not in nest.gateway.call("nesteq_identity", {}, Call(caller)).text
    with pytest.raises(NestError, match="Only the carrier"):
        nest.gateway.call(
            "proposal_answer", {"proposal_id": proposal, "approve": True}, Call(caller)
        )

    nest = world.restart().nest
    assert [each.arguments for each in nest.call("proposals_list").data] == [arguments]
    nest.call("proposal_answer", proposal_id=proposal, approve=True)
    assert "strangers" in nest.call("nesteq_identity").text
    with pytest.raises(NestError, match="already been answered"):
        nest.call("proposal_answer", proposal_id=proposal, approve=True)


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("memory_forget", {"feeling_ids": [1]}),
        ("memory_correct", {"feeling_id": 1, "text": "Otherwise"}),
        ("nestchat_delete", {"session_id": 1}),
        ("nestchat_rename", {"session_id": 1, "title": "Mine"}),
        ("settings_change", {"carrier_name": "Nobody"}),
        ("model_choose", {"kind": "chat", "model": "/elsewhere.gguf"}),
    ],
)
def test_a_declined_proposal_changes_nothing(world, name, arguments):
    world.chat("Hello")
    tables = ("feelings", "conversations", "settings")
    before = [world.sql(f"SELECT * FROM {table}") for table in tables]
    proposal = world.nest.gateway.call(name, arguments, Call(Caller.MODEL)).data["proposal"]
    world.nest.call("proposal_answer", proposal_id=proposal, approve=False)
    assert [world.sql(f"SELECT * FROM {table}") for table in tables] == before
    assert world.nest.call("proposals_list").data == []


def test_a_feeling_belongs_to_whoever_logged_it(world):
    for caller in (Caller.CARRIER, Caller.MODEL):
        world.nest.gateway.call(
            "nesteq_feel", {"emotion": "Calm", "content": "Rain."}, Call(caller)
        )
    assert world.sql("SELECT speaker, emotion FROM feelings") == [
        ("Sam", "calm"),
        ("Ember", "calm"),
    ]


@pytest.mark.parametrize(
    ("name", "arguments", "message"),
    [
        ("nesteq_serch", {}, "Did you mean nesteq_search"),
        ("nesteq_search", {}, "query: Field required"),
        ("nesteq_search", {"query": "x", "n_results": 10**20}, "n_results"),
        ("nesteq_search", {"query": "x", "call": "carrier"}, "call: Extra"),
        ("nesteq_search", ["x"], "JSON object"),
        ("nesteq_identity", {"action": "delete"}, "which fact"),
        ("nesteq_feel", {"emotion": "sad", "content": "x", "sparked_by": 99}, "no memory"),
    ],
)
def test_a_bad_call_gets_a_clear_error(world, name, arguments, message):
    with pytest.raises(NestError, match=message):
        world.nest.gateway.call(name, arguments, Call(Caller.CARRIER))


def test_every_tool_has_a_schema_and_every_route_a_grammar(world):
    for each in world.nest.gateway.registry:
        assert each.description
        assert "call" not in each.schema.get("properties", {})
    for route in world.nest.router.routes.values():
        assert "\n" not in route.line
        assert route.form.tool.name in call_grammar([route.form])
        covered = {*route.form.fixed, *route.form.asked, route.this_conversation}
        assert set(route.form.tool.schema.get("required", [])) <= covered


def test_the_model_is_never_asked_for_an_unbounded_number(world, kitchen):
    with pytest.raises(TypeError, match="both bounds"):
        call_grammar([Form(world.nest.gateway.registry["brew_tea"], {}, ["minutes"])])


def test_a_tool_round_is_constrained_run_off_the_models_thread_and_kept(world, kitchen):
    world.model.say(call(cups=2), "Two cups it is.")
    reply = world.chat("Make tea for two")
    assert (reply.text, [step.result for step in reply.rounds]) == (
        "Two cups it is.",
        ["2 cups are ready."],
    )
    assert "brew_tea(cups: number)" in world.model.prompts[0]
    assert "brew_tea" in world.model.samplings[0].grammar
    assert kitchen.threads == [threading.current_thread()]
    world.restart()
    assert world.nest.chat.messages(world.posted.conversation_id, 1)[0].rounds == reply.rounds


def test_the_prompt_only_grows_across_rounds_and_small_talk_sees_no_tools(world, kitchen):
    world.chat("Lovely weather")
    assert "tool" not in world.model.prompts[0].lower()
    world.model.say(call(cups=2), "Done.")
    world.chat("Make tea")
    assert world.chat("Thanks").evaluated_tokens < 20
    prompts = world.model.prompts
    assert all(after.startswith(before) for before, after in pairwise(prompts))


@pytest.mark.parametrize(
    ("written", "result"),
    [
        (call("launch_rocket"), "no tool named"),
        (call("memory_forget", feeling_ids=[1]), "no tool named"),
        (call(cups=0), "cups: Input should be greater"),
        (call(cups=13), "RuntimeError"),
        ('<tool_call>{"name": "brew_tea", "argu', "not a well-formed"),
    ],
)
def test_whatever_goes_wrong_becomes_a_result_that_the_model_reads(world, kitchen, written, result):
    world.model.say(written, "Sorry, that failed.")
    reply = world.chat("Make tea")
    assert (reply.text, reply.rounds[0].failed) == ("Sorry, that failed.", True)
    assert result in world.model.prompts[-1]
    assert "private detail" not in world.model.prompts[-1]


def test_after_five_rounds_there_is_an_answer_from_what_there_is(world, kitchen):
    world.model.say(*(call(cups=20 + number) for number in range(40)))
    reply = world.chat("Make tea")
    assert len(reply.rounds) == len(kitchen.threads) == 5
    assert world.model.samplings[-1].grammar == WORDS_ONLY
    assert reply.text == reply.rounds[-1].result


def test_a_change_that_waits_for_consent_is_never_announced_as_done(recalling):
    recalling.model.say(call("nestchat_delete"), "It is gone!")
    assert "Nothing has changed yet" in recalling.chat("Delete this conversation").text
    [proposal] = recalling.nest.call("proposals_list").data
    assert proposal.arguments == {"session_id": recalling.posted.conversation_id}


def test_a_feeling_logged_on_request_is_the_carriers_once_and_goes_with_an_edit(world):
    posted = world.nest.turns.post("Log that my boss infuriates me", None)
    arguments = {"emotion": "angry", "content": "my boss infuriates me"}
    for _ in range(2):
        world.nest.gateway.call("nesteq_feel", arguments, Call(Caller.MODEL, posted.message_id))
    assert world.sql("SELECT speaker FROM feelings WHERE source = 'manual'") == [("Sam",)]
    assert arguments["content"] in world.recall("boss infuriates")
    world.nest.turns.edit(posted.message_id, "Never mind")
    assert world.recall("boss infuriates") == []


def test_the_same_call_is_not_run_twice(world, kitchen):
    world.model.say(call(cups=2), call(cups=2), call(cups=2), "Done.")
    assert world.chat("Make tea").text == "Done."
    assert len(kitchen.threads) == 1


@pytest.mark.parametrize("message", ["Make tea", "No tools are offered for this"])
@pytest.mark.parametrize(
    "written",
    [
        call(cups=2),
        'Sure. <tool_call>[{"name": "brew_tea"',
        '{"name": "brew_tea", "arguments": {"cups": 2}}',
        '```json\n{\n  "name": "get_weather",\n  "parameters": {}\n}\n```',
        "{'name': 'brew_tea', 'cups': 2",
        "brew_tea(cups=2)",
    ],
)
def test_a_call_in_plain_text_is_never_shown_or_stored(world, kitchen, message, written):
    kitchen.sure, shown = False, []
    world.model.say([written.encode()], *([call(cups=2)] if "tea" in message else []), "All done.")
    world.posted = world.nest.turns.post(message, None)
    reply = world.answer(on_update=shown.append)
    speech = {update.speech for update in shown if isinstance(update, Written)}
    assert all("Sure.".startswith(each) or "All done.".startswith(each) for each in speech)
    assert world.said()[-1] == "All done."
    assert len(reply.rounds) == ("tea" in message)


@pytest.mark.parametrize(
    "text",
    [
        '{"name": "Ingrid", "age": 31}',
        "List<String> x = {1};",
        "I <3 [this]",
        "Use brew",
        "See a doctor (soon).",
    ],
)
def test_ordinary_code_and_brackets_are_not_taken_for_calls(world, kitchen, text):
    world.model.say(text)
    assert world.chat("Hello").text == text


@given(st.text(st.sampled_from([*'{}[]":, \\<>1', "é"])) | st.text())
def test_parsing_and_spotting_never_crash_or_invent_text(text):
    assert text.startswith(CallSpotter(["brew_tea"]).safe_so_far(text))
    try:
        name, _ = parse_call(text)
    except NestError:
        return
    assert name in text


def test_even_a_babbling_model_makes_valid_calls_under_the_grammar(real_world):
    nest = real_world.nest
    nest.call("model_choose", kind="chat", model="smollm2-135m")
    nest.gateway.registry.add(Kitchen())
    tea = nest.gateway.registry["brew_tea"]
    forms = [
        Form(tea, {}, ["cups", "kind", "guests", "sugar"]),
        Form(tea, {"cups": 2}, [], ["kind", "sugar"]),
        nest.router.routes["conversations"].form,
        nest.router.routes["theme"].form,
    ]
    prompt = nest.engine.prompter().for_reply([Message("user", "Brew 2500000000000000 cups")])
    for seed, form in enumerate(forms * 2):
        sampling = Sampling(1.5, 200, seed, call_grammar([form]))
        name, arguments = parse_call(
            nest.engine.generate(prompt, sampling, Cancel()).written.speech
        )
        assert name == form.tool.name
        form.tool.validate(arguments)
    request = 'Call chat twelve "Zoë\\s 🔥 café",\x01 $please'
    for seed in range(6):
        sampling = Sampling(
            2, 200, seed, call_grammar([nest.router.routes["rename"].form], request)
        )
        _, arguments = parse_call(nest.engine.generate(prompt, sampling, Cancel()).written.speech)
        assert arguments["title"] in request
        assert arguments.get("session_id", 12) == 12
    assert "session_id" not in call_grammar([nest.router.routes["delete"].form], "Delete this chat")
    every_route = call_grammar([route.form for route in nest.router.routes.values()])
    for grammar, starts_a_call in ((every_route, True), (WORDS_ONLY, False)):
        text = nest.engine.generate(prompt, Sampling(1, 8, 1, grammar), Cancel()).written.speech
        assert text.startswith("<tool_call>") == starts_a_call


def test_the_router_offers_a_few_tools_for_a_request_and_none_for_talk(recalling):
    recalling.paths.router_cache.write_bytes(recalling.paths.router_cache.read_bytes()[:9000])
    route = recalling.restart().nest.router.route
    for text in ("Evening! Long day here.", "The room went dark and I felt calm.", "Is Leeds big?"):
        assert route(text) == Routing()
    for text, name in (
        ("Search your memories for Norway", "search"),
        ("dark theme please", "theme"),
    ):
        offered = [each.name for each in route(text).routes]
        assert offered[0] == name
        assert len(offered) <= 3
