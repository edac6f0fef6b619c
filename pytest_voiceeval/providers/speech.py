"""What a voice and a pair of ears are, and how one is opened from a name such as `local:en_US-john-medium`."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass

from pytest_voiceeval import registry
from pytest_voiceeval.audio.pcm import Pcm


@dataclass(frozen=True)
class Speech:
    """`work` is the seconds that making it took, without any wait for the harness; a cache hit repeats the figure."""

    pcm: Pcm
    work: float


@dataclass(frozen=True)
class Transcript:
    """`work` is as in `Speech`."""

    text: str
    work: float


class Service(ABC):
    """Made from the text after the colon in its name, which may be empty. Making one does no I/O.

    Methods raise `SetupError` for what the user must mend and `ProviderError` for an outage.
    """

    name: str

    @abstractmethod
    async def preflight(self) -> None:
        """Get ready for a first call: fetch and load the model, or prove the key and the model's name."""

    async def aclose(self) -> None:  # noqa: B027
        """Release connections."""


class Voice(Service):
    @abstractmethod
    async def speak(self, text: str, *, speed: float = 1.0) -> Speech:
        """Say written text, such as "It is $75 on 2026-03-25", as a person would read it out."""


class Ears(Service):
    @abstractmethod
    async def transcribe(self, pcm: Pcm) -> Transcript:
        """Write down a clip of detected speech, of any length."""


def open_voice(name: str) -> Voice:
    provider, _, detail = name.partition(":")
    voice: Voice = registry.load("voice", provider)(detail)
    return voice


def open_ears(name: str) -> Ears:
    provider, _, detail = name.partition(":")
    ears: Ears = registry.load("ears", provider)(detail)
    return ears
