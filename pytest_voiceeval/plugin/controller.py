"""The side where reports arrive: it joins the run's `Coordinator` to pytest's hooks, and shows the outcome."""

from __future__ import annotations

from collections.abc import Generator
from contextlib import ExitStack
from typing import Any

import pytest

from pytest_voiceeval.errors import VoiceEvalError, display_path, printable
from pytest_voiceeval.plugin import _internals
from pytest_voiceeval.plugin.options import OPTIONS, asks_for_gate, given, given_baselines
from pytest_voiceeval.plugin.outcomes import skip_of, take_files, tolerated_message, was_xfail
from pytest_voiceeval.plugin.output import CiOutputs, Progress, add_suite_properties, header
from pytest_voiceeval.plugin.run import Run, run_arguments, usage_errors
from pytest_voiceeval.record.expectation import digest
from pytest_voiceeval.record.roster import Roster
from pytest_voiceeval.record.store import Files
from pytest_voiceeval.reports.terminal import gate_lines, summary_lines
from pytest_voiceeval.reports.write import write_reports
from pytest_voiceeval.run.coordinator import Coordinator, read_policy
from pytest_voiceeval.run.folder import RunFolder
from pytest_voiceeval.run.protocol import Duties, Order


class Controller:
    """The plugin object in the process that the user started. It answers the workers, and alone writes the folder.

    Keeps the agent's server while it runs, the gate's verdict, the summary, and the first failure to write.
    """

    def __init__(self, config: pytest.Config, run: Run) -> None:
        self._config, self._run = config, run
        self._folder = RunFolder(run.folder, run.settings)
        options = {name: given(config, name) for name in OPTIONS} | {"baseline": given_baselines(config)}
        with usage_errors():
            policy = read_policy(options, run.settings)
            self._coordinator = Coordinator(run.settings, self._folder, policy, self._say, self._reorder)
        self._asked_about = ""
        self._progress = Progress()
        self._ci = CiOutputs(config, run, self._coordinator)
        self._ready = False
        self._gate: dict[str, object] | None = None
        self._summary: dict[str, Any] | None = None
        self._write_error: str | None = None
        self._resources = ExitStack()
        config.add_cleanup(self._folder.release)
        config.add_cleanup(self._resources.close)

    def enrol(self, roster: Roster) -> Duties:
        roster.arguments = run_arguments(self._config, roster.calls)
        with usage_errors():
            return self._coordinator.enrol(roster)

    def note_inputs(self, inputs: dict[str, str]) -> None:
        self._coordinator.note_inputs(inputs)

    def before_trial(self, node: str) -> Order:
        self._asked_about = node
        return self._coordinator.before_trial(node)

    def after_trial(self, node: str, trials: list[Files]) -> int | None:
        self._store(trials)
        return self._coordinator.further_trial(node)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtestloop(self, session: pytest.Session) -> Generator[None, object, object]:
        """The verdict comes before pytest chooses its exit status, and also when the run is cut short."""
        if self._config.option.collectonly:
            return (yield)
        if not session.testsfailed or self._config.option.continue_on_collection_errors:
            self._get_ready()
        try:
            outcome = yield
        except (KeyboardInterrupt, pytest.exit.Exception, session.Failed):
            if self._coordinator.results:
                self._conclude(session)
            raise
        self._conclude(session)
        return outcome

    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_node_collection_finished(self) -> None:
        self._get_ready()

    def pytest_runtest_logstart(self, nodeid: str) -> None:
        self._progress.started(nodeid)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> Generator[None]:
        self._store(take_files(report))
        self._ci.note(report)
        if report.failed and not report.nodeid.startswith("voiceeval::"):
            self._coordinator.test_failed(report.nodeid)
        elif skip := skip_of(report):
            self._coordinator.test_skipped(report.nodeid, skip.reason, lacking=skip.lacking)
        if was_xfail(report):
            self._coordinator.test_xfailed(report.nodeid)
        if report.when == "teardown":
            self._coordinator.test_ended(report.nodeid)
        yield
        if tolerated_message(report):
            _internals.remember_failure(self._config, report, failed=True)

    def pytest_runtest_logfinish(self, nodeid: str) -> None:
        self._progress.finished(nodeid)

    @pytest.hookimpl(optionalhook=True)
    def pytest_handlecrashitem(self, crashitem: str, report: pytest.TestReport) -> None:
        self._store(self._coordinator.lost_trial(crashitem, str(report.longrepr)))

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self) -> None:
        self._coordinator.worker_ended()

    @pytest.hookimpl(tryfirst=True)
    def pytest_report_teststatus(self, report: pytest.TestReport) -> tuple[str, str, str] | None:
        return ("tolerated", "f", "TOLERATED") if tolerated_message(report) else None

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        """Write the reports, before pytest writes its JUnit file."""
        self._resources.close()
        self._ci.finish(self._gate)
        results, roster = self._coordinator.results, self._coordinator.roster
        if results or self._gate or (self._folder.created and roster.shard):
            try:
                self._summary = self._folder.summarize(results) | ({"gate": self._gate} if self._gate else {})
                add_suite_properties(self._config, self._summary)
                write_reports(self._folder.path, results, self._summary)
            except (OSError, VoiceEvalError) as error:
                self._cannot_write(error)
        # With more shards than scenarios some have nothing to do, which is no mistake.
        if session.exitstatus == pytest.ExitCode.NO_TESTS_COLLECTED and roster.shard and roster.suite != digest([]):
            session.exitstatus = pytest.ExitCode.OK
        if self._write_error and session.exitstatus == pytest.ExitCode.OK:
            session.exitstatus = pytest.ExitCode.INTERRUPTED

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        tolerated = terminalreporter.stats.get("tolerated", [])
        if tolerated and self._config.option.tbstyle != "no":
            terminalreporter.section("tolerated: left to the gate", yellow=True)
            for message in sorted(filter(None, map(tolerated_message, tolerated))):
                terminalreporter.write_line(message)
        if self._summary or self._write_error:
            terminalreporter.section("voiceeval")
        for line in summary_lines(self._summary) if self._summary else ():
            terminalreporter.write_line(line)
        if self._write_error:
            terminalreporter.write_line(self._write_error, red=True)
        elif self._summary:
            terminalreporter.write_line(f"report: {printable(self._run.report)}")

    @property
    def _terminal(self) -> pytest.TerminalReporter | None:
        return self._config.pluginmanager.get_plugin("terminalreporter")

    def _get_ready(self) -> None:
        """Print the header and start the agent's server, once the calls to be placed are known."""
        roster, settings = self._coordinator.roster, self._run.settings
        if self._ready or not roster.calls:
            return
        self._ready = True
        with usage_errors():
            if self._terminal and self._config.get_verbosity() >= 0:
                self._terminal.write_line(header(settings, roster))
                self._resources.callback(self._progress.stop)
                self._progress.start(roster.calls)
            _internals.hand_out_tests_singly(self._config)  # Calls are long.
            profile = settings.agents.get(settings.agent)
            if profile and profile.start:
                self._folder.create()
            if (
                profile
                and profile.start
                and not (profile.server_per_worker and self._config.pluginmanager.hasplugin("dsession"))
            ):
                from pytest_voiceeval.agents.remote.process import serve

                self._resources.enter_context(serve(profile, settings, self._run.agent_log))

    def _store(self, trials: list[Files]) -> None:
        for files in trials:
            try:
                self._coordinator.add(files)
            except OSError as error:
                self._cannot_write(error)

    def _cannot_write(self, error: Exception) -> None:
        """Stop the run: calls whose records would be lost are not worth placing."""
        if self._write_error is None:
            reason = getattr(error, "strerror", None) or error
            self._write_error = printable(f"cannot write to {display_path(self._run.folder)}: {reason}")
        _internals.stop_run(self._config, self._write_error)

    def _conclude(self, session: pytest.Session) -> None:
        roster, held_back = self._coordinator.roster, self._coordinator.held_back
        # A gate in the configuration does not concern a run of the project's other tests.
        if roster.calls or roster.shard or asks_for_gate(self._config):
            self._gate = self._coordinator.decide()
        if self._gate:
            _internals.add_suite_property(self._config, "voiceeval.gate", self._gate["verdict"])
            if self._gate["verdict"] != "passed":
                self._fail(session, "gate", "\n".join(gate_lines(self._gate)))
        elif held_back:
            self._fail(session, "spending cap", f"{len(held_back)} calls were not run: {roster.stopped}")

    def _fail(self, session: pytest.Session, name: str, message: str) -> None:
        if self._terminal:
            self._terminal.ensure_newline()
        _internals.report_failed_test(session, name, message)

    def _reorder(self, nodes: list[str]) -> None:
        _internals.reorder(self._config, nodes, self._asked_about)

    def _say(self, text: str) -> None:
        if self._terminal:
            self._terminal.write(f"\nvoiceeval: {printable(text)}\n")
