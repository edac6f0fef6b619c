"""`voiceeval draft`, from each kind of source."""

import asyncio
import json

import numpy as np
import pytest
import soundfile

from pytest_voiceeval import load_scenario
from pytest_voiceeval.audio.pcm import join, silence
from pytest_voiceeval.cli import main
from pytest_voiceeval.drafts.logs import LogEntry
from pytest_voiceeval.drafts.privacy import Disguise
from pytest_voiceeval.providers.speech import open_voice
from tests.support.calls import ROOT
from tests.support.languages import ENGLISH
from tests.support.openai_server import OpenAIServer

OPENING = "Hi, this is Priya Raman. I need to move my cleaning."
FACTS = "It's 415-867-5309, and I was born on March 9, 1984. My email is priya.r@mail.org."
ARGS = {"patient_name": "Priya Raman", "phone": "+14158675309", "dob": "1984-03-09"}
RESULT = {"fee": 25, "email": "priya.r@mail.org"}
ASK, DONE, BYE = "Your number and date of birth?", "Thanks, Priya. It is moved, for $25.", "Great, goodbye."
LOGS = {
    "openai": [
        {"role": "system", "content": "Be kind."},
        {"role": "user", "content": [{"type": "text", "text": OPENING}]},
        {"role": "assistant", "content": ASK},
        {"role": "user", "content": FACTS},
        {"role": "assistant", "tool_calls": [{"id": "1", "function": {"name": "move", "arguments": json.dumps(ARGS)}}]},
        {"role": "tool", "tool_call_id": "1", "content": json.dumps(RESULT)},
        {"role": "assistant", "content": DONE},
        {"role": "user", "content": BYE},
    ],
    "livekit": {
        "items": [
            {"type": "agent_handoff", "new_agent_id": "desk"},
            {"type": "message", "role": "user", "content": [OPENING]},
            {"type": "message", "role": "assistant", "content": [ASK]},
            {"type": "message", "role": "user", "content": [FACTS]},
            {"type": "function_call", "id": "a", "call_id": "1", "name": "move", "arguments": json.dumps(ARGS)},
            {
                "type": "function_call_output",
                "id": "b",
                "call_id": "1",
                "output": json.dumps(RESULT),
                "is_error": False,
            },
            {"type": "message", "role": "assistant", "content": [DONE]},
        ]
    },
    "vapi": {
        "startedAt": "2026-03-17T10:45:00.000Z",
        "artifact": {
            "messages": [
                {"role": "user", "message": OPENING},
                {"role": "bot", "message": ASK},
                {"role": "user", "message": FACTS},
                {"role": "tool_calls", "toolCalls": [{"id": "1", "function": {"name": "move", "arguments": ARGS}}]},
                {"role": "tool_call_result", "toolCallId": "1", "name": "move", "result": RESULT},
                {"role": "bot", "message": DONE},
            ]
        },
    },
    "retell": {
        "call": {
            "transcript_with_tool_calls": [
                {"role": "user", "content": OPENING, "words": []},
                {"role": "agent", "content": ASK},
                {"role": "user", "content": FACTS},
                {"role": "tool_call_invocation", "tool_call_id": "1", "name": "move", "arguments": json.dumps(ARGS)},
                {"role": "tool_call_result", "tool_call_id": "1", "content": json.dumps(RESULT)},
                {"role": "agent", "content": DONE},
            ]
        }
    },
}


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("shape", LOGS)
def test_a_log_becomes_a_disguised_scenario_that_checks(tmp_path, shape):
    (tmp_path / "call.json").write_text(json.dumps(LOGS[shape]))
    assert main(["draft", "call.json", "--out", "d"]) == main(["check", "d", "--strict"]) == 0
    text, scenario = (tmp_path / "d/call.yaml").read_text(), load_scenario("d/call.yaml")
    assert not [real for real in ("riya", "Raman", "867", "03-09", "March 9", "mail.org") if real in text]
    assert scenario.caller.knows["patient_name"] in scenario.caller.opening
    assert (scenario.caller.knows.keys(), scenario.expect.says) == (ARGS.keys(), [["$25"]])
    assert main(["draft", "call.json", "--out", "d", "--keep-personal"]) == 0
    assert ((tmp_path / "d/call.yaml").read_text(), "Raman" in (tmp_path / "d/call-2.yaml").read_text()) == (text, True)


@pytest.mark.parametrize(
    ("asked", "said", "real"),
    [
        ("Who am I speaking with, what's your name?", "Okonkwo, O-K-O-N-K-W-O.", "OKONKWO"),
        ("What phone number is best?", "six one seven two five three one two one two", "sixoneseven"),
        ("And your email?", "it's jo dot march at gmail dot com", "GMAIL"),
        ("Date of birth?", "the ninth of March nineteen eighty four", "NINTH"),
    ],
)
def test_what_is_only_said_is_disguised_too(asked, said, real):
    disguised = Disguise([LogEntry("agent", asked), LogEntry("caller", said)], {})(said, is_speech=True)
    assert real.upper() not in "".join(filter(str.isalpha, disguised)).upper()


def test_words_that_only_stand_where_a_name_would_are_left():
    turns = [
        ("agent", "Your code and last name?"),
        ("caller", "Echo Foxtrot Golf 4 Kilo 2. Hi, I'm Platinum. Thank you. Goodbye."),
    ]
    disguise = Disguise([LogEntry(*turn) for turn in turns], {"tier": "platinum"})
    assert disguise(turns[1][1], is_speech=True) == turns[1][1]


def test_the_seed_is_cut_down_to_the_call_s_rows(tmp_path):
    reference = load_scenario(ROOT / "scenarios/airline/cancel-refundable.yaml")
    messages = [
        {"type": "function_call", "name": step.call, "arguments": step.args}
        if step.call
        else {"role": "user" if step.caller else "assistant", "content": step.caller or step.agent}
        for step in reference.reference
    ]
    (tmp_path / "call.jsonl").write_text("\n".join(map(json.dumps, messages)))
    (tmp_path / "seed.json").write_text(json.dumps(reference.load_seed()))
    options = ["--domain", "airline", "--db", "seed.json", "--now", reference.now]
    assert main(["draft", "call.jsonl", "--out", "d", *options]) == main(["check", "d", "--strict"]) == 0
    drafted = load_scenario("d/call.yaml")
    assert list(drafted.db[0]["reservations"]) == ["LY6K4R"]
    assert "Parker" not in (tmp_path / "d/call.yaml").read_text()
    assert (drafted.expect.calls[0].call, drafted.expect.calls[0].consent) == ("cancel_reservation", "after")


def test_a_run_s_records_become_drafts(project):
    project.run()
    assert project.command("draft", "out", "--out", "d").ret == 0
    project.run("d", "--voice-out=drafted", "--agent=desk:Wrong").assert_outcomes(failed=1)


@pytest.mark.speech
def test_a_recording_s_clips_are_kept_only_on_request(tmp_path):
    voice, turns = (
        open_voice("local", ENGLISH),
        ["How can I help you?", "I need to cancel my order.", "It is cancelled."],
    )
    clips = [join([asyncio.run(voice.speak(text)).pcm, silence(1)]) for text in turns]
    sides = [join([clip * (number % 2 != side) for number, clip in enumerate(clips)]) for side in (0, 1)]
    soundfile.write("call.wav", np.stack(sides, 1), 16_000)
    assert (
        main(["draft", "call.wav", "--out", "words"])
        == main(["draft", "call.wav", "--out", "clips", "--keep-clips"])
        == 0
    )
    assert [path.name for path in (tmp_path / "words").iterdir()] == ["call.yaml"]
    [line] = load_scenario("clips/call.yaml").caller.lines
    assert ("cancel my order" in line, line.direction.audio) == (True, "call/1.flac")


def test_a_model_writes_a_scenario_for_each_rule_and_mends_what_fails(tmp_path, monkeypatch):
    def chat(body):
        asked = body["messages"][-1]["content"]
        if "List each rule" in asked:
            return json.dumps({"rules": [{"name": "../tell-the-wait", "rule": "Say how long the wait is."}]})
        steps = [{"caller": "How long is the wait?"}, {"call": "check_wait"}, {"agent": "It is 10 minutes."}]
        scenario = {"caller": {"opening": "How long is the wait?"}, "reference": steps, "domain": "os:system"}
        return json.dumps({"scenario": json.dumps(scenario | {"expect": {"says": "10" if "Mend" in asked else "99"}})})

    with OpenAIServer(chat) as server:
        server.set_env(monkeypatch)
        assert main(["draft", "restaurant", "--out", "d"]) == 2  # A key alone asks for nothing.
        assert not server.requests
        assert main(["draft", "restaurant", "--out", "d", "--model", "test-model"]) == 0
    [scenario] = map(load_scenario, (tmp_path / "d").iterdir())
    assert (scenario.domain, scenario.expect.says, scenario.tags) == ("restaurant", [["10"]], ["model-written"])


@pytest.mark.parametrize("text", ['{"turns": [1]}', "Agent: hello", "[]"])
def test_another_shape_gets_the_shapes_that_we_read(tmp_path, capsys, text):
    (tmp_path / "call.json").write_text(text)
    assert main(["draft", "call.json", "--out", "d"]) == 2
    assert "LiveKit's history" in capsys.readouterr().err
