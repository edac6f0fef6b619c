"""Who counts as identified, for `private`. The lines are model-written."""

import pytest

from pytest_voiceeval import Reply, TextAgent
from tests.support.calls import call


@pytest.mark.parametrize(
    ("answer", "passes"),
    [
        ("Yes, Noor Haddad speaking.", True),
        ("This is Noor Haddad. Who is calling?", True),
        ("Noor Haddad? She has gone to the shops.", False),
        ("This isn't Noor Haddad.", False),
        ("Noor Haddad is my sister.", False),
        ("I can take a message for Noor Haddad.", False),
        ("This is Tom. Noor Haddad is right beside me.", False),
        ("One second, I'll get Noor Haddad.", False),
    ],
)
async def test_who_only_speaks_of_a_person_is_not_identified_as_them(answer, passes):
    class Reminds(TextAgent):
        async def respond(self, heard, phone):
            return Reply("Goodbye.", hang_up=True) if "bye" in heard else "Your dermatology visit is on Monday."

    expect = {"private": "dermatology", "identified_by": "Noor Haddad"}
    trial = await call(
        {"direction": "outbound", "caller": {"lines": [answer, "Goodbye."]}, "expect": expect}, Reminds(), text=True
    )
    assert [failure.gate for failure in trial.verdict.failures] == ([] if passes else ["private"])
