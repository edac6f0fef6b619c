"""Whether a LiveKit tool steers its session, which a stand-in would not."""

from __future__ import annotations

import ast
import dis
import importlib
import inspect
import sys
import textwrap
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import pairwise
from types import CodeType, FunctionType, ModuleType
from typing import Any

from livekit.agents import Agent, AgentSession

_HANDS_OVER = {"update_agent", "complete"}
_HANGS_UP = {"delete_room", "remove_participant"}


def how_it_steers(tool: Any, session: AgentSession[Any]) -> str | None:
    """Goes by the tool's code, and by the methods of the agent and of `userdata` and the functions that it calls."""
    if str(getattr(getattr(tool, "_func", tool), "__module__", "")).endswith("beta.tools.end_call"):
        return "it ends the call"
    holders = [session.current_agent, getattr(session, "_userdata", None)]
    for function in _reached(inspect.unwrap(getattr(tool, "_func", tool)), holders, set()):
        names = _names(function.__code__)
        scope = {**function.__globals__, **inspect.getclosurevars(function).nonlocals}
        is_annotated = "Agent" in str(function.__annotations__.get("return", ""))
        things = [scope.get(name) for name in names]
        modules = list(_modules(function, things))
        things += [vars(module).get(name) for module in modules if "livekit" not in module.__name__ for name in names]
        things += [_field(holder, name) for holder in holders for name in (*names, *function.__code__.co_consts)]
        if is_annotated or names & _HANDS_OVER or any(map(_has_an_agent, things)):
            return "it hands the call over"
        if names & _HANGS_UP or ("shutdown" in names and names & {"session", "get_job_context"}):
            return "it ends the call"
        if "userdata" in names and _sets_userdata(function):
            return "it sets the session's `userdata`"
        if names & {"update_tools", "update_instructions"}:
            return "it changes the agent's tools or instructions"
        if attribute := _sets_on_self(function):
            return f"it sets the agent's `{attribute}`"
    return None


def _reached(function: object, holders: list[object], seen: set[object]) -> Iterator[FunctionType]:
    """A function, and those of the project's own that it names."""
    function = getattr(function, "__func__", function.fget if isinstance(function, property) else function)
    if isinstance(function, FunctionType) and function not in seen and not function.__module__.startswith("livekit."):
        seen.add(function)
        yield function
        names = _names(function.__code__)
        things = [function.__globals__.get(name) for name in names]
        modules = list(_modules(function, things))
        things += [vars(module).get(name) for module in modules for name in names]
        own = (thing for thing in things if isinstance(thing, FunctionType) and _is_beside(thing, function))
        for found in (*(getattr(type(holder), name, None) for holder in holders for name in names), *own):
            yield from _reached(found, holders, seen)


def _is_beside(function: FunctionType, caller: FunctionType) -> bool:
    """Whether it is in the same module, or is neither Python's nor an installed library's."""
    is_pythons = function.__module__.partition(".")[0] in sys.stdlib_module_names
    return function.__module__ == caller.__module__ or not (is_pythons or "-packages" in function.__code__.co_filename)


def _modules(function: FunctionType, named: list[Any]) -> Iterator[ModuleType]:
    """The modules that it names, and those that it imports as it runs, as agents that hand over to one another do."""
    yield from (thing for thing in named if isinstance(thing, ModuleType))
    steps = list(dis.get_instructions(function))
    for level, step in zip(steps, steps[2:], strict=False):
        if step.opname == "IMPORT_NAME":
            with suppress(Exception):  # The tool would meet the same error.
                yield importlib.import_module("." * level.argval + step.argval, function.__globals__.get("__package__"))


def _sets_userdata(function: FunctionType) -> bool:
    """Whether it assigns to `userdata` or to a part of it, also through a local name. True if it has no source."""
    try:
        nodes = list(ast.walk(ast.parse(textwrap.dedent(inspect.getsource(function)))))
    except (OSError, SyntaxError):
        return True
    aliases = {"userdata"}

    def is_in_it(node: ast.AST | None) -> bool:
        match node:
            case ast.Name(name) if name in aliases:
                return True
            case ast.Attribute(attr="userdata"):
                return True
            case ast.Attribute(inner) | ast.Subscript(inner) | ast.Await(inner) | ast.NamedExpr(value=inner):
                return is_in_it(inner)
            case ast.Call(ast.Name("cast" | "getattr" | "next" | "iter"), given) | ast.BoolOp(values=given):
                return any(map(is_in_it, given))
            case ast.Call(ast.Attribute(inner, method)):
                return method != "copy" and is_in_it(inner)
        return False

    named = [node for node in nodes if isinstance(node, ast.Assign | ast.AnnAssign | ast.NamedExpr | ast.For)]
    for node in sorted(named, key=lambda node: node.lineno):
        if is_in_it(node.iter if isinstance(node, ast.For) else node.value):
            targets = node.targets if isinstance(node, ast.Assign) else [node.target]
            aliases |= {
                name.id
                for target in targets
                for name in getattr(target, "elts", [target])
                if isinstance(name, ast.Name)
            }
    places = (node for node in nodes if isinstance(node, ast.Attribute | ast.Subscript))
    return any(is_in_it(place) for place in places if not isinstance(place.ctx, ast.Load))


def _sets_on_self(function: FunctionType) -> str | None:
    """An attribute that a method assigns to."""
    for load, step in pairwise(dis.get_instructions(function)):
        loaded = load.argval[-1] if isinstance(load.argval, tuple) and load.argval else load.argval
        is_self = "." in function.__qualname__ and (loaded,) == function.__code__.co_varnames[:1]
        if step.opname == "STORE_ATTR" and is_self:
            return str(step.argval)
    return None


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
