"""`elevenlabs:AGENT_ID`: an agent that ElevenLabs hosts plays the caller, as in EVA.

Its system prompt has to be `{{prompt}}`, which we fill in for each call. It decides by itself when to speak and when to
hang up, so we see to it that neither hides a silent agent, or cuts the agent off before a last write.
"""

from __future__ import annotations

from pytest_voiceeval.audio.units import to_samples
from pytest_voiceeval.call.phone import Phone
from pytest_voiceeval.call.playout import Playback
from pytest_voiceeval.callers.base import Briefing, Caller
from pytest_voiceeval.callers.prompt import caller_prompt, check_playable
from pytest_voiceeval.config import Profile, Settings
from pytest_voiceeval.conversation.driver import SessionDriver, first_of
from pytest_voiceeval.providers.realtime.elevenlabs import ElevenLabsSession
from pytest_voiceeval.providers.realtime.session import Setup
from pytest_voiceeval.record.model import Ending

_HANGING_UP = "To hang up, say goodbye and use the end_call tool."
# After its last words the caller stays this many seconds for an answer, or until one has been followed by a pause.
_LINGER = 4.0
_PAUSE = to_samples(1)


class ElevenLabsCaller(Caller):
    """Drives an ElevenLabs session as the caller, and decides whose fault a silence is."""

    def __init__(self, profile: Profile, settings: Settings) -> None:
        self._session, self._profile, self._settings = ElevenLabsSession(profile, settings), profile, settings

    def billed_services(self, text_only: bool) -> list[str]:
        return self._session.billed_services(text_only)

    async def preflight(self, text_only: bool) -> None:
        await self._session.preflight(text_only)

    def brief(self, briefing: Briefing) -> None:
        check_playable(briefing.scenario.caller)
        super().brief(briefing)

    async def connect(self, phone: Phone) -> None:
        prompt = caller_prompt(self.briefing, self._profile, self._settings, has_tools=bool(phone.tools))
        await self._session.open(Setup(phone.text_only, variables={"prompt": f"{prompt}\n\n{_HANGING_UP}"}))
        self._driver = SessionDriver(self._session, phone)

    async def run(self, phone: Phone) -> None:
        await first_of(self._call(phone), self._watch_for_silence(phone))

    async def aclose(self) -> None:
        await self._session.aclose()

    async def _call(self, phone: Phone) -> None:
        await self._driver.run()
        await phone.until(lambda: not phone.playing)
        if any(not phone.reader.is_farewell(said.text, "caller") for said in self._unanswered(phone)[:-1]):
            # It left because it got no answer. Whether one comes in time is for `_watch_for_silence` to say.
            phone.control.set_listening(True)
            await phone.until(lambda: not self._unanswered(phone))
        phone.control.set_closing()
        await phone.until(lambda: phone.last_played < _agent_last_spoke(phone) <= phone.time - _PAUSE, _LINGER)
        if stay := to_samples(self.briefing.stay):
            phone.control.line.time_to_hang_up = stay + _PAUSE
            await phone.until(lambda: phone.time - max(phone.last_played, _agent_last_spoke(phone)) >= stay)

    async def _watch_for_silence(self, phone: Phone) -> None:
        """The line cannot tell, since a hosted caller fills each silence by asking whether anyone is there."""
        silence = self.briefing.silence

        def waited_too_long() -> bool:
            unanswered = [said for said in self._unanswered(phone) if said.played == said.queued]
            first = unanswered[0] if unanswered else None
            late = first is not None and phone.time - max(first.end, phone.control.line.held_until) >= to_samples(
                silence
            )
            return late and not all(phone.reader.is_farewell(said.text, "caller") for said in unanswered)

        await phone.until(waited_too_long)
        detail = f"the line was open, but the agent said nothing for {silence:g} s"
        phone.control.end_call(Ending(reason="agent_silent", fault="agent", detail=detail))

    def _unanswered(self, phone: Phone) -> list[Playback]:
        since = _agent_last_spoke(phone)
        return [said for said in self._driver.said.values() if said.start is not None and said.end > since]


def _agent_last_spoke(phone: Phone) -> int:
    return phone.speech[-1][1] if phone.speech else 0


def create(profile: Profile, settings: Settings) -> ElevenLabsCaller:
    return ElevenLabsCaller(profile, settings)
