"""Taking up a stored run where it stopped."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from pytest_voiceeval.config import Settings
from pytest_voiceeval.errors import InputError, listed
from pytest_voiceeval.record.result import TrialResult
from pytest_voiceeval.record.roster import Planned, Roster, load_roster
from pytest_voiceeval.record.store import RESULT, load_results, read_model, to_json, trial_folder
from pytest_voiceeval.run.config_file import run_config, stored_config
from pytest_voiceeval.run.inputs import changed_since

# What may differ between the parts of one run, because no call's outcome depends on it.
_FREE_TO_DIFFER = ("version", "prices", "attempts")


def setting_differences(one: Mapping[str, Any], other: Mapping[str, Any]) -> Iterator[str]:
    for name in dict.fromkeys([*one, *other]):
        if name not in _FREE_TO_DIFFER and (one.get(name) or None) != (other.get(name) or None):
            yield f"{name} ({one.get(name)!r} against {other.get(name)!r})"


def check_resumable(run: Path, settings: Settings, roster: Roster) -> None:
    """Refuse to mix calls that were placed under different settings, or from different scenarios."""
    stored = load_roster(run)
    then = stored_config(run) | {"shard": stored.shard}
    now = json.loads(to_json(run_config(settings))) | {
        "shard": roster.shard
    }  # As it would be stored, with keys hidden.
    differences = [*setting_differences(then, now)] or [*setting_differences(stored.parties, roster.parties)]
    if differences:
        problem = f"cannot resume: that run and this one differ in {', '.join(differences)}"
        raise InputError(run, None, problem, "give the same options as before, or start a new run")
    digests = {call.key: call.digest for call in roster.calls.values()}
    earlier = {call.key: call.digest for call in stored.calls.values()}
    if gone := [key for key in earlier if key not in digests]:
        problem = f"cannot resume: that run has scenarios that this one does not select: {listed(gone)}"
        raise InputError(run, None, problem, "give the same paths, -k and -m as before, or start a new run")
    if edited := [key for key, digest in earlier.items() if digests[key] != digest]:
        problem = f"cannot resume: these scenarios have changed since that run: {listed(edited)}"
        raise InputError(run, None, problem, "undo the change, or start a new run")
    if changed := changed_since(stored.inputs, settings):
        problem = f"cannot resume: that run read what has changed since: {listed(changed)}"
        raise InputError(run, None, problem, "undo the change, or start a new run")


def reopen(run: Path, roster: Roster) -> list[TrialResult]:
    """The results that stand. A test that ended in an error becomes an earlier attempt, and so is owed again."""
    results = load_results(run)
    errors = [result for result in results if result.verdict.outcome == "error" and not result.confirmation]
    planned = {(call.key, call.trial) for call in roster.calls.values()}
    owed = planned & {(roster.test_key(error), error.trial) for error in errors}
    standing = []
    for result in results:
        if (roster.test_key(result), result.trial) in owed:
            _set_aside(trial_folder(run, result.key, result.trial), result.attempts)
        else:
            standing.append(result)
    return standing


def last_attempt(run: Path, call: Planned) -> TrialResult | None:
    attempts = trial_folder(run, call.key, call.trial).glob(f"attempts/*/{RESULT}")
    return max((read_model(path, TrialResult) for path in attempts), key=lambda result: result.attempts, default=None)


def _set_aside(folder: Path, number: int) -> None:
    attempt = folder / "attempts" / str(number)
    attempt.mkdir(parents=True, exist_ok=True)
    for path in sorted(folder.iterdir(), key=lambda path: path.name == RESULT):
        if path.is_file():
            path.replace(attempt / path.name)
