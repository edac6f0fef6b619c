"""`voiceeval calibrate DIR`: how often a judge agrees with labelled calls."""

from __future__ import annotations

import argparse
import asyncio
import json
import sys
from pathlib import Path

from pytest_voiceeval.config import load_project
from pytest_voiceeval.errors import InputError, printable
from pytest_voiceeval.files import read_text
from pytest_voiceeval.judges import open_judge
from pytest_voiceeval.judges.agreement import Agreement, measure
from pytest_voiceeval.judges.base import Judge
from pytest_voiceeval.judges.labelled import Labelled, read_labelled

# Speech fidelity is not here because the format holds no audio.
_METRICS = ("conciseness", "faithfulness", "conversation_progression")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="DIR", help="holds a file METRIC.jsonl for each metric")
    parser.add_argument("--judge", default="offline", help="offline (the default), llm, llm:MODEL or configured")
    parser.add_argument("--policy", type=Path, metavar="FILE", help="the policy that the agent in these calls had")
    parser.add_argument("--json", action="store_true", help="print {metric: {n, accuracy, macro_f1}}")


def run(args: argparse.Namespace) -> int:
    """Exits 1 if the judge left some call unrated."""
    policy = read_text(args.policy) if args.policy else ""
    paths = {metric: args.folder / f"{metric}.jsonl" for metric in _METRICS}
    sets = {metric: read_labelled(path, policy) for metric, path in paths.items() if path.is_file()}
    if not any(sets.values()):
        names = ", ".join(path.name for path in paths.values())
        raise InputError(args.folder, None, "no labelled calls are here", f"name a folder with any of {names}")
    results = asyncio.run(_measure_all(open_judge(args.judge, load_project(Path.cwd())), sets))
    if args.json:
        figures = {name: {"n": r.n, "accuracy": r.accuracy, "macro_f1": r.macro_f1} for name, r in results.items()}
        print(json.dumps(figures, indent=2))
    else:
        print(f"{'metric':<26}{'n':>5}{'accuracy':>10}{'macro F1':>10}{'majority':>10}  method")
        for name, r in results.items():
            shares = "".join(f"{'-' if x is None else f'{x:.1%}':>10}" for x in (r.accuracy, r.macro_f1, r.majority))
            print(printable(f"{name:<26}{r.n:>5}{shares}  {r.method}"))
    for name, result in results.items():
        for reason, count in result.unrated.items():
            print(printable(f"{name}: {count} unrated, and left out: {reason}"), file=sys.stderr)
    return int(any(result.unrated for result in results.values()))


async def _measure_all(judge: Judge, sets: dict[str, list[Labelled]]) -> dict[str, Agreement]:
    try:
        await judge.preflight()
        return {metric: await measure(judge, metric, calls) for metric, calls in sets.items()}
    finally:
        await judge.aclose()
