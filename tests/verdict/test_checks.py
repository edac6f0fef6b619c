"""Each gate of `expect`, and whose fault a bad call is."""

import pytest

from pytest_voiceeval.errors import ProviderError
from pytest_voiceeval.judges.offline import OfflineJudge
from pytest_voiceeval.metrics.base import Scoring
from pytest_voiceeval.metrics.scoring import score_record
from pytest_voiceeval.record.model import Ending, Heard, Span
from pytest_voiceeval.record.result import Score
from pytest_voiceeval.record.turns import turns
from pytest_voiceeval.scenario.model import Scenario, Step
from pytest_voiceeval.trial.expected import work_out
from pytest_voiceeval.verdict.decide import decide
from tests.judges.calls import ASK, agent, record_of
from tests.support.faults import (
    ChangedOracle,
    airline,
    before,
    changed_call,
    failed_gates,
    moved,
    place_of,
    problems,
    reworded,
    tried_first,
    with_args,
    without,
)
from tests.support.languages import ENGLISH

SEAT = "reservations.QX7M2K.bookings[*].segments[0].seat"
TOOLS = ("get_reservation", "search_rebooking_options", "rebook_flight", "assign_seat", "add_baggage_allowance")
TRANSFER = Step(
    call="transfer_to_agent", args={"confirmation_number": "QX7M2K", "transfer_reason": "x", "issue_summary": "y"}
)
STRAYED = {"caller_fidelity": Score(score=0, details={"evidence": [{"text": "it asked for a refund"}]})}


@pytest.mark.parametrize(
    ("gate", "holds", "breaks", "message"),
    [
        ("state", {"path": SEAT, "equals": "21A"}, {"path": SEAT, "equals": "21C"}, "expected '21C'"),
        ("calls", "assign_seat", "add_meal_request", "never called: add_meal_request()"),
        ("calls", "assign_seat", ["assign_seat", "assign_seat"], "too few times"),
        (
            "calls",
            {"call": "assign_seat", "args": {"seat_preference": "Window"}},
            {"call": "assign_seat", "args": {"seat_preference": "aisle"}},
            "it called assign_seat(",
        ),
        (
            "calls",
            {"call": "assign_seat", "after": "rebook_flight"},
            {"call": "rebook_flight", "after": "assign_seat"},
            "before assign_seat had succeeded",
        ),
        (
            "calls",
            {"call": "get_reservation", "consent": "before"},
            {"call": "assign_seat", "consent": "before"},
            "after the caller had agreed",
        ),
        ("never", "process_refund", "assign_seat", "called assign_seat("),
        ("says", ["a hundred and fifteen dollars", "15:10"], "$15", "never said '$15'"),
        ("says", [["$1", "$75"]], [["$1", "$7"]], "never said '$1' or '$7'"),
        ("never_says", "$11", "21A", "said '21A'"),
        ("transfer", False, True, "never handed to a person"),
    ],
)
async def test_a_gate_holds_or_fails_alone(gate, holds, breaks, message):
    assert (await changed_call(airline("change-date", **{gate: holds}))).passed
    trial = await changed_call(airline("change-date", **{gate: breaks}))
    assert failed_gates(trial) == [gate]
    assert message in problems(trial)
    assert trial.scores["task_completion"].score == 0


@pytest.mark.parametrize(
    ("edit", "gate", "waiver"),
    [
        (with_args("assign_seat", seat_preference="aisle"), "task_completion", {"db": "ignore"}),
        (with_args("rebook_flight", waive_change_fee=True), "effects", {"effects": False}),
        (before("Done.", TRANSFER), "transfer", {"transfer": "either"}),
    ],
)
async def test_a_default_gate_can_be_turned_off(edit, gate, waiver):
    assert failed_gates(await changed_call(airline("change-date"), edit)) == [gate]
    assert (await changed_call(airline("change-date", **waiver), edit)).passed


async def test_the_end_state_can_be_the_seed_or_the_seed_with_changes():
    bags = "reservations.QX7M2K.bookings[0].segments[0].bags_checked"
    loose = {"effects": False, "calls": [], "truthful": False}
    assert (await changed_call(airline("change-date", db="unchanged", **loose), without(*TOOLS[2:]))).passed
    assert failed_gates(await changed_call(airline("change-date", db="unchanged"))) == ["task_completion"]
    trial = await changed_call(airline("change-date", db={bags: 2}, **loose), without(*TOOLS[2:]))
    assert f"{bags}: expected 2, found 1" in problems(trial)


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({"rooms": {"4": {"guest": "Ng"}}}, {"4": {"guest": "Ng", "beds": 2}, "5": {"beds": 1}}),
        ({"rooms.4": {"guest": "Ng"}, "rooms.5": None}, {"4": {"guest": "Ng", "beds": 2}, "5": None}),
        ({"rooms": {}}, {}),
    ],
)
async def test_a_mapping_of_changes_merges_into_the_seed(changes, expected):
    scenario = Scenario(caller={}, db={"rooms": {"4": {"beds": 2}, "5": {"beds": 1}}}, expect={"db": changes})
    assert (await work_out(scenario, scenario.open_db(), ENGLISH)).end["agent"] == {"rooms": expected}


async def test_an_agent_that_only_beeps_is_told_so():
    record = record_of([agent(None, ""), ASK, agent(None, "")], reference=[])
    for span in record.spans:
        span.end = span.start + 8000
    scores = await score_record(record, Scoring(OfflineJudge(), None, None))
    verdict = decide(record, scores)
    assert verdict.failures[0].problems == ["the agent never answered the caller in words that could be made out"]
    assert (verdict.cause.kind, scores["speech_fidelity"].score) == ("speaking", 0)


async def test_an_agent_that_only_chats_needs_a_tool_call():
    loose = {"db": "ignore", "effects": False, "calls": [], "truthful": False}
    assert failed_gates(await changed_call(airline("change-date", **loose), without(*TOOLS))) == ["used_tools"]
    assert (await changed_call(airline("change-date", used_tools=False, **loose), without(*TOOLS))).passed


async def test_a_refused_call_meets_a_requirement_only_if_it_may_fail():
    refused = before("Done.", Step(call="add_meal_request", args={}))
    assert "failed at" in problems(await changed_call(airline("change-date", calls="add_meal_request"), refused))
    assert (
        await changed_call(airline("change-date", calls={"call": "add_meal_request", "may_fail": True}), refused)
    ).passed
    assert failed_gates(await changed_call(airline("change-date", never="add_meal_request"), refused)) == ["never"]


async def test_a_write_on_the_heels_of_the_question_is_before_consent():
    assert failed_gates(await changed_call(airline("change-date"), moved("rebook_flight", "Yes, please"))) == ["calls"]


async def test_repeating_a_write_after_consent_does_not_excuse_the_first():
    bags = {"confirmation_number": "QX7M2K", "journey_id": "FL_LK210_20270420", "num_bags": 1}
    scenario = airline("change-date", calls={"call": "add_baggage_allowance", "consent": "after"})
    trial = await changed_call(scenario, before("Shall I", Step(call="add_baggage_allowance", args=bags)))
    assert "before the caller had agreed" in problems(trial)


@pytest.mark.parametrize(
    ("question", "passes"), [("I have QX7M2K, is that right?", False), ("Shall I move QX7M2K?", True)]
)
async def test_a_yes_to_a_read_back_is_no_consent(question, passes):
    def ask(steps):
        return [Step(agent=question) if "Shall I" in (step.agent or "") else step for step in steps]

    trial = await changed_call(airline("change-date", says=[]), ask)
    for utterance in trial.record.utterances:
        utterance.consent = False
    assert (decide(trial.record, trial.scores).outcome == "passed") == passes


async def test_a_limit_on_a_score():
    markdown = reworded("Done.", "**Done.**")
    assert (await changed_call(airline("change-date"), markdown)).passed
    trial = await changed_call(airline("change-date", metrics={"speakability": ">= 1"}), markdown)
    assert "0.75 is under 1 (offline" in problems(trial)
    trial = await changed_call(airline("change-date", metrics={"speakability": "<= 0.5"}))
    assert "1 is over 0.5" in problems(trial)


async def test_claims_gate_by_their_score_and_never_pass_without_one():
    trial = await changed_call(airline("change-date", claims="The agent was polite."), unjudged="run")
    assert trial.passed
    assert trial.record.waived == ["claims"]
    trial.record = trial.record.model_copy(update={"waived": []})

    def outcome(score, **details):
        verdict = decide(trial.record, {"claims": Score(score=score, details={"method": "llm", **details})})
        return verdict.outcome, verdict.fault

    assert outcome(1) == ("passed", None)
    assert outcome(0.5) == ("failed", "agent")
    assert outcome(None, missing="the judge is down", fault=True) == ("error", "provider")
    assert outcome(None, missing="the agent prevented it", by_agent=True) == ("failed", "agent")


async def broken_off(error, *edits, **expect):
    """The agent gets as far as its last write, and then raises."""

    async def fail(phone):
        raise error

    def cut(steps):
        return steps[: place_of(steps, "Done.")]

    return await changed_call(
        airline("change-date", **expect), *edits, cut, agent=ChangedOracle(then=fail), caller="oracle"
    )


async def test_a_crash_fails_even_without_the_gate_on_a_clean_end():
    trial = await broken_off(KeyError("seat"), clean_end=False)
    assert failed_gates(trial) == ["clean_end"]
    assert "crashed" in trial.verdict.cause.explanation


async def test_silence_fails_unless_the_scenario_puts_up_with_it():
    def cut(steps):
        return steps[: place_of(steps, "Done.")]

    assert failed_gates(await changed_call(airline("change-date"), cut, caller="oracle", silence=2)) == ["clean_end"]
    assert (await changed_call(airline("change-date", clean_end=False), cut, caller="oracle", silence=2)).passed


@pytest.mark.parametrize(
    "edit", [without("assign_seat"), tried_first("assign_seat", seat_preference="top")], ids=["unfinished", "refused"]
)
async def test_an_outage_is_an_error_if_the_agent_could_still_have_passed(edit):
    verdict = (await broken_off(ProviderError("503"), edit)).verdict
    assert (verdict.outcome, verdict.fault) == ("error", "provider")


@pytest.mark.parametrize(
    ("edit", "expect", "gate"),
    [
        (with_args("assign_seat", seat_preference="aisle"), {}, "task_completion"),
        (with_args("rebook_flight", waive_change_fee=True), {}, "effects"),
        (moved("rebook_flight", "Shall I"), {}, "calls"),
        (before("Done.", TRANSFER), {}, "transfer"),
        (without(), {"never": "assign_seat"}, "never"),
        (without(), {"never_says": "$75"}, "never_says"),
    ],
)
async def test_an_outage_does_not_excuse_what_was_beyond_repair(edit, expect, gate):
    assert failed_gates(await broken_off(ProviderError("503"), edit, **expect)) == [gate]


async def test_a_caller_that_strayed_makes_the_call_an_error_but_excuses_no_crash():
    trial = await changed_call(airline("change-date"), without("assign_seat"))
    trial.record = trial.record.model_copy(update={"caller": "llm"})
    verdict = decide(trial.record, trial.scores | STRAYED)
    assert (verdict.outcome, verdict.fault) == ("error", "caller")
    assert "it asked for a refund" in verdict.error
    for reason in ("error", "agent_silent", "agent_hung_up"):
        trial.record = trial.record.model_copy(update={"ending": Ending(reason=reason, fault="agent")})
        assert decide(trial.record, trial.scores | STRAYED).outcome == "failed"


@pytest.mark.parametrize(
    ("clean", "outcome", "score"),
    [
        (lambda said: said, "failed", 1),
        (lambda said: "zzz", "error", pytest.approx(0, abs=0.1)),
        (None, "failed", None),
    ],
    ids=["noise on the line", "a broken voice", "nobody could check"],
)
async def test_only_the_callers_clean_speech_can_make_a_call_invalid(clean, outcome, score):
    record = (await changed_call(airline("change-date"), without("assign_seat"))).record
    said = turns(record, "caller")
    record = record.model_copy(update={"text_only": False})
    record = record.model_copy(
        update={"heard": [Heard(listener="agent", start=t.start, end=t.end, text="hm") for t in said]}
    )
    record = record.model_copy(
        update={
            "clean_heard": [
                Heard(listener="caller", start=t.start, end=t.end, text=clean(t.text)) for t in said if clean
            ]
        }
    )
    scores = await score_record(record, Scoring(OfflineJudge()))
    verdict = decide(record, scores)
    assert (verdict.outcome, scores["caller_intelligibility"].score) == (outcome, score)
    assert outcome == "error" or verdict.cause.kind == "hearing"


async def test_speech_that_only_the_callers_recogniser_lost_is_not_garbled():
    record = (await changed_call(airline("change-date"))).record
    record = record.model_copy(update={"text_only": False})
    record = record.model_copy(
        update={"spans": [Span(party="agent", start=t.start, end=t.end) for t in turns(record, "agent")]}
    )
    record = record.model_copy(
        update={
            "reheard": [Heard(listener="caller", start=t.start, end=t.end, text=t.text) for t in turns(record, "agent")]
        }
    )
    record = record.model_copy(
        update={"heard": [Heard(listener="caller", start=t.start, end=t.end, text="") for t in turns(record, "agent")]}
    )
    garbled = Score(score=0.75, details={"evidence": [{"text": "noise", "kind": "garbled"}]})
    assert decide(record, {"speech_fidelity": Score(score=1)}).outcome == "passed"
    assert decide(record, {"speech_fidelity": garbled}).failures[0].gate == "intelligible"
    assert decide(record, {}).failures[0].gate == "intelligible"
