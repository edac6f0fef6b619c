"""`llm` or `llm:MODEL`: a caller that a chat model improvises from the scenario's persona, goal and facts.

The model chooses the words. What could change a verdict unfairly is held by code, whatever the model says: the caller
does not hang up on its own consent or data, and does not end a call politely that the agent has let go silent.
"""

from __future__ import annotations

import json
from dataclasses import replace
from functools import partial
from typing import Literal

from pydantic import BaseModel, field_validator

from pytest_voiceeval.call.phone import Phone
from pytest_voiceeval.callers.base import Briefing, SpeakingCaller
from pytest_voiceeval.callers.prompt import caller_prompt, check_playable
from pytest_voiceeval.config import Profile, Settings
from pytest_voiceeval.conversation.chat import Thinker
from pytest_voiceeval.conversation.converse import Reply
from pytest_voiceeval.language.acts import Act
from pytest_voiceeval.language.english.language import English
from pytest_voiceeval.language.reading import Reading
from pytest_voiceeval.providers import defaults
from pytest_voiceeval.record.model import Ending, Fault, Party

# A person asks again twice, and answers the same words three times, before giving up.
_MAX_GARBLED = 3
_MAX_REPEATS = 4
# Turns in which to look for a loop of two or three that come round in turn.
_LOOP_WINDOW = 15
# An agent asks for one or two things to be tried at a time.
_MAX_TOOL_ROUNDS = 12
# Characters: over a minute of speech.
_MAX_TURN = 1500

_FORMAT = """\
# Your replies
Each message gives you, as JSON, what you heard the agent say. It is empty if you could not make out a word. Answer \
with a JSON object:
- say: your words, or "" to keep quiet.
- consents: true if those words agree to an action, an offer or a charge that the agent proposed.
- accepted: if so, the agent's own words for what you agree to; otherwise "".
- gives_information: true if they give the agent a fact or a choice that it asked for.
- then: "listen" to go on, also while you hold; "hang_up" to end the call; "agent_loops" if the agent has gone round \
in a circle for five turns although you answered it; "agent_garbled" if it has made no sense for three turns."""
_GOODBYE = "No, that's all. Goodbye."
_GIVING_UP = {"agent_loops": "the agent went round in circles", "agent_garbled": "the agent could not be understood"}


class CallerTurn(BaseModel):
    say: str
    consents: bool
    accepted: str = ""
    gives_information: bool
    then: Literal["listen", "hang_up", "agent_loops", "agent_garbled"]

    @field_validator("say")
    @classmethod
    def _fits_a_turn(cls, text: str) -> str:
        """Not a `max_length`, which some servers' structured output does not take."""
        if len(text) > _MAX_TURN:
            raise ValueError("say less")
        return text


class LlmCaller(Thinker, SpeakingCaller):
    """A caller played by a chat model. It keeps the history, and the turns that it has answered."""

    marks_consent = True

    def __init__(self, profile: Profile, settings: Settings, model: str) -> None:
        super().__init__(profile, settings, model)
        self._profile, self._settings = profile, settings
        self._answered: list[str] = []
        """The agent's turns that the caller has spoken after."""
        self._further_requests: set[tuple[str, str]] = set()
        """Each turn that asked if there was anything else, with the caller's answer."""
        self._lingering = False
        """The model wanted to hang up, and was kept on the line only because its words might be taken for a yes."""
        self._unanswered: str | None = None
        """The agent's last turn, if the caller kept quiet after it."""

    def brief(self, briefing: Briefing) -> None:
        check_playable(briefing.scenario.caller)
        super().brief(briefing)

    def script(self) -> list[str]:
        opening = self.briefing.scenario.caller.opening
        return [opening] if opening else []

    async def run(self, phone: Phone) -> None:
        prompt = caller_prompt(self.briefing, self._profile, self._settings, has_tools=bool(phone.tools))
        self._history = [{"role": "system", "content": f"{prompt}\n\n{_FORMAT}"}]
        await self.converse(phone, partial(self._reply, phone))

    async def _reply(self, phone: Phone, heard: str | None) -> Reply:
        is_first = len(self._history) == 1
        if heard is None and not is_first:
            return await self._after_silence(phone)
        words = phone.reader.normalize(heard or "")
        if problem := self._reason_to_give_up(words):
            return _give_up("agent", problem)
        event = {"agent_said": heard} if heard is not None else {"event": "The line is open, and nobody has spoken."}
        self._history.append({"role": "user", "content": json.dumps(event, ensure_ascii=False)})
        opening = self.briefing.scenario.caller.opening
        reply = self._scripted(opening) if is_first and opening else await self._improvise(phone, heard or "")
        if self._asks_for_more(heard or "") and reply.text:
            if (words, reply.text) in self._further_requests:  # The same answer has led to the same request again.
                return Reply(_GOODBYE, hang_up=True)
            self._further_requests.add((words, reply.text))
        if heard is not None and (reply.text or not words):
            self._answered.append(words)
        self._unanswered = None if reply.text else heard
        return replace(reply, act=Act.YES if reply.consent else phone.reader.caller_act(reply.text))

    async def _after_silence(self, phone: Phone) -> Reply:
        """A silence that the caller itself has left is not the agent's to answer for."""
        last, self._unanswered = self._unanswered or "", None
        if self._lingering:
            return Reply(hang_up=True)
        turn = self._read(last, "agent")
        if self._asks_for_more(last) or (
            turn and not (turn.questions or turn.holds) and turn.doing(Act.DONE, Act.FAREWELL)
        ):
            return Reply(_GOODBYE, hang_up=True, act=Act.CLOSE)
        if not (turn.questions if turn else last.endswith("?")):
            return self._scripted(phone.reader.hello("Hello? Are you still there?"))
        self._history.append(
            {"role": "user", "content": json.dumps({"event": "The agent is waiting for your answer."})}
        )
        reply = await self._improvise(phone, last)
        is_mute = not (reply.text or reply.hang_up or reply.give_up)
        return _give_up("caller", "the caller's model left a question of the agent's unanswered") if is_mute else reply

    def _read(self, text: str, party: Party) -> Reading | None:
        language = self.briefing.language
        return language.read(text, party) if isinstance(language, English) else None

    def _asks_for_more(self, heard: str) -> bool:
        """Whether the agent's only question is whether there is anything else."""
        turn = self._read(heard, "agent")
        return turn is not None and {clause.act for clause in turn.questions} == {Act.MORE}

    def _only_declines(self, text: str) -> bool:
        turn = self._read(text, "caller")
        acts = {clause.act for clause in turn.clauses} - {Act.SOCIAL, Act.ACK} if turn else set()
        return bool(acts) and acts <= {Act.NO, Act.CLOSE}

    def _scripted(self, text: str) -> Reply:
        turn = CallerTurn.model_construct(say=text, consents=False, gives_information=False, then="listen")
        self._history.append({"role": "assistant", "content": turn.model_dump_json()})
        return Reply(text)

    def _reason_to_give_up(self, words: str) -> str | None:
        most = _MAX_REPEATS if words else _MAX_GARBLED
        if words and self._answered[-_LOOP_WINDOW:].count(words) >= _MAX_REPEATS + 1:
            return f"the call went round in circles: the agent said the same thing {_MAX_REPEATS + 2} times"
        if self._answered[1 - most :] != [words] * (most - 1):
            return None
        if words:
            return f"the agent said the same thing {most} times in a row"
        return f"no word could be made out in {most} of the agent's turns in a row"

    async def _improvise(self, phone: Phone, heard: str) -> Reply:
        for _ in range(_MAX_TOOL_ROUNDS):
            reply = await self._think(phone, tools=phone.tools, schema=CallerTurn, seed=self.briefing.seed)
            if not reply.tool_calls:
                return self._act(CallerTurn.model_validate_json(reply.text), heard)
            for request in reply.tool_calls:
                await self._use_tool(phone, request)
        return _give_up("caller", f"the caller's model used its tools {_MAX_TOOL_ROUNDS} times without speaking")

    def _act(self, turn: CallerTurn, heard: str) -> Reply:
        text, lingered, self._lingering = turn.say.strip(), self._lingering, False
        language = self.briefing.language
        if turn.then in _GIVING_UP:
            return _give_up("agent", f"{_GIVING_UP[turn.then]}, in the view of the caller's model")
        # A small model turns down "anything else?" and stays on the line, so that the agent starts again.
        if self._asks_for_more(heard) and self._only_declines(text):
            return Reply(text, hang_up=True)
        consent = bool(text) and turn.consents
        # A small model says goodbye and goes on listening, and the two parties then take leave of each other for ever.
        says_goodbye = language.is_farewell(text, "caller") and language.is_farewell(heard, "agent")
        if (turn.then == "listen" and not says_goodbye) or consent or (text and turn.gives_information):
            return Reply(text, consent=consent, accepted=turn.accepted if consent else "")
        self._lingering = language.is_consent(text) and not (lingered or language.is_farewell(heard, "agent"))
        return Reply(text, hang_up=not self._lingering, last=True)


def _give_up(fault: Fault, detail: str) -> Reply:
    return Reply(give_up=Ending(reason="caller_lost", fault=fault, detail=detail))


def create(profile: Profile, settings: Settings) -> LlmCaller:
    return LlmCaller(profile, settings, profile.model or profile.use.partition(":")[2] or defaults.CALLER_MODEL)
