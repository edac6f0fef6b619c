"""The call's language reaches the speech services, whoever makes them."""

import pytest

from pytest_voiceeval import Ears, Speech, TextAgent, Transcript, Voice, register
from pytest_voiceeval.agents.bot_language import VARIABLE
from pytest_voiceeval.audio.pcm import silence
from pytest_voiceeval.language import language_of
from pytest_voiceeval.providers.speech import open_ears, open_voice
from tests.support.tone_caller import SHOP, dial

SPANISH = SHOP | {"language": "es-ES"}


@pytest.fixture
def warmed():
    """Registers speech named `probe`. Lists the name and the language of each one that is got ready for a call."""
    found = set()

    class Probe(Voice, Ears):
        def __init__(self, detail):
            self.name = f"probe:{detail}-{self.language}"

        async def preflight(self):
            pass

        async def warm(self):
            found.add(self.name)

        async def speak(self, text, *, speed=1.0):
            return Speech(silence(0.1), 0)

        async def transcribe(self, pcm):
            return Transcript("", 0)

    register("voice", "probe", Probe)
    register("ears", "probe", Probe)
    return found


async def briefly(phone):
    await phone.sleep(1)


def test_a_service_has_its_language_as_it_is_made(warmed):
    assert open_ears("probe:a", language_of("pt-BR")).name == "probe:a-pt"
    assert open_voice("espeak", language_of("es-ES")).name == "espeak:es"


async def test_a_text_agent_speaks_and_hears_in_it(warmed):
    class Quiet(TextAgent):
        voice, ears = "probe:voice", "probe:ears"

        async def respond(self, heard, phone):
            return None

    await dial(Quiet(), briefly, SPANISH)
    assert warmed == {"probe:voice-es", "probe:ears-es"}


async def test_a_pipecat_bot_in_this_process_gets_it(warmed):
    pytest.importorskip("pipecat")
    from pipecat.pipeline.pipeline import Pipeline
    from pipecat.pipeline.worker import PipelineWorker
    from pipecat.workers.runner import WorkerRunner

    from pytest_voiceeval import PipecatAgent, PipecatEars, PipecatVoice

    async def bot(transport):
        nested = Pipeline([PipecatVoice("probe:voice")])
        runner = WorkerRunner(handle_sigint=False)
        await runner.add_workers(
            PipelineWorker(Pipeline([transport.input(), PipecatEars("probe:ears"), nested, transport.output()]))
        )
        await runner.run()

    await dial(PipecatAgent(bot), briefly, SPANISH)
    assert warmed == {"probe:voice-es", "probe:ears-es"}


async def test_a_livekit_session_gets_it_also_in_an_adapter_and_after_a_handoff(warmed):
    pytest.importorskip("livekit.agents")
    from livekit.agents import Agent, AgentSession, tts

    from pytest_voiceeval import LiveKitAgent, LiveKitEars, LiveKitVoice

    voice = tts.FallbackAdapter([LiveKitVoice("probe:first")])
    turns = {"turn_detection": "vad", "interruption": {"mode": "vad"}}
    session = AgentSession(stt=LiveKitEars("probe:ears"), tts=voice, turn_handling=turns)

    async def hand_off(phone):
        session.update_agent(Agent(instructions="", tts=LiveKitVoice("probe:second")))
        await phone.until(lambda: len(warmed) == 3, 10)

    await dial(LiveKitAgent(lambda phone: (session, Agent(instructions=""))), hand_off, SPANISH)
    assert warmed == {"probe:ears-es", "probe:first-es", "probe:second-es"}


def test_a_bot_in_its_own_process_reads_it_from_the_environment(warmed, monkeypatch):
    pytest.importorskip("livekit.agents")
    from pytest_voiceeval import LiveKitEars

    monkeypatch.setenv(VARIABLE, "de-DE")
    assert LiveKitEars("probe:ears").model == "probe:ears-de"
