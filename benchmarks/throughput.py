"""Seconds of call for each CPU second, on the fast clock, with a cold speech cache and then a warm one.

    python benchmarks/throughput.py [PYTEST ARGUMENTS]

By default it runs the smoke scenarios, three trials each, against the baseline. The CPU time is all of it: pytest's
start, the calls, the speech server with its loading of the models, the scores, the recordings and the report.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil

from pytest_voiceeval.files import cache_dir

ROOT = Path(__file__).parents[1]


def measure(args, cache, out):
    """Audio seconds, CPU seconds and wall seconds of one run."""
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", f"--voice-out={out}", *args]
    began, spent = time.perf_counter(), {}
    run = psutil.Popen(command, cwd=ROOT, env=os.environ | {"VOICEEVAL_CACHE": str(cache)}, stdout=subprocess.DEVNULL)
    while run.poll() is None:
        with suppress(psutil.Error):
            for process in (run, *run.children(recursive=True)):
                spent[process.pid] = sum(process.cpu_times()[:2])
        time.sleep(0.05)
    wall = time.perf_counter() - began
    return json.loads((out / "summary.json").read_text())["audio_seconds"], sum(spent.values()), wall


def main():
    args = sys.argv[1:] or ["scenarios", "-m", "smoke", "--count=3"]
    with tempfile.TemporaryDirectory() as folder:
        cache = Path(folder, "cache")
        shutil.copytree(cache_dir() / "models", cache / "models")  # Run once before, so that the models are there.
        for name, target in (("cold", 4), ("warm", 40)):
            audio, cpu, wall = measure(args, cache, Path(folder, name))
            print(f"{name}: {audio:.0f} s of call in {cpu:.1f} CPU s ({wall:.0f} s of wall): {audio / cpu:.1f} to one")
            print(f"  target: at least {target}", flush=True)


if __name__ == "__main__":
    main()
