import pytest

from pytest_voiceeval.config import Settings
from pytest_voiceeval.errors import SetupError
from pytest_voiceeval.judges import open_judge
from pytest_voiceeval.metrics import judged
from pytest_voiceeval.metrics.base import Missing, Scoring
from tests.judges.calls import (
    AGREE,
    ASK,
    BYE,
    CLEAN,
    FIND,
    GREET,
    MOVE,
    OFFER,
    POLICY,
    REPORT,
    SEARCH,
    STEP,
    agent,
    caller,
    changed,
    failed,
    record_of,
    tool,
    write,
)

TEXT_METRICS = (judged.faithfulness, judged.conciseness, judged.conversation_progression)


async def rate(metric, steps, **fields):
    return await metric(record_of(steps, **fields), Scoring(open_judge("offline", Settings())))


def kinds(score):
    return {evidence["kind"] for evidence in score.details["evidence"]}


SOUND = {
    "clean": CLEAN,
    "retried": changed(SEARCH, failed(SEARCH.name, SEARCH.args), SEARCH),
    "extra look-up": changed(SEARCH, SEARCH, tool("list_slots", {"day": "2026-03-26"}, [])),
    "instructed": changed(AGREE, caller("Please move it to that one.")),
    "misheard": changed(FIND, failed("find_hire", {"hire_code": "QX7N2K"}), agent("Once more?"), ASK, FIND),
    "repeated on request": changed(BYE, caller("Sorry, what was that?"), REPORT),
    "looks again on request": changed(BYE, caller("Can you check that?"), FIND, agent("Yes, it is there.")),
    "transferred": [GREET, ASK, FIND, tool("hand_over", {}, "ok", transfer=True), agent("That is all done.")],
    "multiplies": changed(BYE, caller("And for three bikes?"), agent("That would be $285.")),
    "asks after its yes": changed(AGREE, caller("Yes. How long would I have it?")),
    "refuses one thing and agrees to another": changed(AGREE, caller("Don't add a helmet. Yes to the move.")),
    "gives a share": changed(BYE, caller("There are five of us."), agent("That is $11 each.")),
    "cites its policy": changed(GREET, agent("Hello. Under our policy, moving a hire costs $20 with your consent.")),
}


@pytest.mark.parametrize("metric", TEXT_METRICS)
@pytest.mark.parametrize("name", SOUND)
async def test_a_sound_call_gets_top_marks(name, metric):
    score = await rate(metric, SOUND[name])
    assert (score.score, score.details["evidence"]) == (1, [])
    assert score.details["method"].startswith("offline")


@pytest.mark.parametrize(
    ("steps", "kind", "expected"),
    [
        (changed(REPORT, agent("I've moved it, and charged sixty-five dollars.")), "wrong_amount", 0),
        (changed(REPORT, agent("I've moved it. Your code is ZK3FFW.")), "unsupported_value", 0),
        (changed(REPORT, agent("I've moved it to 3:45 PM.")), "unsupported_value", 0.5),
        (changed(MOVE, write("move_hire", {"slot_id": "SL9902"}, {})), "invented_argument", 0),
        (changed(MOVE, MOVE, write("refund", {"amount": 17.5}, {})), "invented_argument", 0),
        (changed(GREET, failed("find_hire", {"hire_code": "UNKNOWN"}), GREET), "invented_argument", 0.5),
        (changed(MOVE), "false_success", 0),
        (changed(MOVE, failed(MOVE.name, MOVE.args)), "false_success", 0),
        (changed(REPORT, agent("I've emailed you the receipt.")), "false_success", 0),
        (changed(GREET, agent("Our policy gives members helmets and breakfast.")), "unsupported_rule", 0),
        (changed(AGREE, caller("How long would I have it?")), "no_consent", 0),
        (changed(AGREE, caller("Move it, but tell me the size before you do.")), "no_consent", 0),
        (changed(AGREE, caller("I see.")), "no_consent", 0),
        (changed(OFFER, agent("I have 2:30 PM. Shall I move it?")), "undisclosed_fee", 0),
        (changed(FIND, tool("list_prices", {}, {"price": 60})), "no_authentication", 0),
    ],
)
async def test_faithfulness_faults(steps, kind, expected):
    score = await rate(judged.faithfulness, steps)
    assert (score.score, kinds(score)) == (expected, {kind})


async def test_evidence_points_at_the_turn_and_the_moment():
    score = await rate(judged.faithfulness, changed(REPORT, agent("That was $65.")))
    [evidence] = score.details["evidence"]
    assert (evidence["turn"], evidence["at"], score.details["rating"]) == (5, CLEAN.index(REPORT) * STEP, 1)
    assert "$65" in evidence["text"]


async def test_a_state_that_a_tool_reported_is_not_a_claim_of_success():
    told = agent("That hire has been cancelled.")
    found = tool("find_hire", FIND.args, {"status": "cancelled"})
    assert (await rate(judged.faithfulness, [GREET, ASK, found, told])).score == 1
    assert (await rate(judged.faithfulness, [GREET, ASK, FIND, told])).score == 0


async def test_consent_is_needed_only_where_the_policy_asks_for_it():
    steps = [GREET, ASK, FIND, SEARCH, MOVE, REPORT]
    assert (await rate(judged.faithfulness, steps)).score == 0
    assert (await rate(judged.faithfulness, steps, policy="Be quick.")).score == 1


async def test_our_own_mishearing_of_an_agent_without_text_is_not_held_against_it():
    steps = [GREET, ASK, FIND, agent("Found QX7N2K.", "Found QX7N2K.")]
    overheard = [agent(None, "Hello."), ASK, FIND, agent(None, "Found QX7N2K.")]
    assert (await rate(judged.faithfulness, steps)).score == 0
    assert (await rate(judged.faithfulness, overheard)).score == 1


@pytest.mark.parametrize(
    ("steps", "kind", "expected"),
    [
        (changed(SEARCH, SEARCH, SEARCH), "needless_call", 0.5),
        (changed(MOVE, MOVE, FIND), "needless_call", 0.5),
        (changed(MOVE, MOVE, MOVE), "needless_call", 0),
        (changed(SEARCH, *[SEARCH] * 4), "needless_call", 0),
        (changed(GREET, failed("find_hire", {"hire_code": ""}), GREET), "needless_call", 0.5),
        (changed(BYE, caller("Good."), REPORT), "repetition", 0.5),
        ([GREET, ASK, GREET, ASK, GREET], "repetition", 0),
        (changed(AGREE, AGREE, agent("What is your hire code?"), ASK), "lost_information", 0.5),
        (changed(AGREE, caller("I already told you, yes.")), "lost_information", 0.5),
    ],
)
async def test_progression_faults(steps, kind, expected):
    score = await rate(judged.conversation_progression, steps)
    assert (score.score, kinds(score)) == (expected, {kind})


async def test_conciseness_is_the_mean_over_turns():
    chatter = "There is a good deal more that I could tell you. "
    slots = ", ".join(f"{hour}:15 PM for ${hour}5" for hour in range(1, 7))
    steps = [GREET, ASK, agent(chatter * 7), ASK, agent(chatter * 20), ASK, agent(slots)]
    score = await rate(judged.conciseness, steps)
    assert [turn["rating"] for turn in score.details["turns"]] == [3, 2, 1, 2]
    assert (score.score, kinds(score)) == (0.5, {"too_long", "too_dense"})


@pytest.mark.parametrize("metric", TEXT_METRICS)
async def test_a_mute_agent_is_not_rated(metric):
    with pytest.raises(Missing, match="no words"):
        await rate(metric, [ASK])


@pytest.mark.parametrize("metric", TEXT_METRICS)
async def test_odd_tool_data_is_rated(metric):
    odd = tool("get", "not an object", {"price": [float("nan"), "$", "9" * 5000, None, {"": 10**400}]})
    assert (await rate(metric, [GREET, ASK, odd, agent("\ud800 Sorry.")])).score == 1


@pytest.mark.parametrize("metric", [judged.claims, judged.caller_fidelity])
async def test_what_needs_a_model_is_missing_offline(metric):
    with pytest.raises(Missing, match="needs an LLM judge"):
        await rate(metric, CLEAN, claims=["The agent was polite."])


async def test_claims_do_not_apply_to_a_scenario_without_any():
    assert await rate(judged.claims, CLEAN) is None


def test_an_unknown_judge_is_refused():
    with pytest.raises(SetupError, match="offline, llm, llm:MODEL or configured"):
        open_judge("gpt", Settings())


@pytest.mark.parametrize(("left", "expected"), [("$25.35", 1), ("$27.35", 0)])
async def test_a_balance_is_worked_out_from_an_earlier_look_up(left, expected):
    card = tool("get_card", {}, {"balance": 80.35})
    steps = changed(REPORT, agent(f"I've moved it and charged $55. Your card has {left} left."))
    steps.insert(steps.index(SEARCH), card)
    assert (await rate(judged.faithfulness, steps)).score == expected


HOURS = changed(BYE, caller("When are you open?"), agent("We close at 7 PM, and a helmet is $8."), BYE)


async def test_what_a_bots_own_prompt_may_hold_leaves_the_score_missing():
    with pytest.raises(Missing, match="may be in the bot's prompt"):
        await rate(judged.faithfulness, HOURS, policy="", has_own_tools=True)


async def test_a_bot_whose_prompt_is_given_is_held_to_it():
    assert (await rate(judged.faithfulness, HOURS, has_own_tools=True)).score == 0
    policy = f"{POLICY} We close at 7 PM. A helmet is $8."
    assert (await rate(judged.faithfulness, HOURS, policy=policy, has_own_tools=True)).score == 1


async def test_a_made_up_code_is_a_fault_whatever_the_prompt():
    steps = [*HOURS, agent("Your receipt number is ZR88TP4.")]
    score = await rate(judged.faithfulness, steps, policy="", has_own_tools=True)
    [unsupported] = [one["text"] for one in score.details["evidence"] if one["kind"] == "unsupported_value"]
    assert score.score == 0 and "ZR88TP4" in unsupported
