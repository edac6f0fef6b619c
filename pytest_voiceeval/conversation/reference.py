"""Acting out one side of a reference."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from weakref import WeakKeyDictionary

from pytest_voiceeval.call.line import End
from pytest_voiceeval.call.phone import Phone
from pytest_voiceeval.call.playout import Intent
from pytest_voiceeval.conversation.talk import Talk
from pytest_voiceeval.language import Language
from pytest_voiceeval.scenario.model import Step

# How many of the reference's lines each acting party has finished.
_lines_said: WeakKeyDictionary[End, int] = WeakKeyDictionary()


class Cues:
    """What the oracle's two sides know of each other, to keep in step. It looks behind the phone, as no agent may."""

    def __init__(self, phone: Phone) -> None:
        self._phone, self._line, self._far = phone, phone.control.line, phone.control.far

    def have_said(self, lines: int) -> None:
        """Count this many of the reference's lines as said, once all that is queued has been played."""

        def count() -> None:
            _lines_said[self._phone.control.end] = lines

        if self._phone.playing:
            self._phone.mark(count)
        else:
            count()

    def they_have_called(self, calls: int) -> bool:
        theirs = "user" if self._phone.party == "agent" else "agent"
        return sum(call.side == theirs for call in self._line.calls) >= calls

    def they_have_more_to_say(self, lines: int) -> bool:
        """Never true of a party that is not acting, and so counts no lines."""
        return _lines_said.get(self._far, lines) < lines

    def they_want_the_floor(self) -> bool:
        latest = self._far.playout.playbacks[-2:]  # Words may have key presses queued behind them.
        return any(said.kind not in ("backchannel", "aside") and said.end >= self._line.now for said in latest)


async def act(talk: Talk, steps: Sequence[Step]) -> None:
    """Say this side's lines and make its calls, each once the other side has done what comes before it."""
    phone, cues = talk.phone, Cues(talk.phone)
    own_side = "agent" if phone.party == "agent" else "user"
    their_calls, their_lines, their_turn = 0, 0, False
    own_lines = 0
    just_said: list[str] = []
    cues.have_said(0)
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
            phone.control.set_listening(True)  # If the agent never makes its call, the silence is the agent's.
            await phone.until(partial(cues.they_have_called, their_calls))
            phone.control.set_listening(False)
            if step.call is not None:
                await phone.call_tool(step.call, step.args)
            elif words:
                consent = phone.party == "caller" and _consents(words, steps[index + 1 :], phone.reader)
                await talk.say(words, intent=Intent(consent))
                own_lines += 1
                cues.have_said(own_lines)
                just_said.append(words)
    if their_turn and phone.party == "agent":
        await _hear_out(talk, their_lines, just_said)


async def _hear_out(talk: Talk, lines: int, just_said: list[str]) -> None:
    """The agent takes no noise, aside or half a code for the caller's line, and repeats what was interrupted."""
    cues = Cues(talk.phone)
    await talk.listen()
    while talk.phone.party == "agent" and cues.they_have_more_to_say(lines):
        if talk.cut_short is not None and not cues.they_want_the_floor():
            await talk.say(" ".join(just_said))
        await talk.listen(1)


def _consents(words: str, rest: Sequence[Step], language: Language) -> bool:
    """Agreement that the agent acts on before the caller speaks again."""
    following = next((step for step in rest if step.agent is None), None)
    return following is not None and following.call is not None and language.is_consent(words)
