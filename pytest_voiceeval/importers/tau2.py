"""Convert tau2-bench's airline, retail and telecom tasks into scenarios.

Each domain becomes a folder that stands alone:

    tau2_airline/0.yaml ...    one scenario a task
    tau2_airline/data/         the database and the policy that they share, and the benchmark's licence
"""

from __future__ import annotations

import argparse
import json
from pathlib import Path

from pytest_voiceeval.errors import InputError, did_you_mean, display_path
from pytest_voiceeval.files import write_atomically
from pytest_voiceeval.importers.tau2_files import DomainFolder, find_domains
from pytest_voiceeval.importers.tau2_task import DB_FILE, POLICY_FILE, USER_DB_FILE, convert, short_id
from pytest_voiceeval.scenario.documents import dump_yaml

_NOTICE = """\
The tasks, databases and policies in this folder come from tau2-bench (https://github.com/sierra-research/tau2-bench),
Copyright (c) 2025 Sierra Research, under the MIT licence. Add that project's LICENSE file before passing them on.
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--split", default="base", help="the set of tasks: base (default), train, test, small or full")


def run(args: argparse.Namespace) -> str:
    return import_tau2(args.path, args.out, args.split)


def import_tau2(path: Path, out: Path, split: str = "base") -> str:
    """Write the scenarios, and say what was written and what was left out."""
    folders = find_domains(path)
    splits = {name for folder in folders for name in folder.splits}
    if split not in splits:
        raise InputError(path, None, f"there is no split {split!r}", did_you_mean(split, splits))
    if not any(folder.tasks(split)[0] for folder in folders if split in folder.splits):
        problem = f"tasks.json has none of the tasks of the split {split!r}"
        raise InputError(path, None, problem, "import from a checkout of tau2-bench, which has them all")
    return "\n".join(line for folder in folders for line in _import_domain(folder, out, split))


def _import_domain(folder: DomainFolder, out: Path, split: str) -> list[str]:
    if split not in folder.splits:
        return [f"{folder.name}: left out, since it has no split {split!r}"]
    named, absent = folder.tasks(split)
    tasks = [task for task in named if not task.initial_state.message_history]
    files = {DB_FILE: json.dumps(folder.database("db"))}
    if folder.name == "telecom":
        files[USER_DB_FILE] = json.dumps(folder.database("user_db"))
    licence = folder.licence()
    files["data/LICENSE" if licence else "data/NOTICE"] = licence or _NOTICE

    report = []
    for domain, policy in folder.policies().items():
        for name, content in (files | {POLICY_FILE: policy}).items():
            write_atomically(out / domain / name, content)
        for task in tasks:
            path = out / domain / f"{short_id(task.id)}.yaml"
            try:
                scenario = convert(task, folder.name, domain, path)
            except InputError as error:
                problem = f"task {task.id!r}: {error.problem}"
                raise InputError(folder.path / "tasks.json", None, problem, error.fix) from error
            write_atomically(path, dump_yaml(scenario))
        report.append(f"{domain}: wrote {len(tasks)} scenarios to {display_path(out / domain)}")
    if absent:
        report.append(f"{folder.name}: left out {absent} tasks of the split that tasks.json does not have")
    if begun := len(named) - len(tasks):
        report.append(f"{folder.name}: left out {begun} tasks that start in the middle of a conversation")
    if not licence:
        report.append(f"{folder.name}: found no licence of tau2-bench's to copy, so wrote data/NOTICE")
    return report
