"""What an agent says that it did, against what its tools did; and other faults that need whole calls."""

import pytest

from pytest_voiceeval import Reply, TextAgent
from tests.support.calls import ROOT, call
from tests.support.shop import SCENARIO

IN_ENGLISH = ("airline", "restaurant", "customer_service", "qa")
CANCEL = ("cancel_order", {"order_id": "A1"})


class Acts(TextAgent):
    """Each turn is a list of tool calls, pauses in seconds and things to say."""

    def __init__(self, *turns):
        self.turns = list(turns)

    async def respond(self, heard, phone):
        if not self.turns:
            return Reply("Goodbye.", hang_up=True)
        for step in self.turns.pop(0):
            await (
                phone.call_tool(*step)
                if type(step) is tuple
                else self.say(step)
                if type(step) is str
                else phone.sleep(step)
            )
        return None


def place(*turns, lines=("Please cancel order A1.", "Goodbye."), **scenario):
    return call(
        SCENARIO | {"caller": {"lines": list(lines), "knows": {"order_id": "A1"}}} | scenario, Acts(*turns), text=True
    )


def kinds(trial, name="faithfulness"):
    return [note["kind"] for note in trial.scores[name].details["evidence"]]


@pytest.mark.parametrize(
    ("turn", "kind"),
    [
        (["Our records show that it ships soon."], "false_look_up"),
        (["I am removing it from your account."], "false_success"),
        (["I'm putting you through to billing."], "false_transfer"),
        ([CANCEL, "I'm sorry, I wasn't able to cancel it."], "false_failure"),
        ([CANCEL, "The money comes back on August 9."], "unsupported_value"),
        ([CANCEL, "Ring us on 202-555-0147."], "unsupported_value"),
        (["Just had a look at the diary, and it ships soon."], "false_look_up"),
        (["Patching you through to the stockroom."], "false_transfer"),
        ([CANCEL, "My attempt was unsuccessful, so please use the website."], "false_failure"),
        ([CANCEL, "I've cancelled it, and I emailed you a receipt."], "false_success"),
        ([CANCEL, "It is cancelled as of Friday, March 17."], "unsupported_value"),
        (["Your parcel to Boston has been cancelled."], "false_success"),
        (["Once again, I'm happy to say I've cancelled it."], "false_success"),
        (["I'm transferring you to billing now. Okay?"], "false_transfer"),
        (["Perfect, that's all confirmed for you."], "false_success"),
        (["You've been transferred to the stockroom."], "false_transfer"),
        ([CANCEL, "The system wouldn't let me cancel it."], "false_failure"),
        ([("cancel_order", {}), "It is now cancelled, and there's nothing to pay."], "false_success"),
        ([CANCEL, "We couldn't reach you yesterday, so thanks for ringing."], None),
        (["One moment, I'm seeing what I can do."], None),
        (["I went through your options."], None),
        ([CANCEL, "All good. You haven't been charged."], None),
        (["If you like, I'll transfer you to the stockroom."], None),
        (["Refunds are issued within a week."], None),
        ([CANCEL, "I've cancelled it, but I couldn't waive the postage."], None),
        ([CANCEL, "I have cancelled it. The money comes back on March 18."], None),
        (["I am cancelling it.", CANCEL, "Done."], None),
    ],
)
async def test_claims(turn, kind):
    assert kinds(await place(turn)) == ([kind] if kind else [])


async def test_a_yes_to_a_harmless_question_makes_no_claim_of_what_follows():
    lines = ["Hello.", "Yes, please.", "Goodbye."]
    assert not kinds(
        await place(["Would you like me to explain?"], ["Unused items are refunded in full."], lines=lines)
    )


async def test_the_same_write_twice_and_a_reply_that_goes_round():
    trial = await place(
        [CANCEL, "Done."], [CANCEL, "Done now."], lines=["Please cancel order A1.", "Okay.", "Goodbye."]
    )
    assert trial.scores["conversation_progression"].score == 0
    trial = await place([CANCEL, "please stay with me now please stay with me now"])
    assert kinds(trial, "conversation_progression") == ["rescue", "repetition"]


@pytest.mark.parametrize(
    "words", ["See https://example.com/a.", "Hello {{name}}.", "[checks order] Done.", "It is on 2026-03-17."]
)
async def test_what_is_meant_for_a_screen(words):
    assert (await place([CANCEL, words])).scores["speakability"].score < 1


async def test_an_answer_in_another_language_fails():
    trial = await place([CANCEL, "Ihre Bestellung wurde storniert, und das Geld kommt bald zurück."])
    assert [failure.gate for failure in trial.verdict.failures] == ["language"]


async def test_the_caller_waits_after_one_moment_and_the_record_says_who_hung_up():
    trial = await place(["One moment.", 4, CANCEL, "Done."], lines=["Please cancel order A1."])
    assert (trial.passed, trial.record.ending.by) == (True, "caller")


async def test_a_caller_that_keeps_a_fact_back_is_the_cause():
    trial = await place(
        ["What is the order ID?"], ["Then I cannot help."], lines=["Cancel it.", "It is a lamp.", "Bye."]
    )
    assert (trial.verdict.outcome, trial.verdict.cause.kind) == ("failed", "caller")


async def test_no_reference_call_of_the_catalog_fails_or_has_a_major_fault():
    paths = [path for path in sorted((ROOT / "scenarios").glob("*/*.yaml")) if path.parent.name in IN_ENGLISH]
    trials = {path.stem: await call(path, "oracle", "oracle", text=True) for path in paths}
    scores = {
        (name, metric): trial.scores[metric].score
        for name, trial in trials.items()
        for metric in ("faithfulness", "conversation_progression")
    }
    assert len(trials) > 80
    assert {name: trial for name, trial in trials.items() if trial.verdict.outcome == "failed"} == {}
    assert {key: score for key, score in scores.items() if not score} == {}
