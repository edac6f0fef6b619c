"""Whether a LiveKit tool steers its session, which a stand-in would not."""

from __future__ import annotations

import dis
import inspect
from collections.abc import Iterator, Mapping
from types import CodeType, FunctionType
from typing import Any

from livekit.agents import Agent, AgentSession

_HANDS_OVER = {"update_agent", "complete"}
_STORES = ("STORE_ATTR", "STORE_SUBSCR")


def how_it_steers(tool: Any, session: AgentSession[Any]) -> str | None:
    """Goes by the tool's code, and by the methods of the agent and of `userdata` and the functions that it calls."""
    holders = [session.current_agent, getattr(session, "_userdata", None)]
    for function in _reached(inspect.unwrap(getattr(tool, "_func", tool)), holders, set()):
        names = _names(function.__code__)
        scope = {**function.__globals__, **inspect.getclosurevars(function).nonlocals}
        is_annotated = "Agent" in str(function.__annotations__.get("return", ""))
        things = [scope.get(name) for name in names]
        things += [_field(holder, name) for holder in holders for name in (*names, *function.__code__.co_consts)]
        if is_annotated or names & _HANDS_OVER or any(map(_has_an_agent, things)):
            return "it hands the call over"
        if "userdata" in names and any(step.opname in _STORES for step in dis.get_instructions(function)):
            return "it sets the session's `userdata`"
    return None


def _reached(function: object, holders: list[object], seen: set[object]) -> Iterator[FunctionType]:
    function = getattr(function, "__func__", function)
    if isinstance(function, FunctionType) and function not in seen and not function.__module__.startswith("livekit."):
        seen.add(function)
        yield function
        for name in _names(function.__code__):
            beside = function.__globals__.get(name)
            is_beside = getattr(beside, "__module__", None) == function.__module__
            for found in (*(getattr(type(holder), name, None) for holder in holders), is_beside and beside):
                yield from _reached(found, holders, seen)


def _names(code: CodeType) -> set[str]:
    inner = (name for one in code.co_consts if isinstance(one, CodeType) for name in _names(one))
    return {*code.co_names, *code.co_freevars, *inner}


def _field(holder: object, name: object) -> object:
    """What an object or a mapping keeps under a name. No property is run."""
    if not isinstance(name, str):
        return None
    return holder.get(name) if isinstance(holder, Mapping) else inspect.getattr_static(holder, name, None)


def _has_an_agent(thing: object) -> bool:
    inside = thing.values() if isinstance(thing, Mapping) else thing if isinstance(thing, list | tuple) else ()
    return any(map(_is_an_agent, (thing, *inside)))


def _is_an_agent(thing: object) -> bool:
    return isinstance(thing, Agent) or (isinstance(thing, type) and issubclass(thing, Agent))
