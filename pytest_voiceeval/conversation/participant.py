"""What agents and callers have in common: the steps of a call's life, and a voice and ears for those that need them."""

from __future__ import annotations

import inspect
from typing import Any

from pytest_voiceeval.call.phone import Phone
from pytest_voiceeval.config import Profile, Settings
from pytest_voiceeval.conversation.talk import Talk
from pytest_voiceeval.language import Language
from pytest_voiceeval.providers.speech import Ears, Service, Voice, open_ears, open_voice
from pytest_voiceeval.secrets import redact


class Participant:
    """One is made for each trial, and making it does no I/O."""

    name: str = ""
    needs_real_clock: bool = True
    """False for one that runs as a single task in this process, so that the fast clock can tell when it is waiting."""
    takes_text: bool = False
    """Whether it can hold a call without audio."""
    is_fast_in_text: bool = False
    """Whether it needs the real clock only for audio."""
    call_language: Language
    """Set by the trial before it asks anything else, since a voice is opened before there is a phone."""

    def configure(self, name: str, profile: Profile) -> None:
        """Take the name by which it was chosen, and what its profile sets."""
        self.name = redact(name)

    def billed_services(self, text_only: bool) -> list[str]:
        """The services that it will use, as the usage figures name them. A spending cap needs a price for each."""
        return []

    async def preflight(self, text_only: bool) -> None:
        """Once a process, before the first call. Raise `SetupError` for what would spoil every call."""

    async def connect(self, phone: Phone) -> None:
        """Before the clock starts: open sockets, load models. Do not wait on the phone here."""

    async def aclose(self) -> None:
        """After the call, however it ended, and also if there was none."""


class Speaker(Participant):
    """A participant that thinks in text. `voice` and `ears` are names such as `local` or `openai:marin`."""

    needs_real_clock = False
    takes_text = True
    voice: str = "local"
    ears: str = "local"
    _speech: tuple[Voice, Ears] | None = None

    def configure(self, name: str, profile: Profile) -> None:
        super().configure(name, profile)
        self.voice, self.ears = profile.voice or self.voice, profile.ears or self.ears

    def talk(self, phone: Phone, *, pause: float, yield_after: float | None = None, speed: float = 1) -> Talk:
        self.call_language = phone.reader  # An agent that another one runs was not told by the trial.
        return Talk(phone, *self.speech(), pause=pause, yield_after=yield_after, speed=speed)

    def speech(self) -> tuple[Voice, Ears]:
        if self._speech is None:
            self._speech = open_voice(self.voice, self.call_language), open_ears(self.ears, self.call_language)
        return self._speech

    def billed_services(self, text_only: bool) -> list[str]:
        return [] if text_only else [service.name for service in self.speech()]

    async def preflight(self, text_only: bool) -> None:
        for service in () if text_only else self.speech():
            await service.preflight()

    async def warm(self) -> None:
        """Load models now, so that a live call does not wait for them."""
        services: tuple[Service, ...] = self.speech()
        for service in services:
            await service.warm()

    async def aclose(self) -> None:
        opened, self._speech = self._speech, None
        for service in opened or ():
            await service.aclose()


def make(factory: Any, profile: Profile, settings: Settings) -> object:
    """A factory is given whichever of `profile` and `settings` it asks for."""
    if not callable(factory) or inspect.iscoroutinefunction(factory):
        return factory
    wanted = inspect.signature(factory).parameters
    return factory(**{key: value for key, value in (("profile", profile), ("settings", settings)) if key in wanted})
