"""Running a command, and watching the CPU time and memory of every process that it starts. PSS needs Linux."""

import os
import shutil
import subprocess
import time
from contextlib import suppress
from dataclasses import dataclass, field

import psutil

from pytest_voiceeval.files import cache_dir

MB = 1e6


@dataclass
class Seen:
    """One process: its CPU seconds, and its memory in bytes at its peak."""

    command: str
    cpu: float = 0
    pss: int = 0
    rss: int = 0


@dataclass
class Watched:
    processes: dict = field(default_factory=dict)
    pss: int = 0
    """The peak of the sum over all the processes."""
    wall: float = 0
    status: int = 0
    output: str = ""

    @property
    def cpu(self):
        return sum(seen.cpu for seen in self.processes.values())

    def look(self, family, memory):
        total = 0
        for process in family:
            with suppress(psutil.Error):
                seen = self.processes.setdefault(process.pid, Seen(""))
                seen.cpu = max(seen.cpu, sum(process.cpu_times()[:2]))
                if memory:
                    info = process.memory_full_info()
                    seen.command = " ".join(process.cmdline()) or seen.command
                    seen.pss, seen.rss = max(seen.pss, info.pss), max(seen.rss, info.rss)
                    total += info.pss
        self.pss = max(self.pss, total)


def watch(commands, folder, env, *, every, limit):
    """Run the commands at once. CPU time is read `every` so many seconds, and memory a fifth as often.

    Whatever still runs after `limit` seconds is killed.
    """
    watched, began, log = Watched(), time.perf_counter(), folder / "output.txt"
    with log.open("w") as file:
        options = {"cwd": folder, "env": os.environ | env, "stdout": file, "stderr": subprocess.STDOUT}
        family = running = [psutil.Popen(command, **options) for command in commands]
        try:
            for turn in range(round(limit / every)):
                if turn % 5 == 0:
                    with suppress(psutil.Error):
                        family = {*family, *(child for root in running for child in root.children(recursive=True))}
                watched.look(family, memory=turn % 5 == 0)  # Before `poll`, which would reap a last reading.
                statuses = [root.poll() for root in running]
                watched.status = watched.status or next(filter(None, statuses), 0)
                if not (running := [root for root in running if root.returncode is None]):
                    break
                time.sleep(every)
            watched.wall = time.perf_counter() - began
        finally:
            for process in family if running else ():
                with suppress(psutil.Error):
                    process.kill()
    watched.output = log.read_text()
    if running:
        raise SystemExit(f"{watched.output}\nstill running after {limit} s")
    return watched


def new_cache(folder):
    """A speech cache with the models that are installed, and no results."""
    shutil.copytree(cache_dir() / "models", folder / "models")
    return folder


def show(what, figure, target=""):
    print(f"  {what:<58} {figure:<24} {target and 'target: ' + target}".rstrip(), flush=True)
