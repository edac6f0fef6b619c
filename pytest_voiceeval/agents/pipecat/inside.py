"""What we change inside a Pipecat bot's process: speech is left out in text, and a flow tells of its nodes."""

from __future__ import annotations

import functools
import os
from collections.abc import Iterable
from typing import Any

from pipecat.flows.manager import FlowManager
from pipecat.frames.frames import (
    Frame,
    LLMFullResponseEndFrame,
    LLMFullResponseStartFrame,
    LLMTextFrame,
    TTSSpeakFrame,
)
from pipecat.pipeline.pipeline import Pipeline
from pipecat.processors.frame_processor import FrameDirection, FrameProcessor
from pipecat.processors.frameworks.rtvi import RTVIServerMessageFrame
from pipecat.services.stt_service import STTService
from pipecat.services.tts_service import TTSService

from pytest_voiceeval.transports import bot_mode


def prepare_server() -> None:
    report_nodes()
    if os.environ.get(bot_mode.TEXT_VARIABLE):
        build = Pipeline.__init__

        @functools.wraps(build)
        def in_text(self: Pipeline, processors: Any, **rest: Any) -> None:
            leave_out_speech(processors)
            build(self, processors, **rest)

        Pipeline.__init__ = in_text  # type: ignore[method-assign]


def leave_out_speech(processors: Iterable[FrameProcessor]) -> None:
    """Have each STT and TTS service pass frames on, and never connect. The bot still holds the same objects."""
    for processor in processors:
        if isinstance(processor, STTService | TTSService) and "_is_left_out" not in dir(processor):
            processor.__class__ = _left_out(type(processor))
        leave_out_speech(processor.processors)


@functools.cache
def report_nodes() -> None:
    set_node = FlowManager._set_node

    async def reported(self: FlowManager, node_id: str, *rest: Any, **named: Any) -> None:
        message = {bot_mode.NODE: node_id, "first": self.current_node is None}
        await self.worker.queue_frame(RTVIServerMessageFrame(data=message))
        await set_node(self, node_id, *rest, **named)

    FlowManager._set_node = reported  # type: ignore[method-assign]


@functools.cache
def _left_out(service: type[Any]) -> type[Any]:
    async def process_frame(self: FrameProcessor, frame: Frame, direction: FrameDirection) -> None:
        await FrameProcessor.process_frame(self, frame, direction)
        frames = _as_written(frame) if isinstance(frame, TTSSpeakFrame) and isinstance(self, TTSService) else [frame]
        for one in frames:
            await self.push_frame(one, direction)

    plain = {name: getattr(FrameProcessor, name) for name in ("setup", "cleanup", "push_frame", "can_generate_metrics")}
    return type(service.__name__, (service,), {**plain, "process_frame": process_frame, "_is_left_out": True})


def _as_written(frame: TTSSpeakFrame) -> list[Frame]:
    words = LLMTextFrame(frame.text)
    words.append_to_context = frame.append_to_context
    return [LLMFullResponseStartFrame(), words, LLMFullResponseEndFrame()]
