"""Bring in a run that EVA recorded, as a run's folder of ours, scored offline.

EVA keeps no goal and no expected state with a call. They come from the checkout whose seed is the database that the
call began with, because one version's seed never goes with another's expected state.
"""

from __future__ import annotations

import argparse
import asyncio
import re
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from pytest_voiceeval.audio.pcm import encode
from pytest_voiceeval.config import Settings
from pytest_voiceeval.errors import InputError, display_path
from pytest_voiceeval.importers import eva
from pytest_voiceeval.importers.eva_dataset import Case, Checkout
from pytest_voiceeval.importers.eva_logs import AS_WRITTEN, CallLogs
from pytest_voiceeval.judges import open_judge
from pytest_voiceeval.metrics.base import Scoring
from pytest_voiceeval.metrics.scoring import score_record
from pytest_voiceeval.record.model import Record, States
from pytest_voiceeval.record.result import TrialResult
from pytest_voiceeval.record.store import read_json, save_files, trial_files, trial_folder
from pytest_voiceeval.reports.write import summarize_run, write_reports
from pytest_voiceeval.run.folder import start_run
from pytest_voiceeval.scenario.model import Scenario
from pytest_voiceeval.tooldb.compare import exact_differences
from pytest_voiceeval.tooldb.copy_on_write import touched_rows
from pytest_voiceeval.trial.results import summarize_trial
from pytest_voiceeval.verdict.decide import decide

# Attempts that EVA itself set aside.
_NOT_SCORED = re.compile(r"_(failed_attempt|attempt|extra|unvalidated)_\d+(/|$)")
_CALL = re.compile(r"(?P<id>[^/]+?)(?:[/_]trial_(?P<trial>\d+))?")
# A run usually lies two folders below its checkout, in output/<run id>.
_FOLDERS_UP = 4


@dataclass
class _Version:
    checkout: Checkout
    language: str
    cases: dict[str, Case]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--dataset", type=Path, metavar="CHECKOUT", help="the EVA checkout that was run (default: one near PATH)"
    )


def run(args: argparse.Namespace) -> str:
    results = asyncio.run(convert(args.path, args.out, args.dataset))
    notes = [f"Wrote {len(results)} calls to {display_path(args.out)}."]
    if unscored := sum(result.scores.get("task_completion") is None for result in results):
        notes.append(f"{unscored} have no task completion: give --dataset the EVA checkout that they were run with.")
    return "\n".join(notes)


async def convert(path: Path, out: Path, dataset: Path | None = None) -> list[TrialResult]:
    """Write the run at `path` to `out`. Every call's logs are read before anything is written."""
    folders = _call_folders(path)
    if out.resolve() == path.resolve():
        raise InputError(out, None, "this is the run itself", "give --out another folder")
    config = read_json(path / "config.json") if (path / "config.json").is_file() else {}
    versions = _versions(path, dataset, str(config.get("language") or "en"))
    agent, calls = _agent_name(config), []
    for upstream_id, trials in folders.items():
        for trial, folder in enumerate(trials, 1):
            try:
                logs = CallLogs(folder)
                calls.append((logs, _record(folder, logs, upstream_id, versions, agent=agent, trial=trial)))
            except (LookupError, TypeError, AttributeError, ValueError, ValidationError) as error:
                raise InputError(folder, None, f"this call is not in EVA's format: {error!r}", AS_WRITTEN) from error

    count = max(map(len, folders.values()))
    settings = Settings(agent=agent, caller="eva", judge="offline", count=count, clock="real")
    judge, results = open_judge("offline", settings), []
    start_run(out, settings)
    for logs, record in calls:
        audio = logs.audio()
        scores = await score_record(record, Scoring(judge, audio))
        results.append(summarize_trial(record, scores, decide(record, scores), judge=judge.name, path=record.key))
        files = trial_files(record, scores, results[-1], encode(audio, "FLAC") if audio is not None else None)
        save_files(trial_folder(out, record.key, record.trial), files)
    write_reports(out, results, summarize_run(out, results, sum(result.audio_seconds for result in results)))
    return results


def _call_folders(path: Path) -> dict[str, list[Path]]:
    """Each scenario's calls, in the order of its trials."""
    found: defaultdict[str, list[tuple[int, Path]]] = defaultdict(list)
    for log in sorted((path / "records").glob("**/audit_log.json")):
        place = log.parent.relative_to(path / "records").as_posix()
        if not _NOT_SCORED.search(place) and (match := _CALL.fullmatch(place)):
            found[match["id"]].append((int(match["trial"] or 0), log.parent))
    if not found:
        problem = "found no records/<id>/audit_log.json here" if path.exists() else "there is no such folder"
        raise InputError(path, None, problem, "give the folder of one EVA run, such as output/<run id>")
    return {name: [folder for _, folder in sorted(trials)] for name, trials in found.items()}


def _versions(path: Path, dataset: Path | None, language: str) -> list[_Version]:
    def version(place: Path) -> _Version:
        checkout = Checkout.find(place)
        return _Version(checkout, language, {case.record.id: case for case in checkout.cases(language)})

    if dataset:
        return [version(dataset)]
    found: dict[Path, _Version] = {}
    for above in path.resolve().parents[:_FOLDERS_UP]:
        with suppress(OSError):
            for place in (above, *sorted(above.iterdir())):
                with suppress(InputError, OSError):
                    if (place / "data").is_dir() and place not in found:
                        found[place] = version(place)
    return list(found.values())


def _agent_name(config: dict[str, Any]) -> str:
    pipeline = config.get("model") or config.get("pipeline")
    named = pipeline if isinstance(pipeline, dict) else {}
    keys = ("s2s", "realtime_model", "audio_llm", "llm", "llm_model")
    return next((f"eva:{named[key]}" for key in keys if named.get(key)), "eva")


def _record(folder: Path, logs: CallLogs, upstream_id: str, versions: list[_Version], **rest: Any) -> Record:
    seed, final = (read_json(folder / f"{when}_scenario_db.json") for when in ("initial", "final"))
    name = re.sub(r"[^a-z0-9]", "_", upstream_id.lower())
    having = [version for version in versions if upstream_id in version.cases]
    version = next((v for v in having if not exact_differences(v.cases[upstream_id].seed, seed)), None)
    if version:
        task = _task(version, version.cases[upstream_id], name, logs, final)
    else:
        source = {"benchmark": "eva", "id": upstream_id}
        bare = {"id": f"eva__{name}", "tags": ["eva"], "caller": {}, "expect": {"db": "ignore"}, "source": source}
        why = "starts from this call's database" if having else f"has the scenario {upstream_id}"
        task = {"scenario": bare, "unknown_task": f"found no EVA checkout that {why}; name it with --dataset"}
    timeline = {key: getattr(logs, key) for key in ("duration", "spans", "utterances", "heard", "calls", "ending")}
    return Record.model_validate({"caller": "eva", "clock": "real"} | timeline | task | rest)


def _task(version: _Version, case: Case, name: str, logs: CallLogs, final: dict[str, Any]) -> dict[str, Any]:
    """What was asked of the agent. Its calls are replayed on our tools to learn what each one changed."""
    scenario = Scenario.model_validate(eva.scenario_data(case, name, version.language))
    seeded = scenario.model_copy(update={"db": [case.seed], "policy": None})
    db, twin = seeded.open_db(), seeded.open_db()
    for call in logs.calls:
        replayed = db.call(call.name, call.args)
        call.authenticates = replayed.authenticates
        if call.ok:
            call.changes, call.effects = replayed.changes, replayed.effects
    # The earliest versions of EVA's tools did not note who had been authenticated.
    if "session" not in final and "session" in db.state():
        final = final | {"session": db.state()["session"]}
    seed, expected, final = touched_rows(case.seed, case.record.ground_truth.expected_scenario_db, final)
    return {
        "scenario": scenario,
        "policy": version.checkout.policy() if scenario.policy_file else scenario.policy,
        "tools": db.tools(),
        "db": {"agent": States(seed=seed, expected=expected, final=final)},
        "compare": db.domain.compare,
        "reference": [twin.call(step.call, step.args) for step in scenario.reference if step.call],
    }
