"""`voiceeval rescore RUN`: new scores and verdicts from a run's records, without a call.

Every trial is scored before any file changes, and each file is replaced whole, so an interruption loses nothing.
"""

from __future__ import annotations

import argparse
import asyncio
import sys
from collections import Counter
from pathlib import Path

from pytest_voiceeval.config import Settings, load_project
from pytest_voiceeval.errors import InputError, SetupError, did_you_mean, display_path, printable
from pytest_voiceeval.gate.decide import Gate
from pytest_voiceeval.gate.figures import Figures
from pytest_voiceeval.judges import choose_judge
from pytest_voiceeval.metrics.scoring import all_metrics
from pytest_voiceeval.record.store import RESULT, load_results, read_json, save_files
from pytest_voiceeval.reports.terminal import summary_lines
from pytest_voiceeval.reports.write import summarize_run, write_reports
from pytest_voiceeval.run.folder import hold
from pytest_voiceeval.trial.rescoring import Rescored, Rescorer


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="RUN")
    parser.add_argument("--metrics", metavar="A,B", help="only these, and those made from them (default: all)")
    parser.add_argument(
        "--judge", help="offline, llm, llm:MODEL, configured or auto (default: the one that each call had)"
    )


def run(args: argparse.Namespace) -> int:
    with hold(args.folder):
        return _run(args)


def _run(args: argparse.Namespace) -> int:
    run_folder: Path = args.folder
    folders = sorted(path.parent for path in run_folder.glob(f"records/*/*/{RESULT}"))
    if not folders:
        raise InputError(run_folder, None, "found no finished trials here", "name a run's folder, which has records/")
    # Read now, so that a run whose summary could not be written again is refused before anything changes.
    summarize_run(run_folder, load_results(run_folder), 0)
    gate = Gate.load(run_folder)
    summary_file = run_folder / "summary.json"
    wall_seconds = read_json(summary_file).get("wall_seconds", 0) if summary_file.is_file() else 0
    settings = load_project(run_folder)
    recorded = [folder for folder in folders if (folder / "record.json").is_file()]
    only = _chosen(args.metrics)
    is_judged = any(all_metrics()[name].method == "judged" for name in only or all_metrics())
    judge = _judge(args.judge, run_folder, settings) if is_judged else args.judge
    done = asyncio.run(_rescore(recorded, settings, only, judge))
    try:
        for trial in done:
            save_files(trial.folder, trial.files)
    finally:
        results = load_results(run_folder)
        summary = summarize_run(run_folder, results, wall_seconds)
        if gate:
            summary["gate"] = gate.decide(Figures.model_validate(summary))
        write_reports(run_folder, results, summary)
    print("\n".join(summary_lines(summary)))
    changed = sum(trial.changed for trial in done)
    print(f"Scored {len(done)} calls again in {printable(display_path(run_folder))}; {changed} changed their outcome.")
    for (name, reason), count in Counter(kept for trial in done for kept in trial.kept.items()).items():
        print(printable(f"Kept the earlier {name} of {count} calls: {reason}"), file=sys.stderr)
    return int(any(trial.kept for trial in done))


def _judge(given: str | None, run: Path, settings: Settings) -> str | None:
    """The judge to use, or None for each call's own. Sends no call where neither the run nor the user chose to."""
    config, results = read_json(run / "config.json"), load_results(run)
    if given == "auto":
        # By the profile as it was then. A record's name for its agent may be one that a fixture gave.
        profile, agents = config.get("agent_profile", {}), {result.agent for result in results}
        is_named = agents == {config["agent"]} and not profile.get("base_url")
        agent = profile.get("use", config["agent"]) if is_named else ""
        return choose_judge(given, settings.model_copy(update={"agents": {}}), agent)
    if given is None and any(result.judge.partition(":")[0] in ("llm", "configured") for result in results):
        for metric, table in config.get("judges", {}).items():
            if metric not in settings.judges and (table.get("base_url") or table.get("model") == "offline"):
                problem = f"this run had a table judges.{metric}; without it the calls would go to another service"
                raise InputError(run / "config.json", None, problem, "run this in the run's project, or give --judge")
    was_automatic = config.get("judge") == "auto" and any(result.judge == "llm" for result in results)
    if given is None and was_automatic and _judge("auto", run, settings) != "llm":
        problem = "this run's judge was llm, which sends calls to a service, and nothing in it asked for that"
        raise InputError(run / "config.json", None, problem, "give --judge=llm or --judge=offline")
    return given


def _chosen(listed: str | None) -> list[str] | None:
    if listed is None:
        return None
    names = listed.replace(",", " ").split()
    for name in names or [""]:
        if name not in all_metrics():
            raise SetupError(f"there is no metric {name!r}; {did_you_mean(name, all_metrics())}")
    return names


async def _rescore(
    folders: list[Path], settings: Settings, only: list[str] | None, judge: str | None
) -> list[Rescored]:
    rescorer = Rescorer(settings, only, judge)
    try:
        return [await rescorer.rescore(folder) for folder in folders]
    finally:
        await rescorer.aclose()
