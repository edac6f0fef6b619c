"""What one tau2 airline task costs in database work, as a share of loading and hashing its database once.

    python benchmarks/tau2_replay.py PATH_TO_TAU2_BENCH

A task is seeded and its gold calls are replayed twice, for the expected state and as the call, and the two end states
are compared. Every time is the best of several runs, in CPU seconds. Exits 1 if the mean misses the target.
"""

from __future__ import annotations

import argparse
import hashlib
import json
import statistics
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from pytest_voiceeval import Scenario, load_scenario
from pytest_voiceeval.importers.tau2 import import_tau2
from pytest_voiceeval.importers.tau2_files import find_domains
from pytest_voiceeval.language import language_of
from pytest_voiceeval.tooldb.compare import differences
from pytest_voiceeval.tooldb.copy_on_write import touched_rows

TARGET = 0.05
RUNS = 5


def best_time(work: Callable[[], object]) -> float:
    times = []
    for _ in range(RUNS):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return min(times)


def load_and_hash(path: Path) -> str:
    data = json.loads(path.read_bytes())
    return hashlib.sha256(json.dumps(data, sort_keys=True).encode()).hexdigest()


def seed_replay_compare(scenario: Scenario) -> None:
    gold, call = scenario.open_db(), scenario.open_db()
    seed = gold.state()
    for db in (gold, call):
        for step in scenario.reference:
            if step.call and db.call(step.call, step.args).ok == step.fails:
                raise SystemExit(f"{scenario.id}: {step.call} did not go as the reference says")
    seed, expected, final = touched_rows(seed, gold.state(), call.state())
    if found := differences(expected, final, gold.domain.compare | scenario.expect.compare, seed, language_of("en-US")):
        raise SystemExit(f"{scenario.id}: {found[0]}")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("path", type=Path, help="tau2-bench's data, as `voiceeval import tau2` takes it")
    airline = next((folder for folder in find_domains(parser.parse_args().path) if folder.name == "airline"), None)
    if airline is None:
        parser.error("there is no airline domain at that path")
    with tempfile.TemporaryDirectory() as out:
        import_tau2(airline.path, Path(out))
        folder = Path(out, "tau2_airline")
        whole = best_time(partial(load_and_hash, folder / "data" / "db.json"))
        scenarios = [load_scenario(path) for path in sorted(folder.glob("*.yaml"))]
        times = {scenario.id: best_time(partial(seed_replay_compare, scenario)) for scenario in scenarios}
    mean, worst = statistics.mean(times.values()), max(times, key=times.__getitem__)
    print(f"one JSON load and hash: {whole * 1000:.0f} ms")
    print(f"mean of {len(times)} tasks: {mean * 1000:.1f} ms, {mean / whole:.1%} (target: under {TARGET:.0%})")
    print(f"worst, {worst}: {times[worst] * 1000:.1f} ms, {times[worst] / whole:.1%}")
    return int(mean / whole >= TARGET)


if __name__ == "__main__":
    raise SystemExit(main())
