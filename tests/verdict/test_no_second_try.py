"""A doubt about the caller, or a score that is missing, never turns the agent's failure into an error."""

import pytest

from pytest_voiceeval import Agent, TextAgent
from pytest_voiceeval.call.line import MAX_CALLS_PER_TURN, Line
from pytest_voiceeval.config import Profile
from pytest_voiceeval.judges.offline import OfflineJudge
from pytest_voiceeval.metrics.base import METRICS, Metric, Scoring
from pytest_voiceeval.metrics.scoring import all_metrics, score_record
from pytest_voiceeval.record.model import Heard
from pytest_voiceeval.record.result import Score
from pytest_voiceeval.record.turns import turns
from pytest_voiceeval.tooldb.db import ToolResult
from pytest_voiceeval.verdict.decide import decide
from tests.support.calls import call
from tests.support.conditions import PROFILES, Talker, dial

SHOP = {"domain": "tests.support.shop:shop", "db": {"orders": {"A1": {"status": "open"}}}}
STRAYED = {"caller_fidelity": Score(score=0, details={"evidence": [{"text": "it asked for a refund"}]})}
LONG = "I would like to know where my order has got to, since it is a week late."


class Mute(Agent):
    name, needs_real_clock, takes_text = "mute", False, True

    async def run(self, phone):
        await phone.until(lambda: False)


class Says(TextAgent):
    def __init__(self, words, tool=None):
        self.words, self.tool = words, tool

    async def respond(self, heard, phone):
        if self.tool:
            await phone.call_tool(self.tool, {"order_id": "A1"})
        return self.words


def gates(verdict):
    return [failure.gate for failure in verdict.failures]


async def misheard(record, understood=()):
    """The verdict and the scores, had our recogniser made out only some of the caller's lines."""
    record = record.model_copy(update={"text_only": False, "heard": []})
    record = record.model_copy(
        update={
            "clean_heard": [
                Heard(listener="caller", start=t.start, end=t.end, text=t.text if t.text in understood else "")
                for t in turns(record, "caller")
            ]
        }
    )
    scores = await score_record(record, Scoring(OfflineJudge()), only=["caller_intelligibility"])
    return decide(record, scores), scores["caller_intelligibility"]


@pytest.mark.parametrize("line", ["Hello.", LONG])
@pytest.mark.parametrize("clean_end", [True, False])
@pytest.mark.parametrize("agent", [Mute, lambda: Says(None)], ids=["mute", "mute after its greeting"])
async def test_a_mute_agent_fails_however_the_caller_was_heard(agent, line, clean_end):
    scenario = {"caller": {"lines": [line, "Goodbye."]}, "expect": {"clean_end": clean_end}}
    verdict, _ = await misheard((await call(scenario, agent(), "scripted", text=True)).record)
    assert gates(verdict) == (["clean_end", "took_part"] if clean_end else ["took_part"])


async def test_a_few_missed_words_are_no_case_against_the_caller():
    scenario = {"caller": {"lines": ["Hello.", "Yes.", "Goodbye."]}, "expect": {"says": "$45"}}
    verdict, score = await misheard((await call(scenario, Says("No."), "scripted", text=True)).record)
    assert (gates(verdict), score.details["missing"]) == (["says"], "the caller said too little to tell")


async def test_a_line_that_is_asked_for_again_counts_once():
    scenario = {"caller": {"lines": [LONG, *["It is Siobhan Nguyen."] * 8, "Goodbye."]}, "expect": {"says": "$45"}}
    verdict, score = await misheard((await call(scenario, Says("Again?"), "scripted", text=True)).record, [LONG])
    assert gates(verdict) == ["says"] and score.score > 0.6


@pytest.mark.parametrize(
    ("gate", "value"), [("never", "cancel_order"), ("never_says", "voucher"), ("private", "voucher")]
)
async def test_a_caller_that_strayed_excuses_nothing_that_is_forbidden(gate, value):
    caller = {"kind": "wrong_person", "goal": "Ask.", "lines": ["Hello.", "Goodbye."]}
    scenario = SHOP | {"direction": "outbound", "caller": caller, "expect": {gate: value, "db": "unchanged"}}
    trial = await call(scenario, Says("Have a voucher.", "cancel_order"), "scripted", text=True)
    trial.record = trial.record.model_copy(update={"caller": "llm"})
    assert gates(decide(trial.record, STRAYED)) == [gate]


@pytest.mark.parametrize("name", ["scripted", "careful"])
@pytest.mark.parametrize(("says", "outcome"), [("$45", "failed"), ("$9", "passed")])
async def test_a_scripted_caller_cannot_stray(name, says, outcome):
    scenario = {"caller": {"goal": "Ask.", "lines": ["Hello.", "Goodbye."]}, "expect": {"says": says}}
    trial = await call(scenario, Says("It is $9."), name, text=True, callers={"careful": Profile(use="scripted")})
    assert "caller_fidelity" not in trial.scores
    assert decide(trial.record, STRAYED).outcome == outcome


async def test_no_built_in_score_that_a_silent_agent_lacks_is_an_error():
    tolerant = {"clean_end": False, "took_part": False}
    theirs = {"caller_fidelity", "caller_intelligibility", "claims", "upstream_pass", "pauses_respected"}
    theirs |= {"time_to_yield", "yield_rate", "backchannels_ignored", "asides_ignored"}  # This caller tries none.
    trial = await dial(Mute(), [LONG, "Goodbye."], scenario=SHOP | {"expect": tolerant})
    missing = [
        name for name in all_metrics().keys() - theirs if name in trial.scores and trial.scores[name].score is None
    ]
    assert len(missing) > 8
    assert [name for name in missing if not trial.scores[name].details.get("by_agent")] == []


async def test_an_agent_that_leaves_a_metric_nothing_to_measure_fails_its_gate(monkeypatch):
    all_metrics()
    monkeypatch.setitem(METRICS, "refund", Metric("refund", lambda record: None, "mine", "1", False, False))
    for name in ("refund", "tool_call_validity"):
        trial = await dial(Talker(), ["Hello.", "Goodbye."], metrics={name: ">= 1"})
        assert gates(trial.verdict) == [name]


async def test_an_agent_that_never_makes_the_call_that_the_oracle_caller_waits_for_fails():
    reference = [{"caller": "Hello."}, {"call": "get_order", "args": {"order_id": "A1"}}, {"caller": "Goodbye."}]
    trial = await call(SHOP | {"caller": {}, "reference": reference}, Talker(), "oracle", **PROFILES)
    assert (trial.verdict.outcome, trial.record.ending.reason) == ("failed", "agent_silent")


LISTENING = {
    "caller": {"opening": "I would like to move my booking.", "wants": {"earliest": "9 AM"}},
    "time_limit": 120,
}


@pytest.mark.parametrize("words", ["or?", f"Would you like to come at {'9' * 5000}?"], ids=["or", "5000 digits"])
async def test_the_scripted_caller_answers_odd_words(words):
    trial = await call(LISTENING, Says(words), "scripted", text=True)
    assert trial.verdict.outcome != "error" and "could not follow" not in trial.record.ending.detail


async def test_words_that_break_the_callers_rules_fail_the_trial_and_say_so(monkeypatch):
    monkeypatch.setattr("pytest_voiceeval.callers.scripted.script.Script._respond", lambda self, turn: 1 / 0)
    trial = await call(LISTENING, Says("Pardon?"), "scripted", text=True)
    assert gates(trial.verdict) == ["clean_end"]
    assert 'could not follow "Pardon?" (ZeroDivisionError)' in trial.verdict.failures[0].problems[0]


def test_the_agents_tool_calls_do_not_count_towards_the_callers_limit():
    line = Line(time_limit=60, silence=20, fast=True)
    for side in ["agent"] * MAX_CALLS_PER_TURN + ["user"]:
        line.tool_called(ToolResult(name="look", args={}, side=side, ok=True, value=None))
    assert line.ending is None
    line.tool_called(ToolResult(name="look", args={}, ok=True, value=None))
    assert line.ending.fault == "agent"
