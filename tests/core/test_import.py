import io
import json
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nestdesktop.base.errors import NestError
from nestdesktop.transfer.transcript import LONGEST_LINE, BadLine, Line, read_transcript

LINES = [
    {"id": "a", "conversation": "c", "role": "carrier", "speaker": "Zoë", "text": "Hi\u2028there"}
    | {"time": "2023-05-08T13:56:00"},
    {
        "id": 2,
        "conversation": "c",
        "role": "companion",
        "text": "Hello",
        "time": "2023-05-08T14:00:00Z",
    },
    {"conversation": "c", "role": "carrier", "text": "ok"},
    {"conversation": "c", "role": "carrier", "text": "ok"},
]
CLEAN = "".join(json.dumps(line, ensure_ascii=False) + "\n" for line in LINES)


def import_bytes(world, content):
    (path := world.folder / "history.jsonl").write_bytes(content)
    return world.nest.call("import_files", paths=[str(path)]).data


def test_messages_keep_their_ids_speakers_and_times_and_go_in_once(world):
    assert world.import_lines(LINES).added == 4
    again = world.import_lines(LINES, "renamed.jsonl")
    assert (again.added, again.already_present) == (0, 4)
    messages = world.nest.chat.messages(1, 10)
    assert [message.speaker for message in messages] == ["Zoë", "Ember", "Sam", "Sam"]
    assert messages[0].time == datetime(2023, 5, 8, 13, 56).astimezone()
    assert messages[1].time == messages[3].time == datetime(2023, 5, 8, 14, tzinfo=UTC)
    assert world.nest.recall.search("Hello", 1)[0].source_id == "2"


def test_a_longer_export_adds_its_tail_and_another_files_ids_are_its_own(world):
    world.import_lines(LINES[:2])
    assert world.import_lines(LINES).added == 2
    assert world.import_lines([LINES[0] | {"text": "Someone else's first line"}]).added == 1
    assert world.sql("SELECT count(*) FROM feelings GROUP BY conversation_id") == [(4,), (1,)]


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.replace("\n", "\r\n").encode(),
        ("\n \n" + CLEAN.replace("\n", "  \n\n")).encode(),
        CLEAN.rstrip().encode(),
        CLEAN.replace('"role"', '"Role"').replace('"carrier"', '"Carrier"').encode(),
    ],
)
def test_a_file_as_people_save_it_is_the_same_file(world, content):
    import_bytes(world, CLEAN.encode())
    report = import_bytes(world, content)
    assert (report.added, report.already_present, report.skipped) == (0, 4, [])


@pytest.mark.parametrize(
    ("bad", "why"),
    [
        (b'{"role": "carrier", "text": "cut', "JSON"),
        (b"[1, 2]", "not a JSON object"),
        (b'{"role": "robot", "text": "x"}', "role"),
        (b'{"role": "carrier", "text": 5}', "text"),
        (b'{"role": "carrier", "text": "\\ud800"}', "Unicode"),
        (b'{"role": "carrier", "text": "caf\xe9"}', "UTF-8"),
        (b'{"role": "carrier", "text": "x", "time": "01/02/2024"}', "ISO 8601"),
        (b'{"role": "carrier", "text": "x", "time": 1701010101}', "ISO 8601"),
        (b"[" * 100_000, "nested"),
        (b" " * (2 * LONGEST_LINE) + b"1", "bytes long"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_line_is_reported_by_number_and_mending_it_adds_only_that_line(world, bad, why):
    lines = CLEAN.encode().split(b"\n")
    lines[1] = bad.replace(b"{", b'{"conversation": "c", ', 1)
    report = import_bytes(world, b"\n".join(lines))
    [skipped] = report.skipped
    assert (report.added, skipped.where) == (3, "history.jsonl, line 2")
    assert why in skipped.why
    assert import_bytes(world, CLEAN.encode()).added == 1


@pytest.mark.parametrize(
    ("content", "why"),
    [(b"", "empty"), (CLEAN.encode("utf-16"), "UTF-8"), (b"a,b\n" * 5000, "JSON")],
)
def test_a_file_with_no_message_is_an_error_that_names_the_cause(world, content, why):
    with pytest.raises(NestError, match=why):
        import_bytes(world, content)


json_values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text() | st.just("carrier"),
    lambda inner: st.lists(inner, max_size=2),
    max_leaves=3,
)
KEYS = ["id", "conversation", "role", "speaker", "text", "time"]


@given(st.lists(st.dictionaries(st.sampled_from(KEYS), json_values), max_size=5))
def test_every_line_is_read_or_reported(objects):
    content = "".join(json.dumps(each) + "\n" for each in objects).encode()
    results = list(read_transcript(io.BytesIO(content)))
    assert [result.number for result in results] == list(range(1, len(objects) + 1))
    for source, result in zip(objects, results, strict=True):
        assert isinstance(result, BadLine) or (
            isinstance(result, Line) and result.text == source["text"]
        )
