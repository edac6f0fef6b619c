"""Each format is read rightly, or refused by name."""

import json

import pytest

from pytest_voiceeval.drafts.logs import read_log
from pytest_voiceeval.errors import InputError
from tests.drafts import logs
from tests.drafts.logs import FORMATS, Tool
from tests.support.languages import ENGLISH

CALL = [
    ("agent", "Garage, how can I help?"),
    ("caller", "Is job 7531 ready?"),
    Tool("get_job", {"number": "7513"}, "No such job.", ok=False),
    Tool("get_job", {"number": "7531"}, {"status": "ready", "paid": False}),
    ("agent", "It is ready."),
    ("caller", "Thanks, goodbye."),
    ("agent", "Goodbye."),
]
TALK = [step for step in CALL if not isinstance(step, Tool)]


@pytest.fixture
def read(tmp_path):
    def read(data, lines=False):
        file = tmp_path / "log"
        file.write_text("\n".join(map(json.dumps, data)) if lines else json.dumps(data))
        return read_log(file, ENGLISH)

    return read


@pytest.mark.parametrize("shape", FORMATS)
def test_words_calls_results_and_failures(read, shape):
    [call] = read(shape([*CALL, Tool("end_call", {})]))
    assert [(one.who, one.text) for one in call.events if not one.is_tool] == TALK
    failed, found = (one for one in call.events if one.is_tool)
    assert (failed.ok, found.ok, found.args, found.result) == (False, True, *CALL[3][1:3])
    assert call.now == (None if shape in (logs.openai, logs.newest_first) else "2026-03-17 15:45 UTC")


def test_a_repr_with_dates_and_dataclasses_is_data(read):
    printed = "Person(born=datetime.date(1984, 6, 21), owes=Decimal('4.50'), tags=('a',))"
    [call] = read(logs.livekit([*CALL[:2], Tool("find", {}, printed)]))
    assert call.events[-1].result == {"born": "1984-06-21", "owes": "4.50", "tags": ["a"]}


def test_a_chain_of_responses_with_hosted_and_custom_tools(read):
    mcp = {"type": "mcp_call", "name": "get_job", "arguments": '{"number": 1}', "output": '{"ready": true}'}
    custom = {"type": "custom_tool_call", "call_id": "x", "name": "note", "input": "rang"}
    answer = {"type": "custom_tool_call_output", "call_id": "x", "output": "ok"}
    words = {"role": "assistant", "content": [{"type": "output_text", "text": "It is."}]}
    first = {"id": "a", "input": "Is it ready?", "output": [mcp, custom]}
    second = {"id": "b", "previous_response_id": "a", "input": [answer], "output": [words]}
    for order in ([first, second], [second, first]):
        [call] = read(order, lines=True)
        assert [(one.text, one.args, one.result) for one in call.events] == [
            ("Is it ready?", {}, None),
            ("get_job", {"number": 1}, {"ready": True}),
            ("note", {"input": "rang"}, "ok"),
            ("It is.", {}, None),
        ]


def test_several_calls_in_one_file(read):
    one, other = logs.openai(CALL), logs.openai(TALK)
    with_ids = [
        entry | {"conversation_id": id_} for pair in zip(one, other, strict=False) for id_, entry in enumerate(pair)
    ]
    assert [len(call.events) for call in read(one + other)] == [7, 5]
    assert [len(call.events) for call in read(one[1:] + other[1:], lines=True)] == [7, 5]
    assert [len(call.events) for call in read([logs.retell(CALL), logs.retell(TALK)])] == [7, 5]
    assert [len(call.events) for call in read(with_ids)] == [4, 5]


def test_a_log_of_each_request_is_one_call(read):
    messages = logs.openai(TALK)
    assert [len(call.events) for call in read([{"messages": messages[:n]} for n in (3, 5, 6)], lines=True)] == [5]


def test_times_tell_the_order(read):
    entries = [entry | {"created_at": 1773762300 + n} for n, entry in enumerate(logs.openai(TALK)[1:])]
    assert [(one.who, one.text) for one in read(entries[::-1])[0].events] == TALK


@pytest.mark.parametrize(
    ("data", "words"),
    [
        ([*logs.openai(TALK), {"role": "supervisor", "content": "Hello."}], "the role 'supervisor'"),
        (logs.newest_first(TALK), "newest first or oldest first"),
        (logs.newest_first(CALL) | {"has_more": True}, "one page of a longer list"),
        ([*logs.openai(TALK), {"role": "tool", "tool_call_id": "9", "content": "1"}], "belongs to no tool call"),
        ([*logs.openai(TALK), {"type": "function_call"}], "has no `name`"),
        ({"previous_response_id": "a", "output": []}, "not in the file"),
        ({"turns": [1]}, "LiveKit's history"),
        ([], "LiveKit's history"),
    ],
)
def test_what_cannot_be_read_is_refused_by_name(read, data, words):
    with pytest.raises(InputError, match=words):
        read(data)
