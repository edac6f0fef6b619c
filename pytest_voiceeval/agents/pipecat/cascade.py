"""The cascade's pipeline: ears, a language model and a voice, joined as in any Pipecat bot."""

from __future__ import annotations

import re
from asyncio import sleep
from contextlib import aclosing

from loguru import logger
from pipecat.audio.vad.silero import SileroVADAnalyzer
from pipecat.audio.vad.vad_analyzer import VADParams
from pipecat.frames.frames import EndWorkerFrame, ErrorFrame, FunctionCallResultProperties, TTSSpeakFrame
from pipecat.pipeline.pipeline import Pipeline
from pipecat.pipeline.worker import PipelineParams, PipelineWorker
from pipecat.processors.aggregators.llm_context import LLMContext
from pipecat.processors.aggregators.llm_response_universal import LLMContextAggregatorPair, LLMUserAggregatorParams
from pipecat.services.llm_service import FunctionCallParams, LLMService
from pipecat.services.stt_service import STTService
from pipecat.services.tts_service import TTSService
from pipecat.turns.user_stop import SpeechTimeoutUserTurnStopStrategy
from pipecat.turns.user_turn_strategies import UserTurnStrategies
from pipecat.utils.errors import ErrorCategory
from pipecat.workers.runner import WorkerRunner

from pytest_voiceeval.agents.instructions import END_CALL, default_greeting, offered_tools, system_prompt
from pytest_voiceeval.agents.pipecat import services
from pytest_voiceeval.agents.pipecat.agent import PipecatAgent, describe
from pytest_voiceeval.agents.pipecat.tools import function_schema, trial_on
from pytest_voiceeval.agents.pipecat.transport import PhoneTransport
from pytest_voiceeval.call.phone import Phone
from pytest_voiceeval.config import Profile, Settings
from pytest_voiceeval.errors import ProviderError, SetupError, VoiceEvalError
from pytest_voiceeval.language import language_of
from pytest_voiceeval.language.lexicon import DEFAULT
from pytest_voiceeval.providers.endpoint import MAX_WAIT
from pytest_voiceeval.providers.failures import retry_after
from pytest_voiceeval.providers.llm import Chat
from pytest_voiceeval.providers.openai import OpenAIEndpoint
from pytest_voiceeval.providers.speech import open_ears, open_voice

_ROLES = {LLMService: "llm", STTService: "stt", TTSService: "tts"}
# Pipecat passes on some of the OpenAI SDK's errors as text alone.
_REFUSED = re.compile(r"Error code: 40[13]\b")


class Cascade(PipecatAgent):
    """STT, an LLM and TTS in a Pipecat pipeline."""

    reports_tools = reports_handoffs = False  # All its tools are the trial's, and ending the call is no tool call.

    def __init__(self, profile: Profile, settings: Settings, model: str, ears: str, voice: str) -> None:
        super().__init__(self._run_pipeline)
        self._profile, self._settings = profile, settings
        self._chat = Chat.from_table(model, profile, settings)
        self._asked_wait = 0.0
        english = language_of(DEFAULT)  # The call's is not known yet, and these are opened only for their full names.
        self.services = {
            "llm": model,
            "stt": open_ears(ears, english).name,
            "tts": voice if voice == "local" else open_voice(voice, english).name,
        }

    def billed_services(self, text_only: bool) -> list[str]:
        return list(self.services.values())

    async def preflight(self, text_only: bool) -> None:
        async with aclosing(self._chat):
            await self._chat.preflight(with_tools=True)
        ears = open_ears(self.services["stt"], self.call_language)
        voice = open_voice(self.services["tts"], self.call_language)
        for role, service in (("stt", ears), ("tts", voice)):
            async with aclosing(service):
                await service.preflight()
            self.services = {**self.services, role: service.name}  # It may have had to choose a model or a voice.

    async def connect(self, phone: Phone) -> None:
        logger.disable("pipecat")  # Its log would bury a failure's message. Its errors reach us as frames.
        await super().connect(phone)

    async def aclose(self) -> None:
        await super().aclose()
        logger.enable("pipecat")
        wait, self._asked_wait = self._asked_wait, 0
        await sleep(wait)  # Or the trial's next attempt would meet the same limit.

    def blame(self, error: ErrorFrame) -> VoiceEvalError | None:
        """The pipeline is ours and its parts are services, so no error in it is the model's doing."""
        if isinstance(error.exception, VoiceEvalError):
            return error.exception
        name = next((self.services[role] for kind, role in _ROLES.items() if isinstance(error.processor, kind)), "")
        refused = error.category in (ErrorCategory.AUTHENTICATION, ErrorCategory.AUTHORIZATION)
        if refused or _REFUSED.search(error.error):
            return SetupError(f"{name}: access was refused; check its key ({describe(error)})")
        # Deepgram's SDK leaves the reply's headers on the error that it was handling.
        for cause in (error.exception, error.exception and error.exception.__context__):
            if isinstance(cause, Exception) and (wait := retry_after(cause)):
                self._asked_wait = min(wait, MAX_WAIT)
        return ProviderError(f"{name or 'the cascade'} failed ({describe(error)})")

    async def _run_pipeline(self, transport: PhoneTransport) -> None:
        profile, phone, names = self._profile, transport.phone, self.services
        prompt = system_prompt(profile, self._settings, phone)
        patience = self._settings.silence / 2  # So that a service's timeout comes before the line's.
        endpoint = OpenAIEndpoint.from_table(names["llm"], patience, profile, self._settings)
        llm = services.Llm(endpoint, self._chat.tool_settings, prompt)
        llm.register_function(None, trial_on(phone).handle)  # Any name, so that a tool that it invents is recorded.
        llm.register_function(END_CALL["name"], _end_call)
        turn_taking = LLMUserAggregatorParams(
            vad_analyzer=SileroVADAnalyzer(params=VADParams(stop_secs=services.PAUSE)),
            user_turn_strategies=UserTurnStrategies(stop=[SpeechTimeoutUserTurnStopStrategy(user_speech_timeout=0)]),
            user_turn_stop_timeout=patience,
        )
        context = LLMContext(tools=[function_schema(tool) for tool in offered_tools(phone)])
        caller, agent = LLMContextAggregatorPair(context, user_params=turn_taking)
        ears, voice = services.stt(names["stt"], phone.reader.code), services.tts(names["tts"], phone.reader.code)
        worker = PipelineWorker(
            Pipeline([transport.input(), ears, caller, llm, voice, transport.output(), agent]),
            params=PipelineParams(enable_metrics=True, enable_usage_metrics=True),
            idle_timeout_secs=None,
        )

        async def greet(*_: object) -> None:
            greeting = default_greeting(phone) if profile.greeting is None else profile.greeting
            if greeting and phone.direction == "inbound":
                await worker.queue_frame(TTSSpeakFrame(greeting))

        transport.add_event_handler("on_client_connected", greet)
        runner = WorkerRunner(handle_sigint=False)
        await runner.add_workers(worker)
        await runner.run()


async def _end_call(params: FunctionCallParams) -> None:
    await params.result_callback({"status": "ok"}, properties=FunctionCallResultProperties(run_llm=False))
    await params.llm.push_frame(EndWorkerFrame())  # Downstream, behind the goodbye.
