"""`voiceeval draft` from a domain's call, a run, a recording and a policy."""

import asyncio
import json

import numpy as np
import pytest
import soundfile

from pytest_voiceeval import load_scenario
from pytest_voiceeval.audio.pcm import join, silence
from pytest_voiceeval.cli import main
from pytest_voiceeval.providers.speech import open_voice
from tests.support.calls import ROOT
from tests.support.languages import ENGLISH
from tests.support.openai_server import OpenAIServer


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
    assert list(drafted.db[0]["reservations"]) == [drafted.expect.calls[0].args["confirmation_number"]]
    assert not [real for real in ("Parker", "LY6K4R") if real in (tmp_path / "d/call.yaml").read_text()]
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
