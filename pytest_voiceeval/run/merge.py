"""Joining shards, or any runs of different scenarios under the same settings, into one run's folder."""

from __future__ import annotations

import shutil
from collections.abc import Sequence
from pathlib import Path

from pytest_voiceeval.errors import InputError, display_path, listed
from pytest_voiceeval.gate.decide import Gate
from pytest_voiceeval.gate.rules import Rules
from pytest_voiceeval.record.roster import Roster, load_roster
from pytest_voiceeval.record.store import load_results, read_json, write_json
from pytest_voiceeval.run.config_file import stored_config
from pytest_voiceeval.run.folder import set_aside
from pytest_voiceeval.run.resume import setting_differences

_SAME_RUN = "merge the shards of one run, each once"


def check_mergeable(runs: Sequence[Path], out: Path) -> None:
    first, rosters = runs[0], [load_roster(run) for run in runs]
    owners: dict[str, Path] = {}
    inputs: dict[str, str] = {}
    for run, roster in zip(runs, rosters, strict=True):
        if out.resolve() == run.resolve():
            raise InputError(out, None, "the merged run would replace one of its parts", "give --out another folder")
        differences = [*setting_differences(stored_config(run), stored_config(first))]
        if differences := differences or [*setting_differences(roster.parties, rosters[0].parties)]:
            problem = f"this run and {display_path(first)} differ in {', '.join(differences)}"
            raise InputError(run, None, problem, _SAME_RUN)
        if changed := [name for name, found in roster.inputs.items() if inputs.setdefault(name, found) != found]:
            problem = f"this run and an earlier one read different versions of {listed(changed)}"
            raise InputError(run, None, problem, "run every shard on the same commit")
        keys = {call.key for call in roster.calls.values()} | {result.key for result in load_results(run)}
        if twice := sorted(keys & owners.keys()):
            problem = f"this run and {display_path(owners[twice[0]])} both have {listed(twice)}"
            raise InputError(run, None, problem, _SAME_RUN)
        owners |= dict.fromkeys(keys, run)
    if any(roster.shard for roster in rosters):
        _check_shards(runs, rosters)


def _check_shards(runs: Sequence[Path], rosters: Sequence[Roster]) -> None:
    first, (_, count), suite = next((run, r.shard, r.suite) for run, r in zip(runs, rosters, strict=True) if r.shard)
    missing = set(range(1, count + 1))
    for run, roster in zip(runs, rosters, strict=True):
        if roster.shard is None or roster.shard[1] != count:
            raise InputError(run, None, f"this is not one of {count} shards, as {display_path(first)} is", _SAME_RUN)
        if roster.suite != suite:
            problem = f"this shard and {display_path(first)} were cut from different scenarios"
            raise InputError(run, None, problem, "run every shard on the same commit, with the same selection")
        missing.discard(roster.shard[0])
    if missing:
        names = listed([f"{index}/{count}" for index in sorted(missing)])
        raise InputError(first, None, f"shard {names} of this run is missing", "name every shard's folder")


def shard_rules(runs: Sequence[Path]) -> Rules | None:
    """The gate that the shards were given, if any."""
    found = [gate.rules if gate and gate.shard else None for gate in map(Gate.load, runs)]
    for run, rules in zip(runs, found, strict=True):
        if _anywhere(rules) != _anywhere(found[0]):
            problem = f"this shard and {display_path(runs[0])} were given different gates or baselines"
            raise InputError(run, None, problem, "give every shard the same ones")
    return found[0]


def _anywhere(rules: Rules | None) -> Rules | None:
    """The rules without the baseline's paths, which differ between machines."""
    return rules and rules.model_copy(update={"baseline_paths": []})


def join(runs: Sequence[Path], out: Path) -> float:
    """Copy the runs' records into `out`. Returns the wall time: the longest, as shards run side by side."""
    set_aside(out)
    write_json(out / "config.json", stored_config(runs[0]))
    whole, seconds = Roster(), 0.0
    whole.failed = []
    for run in runs:
        roster = load_roster(run)
        whole.calls |= roster.calls
        whole.inputs |= roster.inputs
        unpassed = (f"{r.key}, trial {r.trial}" for r in load_results(run) if r.verdict.outcome != "passed")
        whole.failed += unpassed if roster.failed is None else roster.failed
        whole.started = min(filter(None, (whole.started, roster.started)), default=None)
        whole.parties, whole.stopped = roster.parties, whole.stopped or roster.stopped
        whole.stopped_early |= roster.stopped_early
        whole.arguments = roster.arguments if roster.shard else []
        if (run / "records").is_dir():
            shutil.copytree(run / "records", out / "records", dirs_exist_ok=True)
        if (run / "summary.json").exists():
            seconds = max(seconds, read_json(run / "summary.json").get("wall_seconds", 0))
    whole.save(out)
    return seconds
