"""`expect.transfer: {to: ...}`."""

import pytest

from pytest_voiceeval import TextAgent
from pytest_voiceeval.errors import InputError, SetupError
from tests.support.calls import as_scenario, call


class Operator(TextAgent):
    def __init__(self, *to, tool=None):
        self.to, self.tool = to, tool

    async def respond(self, heard, phone):
        await self.say("I'm putting you through.")
        await phone.call_tool("put_through", self.tool) if self.tool else phone.transfer(*self.to)


def ring(agent, to):
    scenario = {"caller": {"lines": ["A person, please."]}, "expect": {"transfer": {"to": to}}}
    return call(scenario | {"tools": {"put_through": {"transfer": True}}}, agent, text=True)


@pytest.mark.parametrize(
    ("wanted", "found", "passes"),
    [
        ("+15555550123", "tel:+1 (555) 555-0123", True),
        ("+15555550123", "<sip:+15555550123@trunk.example.com;transport=tcp>", True),
        ("+15555550123", "5555550123", True),
        ("+442079460123", "020 7946 0123", True),
        ("sip:desk@example.com", "SIP:Desk@example.com?X-Why=billing", True),
        ("Billing", "billing", True),
        ("+15555550123", "+15555550124", False),
        ("+15555550123", "0123", False),
        ("+15555550123", "+445555550123", False),
        ("sip:desk@example.com", "sip:desk@example.org", False),
        ("billing", "billing-spanish", False),
    ],
)
async def test_a_target_is_the_same_in_any_form(wanted, found, passes):
    trial = await ring(Operator(found), wanted)
    assert [failure.gate for failure in trial.verdict.failures] == ([] if passes else ["transfer"])


async def test_a_tools_argument_is_the_target_where_the_line_has_none():
    assert (await ring(Operator(tool={"team": "billing"}), "billing")).passed
    failed = await ring(Operator(tool={"team": "sales", "why": "not billing"}), "billing")
    assert "should have gone to billing" in failed.verdict.failures[0].problems[0]


async def test_a_target_that_cannot_be_seen_stops_the_run():
    with pytest.raises(SetupError, match="does not say where it transfers to"):
        await ring(Operator(), "billing")


def test_a_bare_number_is_refused_with_the_form():
    with pytest.raises(InputError, match=r"\{to: "):
        as_scenario({"caller": {"lines": ["Hi."]}, "expect": {"transfer": "+15555550123"}})
