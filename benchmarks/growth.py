"""Times each command and each route at a usual size, and at ten times that.

    python benchmarks/growth.py [WORD...] [--keep FOLDER]

A figure is the CPU time of the whole command, with its start. None may take over 13 times as long at the larger size.
With words, only the rows whose names have one of them are run.
"""

import argparse
import math
import os
import resource
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from growth_project import write_backend, write_log, write_project

MARK = 13
RUN = "pytest -q --voice-text --voice-out=run"
MAIN, SHARD = (
    "pytest -q --voice-text --count=3 --voice-out=main",
    "pytest -q --voice-text --voice-shard={0}/2 --voice-out={0}",
)


class Row(NamedTuple):
    """`write` is given the size as `grows`. Only the last of the commands is timed, and it must exit with `status`."""

    name: str
    write: Callable[..., None]
    grows: str
    usual: int
    commands: list[str]
    status: int = 0


def on_the_backend(sql: str) -> list[str]:
    return [f"env DEPOT_SQL={shlex.quote(sql)} {RUN} --agent=own"]


SUITE, LONG = (write_project, "scenarios", 50), (write_project, "holds", 20)
ROWS = [
    Row("pytest in text", *SUITE, [RUN]),
    Row("pytest in text", *LONG, [RUN]),
    Row("pytest in text", write_project, "rows", 500, [RUN]),
    Row("pytest with a baseline", *SUITE, [MAIN, f"{RUN} --count=3 --voice-baseline=main"]),
    Row("pytest with an early stop", *SUITE, [MAIN, f"{RUN} --count=3 --voice-baseline=main --voice-early-stop"]),
    Row("pytest spoken, warm cache", write_project, "scenarios", 5, ["pytest -q --voice-out=run"] * 2),
    Row("pytest spoken, warm cache", write_project, "holds", 4, ["pytest -q --voice-out=run"] * 2),
    Row("a backend", write_backend, "scenarios", 20, on_the_backend("SELECT 1")),
    Row("a backend, all rows changed", write_backend, "rows", 1000, on_the_backend("UPDATE scans SET place = ''"), 1),
    Row(
        "a backend, all keys changed",
        write_backend,
        "rows",
        1000,
        on_the_backend("UPDATE scans SET step = -1 - step"),
        1,
    ),
    Row("check", *SUITE, ["voiceeval check scenarios"]),
    Row("check", *LONG, ["voiceeval check scenarios"]),
    Row("pin", *SUITE, ["voiceeval pin scenarios"]),
    Row("pin --from", *SUITE, [MAIN, "voiceeval pin scenarios --from main"]),
    Row("rescore", *SUITE, [RUN, "voiceeval rescore run"]),
    Row("rescore", *LONG, [RUN, "voiceeval rescore run"]),
    Row("report", *SUITE, [RUN, "voiceeval report run"]),
    Row("report", *LONG, [RUN, "voiceeval report run"]),
    Row("compare", *SUITE, [MAIN, RUN, "voiceeval compare main run"]),
    Row("merge", *SUITE, [SHARD.format(1), SHARD.format(2), "voiceeval merge 1 2 --out whole"]),
    Row("mutate", write_project, "scenarios", 10, ["voiceeval mutate scenarios"]),
    Row("mutate", write_project, "holds", 2, ["voiceeval mutate scenarios"]),
    Row("draft", write_log, "holds", 3, ["voiceeval draft call.json --out drafts"]),
]


def seconds(row: Row, size: int, folder: Path, limit: float) -> float:
    row.write(folder, **{row.grows: size})
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    for command in row.commands:
        before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        try:
            words = shlex.split(command)
            done = subprocess.run(words, cwd=folder, env=environment, capture_output=True, text=True, timeout=limit)
        except subprocess.TimeoutExpired:
            return math.inf
    if done.returncode != row.status:
        raise SystemExit(f"{command} exited with {done.returncode}:\n{done.stdout[-3000:]}{done.stderr[-3000:]}")
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*")
    parser.add_argument("--keep", type=Path, help="a new folder in which to leave the projects, to profile them")
    parser.add_argument("--limit", type=float, default=600, help="seconds after which a command is given up")
    args, worst = parser.parse_args(), 0.0
    print("| | grows | CPU s | ten times | ratio |\n|---|---|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as temporary:
        for number, row in enumerate(ROWS):
            if not args.words or any(word in f"{row.name} {row.grows}" for word in args.words):
                folder = (args.keep or Path(temporary)) / str(number)
                small, large = (
                    seconds(row, size, folder / str(size), args.limit) for size in (row.usual, row.usual * 10)
                )
                print(
                    f"| {row.name} | {row.usual} {row.grows} | {small:.1f} | {large:.1f} | {large / small:.1f} |",
                    flush=True,
                )
                worst = max(worst, large / small)
    return int(worst > MARK)


if __name__ == "__main__":
    raise SystemExit(main())
