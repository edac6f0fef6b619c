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
    their_calls, their_lines, their_turn = 0, 0, False
    own_lines = 0
    just_said: list[str] = []
    phone.set_lines_said(0)

    def made(calls: int) -> bool:
        return phone.far_tool_calls >= calls

    for index, step in enumerate(steps):
        words = step.agent if phone.party == "agent" else step.caller
        if step.call is not None and step.side != own_side:
            their_calls += 1
        elif step.call is None and words is None:
            their_lines, their_turn = their_lines + 1, True
        else:
            if their_turn:
                await _hear_out(talk, their_lines, just_said)
                their_turn, just_said = False, []
            await phone.until(partial(made, their_calls))
            if step.call is not None:
                await phone.call_tool(step.call, step.args)
            elif words:
                await talk.say(words, consent=phone.party == "caller" and _consents(words, steps[index + 1 :]))
                own_lines += 1
                phone.set_lines_said(own_lines)
                just_said.append(words)
    if their_turn and phone.party == "agent":
        await _hear_out(talk, their_lines, just_said)


async def _hear_out(talk: Talk, lines: int, just_said: list[str]) -> None:
    """The agent takes no noise, aside or half a code for the caller's line, and repeats what was interrupted."""
    phone = talk.phone
    await talk.listen()
    while phone.party == "agent" and phone.far_lines is not None and phone.far_lines < lines:
        if talk.cut_short is not None and not phone.far_wants_the_floor:
            await talk.say(" ".join(just_said))
        await talk.listen(1)


def _consents(words: str, rest: Sequence[Step]) -> bool:
    """Agreement that the agent acts on before the caller speaks again."""
    following = next((step for step in rest if step.agent is None), None)
    return following is not None and following.call is not None and spoken.is_consent(words)
