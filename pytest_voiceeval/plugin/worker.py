"""The side that runs tests: it asks the controller what to do, retries errors and reports each trial."""

from __future__ import annotations

import gc
import inspect
import logging
import time
from collections.abc import Generator
from contextlib import ExitStack
from typing import TYPE_CHECKING

import pytest
import pytest_asyncio

from pytest_voiceeval.errors import SetupError, printable
from pytest_voiceeval.machine import return_memory
from pytest_voiceeval.plugin import _internals
from pytest_voiceeval.plugin.collect import (
    is_call,
    keep_domain,
    keep_replayed,
    keep_shard,
    planned_calls,
    put_in_rounds,
    put_longest_first,
    scenario_of,
)
from pytest_voiceeval.plugin.options import given, given_baselines
from pytest_voiceeval.plugin.outcomes import clean_output, explain_exception, placed_reports, replayed_reports
from pytest_voiceeval.plugin.run import Run, usage_errors
from pytest_voiceeval.record.result import TrialResult
from pytest_voiceeval.record.roster import Roster
from pytest_voiceeval.record.store import Files
from pytest_voiceeval.run.inputs import Inputs
from pytest_voiceeval.run.protocol import Coordination, Duties, Place, Reuse, Skip, Wait

if TYPE_CHECKING:
    from pytest_voiceeval.plugin.calls import Attempt

logger = logging.getLogger(__name__)


class Worker:
    """The plugin object in each process that runs tests.

    Keeps the duties that the controller gave it and, while a test runs, either its attempt or the reason to skip it.
    """

    def __init__(self, config: pytest.Config, run: Run, controller: Coordination) -> None:
        self._config, self._run, self._controller = config, run, controller
        self._roster = Roster(shard=run.shard)
        self._selected = self._preloaded = False
        self._duties = Duties()
        self._server: ExitStack | None = None
        self._inputs = Inputs(config.rootpath)
        self._attempt: Attempt | None = None
        self._skip_reason: str | None = None

    def pytest_itemcollected(self, item: pytest.Item) -> None:
        if is_call(item):
            item.add_marker("voiceeval")
            # `time_limit` bounds a call. One timer for the project's tests would cut the longest, and cover retries.
            if self._config.pluginmanager.hasplugin("timeout") and not item.get_closest_marker("timeout"):
                item.add_marker(pytest.mark.timeout(0))

    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> Generator[None]:
        """Select and order the calls, after `-k` and `-m` and before `--lf` and `--ff`."""
        yield
        if self._run.settings.domain:
            keep_domain(self._config, items, self._run.settings.domain)
        if self._run.settings.replay:
            with usage_errors():
                keep_replayed(self._config, items, self._run.settings.replay)
        if hasattr(self._config, "workerinput"):
            put_longest_first(items)
        if given(self._config, "early_stop") and given_baselines(self._config):
            put_in_rounds(items)

    @pytest.hookimpl(wrapper=True, tryfirst=True, specname="pytest_collection_modifyitems")
    def pytest_collection_modifyitems_last(self, items: list[pytest.Item]) -> Generator[None]:
        """Take this shard's part, after every other selection."""
        yield
        if self._run.shard:
            keep_shard(self._config, items, self._run.shard, self._roster)
        self._selected = True

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection_finish(self, session: pytest.Session) -> None:
        """Enrol, unless collection was cut short: a refusal to resume would then hide the real problem."""
        if self._selected and not self._config.option.collectonly and not self._config.getoption("setuponly", False):
            self._roster.calls = planned_calls(session.items)
            if self._roster.calls:
                self._load()
            self._duties = self._controller.enrol(self._roster)
            chosen = {"auto_caller": self._duties.auto_caller, "auto_judge": self._duties.auto_judge}
            self._run.settings = self._run.settings.model_copy(update=chosen)
            self._run.capped = self._duties.capped

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_protocol(self, item: pytest.Item, nextitem: pytest.Item | None) -> bool | None:
        if not is_call(item):
            return None
        try:
            self._start_own_server()
        except SetupError as error:
            item.session.shouldstop = printable(str(error))
            return True
        self._run_call(item, nextitem)
        if self._preloaded:  # What was loaded then is out of the collector's sight, so this is quick.
            return_memory()
        return True

    def _run_call(self, item: pytest.Item, nextitem: pytest.Item | None) -> None:
        """Skip, replay or place a call, as the controller says, and report it."""
        order = self._controller.before_trial(item.nodeid) if self._duties.ask_first else Place(None)
        while isinstance(order, Wait):
            time.sleep(order.seconds)
            order = self._controller.before_trial(item.nodeid)
        item.ihook.pytest_runtest_logstart(nodeid=item.nodeid, location=item.location)
        match order:
            case Skip(reason):
                reports = self._skip(item, nextitem, reason)
            case Reuse():
                skipped = self._skip(item, nextitem, "already placed")
                reports = replayed_reports(item, skipped, order, tolerant=self._duties.tolerate)
            case Place(previous):
                attempt, reports = self._place(item, nextitem, previous=previous)
                if isinstance(attempt.raised, SetupError):
                    return
                reports = placed_reports(item, reports, attempt.finish(), tolerant=self._duties.tolerate)
        for report in reports:
            item.ihook.pytest_runtest_logreport(report=report)
        item.ihook.pytest_runtest_logfinish(nodeid=item.nodeid, location=item.location)
        if self._duties.confirm:
            self._confirm(item, nextitem)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_setup(self) -> None:
        if self._skip_reason:
            _internals.skip(f"not run: {self._skip_reason}")

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_fixture_setup(self, fixturedef: pytest.FixtureDef[object]) -> Generator[None, object, object]:
        """Run a call's plain async fixtures, even in strict mode, and count a crash in `voice_agent` as the agent's."""
        function = fixturedef.func
        is_async = inspect.iscoroutinefunction(function) or inspect.isasyncgenfunction(function)
        if is_async and self._attempt and pytest_asyncio.is_async_test(self._attempt.item):
            _internals.mark_async_fixture(function)
        try:
            return (yield)
        except Exception as error:
            if not self._attempt or fixturedef.argname != "voice_agent" or not fixturedef.cached_result:
                raise
            agent = self._attempt.unmade_agent(error)
            _internals.replace_fixture_value(fixturedef, agent)
            return agent

    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        if self._attempt:
            clean_output(report)
        if self._attempt and call.excinfo:
            if call.when != "teardown":
                self._attempt.raised = call.excinfo.value
            explain_exception(item, call, report)
        return report

    def _load(self) -> None:
        """Import what places a call. All that is loaded by now stays, so the collector need not go through it again."""
        from pytest_voiceeval.plugin import calls  # noqa: F401
        from pytest_voiceeval.trial.loading import preload

        self._preloaded = not self._run.settings.text and hasattr(self._config, "workerinput")
        if self._preloaded:
            preload(self._run.settings)  # xdist starts no test until every worker is past this point.
        else:
            gc.freeze()

    def _start_own_server(self) -> None:
        """Before a worker's first call, start the agent's server if each worker has one."""
        run = self._run
        profile = run.settings.agents.get(run.settings.agent)
        if run.is_worker and profile and profile.server_per_worker and self._server is None:
            from pytest_voiceeval.agents.remote.process import serve

            self._server = ExitStack()
            self._server.enter_context(serve(profile, run.settings, run.agent_log))

    def pytest_sessionfinish(self) -> None:
        if self._server:
            self._server.close()

    def _place(
        self,
        item: pytest.Item,
        nextitem: pytest.Item | None,
        *,
        previous: TrialResult | None = None,
        further_trial: int | None = None,
    ) -> tuple[Attempt, list[pytest.TestReport]]:
        """Run a test and retry it, with new fixtures, while a call ends in an error. Returns the last attempt."""
        from pytest_voiceeval.plugin.calls import ATTEMPT, Attempt
        from pytest_voiceeval.trial.artifacts import Artifacts

        path = item.nodeid.partition("::")[0] or item.path.name
        artifacts = Artifacts(path, previous, confirmation=further_trial is not None)
        properties = list(item.user_properties)
        made = previous.attempts if previous else self._run.settings.attempt - 1
        last = made + self._run.settings.attempts
        for number in range(made + 1, last + 1):
            self._attempt = item.stash[ATTEMPT] = attempt = Attempt(item, artifacts, number, further_trial)
            item.user_properties[:] = properties
            reports = _internals.run_unreported(item, nextitem)
            self._attempt = None
            del item.stash[ATTEMPT]
            retry = attempt.had_error and number < last
            attempt.pack(retried=retry)
            if not retry:
                break
            logger.debug("%s: attempt %d ended in an error; retrying", item.nodeid, number)
        scenario = scenario_of(item)
        if inputs := self._inputs.new(scenario.load_domain().policy_file if scenario else None):
            self._controller.note_inputs(inputs)
        if isinstance(attempt.raised, SetupError):
            # Every other call would fail in the same way, so say it once.
            item.session.shouldstop = printable(str(attempt.raised))
        return attempt, reports

    def _skip(self, item: pytest.Item, nextitem: pytest.Item | None, reason: str) -> list[pytest.TestReport]:
        """Skip a test's set-up. Its teardown still closes what the tests before left open for it."""
        self._skip_reason = reason
        reports = _internals.run_unreported(item, nextitem)
        self._skip_reason = None
        return reports

    def _confirm(self, item: pytest.Item, nextitem: pytest.Item | None) -> None:
        """Place further calls on a scenario that looks broken, for as long as the controller wants them."""
        trials: list[Files] = []
        while number := self._controller.after_trial(item.nodeid, trials):
            if item.session.shouldstop or item.session.shouldfail:
                return
            attempt, _ = self._place(item, nextitem, further_trial=number)
            trials = attempt.finish().files
