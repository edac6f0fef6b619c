"""What the controller shows besides the summary: the header, progress, JUnit's extras and GitHub's annotations."""

from __future__ import annotations

import os
import sys
import threading
import time
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import pytest

from pytest_voiceeval.config import Settings
from pytest_voiceeval.errors import printable
from pytest_voiceeval.plugin._internals import add_suite_property, junit_output
from pytest_voiceeval.plugin.run import Run
from pytest_voiceeval.record.result import TrialResult
from pytest_voiceeval.record.roster import Roster
from pytest_voiceeval.record.store import AUDIO, trial_folder
from pytest_voiceeval.reports.annotations import Annotation, workflow_commands
from pytest_voiceeval.run.coordinator import Coordinator

# Seconds without a finished test after which to show progress.
_PROGRESS_INTERVAL = 20.0
# The recording is first, because GitLab takes only one.
_ATTACHED = (AUDIO, "transcript.jsonl")


def header(settings: Settings, roster: Roster) -> str:
    profile = settings.agents.get(settings.agent)
    parts = [
        f"agent {settings.agent if 'agent' in settings.model_fields_set or not settings.agents else 'not chosen'}",
        *(f"{role} {name}" for role, name in roster.parties.items()),
        f"{settings.count} {'trials' if settings.count > 1 else 'trial'} each",
        f"seed {settings.seed}",
        *([f"conditions {' '.join(settings.conditions)}"] if settings.conditions else []),
        *(["no audio"] if settings.text else []),
        *(["one backend, so calls take turns"] if profile and profile.shares_backend else []),
    ]
    return printable(f"voiceeval: {', '.join(parts)}")


def add_suite_properties(config: pytest.Config, summary: Mapping[str, Any]) -> None:
    k = summary["k"]
    add_suite_property(config, "voiceeval.agent", printable(", ".join(summary["agent"])))
    add_suite_property(config, "voiceeval.errors", summary["errors"])
    for prefix, figures in {"": summary, **{f"{n}.": f for n, f in summary["composites"].items()}}.items():
        for label, name in {"pass@1": "pass_at_1", f"pass@{k}": "pass_at_k", f"pass^{k}": "pass_hat_k"}.items():
            value = figures[name]
            add_suite_property(config, f"voiceeval.{prefix}{label}", "missing" if value is None else value)
            if not prefix and (bounds := figures["intervals"].get(name)):
                add_suite_property(config, f"voiceeval.{label}.ci95", f"{bounds[0]:.4f} {bounds[1]:.4f}")


class Progress:
    """Prints a line now and then, so that a long call does not look like a hang. Keeps when each call started."""

    def __init__(self) -> None:
        self._calls: Collection[str] = ()
        self._running: dict[str, float] = {}
        self._done = 0
        self._last_output = time.monotonic()
        self._stop = threading.Event()

    def start(self, calls: Collection[str]) -> None:
        self._calls, self._last_output = calls, time.monotonic()
        # pytest captures the terminal's descriptor while a test runs, so keep one of our own.
        with suppress(OSError, ValueError):
            threading.Thread(target=self._watch, args=(os.dup(sys.stdout.fileno()),), daemon=True).start()

    def stop(self) -> None:
        self._stop.set()

    def started(self, node: str) -> None:
        if node in self._calls:
            self._running[node] = time.monotonic()

    def finished(self, node: str) -> None:
        if self._running.pop(node, None):
            self._done += 1
        self._last_output = time.monotonic()

    def _watch(self, descriptor: int) -> None:
        with suppress(OSError), os.fdopen(descriptor, "w", errors="replace") as terminal:
            while not self._stop.wait(1):
                now, running = time.monotonic(), dict(self._running)
                if running and now - self._last_output >= _PROGRESS_INTERVAL:
                    self._last_output = now
                    calls = [f"{node.rpartition('::')[2]} ({now - since:.0f} s)" for node, since in running.items()]
                    more = f" and {len(calls) - 3} more" if len(calls) > 3 else ""
                    done = f"{self._done} of {len(self._calls)} done"
                    text = f"voiceeval: {done}; under way: {', '.join(calls[:3])}{more}"
                    print(f"\n{printable(text)}", file=terminal, flush=True)


class CiOutputs:
    """Attaches recordings to JUnit's testcases, and annotates files on GitHub. Keeps each call's deciding report."""

    def __init__(self, config: pytest.Config, run: Run, coordinator: Coordinator) -> None:
        self._config, self._run, self._coordinator = config, run, coordinator
        self._tests: dict[str, tuple[pytest.TestReport, Callable[[str], None] | None]] = {}

    def note(self, report: pytest.TestReport) -> None:
        deciding = report.when == "call" or (report.when != "teardown" and not report.passed)
        if deciding and report.nodeid in self._coordinator.roster.calls:
            self._tests[report.nodeid] = report, junit_output(self._config, report)

    def finish(self, gate: Mapping[str, Any] | None) -> None:
        for node, (_, add_output) in self._tests.items():
            if add_output and (attachments := "".join(map(self._attachments, self._coordinator.results_of(node)))):
                add_output(attachments)
        terminal = self._config.pluginmanager.get_plugin("terminalreporter")
        if terminal and os.environ.get("GITHUB_ACTIONS") == "true":
            for line in workflow_commands(self._findings(), gate, self._run.settings.count, self._run.report):
                terminal.write(f"\n{line}")  # A command counts only at the start of a line.

    def _attachments(self, result: TrialResult) -> str:
        """Jenkins wants an absolute path, and GitLab one from the project's folder."""
        folder = trial_folder(self._run.folder, result.key, result.trial)
        paths = [_from_folder_in("CI_PROJECT_DIR", folder / name) for name in _ATTACHED if (folder / name).is_file()]
        return "".join(f"[[ATTACHMENT|{path}]]\n" for path in paths)

    def _findings(self) -> Iterator[Annotation]:
        for node, (report, _) in self._tests.items():
            for result in self._coordinator.results_of(node):
                # A Python test may pass with a call that failed.
                if result.verdict.outcome == "passed" or report.passed:
                    continue
                if self._coordinator.roster.calls[node].python:
                    line = (report.location[1] or 0) + 1
                else:
                    line = result.verdict.failures[0].line if result.verdict.failures else 1
                file = _from_folder_in("GITHUB_WORKSPACE", self._config.rootpath / result.path)
                yield Annotation(result, file, line, tolerated=not report.failed)


def _from_folder_in(variable: str, path: Path) -> str:
    """The path from the folder that an environment variable names, if it lies there; or else in full."""
    path, root = path.resolve(), os.environ.get(variable)
    if root and path.is_relative_to(Path(root).resolve()):
        return path.relative_to(Path(root).resolve()).as_posix()
    return str(path)
