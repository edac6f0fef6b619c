"""The numbers that an outbound bot is given."""

import pytest

from pytest_voiceeval import TextAgent
from pytest_voiceeval.call.numbers import without_real_numbers
from tests.support.calls import call


@pytest.mark.parametrize(
    ("name", "value", "given"),
    [
        ("note", "(415) 867-5307", "+15555550199"),
        ("note", "call +14158675305, or 1-415-867-5304.", "call +15555550199, or +15555550199."),
        ("uk", "07911 123456", "+15555550199"),
        ("paris", "01 42 68 53 01", "+15555550199"),
        ("order_id", "+14158675305", "+15555550199"),
        ("number", "4158675303", "+15555550199"),
        ("to", "4158675306", "+15555550199"),
        ("destination", "4158675306", "+15555550199"),
        ("X-Caller-Id", "4158675303", "+15555550199"),
        ("customerPhoneNumber", "0151 23456789", "+15555550199"),
        ("phone", "+18005550100", "+15555550199"),
        ("phone", "01 42 68 53 00", "+15555550100"),
        ("anything", "33142685300", "+15555550100"),
        ("to_number", "919876543210", "+15555550199"),
        ("phone_e164", "4915112345678", "+15555550199"),
        ("customer_number", "4158675307", "+15555550199"),
        ("called", "4158675307", "+15555550199"),
        ("uri", "sip:4158675307@trunk.example.com", "sip:+15555550199@trunk.example.com"),
        ("lead", '{"phone":"4158675307","id":"4158675307"}', '{"phone":"+15555550199","id":"4158675307"}'),
        ("query", "a=b+c&to=%2B14158675307", "a=b+c&to=%2B15555550199"),
    ],
)
def test_a_number_that_could_ring_is_replaced(name, value, given):
    assert without_real_numbers({name: value}, "+33142685300") == {name: given}


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("phone", "(202) 555-0123"),
        ("mobile", "07700 900123"),
        ("from_number", "+12025550123"),
        ("patient", "4158675303"),
        ("account_number", "4158675303"),
        ("prescription_number", "4158675303"),
        ("phoneNumberId", "4158675303"),
        ("order_id", "415-867-5307"),
        ("note", "about ORD-415-867-5307"),
        ("amount", "+12345678"),
        ("from", "2026-01-15"),
        ("host", "212.234.10.10"),
    ],
)
def test_an_id_or_a_fictional_number_stays(name, value):
    assert without_real_numbers({name: value}, "+12025550123") == {name: value}


@pytest.mark.parametrize(("direction", "given"), [("outbound", "+15555550100"), ("inbound", "+14158675307")])
async def test_an_agent_in_this_process_gets_no_real_number_to_ring(direction, given):
    class Agent(TextAgent):
        async def respond(self, heard, phone):
            seen.append(phone.connection)
            return "Goodbye."

    real, seen = "+14158675307", []
    connection = {"from_number": real, "parameters": {"to": real}, "headers": {"X-To": real}}
    await call({"direction": direction, "connection": connection, "caller": {"lines": ["Hi."]}}, Agent(), text=True)
    assert (seen[0].from_number, seen[0].parameters, seen[0].headers) == (given, {"to": given}, {"X-To": given})
