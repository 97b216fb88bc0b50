"""Ranking, with the real embedder."""

from datetime import date, timedelta
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nestdesktop.gateway.retelling import in_second_person
from nestdesktop.recall.passages import PASSAGE_BYTES, split_passages
from nestdesktop.recall.periods import find_period
from nestdesktop.recall.scope import Scope
from nestdesktop.recall.words import words_of

TODAY = date(2025, 6, 18)  # A Wednesday.
LIFE = [
    ("2024-11-02", "carrier", "My sister Ingrid just moved to Tromsø to study glaciers."),
    ("2024-11-09", "carrier", "Ingrid's husband Lars repairs fishing boats."),
    ("2024-11-20", "carrier", "My neighbour's husband Derek plays the tuba all night."),
    ("2025-01-05", "carrier", "My favourite soup is mushroom."),
    ("2025-01-06", "companion", "My favourite soup is tomato."),
    ("2025-03-14", "carrier", "We went walking along the coast."),
    ("2025-05-20", "carrier", "We went walking around the reservoir."),
    ("2025-06-10", "carrier", "Good morning! Slept well, thanks."),
    ("2025-06-16", "carrier", "Finally cleaned out the garage."),
    ("2025-06-17", "carrier", "Baked a lemon cake for the choir."),
    ("2025-02-01", "carrier", "Zoë's café is called “L'Œuf d'Or” (e-mail: zoe@example.org)."),
    ("2025-02-02", "carrier", "我的猫叫小雪，她喜欢吃鱼。"),
    ("2025-02-03", "carrier", "来週、京都へ旅行に行きます。"),
    ("2025-02-04", "carrier", "I bought a second-hand piano."),
]


@pytest.fixture
def life(recalling):
    recalling.import_lines(
        {"conversation": day, "role": role, "text": text, "time": f"{day}T10:00"}
        for day, role, text in LIFE
    )
    recalling.index()
    return recalling


def test_questions_find_their_memory(life):
    expected = {
        "Where does my sister live?": "Tromsø",
        "tromso": "Tromsø",
        "What is my favourite soup?": "mushroom",
        "Do you remember what soup I like best?": "mushroom",
        "What is your favourite soup?": "tomato",
        "What soup does Ember like?": "tomato",
        "Where did we walk in March?": "coast",
        "Where did we walk last month?": "reservoir",
        "What did I do last Tuesday?": "lemon cake",
        "what happened on Monday": "garage",
        "zoe cafe": "Zoë",
        "what's \"l'oeuf d'or\" AND (e-mail) NEAR*?": "Zoë",
        "我的猫叫什么名字？": "小雪",
        "京都": "京都",
        "Which instrument did I buy?": "piano",
    }
    found = {question: life.recall(question, 1) for question in expected}
    assert {q: hits for q, hits in found.items() if not hits or expected[q] not in hits[0]} == {}


def test_a_follow_up_leans_on_the_message_before(life):
    assert "Lars" in life.recall("and her husband?", previous="How is Ingrid doing?")[0]
    assert "Derek" in life.recall("and her husband?", previous="My neighbour came round.")[0]


def test_small_talk_and_unrelated_talk_recall_nothing(life):
    for text in (
        "good morning",
        "Thanks, Ember!",
        "ok",
        "🙂",
        "How do tides work?",
        "Tell me a joke.",
    ):
        assert life.chat(text, new=True).recalled == (), text


def test_questions_in_everyday_words_or_about_the_days_ahead_still_recall(life):
    life.note("I took a pottery course in the spring.")
    life.note("I am going to the dentist on Friday.")
    life.index()
    for text, word in (
        ("What course did I take?", "pottery"),
        ("What am I doing on Friday?", "dentist"),
    ):
        assert word in life.chat(text, new=True).recalled[0].text
    assert life.chat("How are you this morning?", new=True).recalled == ()


def test_the_model_is_told_when_a_question_found_no_memory(life):
    for text, told in (("What's my shoe size?", True), ("What should I name my boat?", False)):
        assert life.chat(text, new=True).recalled == ()
        assert ("I don't remember" in life.model.prompts[-1]) == told
    life.chat("My shoes are all size nine.", new=True)
    life.chat("What's my shoe size?")
    assert "I don't remember" not in life.model.prompts[-1]


def test_a_fact_on_page_five_is_found(life):
    page = "The committee went over the accounts and agreed to meet again. " * 50
    life.note(page * 4 + "The spare key is under the blue flowerpot. " + page)
    life.index()
    [best] = life.recall("Where is the spare key?", 1)
    assert "blue flowerpot" in best
    assert len(best) <= PASSAGE_BYTES


def test_conflicting_facts_are_both_kept_dated_and_the_newer_marked(life):
    life.chat("I live in Leeds.", new=True)
    life.clock.advance(days=100)
    life.chat("I moved to York, so I live there now.", new=True)
    life.chat("Where do I live?", new=True)
    prompt = life.model.prompts[-1]
    assert "18 June 2025" in next(line for line in prompt.splitlines() if "Leeds" in line)
    assert "Later, on 26 September 2025, you told me you moved to York" in prompt


def test_recall_warms_a_memory_and_leaves_one_trace_that_is_never_recalled(life):
    heats = []
    for _ in range(3):
        reply = life.chat("Where does my sister study?", new=True)
        life.answer()
        life.index()
        heats += life.sql("SELECT heat FROM feelings WHERE id = ?", reply.recalled[0].id)[0]
    assert 0 < heats[0] < heats[1] < heats[2] < 1
    assert life.sql("SELECT count(*) FROM feelings WHERE text LIKE '%glaciers%'") == [(1,)]
    traces = life.sql("SELECT text, weight FROM feelings WHERE source = 'recall' AND machine_made")
    assert [weight for _, weight in traces] == ["light"] * 3
    assert traces[0][0] not in life.recall(traces[0][0], 100, only_relevant=False)


def test_a_correction_takes_a_memorys_place_and_a_pin_lifts_one(life):
    [piano] = life.nest.recall.search("piano", 1)
    life.nest.call("memory_correct", feeling_id=piano.id, text="I bought a second-hand cello.")
    life.index()
    found = life.recall("I bought a piano", 50, only_relevant=False)
    assert "cello" in found[0]
    assert piano.text not in found
    second = life.nest.recall.search("We went walking", 2)[1]
    life.nest.call("memory_pin", feeling_id=second.id)
    assert life.recall("We went walking", 1) == [second.text]


def test_filters_narrow_search_and_timeline_alike(life):
    for scope, text in (
        (Scope(speaker="Ember"), "My favourite soup is tomato."),
        (
            Scope(first_day=date(2025, 1, 5), last_day=date(2025, 1, 5)),
            "My favourite soup is mushroom.",
        ),
    ):
        assert life.recall("soup", scope=scope) == [text]
        assert [memory.text for memory in life.nest.timeline.page(scope, 10)] == [text]


def test_words_find_a_memory_that_is_not_embedded_yet(world):
    world.nest.indexer.close()
    world.note("The spare key is under the flowerpot.")
    assert world.nest.indexer.unembedded() == 1
    assert world.recall("spare key") == ["The spare key is under the flowerpot."]


@given(st.text(max_size=60))
def test_any_text_is_a_safe_query(world, text):
    world.note(f"note {text}")
    found = world.recall(f"note {text}", 1000, only_relevant=False)
    assert f"note {text}".strip() in found
    assert world.nest.chat.conversations(5, text) == []


@given(
    st.lists(st.sampled_from(["word ", "End. ", "\n\n", "猫", "🔥", "x" * 300, " "]), max_size=400)
)
def test_passages_are_short_in_order_and_lose_nothing(parts):
    text = "".join(parts)
    spans = split_passages(text)
    assert all(len(text[start:stop].encode()) <= PASSAGE_BYTES for start, stop in spans)
    assert all(left[1] <= right[0] for left, right in pairwise(spans))
    assert "".join("".join(text[start:stop] for start, stop in spans).split()) == "".join(
        text.split()
    )


def test_words_ignore_case_accents_and_their_encoding():
    assert words_of("Tromsø, STRAßE, cafe\u0301’s Абв") == ["tromso", "strasse", "cafe", "s", "абв"]


@pytest.mark.parametrize(
    ("text", "first", "last"),
    [
        ("last Tuesday", "2025-06-17", "2025-06-17"),
        ("last Wednesday", "2025-06-11", "2025-06-11"),
        ("in March", "2025-03-01", "2025-03-31"),
        ("in December", "2024-12-01", "2024-12-31"),
        ("last June", "2024-06-01", "2024-06-30"),
        ("in Feb 2024", "2024-02-01", "2024-02-29"),
        ("on 3rd May, 2023", "2023-05-03", "2023-05-03"),
        ("on July 4", "2024-07-04", "2024-07-04"),
        ("2021-12-24", "2021-12-24", "2021-12-24"),
        ("last week", "2025-06-09", "2025-06-15"),
        ("last weekend", "2025-06-14", "2025-06-15"),
        ("last winter", "2024-12-01", "2025-02-28"),
        ("two days ago", "2025-06-16", "2025-06-16"),
        ("the day before yesterday", "2025-06-16", "2025-06-16"),
        ("in 2019", "2019-01-01", "2019-12-31"),
    ],
)
def test_periods(text, first, last):
    period = find_period(f"What did I do {text}?", TODAY)
    assert (str(period.first), str(period.last)) == (first, last)


@pytest.mark.parametrize("text", ["I may march on", "on 31 February", "room 2019", "in Marchmont"])
def test_what_is_not_a_period(text):
    assert find_period(text, TODAY) is None


@given(
    st.dates(date(1990, 1, 1), date(2090, 1, 1)),
    st.sampled_from(
        ["last month", "last year", "last Friday", "in May", "last autumn", "a year ago"]
    ),
)
def test_a_period_of_the_past_is_in_the_recent_past(today, phrase):
    period = find_period(phrase, today)
    assert today - timedelta(days=731) <= period.first <= min(today, period.last)


@pytest.mark.parametrize(
    ("text", "retold"),
    [
        (
            "I'm up at 6 am and I was sure my ME is worse.",
            "you're up at 6 am and you were sure your ME is worse.",
        ),
        ("We took our dog to the US.", "you took your dog to the US."),
        ('He shouted "I hate this" at me.', None),
        ("She said I was late to my own party.", None),
        ("I think you are my friend.", None),
        ("My uncle fought in World War I and has type I diabetes.", None),
        ("Je me suis levé à six heures.", None),
        ("I saw the film Despicable Me with my son.", None),
    ],
)
def test_words_are_retold_only_where_that_cannot_change_their_meaning(text, retold):
    assert in_second_person(text) == retold
