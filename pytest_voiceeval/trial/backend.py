"""A trial on the bot's own backend: take a turn, seed it, and read it back once the writes have stopped."""

from __future__ import annotations

import asyncio
import hashlib
import logging
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import Any

import filelock

from pytest_voiceeval.backends.align import align
from pytest_voiceeval.backends.base import Backend, CallInfo
from pytest_voiceeval.backends.made_up import MadeUp
from pytest_voiceeval.backends.portable import portable
from pytest_voiceeval.errors import SetupError
from pytest_voiceeval.files import cache_dir
from pytest_voiceeval.language import Language
from pytest_voiceeval.scenario.model import Scenario
from pytest_voiceeval.tooldb.compare import Comparison, differences
from pytest_voiceeval.tooldb.copy_on_write import State, touched_rows
from pytest_voiceeval.tooldb.db import ToolDB
from pytest_voiceeval.tooldb.domain import SeedError
from pytest_voiceeval.tooldb.paths import format_path, hides, parse_path
from pytest_voiceeval.trial.expected import Expected, stated_addresses, tables_in_gates, work_out
from pytest_voiceeval.trial.pins import Pin
from pytest_voiceeval.trial.plan import Plan

logger = logging.getLogger(__name__)

_LOCK_POLL_SECONDS = 0.25
# A state that is not yet the expected one is waited for this many times as long as one that is.
_PATIENCE = 3
# How long a write that has begun is waited for.
_MAX_COMMIT_SECONDS = 10

# The backends that this process has seeded and not yet put back, by their identity.
_in_use: dict[str, Backend] = {}


class Stage:
    """The state that a call starts from and should end in, for an agent that uses our tools."""

    rules = Comparison()
    """Where the backend lets the end state differ."""

    def __init__(self, scenario: Scenario, expected: Expected) -> None:
        self.scenario, self.expected = scenario, expected

    async def settle(self) -> None:
        """After the call: bring the trial's database up to date."""

    def unseeded_tables(self) -> list[str]:
        """The tables in the end state that the seed does not name."""
        return []

    def as_pin(self) -> dict[str, Any] | None:
        """What the call changed, as a pin holds it, where that needs more than the record's states."""
        return None


class _BackendStage(Stage):
    """Keeps the backend, and the seed and the expected state as they were before the call."""

    def __init__(
        self,
        scenario: Scenario,
        expected: Expected,
        db: ToolDB,
        backend: Backend,
        call: CallInfo,
        made_up: MadeUp,
        language: Language,
    ) -> None:
        super().__init__(scenario, expected)
        self.settled = False
        self._db, self._backend, self._call, self._made_up = db, backend, call, made_up
        self._stated, self._language = stated_addresses(scenario), language
        self._seeded, self._wanted = expected.seed["agent"], expected.end["agent"]

    async def settle(self) -> None:
        """Read the backend until it has stood still for a while: a bot may write as the call closes."""
        backend, wait = self._backend, self._backend.wait
        started = changed = time.monotonic()
        state = await backend.snapshot(self._call)
        right = self._take(state)
        while True:
            now = time.monotonic()
            is_quiet = now - changed >= wait * (1 if right else _PATIENCE) or now - started >= 2 * _PATIENCE * wait
            if is_quiet and not backend.is_being_written:
                break
            if is_quiet and now - started >= _MAX_COMMIT_SECONDS:
                raise SetupError(
                    f"a transaction that writes to {backend.name} was still open {_MAX_COMMIT_SECONDS} s after the "
                    "call, so its end state is not known. Have the bot commit or roll back, or raise `backend_wait`"
                )
            await asyncio.sleep(max(wait, 0.01))
            if (latest := await backend.snapshot(self._call)) != state:
                logger.debug("%s changed after the call", backend.name)
                state, changed, right = latest, time.monotonic(), self._take(latest)
        self.settled = True

    def unseeded_tables(self) -> list[str]:
        return sorted(self._made_up.structure.unseeded)

    def as_pin(self) -> dict[str, Any]:
        seed = self.expected.seed["agent"]
        end = portable(seed, self._db.state(), self._made_up)
        rules = self._all_rules | Comparison(ignore=list(self._backend.ignore))
        pin = Pin.of_backend(seed, end, rules, self._made_up.structure)
        return pin.model_dump(mode="json", exclude_defaults=True)

    @property
    def _all_rules(self) -> Comparison:
        return self._db.domain.compare | self.scenario.expect.compare | self.rules

    def _take(self, state: State) -> bool:
        """Make a snapshot the trial's end state, and tell whether it is the expected one."""
        earlier, expect = self._backend.earlier_rows(), self.scenario.expect
        self._made_up.structure = structure = self._backend.structure()
        ignored = [format_path((name,)) for name in state if self._call.ignores(name)]
        lists = [format_path((name,)) for name in structure.lists]
        self.rules = Comparison(ignore=[*dict.fromkeys([*self._call.ignore, *ignored])], unordered=lists)
        seeded = self.expected.seed["agent"] = self._seeded | earlier
        wanted = align(self._wanted | earlier, seeded, state, self._made_up, self._all_rules, self._stated)
        self.expected.end["agent"] = wanted
        self._db.load(state)
        before, wanted, found = touched_rows(seeded, wanted, state)
        return expect.db != "ignore" and not differences(wanted, found, self._all_rules, before, self._language)


@asynccontextmanager
async def staged(plan: Plan, db: ToolDB, backend: Backend | None) -> AsyncIterator[Stage]:
    """Get the data ready for a call, and keep other calls off the backend until the block ends."""
    scenario = plan.scenario
    if backend is None:
        yield Stage(scenario, await work_out(scenario, db, plan.reader))
        return
    db.stand_ins = frozenset(scenario.tools)
    # What this scenario expects is checked, although the profile ignores it in others.
    stated = stated_addresses(scenario)
    ignore = [pattern for pattern in backend.ignore if not any(hides(pattern, at) for at in stated)]
    label, ignore = f"trial {plan.trial} of {scenario.id}", [*ignore, *scenario.expect.compare.ignore]
    call = CallInfo(db.call_id, db.now, label, tables_in_gates(scenario), ignore)
    given = [db.state(), scenario.model_dump(include={"caller", "tools"}), scenario.connection.from_number]
    stage = None
    async with _turn(backend):
        _in_use[backend.identity], made_up = backend, MadeUp(given, db.now, plan.settings.root)
        try:
            seeded = await backend.seed(db.state(), call)
        except SeedError as error:
            raise SetupError(str(scenario.seed_error(error))) from None
        try:
            if any(db.state().values()) and not seeded.keys() - ({"error"} - db.state().keys()):
                raise SetupError(f"the backend {backend.name} shows nothing of its seed: have `snapshot` return it all")
            db.load(seeded)
            given.append(seeded)
            expected = await work_out(scenario, db, plan.reader)
            normalized = await _normalize(scenario, expected, backend)
            stage = _BackendStage(normalized, expected, db, backend, call, made_up, plan.reader)
            yield stage
        finally:
            with suppress(SetupError):  # The next to use the backend meets the same error.
                if not (stage and stage.settled):
                    await backend.snapshot(call)
                backend.finish()


def release_backends() -> None:
    """Put back what this process's calls changed. A backend on which a call is under way is left to that call.

    Raises `SetupError` if one was written after its last call had been read.
    """
    while _in_use:
        _, backend = _in_use.popitem()
        with suppress(filelock.Timeout), backend_lock(backend).acquire(blocking=False):
            backend.release()


def backend_lock(backend: Backend) -> filelock.BaseFileLock:
    """A lock on a file, so that it holds between workers and between runs, and ends with a process that dies."""
    name = hashlib.sha256(backend.identity.encode()).hexdigest()[:16]
    return filelock.FileLock(cache_dir() / "locks" / f"backend-{name}")


@asynccontextmanager
async def _turn(backend: Backend) -> AsyncIterator[None]:
    lock = backend_lock(backend)
    while not lock.is_locked:
        with suppress(filelock.Timeout):
            lock.acquire(blocking=False)
            break
        await asyncio.sleep(_LOCK_POLL_SECONDS)
    try:
        yield
    finally:
        lock.release()


async def _normalize(scenario: Scenario, expected: Expected, backend: Backend) -> Scenario:
    """Write the expected values as the backend would give them. Returns a scenario with `expect.state` so written."""
    try:
        expected.end["agent"] = await backend.normalize(expected.end["agent"], expected.seed["agent"])
    except SeedError as error:
        paths = scenario.expect.db if isinstance(scenario.expect.db, dict) else {}
        written = (format_path(error.address[:length]) for length in (3, 2, 1))
        near = [path for start in written for path in paths if path.startswith(start)]
        raise scenario.error(("expect", "db", *near[:1]), error.problem, error.fix) from None
    scenario = scenario.editable_copy()
    for index, check in enumerate(scenario.expect.state):
        if check.path and check.side == "agent":
            try:
                equals = await backend.normalize_value(parse_path(check.path), check.equals)
            except SeedError as error:
                raise scenario.error(("expect", "state", index), error.problem, error.fix) from None
            scenario.expect.state[index] = check.model_copy(update={"equals": equals})
    return scenario
