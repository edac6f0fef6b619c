"""A backend that is an object of the team's own, with `seed(state, call_id)` and `snapshot(call_id)`."""

from __future__ import annotations

import asyncio
import inspect
from collections.abc import Callable
from typing import Any

from pytest_voiceeval import registry
from pytest_voiceeval.backends.base import Backend, CallInfo
from pytest_voiceeval.errors import SetupError
from pytest_voiceeval.secrets import excerpt
from pytest_voiceeval.tooldb.copy_on_write import State, plain_copy

TIMEOUT_SECONDS = 30


class PythonBackend(Backend):
    """Its methods may be sync or async. A class is instantiated for each trial."""

    def __init__(self, path: str) -> None:
        self.name = path
        self._object: Any = None

    async def seed(self, state: State, call: CallInfo) -> State:
        await self._call("seed", call, plain_copy(state))
        return await self.snapshot(call)

    async def snapshot(self, call: CallInfo) -> State:
        state = plain_copy(await self._call("snapshot", call))
        if not isinstance(state, dict):
            raise SetupError(
                f"`snapshot` of the backend {self.name} must return a dict, not {excerpt(repr(state), 80)}"
            )
        return state

    async def _call(self, method: str, call: CallInfo, *first: State) -> Any:
        given = registry.load("backend", self.name)
        if not callable(getattr(given, method, None)):
            raise SetupError(f"the backend {self.name} needs `seed(state, call_id)` and `snapshot(call_id)`")
        try:
            if self._object is None:
                self._object = given() if isinstance(given, type) else given
            value = _invoke(getattr(self._object, method), call, [*first, call.call_id])
            return await asyncio.wait_for(value, TIMEOUT_SECONDS) if inspect.isawaitable(value) else value
        except Exception as error:
            why = excerpt(f"{type(error).__name__}: {error}".removesuffix(": "))
            raise SetupError(f"`{method}` of the backend {self.name} raised {why}") from error


def _invoke(function: Callable[..., Any], call: CallInfo, in_order: list[Any]) -> Any:
    """Parameters called `call_id` or `now` get those, and the others get `in_order`, as far as it goes."""
    named = {"call_id": call.call_id, "now": call.now}
    parameters = inspect.signature(function).parameters
    if "call_id" in parameters:
        in_order = in_order[:-1]
    args: list[Any] = []
    keywords: dict[str, Any] = {}
    for name, parameter in parameters.items():
        if parameter.kind is parameter.VAR_POSITIONAL:
            args += in_order
        elif parameter.kind is parameter.VAR_KEYWORD:
            keywords |= {key: value for key, value in named.items() if key not in parameters}
        elif parameter.kind is parameter.KEYWORD_ONLY:
            keywords |= {name: named[name]} if name in named else {}
        elif name in named or in_order:
            args.append(named[name] if name in named else in_order.pop(0))
        elif parameter.default is not parameter.empty:
            args.append(parameter.default)
    return function(*args, **keywords)
