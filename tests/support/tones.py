"""A voice and ears named `tones`, which carry words as pitches and need no model. `tones:0.3` reports 0.3 s of work."""

from pytest_voiceeval import register
from pytest_voiceeval.providers.speech import Ears, Speech, Transcript, Voice
from tests.support.tone_speech import ToneSpeech

_speech = ToneSpeech()


class _Tones:
    def __init__(self, detail):
        self.name, self._work = "local tones", float(detail or 0)

    async def preflight(self):
        pass


class ToneVoice(_Tones, Voice):
    async def speak(self, text, *, speed=1.0):
        return Speech(_speech.speak(text), self._work)


class ToneEars(_Tones, Ears):
    async def transcribe(self, pcm):
        return Transcript(_speech.hear(pcm, 16_000), self._work)


register("voice", "tones", ToneVoice)
register("ears", "tones", ToneEars)
