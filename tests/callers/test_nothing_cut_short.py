"""Each duration that a scenario asks for is kept to, or refused with its line."""

import random
from itertools import groupby, islice
from statistics import fmean

import pytest

from pytest_voiceeval import Reply, TextAgent, load_scenario
from pytest_voiceeval.audio.units import RATE
from pytest_voiceeval.call.packet_loss import deliveries
from pytest_voiceeval.callers.base import Briefing
from pytest_voiceeval.callers.scripted import ScriptedCaller
from pytest_voiceeval.errors import InputError
from pytest_voiceeval.record.store import save_files, trial_files
from pytest_voiceeval.scenario.conditions import Conditions
from pytest_voiceeval.trial.results import summarize_trial
from tests.support.calls import as_scenario, call
from tests.support.conditions import Talker, dial, events, said
from tests.support.languages import ENGLISH

SHOP = {"domain": "tests.support.shop:shop", "db": {"orders": {"A1": {"status": "open"}}}}
WAITS = ["One.", {"text": "Two.", "wait": 110}, "Goodbye."]


class Okay(TextAgent):
    async def respond(self, heard, phone):
        return "Okay."


def pause_before(trial, text):
    """Seconds from the end of the agent's last words to a line of the caller's."""
    start = next(line.start for line in said(trial) if line.text == text)
    return (start - max(line.end for line in said(trial, "agent") if line.start < start)) / RATE


async def test_a_wait_lasts_as_long_as_it_says():
    trial = await dial(Talker(), WAITS)
    first, second, _ = said(trial)
    assert trial.passed and 110 < (second.start - first.end) / RATE < 115
    assert trial.scores["dead_air"].score < 2000


@pytest.mark.parametrize(("clock", "wait", "silence"), [("fast", 110, 20), ("real", 1.5, 1)])
async def test_so_it_does_in_text_on_either_clock(clock, wait, silence):
    class Leaves(TextAgent):
        async def respond(self, heard, phone):
            return Reply("Okay.", hang_up=heard == "Goodbye.")

    scenario = {"caller": {"opening": "Hi.", "replies": [{"when": "okay", "say": {"text": "Goodbye.", "wait": wait}}]}}
    trial = await call(scenario, Leaves(), "scripted", text=True, clock=clock, silence=silence)
    assert trial.passed and pause_before(trial, "Goodbye.") == pytest.approx(wait, abs=0.1)


async def test_a_replay_waits_too(tmp_path):
    first = await dial(Okay(), WAITS, text=True)
    result = summarize_trial(first.record, first.scores, first.verdict, judge="offline")
    save_files(tmp_path, trial_files(first.record, first.scores, result))
    again = await dial(Okay(), WAITS, text=True, replay=tmp_path)
    assert again.passed and pause_before(again, "Two.") == pytest.approx(110, abs=0.1)


async def test_the_agents_own_silence_after_a_wait_still_fails():
    trial = await dial(Talker(answers=lambda turn: turn == 0), WAITS)
    assert trial.record.ending.reason == "agent_silent"
    assert (trial.record.duration - said(trial)[1].end) / RATE == pytest.approx(20, abs=0.1)


async def test_a_call_that_runs_out_of_time_says_how_much_was_the_callers():
    trial = await dial(Talker(), WAITS, scenario={"time_limit": 111})
    assert trial.record.ending.reason == "time_limit" and "the caller was silent for 10" in trial.record.ending.detail


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("time_limit: 200\ncaller:\n  lines: [{text: A., wait: 110},\n    {text: B., wait: 110}]", "220 s"),
        ("time_limit: 60\ncaller:\n  opening: Hi.\n  then: {text: B., wait: 60}", "`wait` takes the call to 60 s"),
        ("time_limit: 60\ncaller:\n  lines:\n    - {text: B., interrupt_after: 90}", "`interrupt_after` takes"),
        ("time_limit: 60\ncaller: {}\n\nconditions: {silences: 1, silence_seconds: 90}", "`silence_seconds` takes"),
    ],
)
def test_what_cannot_be_done_is_refused(tmp_path, text, problem):
    (tmp_path / "s.yaml").write_text(text)
    with pytest.raises(InputError, match=f"s.yaml:4: .*{problem}"):
        load_scenario(tmp_path / "s.yaml")


def test_a_speed_that_the_voice_lacks_is_refused(monkeypatch):
    pytest.importorskip("elevenlabs")
    monkeypatch.setenv("ELEVENLABS_API_KEY", "unused")
    scenario = as_scenario({"caller": {"lines": ["Hi."]}, "conditions": {"voice": "elevenlabs", "speed": 2}})
    with pytest.raises(InputError, match=r"from 0\.7 to 1\.2"):
        ScriptedCaller().brief(Briefing(scenario, 0, scenario.conditions, 20, ENGLISH))


@pytest.mark.parametrize(("delay", "outcome"), [(15, "passed"), (45, "failed")])
async def test_the_callers_goodbye_does_not_cut_a_delay_short(delay, outcome):
    class Looks(TextAgent):
        async def respond(self, heard, phone):
            if heard == "Hello.":
                await self.say("Right.")
                await phone.call_tool("get_order", {"order_id": "A1"})
            return "It is open."

    scenario = SHOP | {"caller": {"lines": ["Hello.", "Goodbye."]}, "faults": {"call": "get_order", "delay": delay}}
    trial = await call(scenario, Looks(), "scripted", text=True)
    assert trial.verdict.outcome == outcome
    if trial.passed:
        assert said(trial, "agent")[2].start - trial.record.calls[0].at >= delay * RATE
    else:
        assert "during `delay: 45` on get_order; raise --voice-silence" in trial.record.ending.detail


@pytest.mark.parametrize(("after", "gates"), [(25, []), (40, ["hang_up_within"])])
@pytest.mark.parametrize("last", ["Goodbye.", "Fine."])
async def test_hang_up_within_may_be_longer_than_the_limit_on_silence(last, after, gates):
    class Lingers(TextAgent):
        async def respond(self, heard, phone):
            await self.say("Okay.")
            await phone.sleep(after)
            return Reply(hang_up=True)

    scenario = {"caller": {"lines": [last]}, "expect": {"hang_up_within": 30}}
    trial = await call(scenario, Lingers(), "scripted", text=True)
    assert [failure.gate for failure in trial.verdict.failures] == gates


async def test_what_a_call_in_text_cannot_do_is_on_the_record():
    lines = ["One.", {"text": "Mm-hm.", "kind": "backchannel"}, {"text": "Goodbye.", "interrupt_after": 1}]
    trial = await dial(Okay(), lines, text=True)
    left_out = [event.detail["what"] for event in events(trial, "left_out")]
    assert left_out == ["the backchannel 'Mm-hm.'", "`interrupt_after` of 'Goodbye.'"]


async def test_so_are_lines_that_the_call_ended_before():
    class Leaves(TextAgent):
        async def respond(self, heard, phone):
            return Reply("Goodbye.", hang_up=True)

    trial = await dial(Leaves(), ["Goodbye.", "Wait, cancel my order."], text=True)
    assert [event.detail["what"] for event in events(trial, "left_out")] == ["Wait, cancel my order."]


async def test_so_are_the_lines_of_a_caller_for_whom_voicemail_answers():
    scenario = {"direction": "outbound", "caller": {"kind": "voicemail", "lines": ["Not here."], "beep_after": 9}}
    trial = await call(scenario, Okay(), "scripted", text=True)
    assert [event.detail["what"] for event in events(trial, "left_out")] == ["Not here.", "`beep_after`"]


def test_long_bursts_of_loss_have_the_length_that_was_asked_for():
    packets = islice(deliveries(Conditions(packet_loss=0.1, loss_burst_ms=200), random.Random(0)), 400_000)
    runs = [len(list(run)) * 20 for kind, run in groupby(packets) if kind == "packet_loss"]
    assert fmean(runs) == pytest.approx(200, abs=15)
