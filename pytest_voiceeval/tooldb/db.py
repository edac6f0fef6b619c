"""A trial's database. Every kind of agent, and the caller, reaches it through `call` or `acall`."""

from __future__ import annotations

import asyncio
import inspect
import logging
import threading
import time
import uuid
from collections import Counter
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from typing import Any

from pydantic import BaseModel

from pytest_voiceeval.errors import did_you_mean
from pytest_voiceeval.secrets import redact
from pytest_voiceeval.tooldb.compare import exact_differences, is_number
from pytest_voiceeval.tooldb.copy_on_write import State, plain_copy, touched_rows
from pytest_voiceeval.tooldb.domain import Domain
from pytest_voiceeval.tooldb.faults import FaultQueue, ToolFault
from pytest_voiceeval.tooldb.paths import find, format_path, parse_path
from pytest_voiceeval.tooldb.reads import SEED_KEYS, Reads
from pytest_voiceeval.tooldb.stores import MemoryStore, Store
from pytest_voiceeval.tooldb.tool import FailedMidway, Side, Tool, ToolContext, ToolError

logger = logging.getLogger(__name__)

SIDES: tuple[Side, Side] = ("agent", "user")
# No caller would hold this long, so a tool that takes longer is hung.
TOOL_TIMEOUT = 30.0


class Change(BaseModel):
    """One value that a tool call changed."""

    side: Side
    path: str
    before: Any
    after: Any


class ToolResult(BaseModel):
    """`value` is what the tool returned, or for a failed call `{status: "error", error_type, message}`."""

    name: str
    args: Any
    side: Side = "agent"
    ok: bool
    value: Any
    invalid: bool = False
    """The tool does not exist, or the arguments did not fit its schema."""
    crashed: bool = False
    """The tool raised something other than `ToolError`."""
    hung: bool = False
    transfer: bool = False
    authenticates: bool = False
    effects: dict[str, Any] = {}
    changes: list[Change] = []
    reads: dict[str, str] | None = None
    """In the reference's replay: each part of the seed that the call read, with its digest. None if not seen."""
    fault: ToolFault | None = None
    """The scenario's fault that the call met. After `lose_reply`, the record has what really happened."""
    reported: bool = False
    """The agent ran this tool itself, and told us."""

    @property
    def has_effect(self) -> bool:
        """Whether it changed a database, or did something that one does not show."""
        return bool(self.changes or self.effects)

    @property
    def may_be_write(self) -> bool:
        """Whether it succeeded, and is neither a sign-in nor a transfer. Those are no writes, whatever they change."""
        return self.ok and not self.authenticates and not self.transfer


class ToolDB:
    """A trial's database and its tools. Calls run one at a time, and a failed one changes nothing.

    Open one with `Scenario.open_db`. It keeps each side's data, how often each tool was called, and the faults to come.
    """

    def __init__(
        self, domain: Domain, open_stores: Callable[[], dict[Side, Store]], *, policy: str, now: str | None = None
    ) -> None:
        self.domain, self.policy, self.now = domain, policy, now
        self.on_call: Callable[[ToolResult], None] | None = None
        self.call_id = f"CA{uuid.uuid4().hex}"
        """Shaped like a Twilio call SID, and sent as one."""
        self.faults = FaultQueue()
        self.takes_reports = False
        """Whether the agent has tools of its own, whose calls it may report."""
        self.stand_ins = frozenset(domain.tools["agent"])
        """The tools that run in place of the agent's own of the same name."""
        self.overhead = 0.0
        """Seconds that `acall` has spent on copying and comparing, outside the tools' own code."""
        self._open_stores = open_stores
        self._setup: list[tuple[str, Mapping[str, Any], Side]] = []
        self._stores = open_stores()
        self._counts: Counter[tuple[Side, str]] = Counter()
        self._memory: dict[str, Any] = {}
        self._turn = asyncio.Lock()
        self._reads: Reads | None = None
        if domain.on_open:
            with self._transaction() as ctx:
                domain.on_open(ctx)

    @property
    def has_own_store(self) -> bool:
        """Whether the agent's data is in a database of the user's."""
        return not isinstance(self._stores["agent"], MemoryStore)

    def twin(self) -> ToolDB:
        """Another database like this one before a call. One of the user's own is opened and set up anew."""
        db = ToolDB(self.domain, self._open_stores, policy=self.policy, now=self.now)
        if not self.has_own_store:
            db._reads = Reads({side: db.state(side) for side in SIDES}, self.now)
            db._stores = {side: MemoryStore(self.state(side)) for side in SIDES}
            db._counts, db._memory = self._counts.copy(), self._memory.copy()
        else:
            for step in self._setup:
                db.set_up(*step)
        return db

    def load(self, state: State) -> None:
        """Replace the agent's data with a state that was read from a backend."""
        self._stores["agent"].close()
        self._stores["agent"] = MemoryStore(state)

    def close(self) -> None:
        for store in self._stores.values():
            store.close()

    def tools(self, side: Side = "agent") -> list[dict[str, Any]]:
        """Each tool's `name`, `description` and `parameters` (a JSON schema)."""
        return [plain_copy(tool.spec) for tool in self.domain.tools[side].values()]

    def snapshot(self, side: Side = "agent") -> dict[str, Any]:
        """Plain JSON data in the seed's own shape. It is a copy."""
        copy: State = plain_copy(self.state(side))
        return copy

    def state(self, side: Side = "agent") -> State:
        """As `snapshot` without the copy, so never change it."""
        return self._stores[side].state()

    def call(self, name: str, args: Any = None, side: Side = "agent") -> ToolResult:
        with self._calling(name, args, side) as (result, run):
            if run:
                result.value = _wait(run())
        return _as_answered(result)

    async def acall(self, name: str, args: Any = None, side: Side = "agent") -> ToolResult:
        """As `call`, without holding up the event loop, and giving up on a tool that hangs."""
        async with self._turn:
            started, in_tool = time.perf_counter(), 0.0
            with self._calling(name, args, side) as (result, run):
                if run:
                    tool_started, copying = time.perf_counter(), self._seconds_copying()
                    try:
                        await _run_with_timeout(run, result)
                    finally:
                        in_tool = time.perf_counter() - tool_started - (self._seconds_copying() - copying)
            self.overhead += time.perf_counter() - started - in_tool
        return _as_answered(result)

    def _seconds_copying(self) -> float:
        return sum(store.copies.seconds for store in self._stores.values() if isinstance(store, MemoryStore))

    def set_up(self, name: str, args: Mapping[str, Any], side: Side = "agent") -> None:
        """Run a set-up function, or a tool, outside any call. Raises what it raises."""
        function = self.domain.setups[side].get(name) or self.domain.tools[side][name]
        with self._transaction() as ctx:
            _wait(function.run(function.check(args), ctx))
            self._sync(ctx)
        self._setup.append((name, args, side))

    def ask(self, predicate: str, args: Mapping[str, Any], side: Side = "agent") -> Any:
        """A predicate's value. Raises what it raises."""
        function = self.domain.predicates[side][predicate]
        with self._transaction() as ctx:
            return plain_copy(_wait(function.run(function.check(args), ctx)))

    @contextmanager
    def _transaction(self, count: int = 1) -> Iterator[ToolContext]:
        with self._stores["agent"].transaction() as agent, self._stores["user"].transaction() as user:
            ctx = ToolContext(self.now, count, agent, user, self._memory)
            yield self._reads.watch(ctx) if self._reads else ctx

    def _sync(self, ctx: ToolContext) -> None:
        if self.domain.sync:
            self.domain.sync(ctx)

    @contextmanager
    def _calling(self, name: str, args: Any, side: Side) -> Iterator[tuple[ToolResult, Callable[[], Any] | None]]:
        """All of a call but the waiting: the block runs the tool, if there is one to run, and stores its value."""
        result = ToolResult(name=name, args=plain_copy({} if args is None else args), side=side, ok=False, value=None)
        self._counts[side, name] += 1
        try:
            tool = self._find(name, side)
            result.authenticates = tool.authenticates
            checked = tool.check(plain_copy(result.args))
        except ToolError as error:
            result.invalid, result.value = True, refusal(error.error_type, str(error))
            yield result, None
        else:
            fault = self.faults.peek(name) if side == "agent" else None
            if fault and fault.error:
                result.value = refusal("unavailable", fault.error)
                yield result, None
            else:
                with self._running(tool, result) as ctx:
                    yield result, lambda: tool.run(checked, ctx)
            if side == "agent":
                self._note_fault(result, fault)
        if self._reads:
            changed = [(SEED_KEYS[change.side], *parse_path(change.path)) for change in result.changes]
            outcome = [result.effects, *([change.before, change.after] for change in result.changes)]
            result.reads = self._reads.take(changed, outcome)
        logger.debug("the %s called %s: %s", side, name, "ok" if result.ok else result.value["error_type"])
        if self.on_call:
            self.on_call(result)

    @contextmanager
    def _running(self, tool: Tool, result: ToolResult) -> Iterator[ToolContext]:
        """Run the block as one transaction, and note in `result` how it went and what it changed."""
        before = {side: self.state(side) for side in SIDES}
        try:
            with self._transaction(self._counts[result.side, result.name]) as ctx:
                try:
                    yield ctx
                    result.value, finished = plain_copy(result.value), True
                except FailedMidway as error:
                    result.value, finished = refusal(error.error_type, str(error)), False
                self._sync(ctx)
        except ToolError as error:
            result.value = refusal(error.error_type, str(error))
        except Exception as error:
            message = redact(f"{type(error).__name__}: {error}")
            result.crashed, result.value = True, refusal("execution_error", message)
        else:
            if finished:
                self._note_success(result, tool)
            self._note_changes(result, before)

    def _note_fault(self, result: ToolResult, fault: ToolFault | None) -> None:
        if fault and fault.lose_reply and not result.ok:
            return  # The tool refused, so the fault waits for a call that commits.
        result.fault = fault
        self.faults.advance(result.name)

    def _find(self, name: str, side: Side) -> Tool:
        tools = self.domain.tools[side]
        if name not in tools:
            raise ToolError(f"There is no tool {name!r}; {did_you_mean(name, tools)}", "tool_not_found")
        return tools[name]

    def _note_success(self, result: ToolResult, tool: Tool) -> None:
        result.ok, result.transfer = True, tool.transfer
        result.effects = {
            effect: value for effect, path in tool.effects.items() for value in find(result.value, parse_path(path))
        }

    def _note_changes(self, result: ToolResult, before: dict[Side, State]) -> None:
        for side in SIDES:
            old, new = touched_rows(before[side], self.state(side))
            result.changes += [
                Change(side=side, path=format_path(change.address), before=change.expected, after=change.found)
                for change in exact_differences(old, new)
            ]


def refusal(error_type: str, message: str) -> dict[str, str]:
    return {"status": "error", "error_type": error_type, "message": message}


def _as_answered(result: ToolResult) -> ToolResult:
    """What the agent gets. The record keeps what a call whose reply was lost really did."""
    if not (result.fault and result.fault.lose_reply):
        return result
    value = refusal("timeout", f"{result.name} did not answer in time.")
    return ToolResult(name=result.name, args=result.args, ok=False, value=value, fault=result.fault)


async def _run_with_timeout(run: Callable[[], Any], result: ToolResult) -> None:
    limit = asyncio.timeout(TOOL_TIMEOUT)
    try:
        async with limit:
            value = await _in_thread(run)
            result.value = await value if inspect.isawaitable(value) else value
    except TimeoutError:
        if not limit.expired():
            raise
        result.hung = True
        raise ToolError(f"{result.name} did not answer in {TOOL_TIMEOUT:g} s.", "timeout") from None


def _wait(value: Any) -> Any:
    """The result of an async tool, from synchronous code that may itself be inside an event loop."""
    if not inspect.isawaitable(value):
        return value

    async def finish() -> Any:
        return await value

    with ThreadPoolExecutor(1) as pool:
        return pool.submit(asyncio.run, finish()).result()


def _in_thread(function: Callable[[], Any]) -> Awaitable[Any]:
    """Unlike an executor's, this thread is a daemon: a hung tool does not keep the process alive."""
    future: Future[Any] = Future()
    future.set_running_or_notify_cancel()

    def run() -> None:
        try:
            future.set_result(function())
        except BaseException as error:
            with suppress(Exception):
                # An asyncio future cannot carry StopIteration, which `next()` on no match raises.
                future.set_exception(RuntimeError(repr(error)) if isinstance(error, StopIteration) else error)

    threading.Thread(target=run, daemon=True).start()
    return asyncio.wrap_future(future)


def effect_totals(calls: Sequence[ToolResult]) -> dict[str, Any]:
    """The effects of some calls, by name. Numbers are summed, and anything else is listed."""
    values: dict[str, list[Any]] = {}
    for call in calls:
        for name, value in call.effects.items():
            values.setdefault(name, []).append(value)
    return {name: round(sum(found), 6) if all(map(is_number, found)) else found for name, found in values.items()}
