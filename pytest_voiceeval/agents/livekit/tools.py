"""Reporting a LiveKit session's tool calls, and standing in for some.

LiveKit's own `mock_tools` goes by an agent's exact class, so a real tool would run after a handoff. We wrap the one
private method through which every tool runs.
"""

from __future__ import annotations

import functools
import inspect
import json
from collections.abc import Awaitable, Callable, Collection
from contextlib import suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from enum import Enum
from typing import Any, get_type_hints
from weakref import WeakKeyDictionary

from livekit.agents import Agent, AgentSession, StopResponse, ToolError
from pydantic import TypeAdapter
from pydantic.fields import FieldInfo

from pytest_voiceeval.agents.livekit.steering import how_it_steers

Report = Callable[[dict[str, Any]], None]
# `ToolProxyToolset` shows the model this one tool, which calls the others.
_PROXY = "call_tool"


@dataclass(eq=False)
class Tools:
    """How a session's tools are to run. It keeps the ids of the calls that it has reported."""

    report: Report
    stand_ins: Collection[str]
    run_stand_in: Callable[[str, Any], Awaitable[Any]]
    with_faults: Collection[str]
    meet_fault: Callable[[str], Awaitable[dict[str, Any]]]
    """Given a call's id. It waits out a delay, and returns the fault."""
    _reported: set[str] = field(default_factory=set)

    def attach(self, session: AgentSession[Any]) -> None:
        self.guard()
        _attached[session] = self
        session.on("function_tools_executed", self._report_others)

    def guard(self) -> None:
        """From now on, until `release`, keep the agent's own code from calling a tool that has a stand-in."""
        _wrap_executor()
        _of_this_call.set(self)
        _under_way.append(self)

    def release(self) -> None:
        _under_way[:] = [tools for tools in _under_way if tools is not self]

    async def run(self, tool: Any, context: Any, arguments: dict[str, Any], own: Callable[[], Awaitable[Any]]) -> Any:
        key, name = context.function_call.call_id, context.function_call.name
        self._reported.add(key)
        _of_this_call.set(self)  # A turn may have begun in a task that is older than the session.
        if name == _PROXY and (inner := _behind_a_proxy(tool, arguments.get("name"))):
            tool, name, given = inner, arguments["name"], arguments.get("parameters") or {}
            arguments = json.loads(given) if isinstance(given, str) else given
        if name in self.stand_ins:
            if reason := how_it_steers(tool, context.session):
                self.report({"no_stand_in": name, "reason": reason})
                raise StopResponse
            return json.dumps(await self.run_stand_in(name, arguments))
        self.report({"tool": name, "id": key, "args": _with_defaults(tool, arguments)})
        fault = await self.meet_fault(key) if name in self.with_faults else {}
        try:
            if fault.get("error"):
                raise ToolError(fault["error"])
            result = await own()
        except StopResponse:
            self.report({"ended": key, "result": None})
            raise
        except Exception as error:
            crashed = not isinstance(error, ToolError)
            message = f"{type(error).__name__}: {error}" if crashed else str(error)
            self.report({"ended": key, "error": message, "crashed": crashed})
            raise
        self.report({"ended": key, **_outcome(context.function_call, result)})
        if fault.get("lose_reply"):
            raise ToolError(f"{name} did not answer in time.")
        return result

    def _report_others(self, event: Any) -> None:
        """The calls that never came to us: of no tool, with arguments that do not fit, or of the user's own mock."""
        for call, output in event.zipped():
            if not call.call_id.startswith(tuple(self._reported)):  # A progress update's id begins with its call's.
                outcome = {"error" if output.is_error else "result": output.output} if output else {}
                self.report({"tool": call.name, "id": call.call_id, "args": call.arguments})
                self.report({"ended": call.call_id, **outcome})


_attached: WeakKeyDictionary[AgentSession[Any], Tools] = WeakKeyDictionary()
_under_way: list[Tools] = []
_of_this_call: ContextVar[Tools | None] = ContextVar("tools", default=None)


def _behind_a_proxy(tool: Any, name: object) -> Any:
    toolset = getattr(getattr(tool, "_func", None), "__self__", None)
    inner = getattr(toolset, "_tool_ctx", None)
    return inner.get_function_tool(name) if inner else None


def _with_defaults(tool: Any, arguments: dict[str, Any]) -> dict[str, Any]:
    """The arguments that a tool runs with: LiveKit gives one that is missing or null its default."""
    defaults = {}
    for name, parameter in inspect.signature(tool).parameters.items():
        default = parameter.default.default if isinstance(parameter.default, FieldInfo) else parameter.default
        default = default.value if isinstance(default, Enum) else default
        if arguments.get(name) is None and isinstance(default, str | int | float):
            defaults[name] = default
        elif isinstance(sent := arguments.get(name), dict | list):
            with suppress(Exception):  # LiveKit refuses what does not fit.
                kind = TypeAdapter(get_type_hints(inspect.unwrap(getattr(tool, "_func", tool)))[name])
                defaults[name] = _filled(sent, kind.dump_python(kind.validate_python(sent), mode="json", by_alias=True))
    return arguments | defaults


def _filled(sent: Any, whole: Any) -> Any:
    """What was sent, with the defaults that a model inside it adds."""
    if isinstance(sent, dict) and isinstance(whole, dict):
        added = {key: value for key, value in whole.items() if value is not None}
        return added | {key: _filled(value, whole.get(key)) for key, value in sent.items()}
    if isinstance(sent, list) and isinstance(whole, list) and len(sent) == len(whole):
        return list(map(_filled, sent, whole))
    return whole if sent is None else sent


def _outcome(call: Any, result: Any) -> dict[str, Any]:
    """A result that LiveKit cannot pass on, such as one with a date in it, reaches the model as an error."""
    from livekit.agents.voice.generation import make_tool_output

    output = make_tool_output(fnc_call=call, output=result, exception=None).fnc_call_out
    if output is None or output.is_error:
        problem = output.output if output else "the tool returned an invalid output"
        return {"error": problem, "crashed": not isinstance(result, ToolError)}
    return {"result": _as_data(result)}


def _as_data(result: Any) -> Any:
    """A tool's result as JSON data, without the agent that it hands over to."""
    if isinstance(result, Agent):
        return None
    if isinstance(result, tuple) and any(isinstance(part, Agent) for part in result):
        return next((_as_data(part) for part in result if not isinstance(part, Agent)), None)
    return json.loads(json.dumps(result, default=str, skipkeys=True), parse_constant=str)


@functools.cache
def _wrap_executor() -> None:
    from livekit.agents.llm.tool_context import _BaseFunctionTool
    from livekit.agents.llm.utils import prepare_function_arguments
    from livekit.agents.voice.tool_executor import _ToolExecutor

    execute, call = _ToolExecutor.execute, _BaseFunctionTool.__call__

    def called(tool: Any, *args: Any, **kwargs: Any) -> Any:
        # A shutdown callback or an agent's `on_enter` runs in a task that is older than the session.
        own = [tools for tools in _under_way if tools is _of_this_call.get()] or _under_way
        for tools in (tools for tools in own if tool.info.name in tools.stand_ins):
            tools.report({"no_stand_in": tool.info.name, "reason": "the agent's own code calls it"})
            raise StopResponse
        return call(tool, *args, **kwargs)

    async def watched(self: Any, *, tool: Any, run_ctx: Any, raw_arguments: dict[str, Any], **rest: Any) -> Any:
        async def own() -> Any:
            args, kwargs = prepare_function_arguments(fnc=tool, json_arguments=raw_arguments, call_ctx=run_ctx)
            return await tool(*args, **kwargs)

        async def in_its_place() -> Any:
            return await _attached[run_ctx.session].run(tool, run_ctx, raw_arguments, own)

        # A mock of the user's own stays, unless the trial has a tool of that name.
        tools = _attached.get(run_ctx.session)
        if tools and (rest.get("mock") is None or run_ctx.function_call.name in tools.stand_ins):
            rest["mock"] = in_its_place
        return await execute(self, tool=tool, run_ctx=run_ctx, raw_arguments=raw_arguments, **rest)

    _ToolExecutor.execute = watched  # type: ignore[method-assign]
    _BaseFunctionTool.__call__ = called  # type: ignore[method-assign, assignment]
