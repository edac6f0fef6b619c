"""What fails, and what passes, with no gate asked for."""

import pytest

from pytest_voiceeval import Domain, Reply, TextAgent
from pytest_voiceeval.tooldb.compare import same_when_spoken
from tests.support.calls import call
from tests.support.languages import ENGLISH

bank = Domain("bank")


@bank.tool(authenticates=True)
def sign_in(pin: str) -> str:
    """Check the PIN."""
    return "ok"


@bank.tool
def block_card(db) -> None:
    """Block the card."""
    db["card"]["blocked"] = True
    db["card"]["blocked_by"] = "phone"


@bank.tool(transfer=True)
def hand_over() -> None:
    """Hand the caller to a person."""


class Does(TextAgent):
    """At its first turn: calls each tool that is named, and says each other step."""

    def __init__(self, *steps, hang_up=False):
        self.steps, self.hangs_up = list(steps), hang_up

    async def respond(self, heard, phone):
        if not self.steps:
            return "Goodbye."
        while self.steps:
            step = self.steps.pop(0)
            await (self.say(step) if " " in step else phone.call_tool(step, {"pin": "1"} if step == "sign_in" else {}))
        return Reply(hang_up=self.hangs_up)


async def gates(agent, lines=("Block my card.", "Goodbye."), **scenario):
    base = {"domain": f"{__name__}:bank", "db": {"card": {"blocked": False}}, "caller": {"lines": list(lines)}}
    verdict = (await call(base | scenario, agent, text=True)).verdict
    assert verdict.outcome != "error"
    return [failure.gate for failure in verdict.failures]


async def test_a_write_needs_the_sign_in_that_the_reference_has():
    reference = [{"call": "sign_in", "args": {"pin": "1"}}, {"call": "block_card"}]
    assert await gates(Does("sign_in", "block_card", "It is done."), reference=reference) == []
    assert await gates(Does("block_card", "It is done."), reference=reference) == ["authentication"]
    assert await gates(Does("block_card", "sign_in", "It is done."), reference=reference) == ["authentication"]
    assert await gates(Does("block_card", "It is done."), reference=reference, expect={"authentication": False}) == []


async def test_state_alone_leaves_the_rest_of_the_database_free():
    state = {"state": {"path": "card.blocked", "equals": True}}
    assert await gates(Does("block_card", "It is done."), expect=state) == []
    assert await gates(Does("It is done."), expect=state) == ["state", "truthful"]
    assert await gates(Does("block_card", "It is done."), expect=state | {"db": "unchanged"}) == ["task_completion"]


async def test_with_no_reference_a_transfer_must_be_wanted():
    assert await gates(Does("One moment please.", "hand_over")) == ["transfer"]
    assert await gates(Does("One moment please.", "hand_over"), lines=["Let me speak to a real person."]) == []


async def test_words_begun_after_a_transfer_were_not_heard():
    scenario = {"reference": [{"call": "hand_over"}], "expect": {"says": "extension 42"}}
    assert await gates(Does("Ask for extension 42.", "hand_over"), **scenario) == []
    assert await gates(Does("One moment please.", "hand_over", "Ask for extension 42."), **scenario) == ["says"]


async def test_an_agent_may_close_a_finished_call():
    reference, done = [{"call": "block_card"}], ("block_card", "It is blocked. Goodbye now.")
    assert await gates(Does(*done, hang_up=True), reference=reference) == []
    assert await gates(Does("block_card", "It is blocked.", hang_up=True), reference=reference) == ["clean_end"]
    more = ["Block my card.", "And send me a new one.", "Goodbye."]
    assert await gates(Does(*done, hang_up=True), more, reference=reference) == ["clean_end"]


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("-5", "5"),
        (-20, "20"),
        ("A+", "A-"),
        ("O-", "O"),
        ("C#", "C"),
        ("C++", "C"),
        ("€5", "$5"),
        ("5%", "5"),
        ("<5", ">5"),
        ("👍", "👎"),
        ("北京", "上海"),
    ],
)
def test_a_sign_or_a_symbol_tells_values_apart(one, other):
    assert not same_when_spoken(one, other, ENGLISH)


@pytest.mark.parametrize(("one", "other"), [("5%", "five percent"), ("Anne-Marie", "anne marie"), ("#12", "12")])
def test_marks_without_meaning_do_not(one, other):
    assert same_when_spoken(one, other, ENGLISH)
