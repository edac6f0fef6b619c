"""The only code that edits a pytest report, apart from `hiding`.

Under a gate, one trial that does not pass fails nothing: the gate decides. To pytest and JUnit such a trial is an
expected failure, which keeps its message, turns no CI red and does not trip `-x`. The terminal calls it tolerated.
All of this runs on the worker, which counts failures for `-x` before the controller sees them.
"""

from __future__ import annotations

import shlex
from dataclasses import dataclass
from typing import NamedTuple

import pytest

from pytest_voiceeval.errors import CannotRun, InputError, display_path, no_commands, printable
from pytest_voiceeval.plugin._internals import plain_failure
from pytest_voiceeval.plugin.collect import scenario_of
from pytest_voiceeval.plugin.options import given
from pytest_voiceeval.plugin.run import RUN
from pytest_voiceeval.record.result import TrialResult
from pytest_voiceeval.record.store import Files
from pytest_voiceeval.reports.failure import failure_message
from pytest_voiceeval.run.protocol import Reuse
from pytest_voiceeval.secrets import HIDDEN, redact

# Attributes of a report, which xdist carries to the controller.
_FILES, _TOLERATED, _LACKING = "voiceeval", "voiceeval_tolerated", "voiceeval_lacking"


class Skipped(NamedTuple):
    """Why a test placed no call, and whether that was for want of something."""

    reason: str
    lacking: bool


@dataclass(frozen=True)
class Finished:
    """What came of a test's last attempt."""

    results: list[TrialResult]
    files: list[Files]
    has_record: bool
    ended_by_verdict: bool
    """Whether it was the trial's verdict that ended the test, and no exception of the test's own."""


def explain_exception(item: pytest.Item, call: pytest.CallInfo[None], report: pytest.TestReport) -> None:
    """Hide keys in a traceback, and show our own exceptions as the skip or the message that they stand for."""
    assert call.excinfo
    error, hidden = call.excinfo.value, no_commands(redact(report.longreprtext))
    if report.failed and hidden != report.longreprtext:
        report.longrepr = plain_failure(hidden, str(item.path), 1)
    if call.when == "teardown":
        return
    if isinstance(error, CannotRun):
        report.outcome, report.longrepr = "skipped", (str(item.path), 1, f"Skipped: {printable(str(error))}")
        setattr(report, _LACKING, True)
        call.excinfo = None  # Or an xfail marker would take it for the failure that it expects.
    elif isinstance(error, InputError):
        report.longrepr = plain_failure(printable(str(error)), str(error.path), error.line or 1)


def clean_output(report: pytest.TestReport) -> None:
    """Keep what a call printed or logged from showing a key, or from being obeyed by a CI system."""
    report.sections = [(title, no_commands(redact(text))) for title, text in report.sections]


def placed_reports(
    item: pytest.Item, reports: list[pytest.TestReport], finished: Finished, *, tolerant: bool
) -> list[pytest.TestReport]:
    """The last attempt's reports, with the trial's message, its scores and its files."""
    if not finished.results:
        return reports
    main, result = reports[-2], finished.results[-1]
    verdict, message = result.verdict, _message(item, result)
    if finished.ended_by_verdict:
        line = verdict.failures[0].line if verdict.failures and not verdict.failures[0].path else 1
        main.longrepr = plain_failure(message, str(item.path), line)
        main.location = (main.location[0], line - 1, main.location[2])
    elif main.failed and verdict.outcome != "passed" and finished.has_record:
        main.sections.append(("the call", message))
    if verdict.outcome == "error" and finished.ended_by_verdict and hasattr(main, "wasxfail"):
        # An xfail marker expects the agent to fail, and this call never put it to the test.
        del main.wasxfail
        main.outcome = "failed"
    if verdict.outcome == "error" and main.failed and main.when == "call":
        # pytest and JUnit call a failure an error when it is outside the call phase.
        main.when, main.duration = "setup", main.duration + reports[0].duration
        reports = reports[1:]
    # In a Python test, an error of the harness is the test's own code raising: an ordinary failure.
    for_the_gate = verdict.outcome != "passed" and (scenario_of(item) or verdict.fault != "harness")
    if tolerant and main.failed and for_the_gate:
        _tolerate(main, message)
    setattr(main, _FILES, finished.files)
    return _with_scores(item, reports, result)


def replayed_reports(
    item: pytest.Item, skipped: list[pytest.TestReport], replay: Reuse, *, tolerant: bool
) -> list[pytest.TestReport]:
    """Reports for trials that a resumed run already has, as if they had just been placed."""
    (setup, teardown), results = skipped, replay.results
    setup.outcome, setup.longrepr = "passed", None
    seconds = sum(result.wall_seconds for result in results)
    main = pytest.TestReport(item.nodeid, item.location, setup.keywords, "passed", None, "call", duration=seconds)
    result = results[-1]
    # A Python test passes with a failed call if it does not assert otherwise.
    failures = [failure for failure in result.verdict.failures if scenario_of(item) or failure.gate in ("test", "hook")]
    expected_to_fail = replay.xfail or _always_xfails(item)
    if failures:
        message = _message(item, result)
        main.outcome, main.longrepr = "failed", plain_failure(message, str(item.path), failures[0].line)
        if expected_to_fail:
            main.outcome, main.wasxfail = "skipped", message
        elif tolerant:
            _tolerate(main, message)
    elif expected_to_fail:
        main.wasxfail = ""
    return _with_scores(item, [setup, main, teardown], result)


def take_files(report: pytest.TestReport) -> list[Files]:
    """Remove the trials from a report, which other plugins keep or serialise, because they hold audio."""
    files: list[Files] = report.__dict__.pop(_FILES, [])
    return files


def skip_of(report: pytest.TestReport) -> Skipped | None:
    if not report.skipped or not isinstance(report.longrepr, tuple | list):
        return None
    return Skipped(report.longrepr[2].removeprefix("Skipped: "), getattr(report, _LACKING, False))


def tolerated_message(report: object) -> str | None:
    return getattr(report, _TOLERATED, None)


def was_xfail(report: pytest.TestReport) -> bool:
    """Whether pytest's `xfail` applied, by a marker whose condition holds or from the test's own code."""
    return hasattr(report, "wasxfail") and not tolerated_message(report)


def _always_xfails(item: pytest.Item) -> bool:
    marks = item.iter_markers("xfail")
    return any(not mark.args and not mark.kwargs.keys() & {"condition", "raises"} for mark in marks)


def _message(item: pytest.Item, result: TrialResult) -> str:
    run = item.config.stash[RUN]
    message = failure_message(result, max(run.settings.count, result.trial), run.report)
    if not result.rerun:
        return message
    node = f"{display_path(item.path)}::{result.rerun[0].partition('::')[2]}"
    command = printable(shlex.join(["pytest", node, *result.rerun[1:]]))
    note = f"\n  the secret was not stored: fill in {HIDDEN}, or put the URL in a profile" if HIDDEN in command else ""
    return f"{message}\n  rerun: {command}{note}"


def _tolerate(report: pytest.TestReport, message: str) -> None:
    report.outcome, report.wasxfail = "skipped", f"tolerated: {message}"
    setattr(report, _TOLERATED, message)


def _with_scores(item: pytest.Item, reports: list[pytest.TestReport], result: TrialResult) -> list[pytest.TestReport]:
    """Add what a trial's testcase holds in JUnit."""
    if given(item.config, "bare_junit"):
        return reports
    scores = [(f"voiceeval.{name}", "missing" if value is None else value) for name, value in result.scores.items()]
    for report in reports:
        report.user_properties += [("voiceeval.verdict", result.verdict.outcome), *scores]
    return reports
