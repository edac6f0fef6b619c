"""A cause is named only where the record shows it."""

from pytest_voiceeval.audio.units import RATE, clock_time
from pytest_voiceeval.record.result import Failure
from pytest_voiceeval.scenario.model import Step
from tests.support.faults import ChangedOracle, airline, before, changed_call, tried_first, with_args, without

WAIVE = with_args("rebook_flight", waive_change_fee=True)
WRITES = ("rebook_flight", "assign_seat", "add_baggage_allowance")


async def cause(*edits, hears=None, scenario="change-date"):
    trial = await changed_call(airline(scenario), *edits, agent=ChangedOracle(hears=hears))
    return trial.verdict.cause


async def test_a_wish_that_was_misheard_explains_the_call_that_was_never_made():
    found = await cause(without("assign_seat"), hears={"window": "win though"})
    said = 'the caller said "a window seat"; the agent heard "a win though seat".'
    assert (found.kind, found.explanation) == ("hearing", f"At {clock_time(found.at)} {said}")
    assert 19 <= found.at / RATE < 25


async def test_a_wish_that_was_heard_and_ignored_is_reasoning():
    found = await cause(with_args("assign_seat", seat_preference="aisle"), hears={})
    assert found.kind == "reasoning"
    assert "seat_preference='aisle', not 'window'" in found.explanation


async def test_a_wrong_write_is_followed_back_through_the_look_up():
    def never_says_the_date(steps):
        return [Step(agent="Nothing that day.") if "April 22" in (step.agent or "") else step for step in steps]

    search = with_args("search_rebooking_options", date="2027-04-27")
    found = await cause(search, without(*WRITES), never_says_the_date, hears={"April 22": "April 27"})
    assert found.kind == "hearing"
    assert "April 27" in found.explanation


async def test_a_slip_that_was_put_right_is_not_blamed():
    again = before("get_reservation", Step(agent="Once more?"), Step(caller="Q X 7 M 2 K."))
    slip = tried_first("get_reservation", confirmation_number="QX7N2K")
    found = await cause(again, slip, WAIVE, hears={"QX7M2K": "QX7N2K"})
    assert found.kind == "reasoning"
    assert "waive_change_fee" in found.explanation


async def test_a_slip_that_did_not_matter_is_not_blamed():
    found = await cause(WAIVE, hears={"window": "win though", "April 22": "April 27"})
    assert found.kind == "reasoning"


async def test_a_caller_who_gave_a_code_that_it_was_never_told():
    def misspeaks(steps):
        return [Step(caller=step.caller.replace("7M2", "7P2")) if step.caller else step for step in steps]

    found = await cause(
        misspeaks, with_args("get_reservation", confirmation_number="QX7P2K"), without(*WRITES), hears={}
    )
    assert found.kind == "caller"


async def test_a_no_that_was_heard_as_a_yes():
    credit = {"confirmation_number": "QX7M2K", "passenger_id": "PAX001", "amount": 5, "credit_reason": "goodwill"}
    offer = before(
        "Done.", Step(agent="A credit?"), Step(caller="No credit."), Step(call="issue_travel_credit", args=credit)
    )
    assert (await cause(offer, hears={"No credit": "Yes, go ahead"})).kind == "hearing"
    assert (await cause(offer, hears={})).kind == "reasoning"


async def as_if_audio_native(*edits):
    trial = await changed_call(airline("change-date"), *edits)
    trial.record = trial.record.model_copy(update={"text_only": False})
    trial.fail(Failure(gate="hook", problems=["decide again"]))
    return trial.verdict.cause


async def test_without_a_transcript_only_a_near_miss_shows_hearing():
    near = await as_if_audio_native(with_args("get_reservation", confirmation_number="QX7N2K"), without(*WRITES))
    assert near.kind == "hearing"
    assert "'QX7N2K', which nobody said" in near.explanation
    assert (await as_if_audio_native(without("assign_seat"))).kind == "unknown"


async def test_a_failure_from_outside_has_no_known_cause():
    trial = await changed_call(airline("change-date"))
    trial.fail(Failure(gate="hook", problems=["not polite enough"]))
    assert trial.verdict.cause.kind == "unknown"
