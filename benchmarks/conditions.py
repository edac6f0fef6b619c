"""What each preset of conditions costs the baseline, in pass rate and in latency.

    python benchmarks/conditions.py [--count 2] [--out DIR] [pytest options, such as -n 2]

It runs the `smoke` scenarios as spoken calls under clean, phone, noisy and hard. The figures describe the baseline and
local speech, and have no target. Exits with 1 if a preset has no scored trial.
"""

from __future__ import annotations

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from pytest_voiceeval.scenario.conditions import PRESETS

SCENARIOS = Path(__file__).parents[1] / "scenarios"


def run(out: Path, count: int, options: list[str]) -> dict[str, Any]:
    log = out.with_name(f"{out.name}.log")
    print(f"Running the baseline; its output is in {log}", flush=True)
    parties = ["--voice-agent=baseline", "--voice-caller=scripted", "--voice-judge=offline"]
    matrix = [f"--voice-conditions={','.join(PRESETS)}", f"--voice-count={count}", f"--voice-out={out}"]
    with log.open("w", encoding="utf-8") as output:
        command = [sys.executable, "-m", "pytest", str(SCENARIOS), "-m", "smoke", *parties, *matrix, *options]
        subprocess.run(command, stdout=output, stderr=subprocess.STDOUT, check=False)
    if not (out / "summary.json").is_file():
        sys.exit(f"The run left no summary; see {log}")
    return dict(json.loads((out / "summary.json").read_text(encoding="utf-8")))


def row(preset: str, summary: dict[str, Any]) -> str | None:
    figures = summary["conditions"].get(preset)
    if not figures or figures["pass_at_1"] is None:
        return None
    counts = [entry for key, entry in summary["scenarios"].items() if key.endswith(f"@{preset}")]
    passes, trials, errors = (sum(entry[name] for entry in counts) for name in ("passes", "trials", "errors"))
    (low, high), ms = figures["intervals"]["pass_at_1"], figures["latency_ms"]
    latency = f"latency p50 {ms['p50']:.0f} ms, p90 {ms['p90']:.0f} ms" if ms else "latency missing"
    rate = f"pass@1 {figures['pass_at_1']:.0%} [{low:.0%}, {high:.0%}]"
    return f"{passes}/{trials} passed, {errors} errors, {rate}, {latency}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--count", type=int, default=2, help="trials of each scenario under each preset")
    parser.add_argument("--out", type=Path, help="where to keep the run (default: a new folder)")
    args, options = parser.parse_known_args()
    out = (args.out or Path(tempfile.mkdtemp(prefix="conditions-")) / "run").resolve()
    out.parent.mkdir(parents=True, exist_ok=True)
    summary = run(out, args.count, options)
    rows = {preset: row(preset, summary) for preset in PRESETS}
    for preset, text in rows.items():
        print(f"{preset:<6} {text or 'missing: no trial was scored'}")
    return int(None in rows.values())


if __name__ == "__main__":
    sys.exit(main())
