"""The oracle and the baseline on EVA's 50 airline scenarios, as spoken calls.

    python benchmarks/eva.py PATH_TO_EVA [--out DIR] [pytest options, such as -n 2 or --voice-text]

The oracle checks the import and the harness, and has to pass them all. The baseline is an agent, and has to average 15
passes among the scenarios whose expected state differs from the seed. Exits with 1 if either falls short.
"""

from __future__ import annotations

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from pytest_voiceeval import load_scenario
from pytest_voiceeval.errors import VoiceEvalError
from pytest_voiceeval.importers.eva import convert

BASELINE_TRIALS = 3
BASELINE_TARGET = 15


def needs_a_write(path: Path) -> bool:
    scenario = load_scenario(path)
    expected = json.loads(scenario.resolve(str(scenario.expect.db)).read_text(encoding="utf-8"))
    expected.pop("session", None)
    return bool(expected != scenario.open_db().snapshot())


def run(folder: Path, agent: str, count: int, options: list[str]) -> dict[str, Any]:
    out, log = Path(tempfile.mkdtemp(prefix=f"{agent}-", dir=folder.parent)), folder.parent / f"{agent}.log"
    print(f"Running {agent}; its output is in {log}", flush=True)
    chosen = [f"--voice-agent={agent}", f"--voice-count={count}", "--voice-caller=scripted", "--voice-judge=offline"]
    with log.open("w", encoding="utf-8") as output:
        command = [sys.executable, "-m", "pytest", str(folder), *chosen, f"--voice-out={out}", *options]
        subprocess.run(command, stdout=output, stderr=subprocess.STDOUT, check=False)
    if not (out / "summary.json").is_file():
        sys.exit(f"The run left no summary; see {log}")
    return dict(json.loads((out / "summary.json").read_text(encoding="utf-8")))


def share(value: float | None) -> str:
    return "missing" if value is None else f"{value:.3f}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("path", type=Path, help="a checkout of EVA 2.x")
    parser.add_argument("--out", type=Path, help="where to keep the scenarios and the runs (default: a new folder)")
    args, options = parser.parse_known_args()
    try:
        files = convert(args.path, (args.out or Path(tempfile.mkdtemp(prefix="eva-"))).resolve())
    except VoiceEvalError as error:
        sys.exit(str(error))
    writing = [load_scenario(path).id for path in files if needs_a_write(path)]

    oracle = run(files[0].parent, "oracle", 1, options)
    print(f"oracle (a check of the harness): {oracle['passes']} of {len(files)} passed, {oracle['errors']} errors")

    k = BASELINE_TRIALS
    baseline = run(files[0].parent, "baseline", k, options)
    mean = sum(row["passes"] for key, row in baseline["scenarios"].items() if key in writing) / k
    print(
        f"baseline: pass@1 {share(baseline['pass_at_1'])}, pass@{k} {share(baseline['pass_at_k'])}, "
        f"pass^{k} {share(baseline['pass_hat_k'])}, {baseline['errors']} errors"
    )
    print(f"baseline: {mean:.1f} passes on average among the {len(writing)} scenarios that need a write")
    return int(oracle["passes"] < len(files) or mean < BASELINE_TARGET)


if __name__ == "__main__":
    sys.exit(main())
