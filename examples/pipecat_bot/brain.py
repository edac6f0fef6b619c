"""A few rules where a real bot has a language model. It uses its tools through Pipecat, as a model's service does."""

import dataclasses
import json
import re
import uuid

from pipecat.frames.frames import (
    EndWorkerFrame,
    FunctionCallFromLLM,
    LLMContextFrame,
    LLMFullResponseEndFrame,
    LLMFullResponseStartFrame,
    LLMTextFrame,
)
from pipecat.services.llm_service import LLMService
from pipecat.services.settings import LLMSettings

DAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
GOODBYE = "Thanks for calling. Goodbye."


class BakeryBrain(LLMService):
    def __init__(self):
        unused = [field.name for field in dataclasses.fields(LLMSettings) if field.name != "extra"]
        super().__init__(settings=LLMSettings(**dict.fromkeys(unused)))
        self.day = None
        self.asked_for_name = False

    async def process_frame(self, frame, direction):
        await super().process_frame(frame, direction)
        if not isinstance(frame, LLMContextFrame):
            await self.push_frame(frame, direction)
            return
        last = frame.context.messages[-1]
        step = self.report(json.loads(last["content"])) if last["role"] == "tool" else self.answer(last["content"])
        await self.push_frame(LLMFullResponseStartFrame())
        if isinstance(step, str):
            await self.push_frame(LLMTextFrame(step))
        else:
            name, arguments = step
            call = FunctionCallFromLLM(name, uuid.uuid4().hex, arguments, frame.context)
            await self.run_function_calls([call])
        await self.push_frame(LLMFullResponseEndFrame())
        if step == GOODBYE:
            await self.push_frame(EndWorkerFrame())

    def answer(self, heard):
        """Words to say, or a tool's name and arguments."""
        words = re.findall(r"[a-z]+", heard.lower())
        if {"person", "human", "baker"} & set(words):
            return "transfer_to_baker", {}
        if {"goodbye", "bye"} & set(words):
            return GOODBYE
        if day := next((day for day in DAYS if day.lower() in words), None):
            self.day, self.asked_for_name = day, True
            return "What is your last name?"
        if self.asked_for_name and words:
            return "move_pickup", {"last_name": words[-1].title(), "day": self.day}
        return "Which day would you like to pick up your order?"

    def report(self, result):
        if result.get("error_type") == "not_found":
            return "I cannot find that order. What is your last name?"
        self.asked_for_name = False
        if "message" in result:
            return result["message"]
        return f"Your {result['item']} will be ready on {result['pickup']}. Anything else?"
