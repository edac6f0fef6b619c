"""Runs the trial's tools in place of a Pipecat bot's handlers of the same name, whenever those were registered."""

from __future__ import annotations

import functools
from collections.abc import Awaitable, Callable, Collection
from contextvars import ContextVar
from dataclasses import dataclass, replace
from typing import Any

from pipecat.services.llm_service import FunctionCallParams, FunctionCallRunnerItem, LLMService


@dataclass(frozen=True)
class _StandIns:
    names: Collection[str]
    handle: Callable[[FunctionCallParams], Awaitable[None]]


_of_this_call: ContextVar[_StandIns | None] = ContextVar("stand_ins", default=None)


def stand_in(names: Collection[str], handle: Callable[[FunctionCallParams], Awaitable[None]]) -> None:
    """Have `handle` run in place of these tools, in any pipeline that the current task goes on to start."""
    _wrap_runner()
    _of_this_call.set(_StandIns(names, handle))


@functools.cache
def _wrap_runner() -> None:
    run = LLMService._run_function_call

    async def guarded(llm: LLMService[Any], call: FunctionCallRunnerItem) -> None:
        ours, name = _of_this_call.get(), call.function_name
        if ours and name in ours.names and (own := llm._functions.get(name) or llm._functions.get(None)):
            llm._functions[name] = replace(own, function_name=name, handler=ours.handle)
        await run(llm, call)

    LLMService._run_function_call = guarded  # type: ignore[method-assign, assignment]
