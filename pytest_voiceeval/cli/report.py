"""`voiceeval report RUN...`: the HTML report of a stored run, or of several as a leaderboard."""

from __future__ import annotations

import argparse
from pathlib import Path

from pytest_voiceeval.errors import InputError, display_path, printable
from pytest_voiceeval.gate.decide import Gate
from pytest_voiceeval.gate.figures import load_figures
from pytest_voiceeval.gate.rules import Rules
from pytest_voiceeval.record.store import load_results, read_json
from pytest_voiceeval.reports.baseline import Baseline
from pytest_voiceeval.reports.html import StoredRun, write_html
from pytest_voiceeval.reports.write import summarize_run


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "The page plays the recordings from the runs' folders, so move them together with it."
    parser.add_argument("runs", type=Path, nargs="+", metavar="RUN", help="a run's folder")
    parser.add_argument(
        "--out", type=Path, metavar="FILE", help="default: RUN/report.html, or for several runs ./leaderboard.html"
    )
    parser.add_argument("--baseline", type=Path, metavar="RUN", help="main's run; default: the one that the gate used")


def run(args: argparse.Namespace) -> int:
    runs = [_load(folder, args.baseline) for folder in {folder.resolve(): folder for folder in args.runs}.values()]
    out: Path = args.out or (runs[0].folder / "report.html" if len(runs) == 1 else Path("leaderboard.html"))
    if out.is_dir():
        raise InputError(out, None, "this is a folder", "give --out a file's name, such as report.html")
    write_html(out, runs)
    print(f"report: {printable(display_path(out))}")
    return 0


def _load(folder: Path, baseline: Path | None) -> StoredRun:
    """The figures are made again, so a run that was killed before its summary has a report too."""
    results = load_results(folder)
    if not results:
        raise InputError(folder, None, "found no finished trials here", "name a run's folder, which has records/")
    stored = read_json(folder / "summary.json") if (folder / "summary.json").is_file() else {}
    summary = summarize_run(folder, results, stored.get("wall_seconds", 0))
    # A resumed run that was killed in its turn has trials which the stored verdict never saw.
    if "gate" in stored and all(stored.get(name) == summary[name] for name in ("trials", "passes", "errors")):
        summary["gate"] = stored["gate"]
    gate = Gate.load(folder)
    rules = gate.rules if gate else None
    if baseline:
        rules = rules or Rules()
        rules.baseline, rules.baseline_paths = load_figures(baseline), [str(baseline.resolve())]
    return StoredRun(folder, results, summary, Baseline.beside(folder, results, rules))
