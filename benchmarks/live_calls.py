"""How many live calls one machine holds: real `pytest -n N` against a Twilio-style agent in a process of its own.

    python benchmarks/live_calls.py [-n 40]                  the agent repeats its clips, and the cache is warm
    python benchmarks/live_calls.py --new-wording [-n 16]    no clip has been heard before; searches from N

docs/performance.md gives the method. Exits with 1 if a target is missed.
"""

import argparse
import asyncio
import json
import math
import shutil
import statistics
import sys
import tempfile
import time
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from benchmarks import live_project
from benchmarks.watching import MB, new_cache, show, watch
from pytest_voiceeval.audio.units import RATE
from pytest_voiceeval.metrics.base import Missing
from pytest_voiceeval.metrics.exchanges import exchanges
from pytest_voiceeval.metrics.untimed import timed
from pytest_voiceeval.providers.local import client
from pytest_voiceeval.record.store import load_record, load_results, trial_folder
from tests.support.twilio_agent import Behaviour, Turn, TwilioProcess

# Seconds from the end of the agent's turn to the caller's answer, of which one is the pause that ends a turn. Agents
# commonly ask "are you there?" after five.
USUAL_ANSWER, SLOWEST_ANSWER = 3, 5
# Enough for the caller to speak at each of its speeds.
WARM_UP_CALLS = 6
# Each try takes a minute and a half.
STEP, STEPS = 4, 2
SCRIPT = [live_project.OPENING, *(answer for _, _, answer in live_project.QUESTIONS)]


def percentile(values, percent):
    """By nearest rank. With no values it is NaN, which meets no target."""
    return sorted(values)[math.ceil(len(values) * percent / 100) - 1] if values else math.nan


@dataclass
class Calls:
    """What the records say, held against what the agent saw."""

    planned: int
    verdicts: Counter = field(default_factory=Counter)
    seconds: float = 0
    as_scripted: int = 0
    """Calls that passed, and in which the caller gave each question its answer."""
    turns: int = 0
    timed: int = 0
    unmatched: int = 0
    """Calls in which we and the agent count different numbers of turns, so that they cannot be paired."""
    errors_ms: list = field(default_factory=list)
    answers: list = field(default_factory=list)
    slips_ms: list = field(default_factory=list)

    def add_latencies(self, record, true_seconds):
        gaps = [(e.asked, e.asked + e.latency) for e in exchanges(record) if e.latency is not None]
        self.turns += len(true_seconds)
        if len(gaps) != len(true_seconds):
            self.unmatched += 1
            return
        with suppress(Missing):
            kept = timed(record, list(zip(gaps, true_seconds, strict=True)), lambda pair: [pair[0]]).items
            self.timed += len(kept)
            self.errors_ms += [1000 * ((end - start) / RATE - true) for (start, end), true in kept]

    @property
    def error_ms(self):
        return percentile([abs(error) for error in self.errors_ms], 95)

    @property
    def hold(self):
        prompt = percentile(self.answers, 95) <= USUAL_ANSWER and max(self.answers) <= SLOWEST_ANSWER
        return prompt and self.as_scripted == self.planned and self.timed >= 0.98 * self.turns and not self.unmatched


def read_calls(out, planned, seen):
    calls = Calls(planned)
    for result in load_results(out):
        calls.verdicts[result.verdict.outcome] += 1
        folder = trial_folder(out, result.key, result.trial)
        if not (folder / "record.json").exists():
            continue
        record = load_record(folder)
        said = [utterance.text for utterance in record.utterances if utterance.party == "caller"]
        calls.as_scripted += result.verdict.outcome == "passed" and said == SCRIPT
        calls.seconds += record.duration / RATE
        calls.slips_ms.append(record.slip_ms)
        calls.add_latencies(record, seen[result.key].delays if result.key in seen else [])
        ends = [span.end for span in record.spans if span.party == "agent"]
        for exchange in exchanges(record):
            calls.answers.append((exchange.start - max((e for e in ends if e <= exchange.start), default=0)) / RATE)
    return calls


def run_suite(folder, cache, workers, scripts):
    """Returns the calls, the processes, and how many speech results were not in the cache."""
    known = len(list(cache.glob("results/*/*")))
    every_clip = [Turn(clip) for clip in sorted({clip for script in scripts for clip in script})]  # It loads these now.
    with TwilioProcess(Behaviour(turns=every_clip)) as server:
        live_project.write_project(folder, server, scripts)
        options = ["--voice-out=out", "--voice-attempts=1", "--voice-caller=scripted", "--voice-judge=offline"]
        command = [sys.executable, "-m", "pytest", "-q", f"-n{workers}", *options]
        watched = watch([command], folder, {"VOICEEVAL_CACHE": str(cache)}, every=1, limit=400)
    if not (folder / "out" / "summary.json").exists():
        raise SystemExit(watched.output)
    calls = read_calls(folder / "out", len(scripts), {call.label: call for call in server.calls})
    return calls, watched, len(list(cache.glob("results/*/*"))) - known


def report(folder, calls, watched, misses):
    """Prints a run's figures, and returns whether they meet the targets for memory, CPU and latency."""
    controller, *others = watched.processes.values()
    speech = sum(seen.cpu for seen in others if "local.server" in seen.command)
    workers = [seen for seen in others if "local.server" not in seen.command]
    pss, rss = max(seen.pss for seen in workers) / MB, max(seen.rss for seen in workers) / MB
    in_trials = sum(json.loads(path.read_text()) for path in (folder / "cpu").iterdir())
    share = (in_trials + controller.cpu) / calls.seconds
    verdicts = ", ".join(f"{count} {outcome}" for outcome, count in calls.verdicts.items())
    answers = "/".join(f"{percentile(calls.answers, percent):.1f}" for percent in (50, 95, 100))
    show(f"{calls.planned} calls of {calls.seconds / calls.planned:.0f} s, in {watched.wall:.0f} s", verdicts)
    show("passed, with every question heard and answered", f"{calls.as_scripted}", "all")
    show("peak PSS of controller, workers and speech server", f"{watched.pss / MB:.0f} MB", "under 3500 MB")
    show("largest worker, PSS (RSS)", f"{pss:.0f} MB ({rss:.0f} MB)")
    show("a call's share of a core, apart from speech models", f"{share:.2%}", "2%")
    show("  with the workers' start-up too", f"{(watched.cpu - speech) / calls.seconds:.2%}")
    show("speech server: CPU, and results not found in the cache", f"{speech:.0f} s, {misses}")
    show(f"latency error over {len(calls.errors_ms)} turns, 95th percentile", f"{calls.error_ms:.1f} ms", "10 ms")
    if errors := calls.errors_ms:
        show("  mean, and worst", f"{statistics.mean(errors):+.1f} ms, {max(errors, key=abs):+.1f} ms")
    show("turns timed (our worst slip)", f"{calls.timed} of {calls.turns} ({max(calls.slips_ms):.0f} ms)", "98%")
    show("calls whose turns could not be paired with the agent's", f"{calls.unmatched}", "0")
    show("caller's time to answer, median/95th/worst", f"{answers} s", f"-/{USUAL_ANSWER}/{SLOWEST_ANSWER} s")
    return watched.pss < 3500 * MB and share <= 0.02 and calls.error_ms <= 10


def prepare(work, calls):
    """Clips for this many differently worded calls, and a cache that has heard one other wording."""
    began = time.perf_counter()
    heard, *unheard = asyncio.run(live_project.make_clips(live_project.wordings(1 + calls), work / "clips"))
    client.release()
    cache = new_cache(work / "cache")
    run_suite(work / "warm-up", cache, WARM_UP_CALLS, [heard] * WARM_UP_CALLS)
    print(f"made the clips and warmed the cache in {time.perf_counter() - began:.0f} s", flush=True)
    return heard, unheard, cache


def same_wording(work, workers):
    script, _, cache = prepare(work, 0)
    print(f"{workers} calls at once, two for each worker, with a warm cache", flush=True)
    calls, *rest = run_suite(work / "run", cache, workers, [script] * 2 * workers)
    return report(work / "run", calls, *rest) and calls.hold


def new_wording(work, workers):
    """Steps up while the calls hold, or down until they do. Each step starts from the same cache."""
    _, scripts, cache = prepare(work, workers + STEP * (STEPS - 1))
    held = {}
    while len(held) < STEPS and workers > 0 and workers not in held:
        print(f"{workers} calls at once, in new wording", flush=True)
        folder, own = work / f"run-{workers}", shutil.copytree(cache, work / f"cache-{workers}")
        calls, *rest = run_suite(folder, own, workers, scripts[:workers])
        report(folder, calls, *rest)
        held[workers] = calls.hold
        workers += STEP if calls.hold else -STEP
    most = max((count for count, holds in held.items() if holds), default=None)
    print("in new wording")
    show(f"most calls that held, of {', '.join(map(str, held))}", str(most or "none"), "16")
    return most is not None and most >= 16


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("-n", type=int, choices=range(1, 61), metavar="N", help="calls at once, at most 60")
    parser.add_argument("--new-wording", action="store_true")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="a new folder in which to leave the runs")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        work = (args.keep or Path(scratch)).absolute()
        work.mkdir(exist_ok=True)
        sys.exit(not (new_wording(work, args.n or 16) if args.new_wording else same_wording(work, args.n or 40)))
