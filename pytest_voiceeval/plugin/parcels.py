"""A test's trials, packed as plain data. Only the controller writes a run's folder, so workers need no shared disk."""

from __future__ import annotations

from typing import Any

import pytest

from pytest_voiceeval.audio.pcm import encode
from pytest_voiceeval.errors import CannotRun, SetupError
from pytest_voiceeval.plugin.calls import Attempt, NotPassed
from pytest_voiceeval.plugin.collect import scenario_of
from pytest_voiceeval.record.model import Usage
from pytest_voiceeval.record.result import Failure, TrialResult, Verdict
from pytest_voiceeval.record.store import result_file, trial_files
from pytest_voiceeval.record.usage import total_usage
from pytest_voiceeval.reports.peaks import peaks_file
from pytest_voiceeval.scenario.model import Scenario
from pytest_voiceeval.scenario.script import CallerSpec
from pytest_voiceeval.trial.results import scenario_fields, summarize_trial
from pytest_voiceeval.trial.run import Trial

_NOT_A_TRIAL = (CannotRun, SetupError, pytest.skip.Exception, pytest.xfail.Exception)


class Parcels:
    def __init__(self, item: pytest.Item, earlier: TrialResult | None = None) -> None:
        self.results: list[TrialResult] = []
        self.has_record = False
        self._item = item
        self._path = item.nodeid.partition("::")[0] or item.path.name
        self._files: dict[str, dict[str, bytes]] = {}
        self._usage: dict[str, list[Usage]] = {earlier.key: list(earlier.usage)} if earlier else {}

    def add(self, attempt: Attempt, raised: BaseException | None, *, final: bool) -> None:
        """Pack what an attempt placed. `raised` is what ended the test, if anything did."""
        by_the_test = raised is not None and not isinstance(raised, (NotPassed, *_NOT_A_TRIAL))
        if by_the_test and attempt.placed:
            trial, text = attempt.placed[-1], f"{type(raised).__name__}: {raised}"
            if isinstance(raised, AssertionError | pytest.fail.Exception):
                trial.fail(Failure(gate="test", problems=text.splitlines()[:1]))
            elif trial.passed:
                trial.verdict = Verdict(outcome="error", fault="harness", error=text)
        for trial in attempt.placed:
            self._pack(trial, attempt, "" if final else f"attempts/{attempt.number}/")
        if by_the_test and not attempt.placed:
            self._pack_broken(attempt, f"{type(raised).__name__}: {raised}")

    def payload(self) -> list[dict[str, bytes]]:
        """Each trial's files, by their names inside its folder."""
        return [self._files[result.key] for result in self.results]

    def _pack(self, trial: Trial, attempt: Attempt, prefix: str) -> None:
        record = trial.record
        usage = self._usage.setdefault(record.key, [])
        usage += [*record.usage, *trial.judge_usage]
        result = summarize_trial(
            record,
            trial.scores,
            trial.verdict,
            judge=trial.judge,
            path=self._path,
            usage=total_usage(usage),
            wall_seconds=round(trial.wall_seconds, 2),
            confirmation=attempt.trial is not None,
        )
        flac = encode(trial.audio, "FLAC") if trial.audio is not None and len(trial.audio) else None
        files = peaks_file(trial.audio) | trial_files(record, trial.scores, result, flac)
        self._files.setdefault(record.key, {}).update({prefix + name: data for name, data in files.items()})
        if not prefix:
            self.results.append(result)
            self.has_record = True

    def _pack_broken(self, attempt: Attempt, error: str) -> None:
        """A trial that broke before its call, such as in a fixture, still counts as an error."""
        plan = attempt.plan(scenario_of(self._item) or Scenario(caller=CallerSpec()))
        fields: dict[str, Any] = scenario_fields(plan.scenario) | {"preset": plan.matrix_preset, "path": self._path}
        fields |= {"attempts": attempt.number, "usage": total_usage(self._usage.get(plan.key, []))}
        result = TrialResult.broken(plan.key, plan.trial, error, confirmation=attempt.trial is not None, **fields)
        self._files.setdefault(plan.key, {}).update(result_file(result))
        self.results.append(result)
