"""A team's own pipeline in this process, and the helper that gives it the trial's tools."""

import asyncio
from types import SimpleNamespace

import pytest

pytest.importorskip("pipecat")

from pipecat.frames.frames import EndWorkerFrame, InputAudioRawFrame, InputDTMFFrame, OutputAudioRawFrame
from pipecat.pipeline.pipeline import Pipeline
from pipecat.pipeline.worker import PipelineParams, PipelineWorker
from pipecat.processors.aggregators.llm_context import LLMContext
from pipecat.processors.frame_processor import FrameProcessor
from pipecat.services.ai_service import AIService
from pipecat.utils.errors import ErrorCategory
from pipecat.workers.runner import WorkerRunner

from pytest_voiceeval import PipecatAgent, use_trial_tools
from pytest_voiceeval.agents.remote.tools_server import HEADER
from tests.agents.remote.test_tools_server import Trial
from tests.support.tone_caller import dial, hear_out, say, wait


class Echo(AIService):
    """Plays back what it hears. A key makes it hang up or fail."""

    async def process_frame(self, frame, direction):
        await super().process_frame(frame, direction)
        if isinstance(frame, InputAudioRawFrame):
            await self.push_frame(OutputAudioRawFrame(frame.audio, frame.sample_rate, 1))
        elif not isinstance(frame, InputDTMFFrame):
            await self.push_frame(frame, direction)
        elif frame.button == "#":
            await self.push_frame(EndWorkerFrame())
        elif frame.button == "1":
            await self.push_error("too many requests", category=ErrorCategory.RATE_LIMIT)
        else:
            await self.push_error("a bug", force_treat_as_permanent=frame.button == "2")


def agent(events=None):
    async def bot(transport):
        params = PipelineParams(audio_in_sample_rate=8000, audio_out_sample_rate=8000)
        worker = PipelineWorker(Pipeline([transport.input(), Echo(), transport.output()]), params=params)
        for source, event in ((transport, "on_client_connected"), (transport, "on_client_disconnected")):
            source.add_event_handler(event, lambda *_, event=event: seen.append(event))
        worker.rtvi.add_event_handler("on_client_ready", lambda *_: seen.append("on_client_ready"))
        runner = WorkerRunner(handle_sigint=False)
        await runner.add_workers(worker)
        await runner.run()
        seen.append("finished")

    seen = [] if events is None else events
    return PipecatAgent(bot)


def pressing(keys):
    async def script(phone):
        phone.press(keys)
        await wait(phone)

    return script


async def test_audio_goes_through_the_pipeline_at_its_own_rate_and_nothing_is_left_running():
    async def script(phone):
        await asyncio.gather(say(phone, 0.3), hear_out(phone))

    events, before = [], asyncio.all_tasks()
    trial = await dial(agent(events), script)
    said, echoed = trial.record.spans
    assert (said.party, echoed.party) == ("caller", "agent")
    assert 0.28 <= (echoed.end - echoed.start) / 16_000 < 0.55
    assert events == ["on_client_connected", "on_client_ready", "on_client_disconnected", "finished"]
    assert asyncio.all_tasks() == before


async def test_how_a_pipeline_ends_says_whose_fault_it_was():
    hung_up, limited, broken = await asyncio.gather(*(dial(agent(), pressing(keys)) for keys in ("3#", "1", "2")))
    assert hung_up.record.ending.reason == "agent_hung_up"
    assert [event.detail["error"] for event in hung_up.record.events if event.kind == "bot_error"] == ["Echo: a bug"]
    assert (limited.verdict.outcome, limited.verdict.fault) == ("error", "provider")
    assert broken.verdict.outcome == "failed"
    assert broken.record.ending.detail == "the agent's pipeline failed: Echo: a bug"


async def test_a_bot_that_crashes_or_runs_no_pipeline_fails():
    async def crash(transport):
        raise KeyError("prompt")

    async def forget(transport):
        Pipeline([transport.input(), FrameProcessor()])

    for bot, words in ((crash, "KeyError: 'prompt'"), (forget, "never ran a pipeline")):
        trial = await dial(PipecatAgent(bot), wait)
        assert trial.verdict.outcome == "failed"
        assert words in trial.record.ending.detail


class Llm:
    def __init__(self):
        self.handlers = {}

    def register_function(self, name, handler):
        self.handlers[name] = handler


async def cancel_order(params, order_id: str):
    """The bot's own words for it."""


async def end_call(params):
    """Hang up."""


async def test_the_helper_sends_the_trial_s_tools_to_its_url_and_leaves_the_bot_s_others(monkeypatch):
    monkeypatch.setenv("VOICEEVAL_TEST_MODE", "1")
    llm, context, results = Llm(), LLMContext(tools=[cancel_order, end_call]), []

    async def collect(result):
        results.append(result)

    async with Trial() as server:
        trial = await use_trial_tools(SimpleNamespace(headers={HEADER: server.url}), llm, context)
        for name, args in (("cancel_order", {"order_id": "A1"}), ("list_coupons", {})):
            params = SimpleNamespace(function_name=name, arguments=args, result_callback=collect, context=context)
            await llm.handlers[name](params)
    assert results == [{"status": "cancelled"}, {"result": []}]
    assert (server.status, trial.policy) == ("cancelled", "Cancel an order when asked.")
    offered = {tool.name: tool.description for tool in context.tools.standard_tools}
    assert sorted(offered) == ["cancel_order", "end_call", "list_coupons", "transfer"]
    assert offered["cancel_order"] == "The bot's own words for it."
    assert "end_call" not in llm.handlers


async def test_the_helper_changes_nothing_on_a_real_call_and_asks_only_allowed_hosts(monkeypatch):
    monkeypatch.setenv("VOICEEVAL_TEST_MODE", "1")
    asked = []
    about = {"policy": "", "now": None, "tools": []}
    monkeypatch.setattr("pytest_voiceeval.agents.pipecat.tools._fetch", lambda url, body: asked.append(url) or about)
    llm, context = Llm(), LLMContext()
    assert await use_trial_tools(SimpleNamespace(headers={}), llm, context) is None
    elsewhere = SimpleNamespace(headers={HEADER: "http://tests.example:1/x"})
    assert await use_trial_tools(elsewhere, llm, context) is None
    assert not asked
    assert await use_trial_tools(elsewhere, llm, context, hosts=["tests.example"])
