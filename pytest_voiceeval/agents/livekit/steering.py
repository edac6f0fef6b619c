"""Whether a LiveKit tool steers its session, which a stand-in would not."""

from __future__ import annotations

import dis
import inspect
from collections.abc import Iterator
from types import CodeType, FunctionType
from typing import Any

from livekit.agents import Agent

_HANDS_OVER = {"update_agent", "complete"}
_STORES = ("STORE_ATTR", "STORE_SUBSCR")


def how_it_steers(tool: Any, agent: Agent) -> str | None:
    """Goes by the tool's code, and by that of the agent's methods and the module's functions that it calls."""
    for function in _reached(inspect.unwrap(getattr(tool, "_func", tool)), agent, set()):
        names = _names(function.__code__)
        scope = {**function.__globals__, **inspect.getclosurevars(function).nonlocals}
        is_annotated = "Agent" in str(function.__annotations__.get("return", ""))
        if is_annotated or names & _HANDS_OVER or any(_is_an_agent(scope.get(name)) for name in names):
            return "it hands the call over"
        if "userdata" in names and any(step.opname in _STORES for step in dis.get_instructions(function)):
            return "it sets the session's `userdata`"
    return None


def _reached(function: object, agent: Agent, seen: set[object]) -> Iterator[FunctionType]:
    function = getattr(function, "__func__", function)
    if isinstance(function, FunctionType) and function not in seen and not function.__module__.startswith("livekit."):
        seen.add(function)
        yield function
        for name in _names(function.__code__):
            beside = function.__globals__.get(name)
            is_beside = getattr(beside, "__module__", None) == function.__module__
            yield from _reached(getattr(type(agent), name, beside if is_beside else None), agent, seen)


def _names(code: CodeType) -> set[str]:
    inner = (name for one in code.co_consts if isinstance(one, CodeType) for name in _names(one))
    return {*code.co_names, *code.co_freevars, *inner}


def _is_an_agent(thing: object) -> bool:
    return isinstance(thing, Agent) or (isinstance(thing, type) and issubclass(thing, Agent))
