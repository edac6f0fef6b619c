"""Acting out one side of a reference."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from pytest_voiceeval import spoken
from pytest_voiceeval.call.talk import Talk
from pytest_voiceeval.scenario.model import Step


async def act(talk: Talk, steps: Sequence[Step]) -> None:
    """Say this side's lines and make its calls, each once the other side has done what comes before it."""
    phone = talk.phone
    own_side = "agent" if phone.party == "agent" else "user"
    their_calls, their_turn = 0, False

    def made(calls: int) -> bool:
        return phone.far_tool_calls >= calls

    for index, step in enumerate(steps):
        words = step.agent if phone.party == "agent" else step.caller
        if step.call is not None and step.side != own_side:
            their_calls += 1
        elif step.call is None and words is None:
            their_turn = True
        else:
            if their_turn:
                await talk.listen()
                their_turn = False
            await phone.until(partial(made, their_calls))
            if step.call is not None:
                await phone.call_tool(step.call, step.args)
            elif words:
                await talk.say(words, consent=phone.party == "caller" and _consents(words, steps[index + 1 :]))


def _consents(words: str, rest: Sequence[Step]) -> bool:
    """Agreement that the agent acts on before the caller speaks again."""
    following = next((step for step in rest if step.agent is None), None)
    return following is not None and following.call is not None and spoken.is_consent(words)
