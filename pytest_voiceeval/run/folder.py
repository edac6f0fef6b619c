"""A run's folder: locking it, getting it ready, and writing to it while the run goes on."""

from __future__ import annotations

import os
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from pytest_voiceeval.config import Settings
from pytest_voiceeval.errors import InputError, SetupError
from pytest_voiceeval.files import write_atomically
from pytest_voiceeval.gate.decide import GATE, Gate
from pytest_voiceeval.record.result import TrialResult
from pytest_voiceeval.record.roster import ROSTER, Roster
from pytest_voiceeval.record.store import Files, read_json, save_files, trial_folder, write_json
from pytest_voiceeval.reports.write import summarize_run
from pytest_voiceeval.run.config_file import run_config

_OURS = (
    *("config.json", "summary.json", "summary.md", "results.csv", ROSTER, "gate.json"),
    *("report.html", "report_data", "records", "agent.log", "agent-logs"),
)
_LOCK = ".voiceeval.lock"
# What a run's folder gains later.
_ADDED = ("earlier", "diagnosis", _LOCK)
_IGNORE_HEAD = "# Written by pytest-voiceeval: a run holds rows, transcripts and audio."


class RunFolder:
    """The folder of the run in progress. It is created only when there is something to keep.

    Keeps the roster and the gate until then, and the time at which the run started.
    """

    def __init__(self, path: Path, settings: Settings) -> None:
        self.path = path
        self.roster = Roster()
        self.gate: Gate | None = None
        self.created = False
        self._settings = settings
        self._started = time.perf_counter()
        self._held: ExitStack | None = None

    def claim(self) -> None:
        """Lock the folder for this run. Raises `VoiceEvalError` if the run cannot or must not write there."""
        if self._held:
            return
        nearest = next(path for path in (self.path, *self.path.parents) if os.access(path, os.F_OK))
        if not nearest.is_dir() or not os.access(nearest, os.W_OK):
            raise SetupError(f"cannot write a run to {nearest}: name another folder with --voice-out")
        with ExitStack() as stack:
            stack.enter_context(hold(self.path))
            check_ours(self.path)
            self._held = stack.pop_all()

    def release(self) -> None:
        if self._held:
            self._held.close()

    def create(self) -> None:
        if not self.created:
            self.claim()
            start_run(self.path, self._settings)
            self._save_plan()

    def reopen(self) -> None:
        """Add to the run that the folder already holds, under this run's gate."""
        (self.path / GATE).unlink(missing_ok=True)
        self._save_plan()
        if (self.path / "summary.json").exists():
            self._started -= read_json(self.path / "summary.json").get("wall_seconds", 0)

    def save_trial(self, result: TrialResult, files: Files) -> None:
        self.create()
        save_files(trial_folder(self.path, result.key, result.trial), files)

    def summarize(self, results: Sequence[TrialResult]) -> dict[str, Any]:
        self.create()
        self.roster.save(self.path)
        return summarize_run(self.path, results, time.perf_counter() - self._started)

    def _save_plan(self) -> None:
        self.roster.save(self.path)
        self.created = True
        if self.gate:
            self.gate.save(self.path)


@contextmanager
def hold(run: Path) -> Iterator[None]:
    """Keep other processes from writing to a run's folder. One that was made only for this is removed afterwards."""
    made = [folder for folder in (run, *run.parents) if not folder.exists()]
    run.mkdir(parents=True, exist_ok=True)
    lock = FileLock(run / _LOCK)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        raise InputError(run, None, "another run is writing here", "wait for it, or name another folder") from None
    try:
        yield
    finally:
        with suppress(OSError):
            (run / _LOCK).unlink()
        lock.release()
        for folder in made:
            with suppress(OSError):
                folder.rmdir()


def check_ours(run: Path) -> None:
    """Refuse a folder in which a run would replace somebody else's file."""
    taken = [name for name in _OURS if (run / name).exists()]
    if taken and not _holds_run(run):
        problem = f"a run would replace {taken[0]} here, which no run wrote"
        raise InputError(run, None, problem, "name a new or empty folder for the run")


def start_run(run: Path, settings: Settings) -> None:
    set_aside(run)
    write_json(run / "config.json", run_config(settings))


def set_aside(run: Path) -> None:
    """Get the folder ready for a run. One that was in it goes to `earlier/`, and is neither lost nor mixed in."""
    check_ours(run)
    if _holds_run(run):
        aside = run / "earlier" / f"{time.strftime('%Y%m%d-%H%M%S')}-{time.time_ns() % 1000:03}"
        aside.mkdir(parents=True)
        for name in reversed(_OURS):  # The configuration goes last, since it marks the rest as ours.
            if (run / name).exists():
                (run / name).rename(aside / name)
        write_atomically(aside / ".gitignore", f"{_IGNORE_HEAD}\n*\n")
    _keep_out_of_git(run)


def _keep_out_of_git(run: Path) -> None:
    """Have git ignore the files of the run that is about to be written, and no others."""
    run.mkdir(parents=True, exist_ok=True)
    theirs = {path.name for path in run.iterdir()} - {_LOCK}
    theirs -= set(_ADDED) if any(map(_holds_run, run.glob("earlier/*"))) else set()
    file = run / ".gitignore"
    if not file.exists():
        names = [f"/{name}" for name in (*_OURS, *_ADDED) if name not in theirs] if theirs else ["*"]
        write_atomically(file, "\n".join([_IGNORE_HEAD, *names, ""]))
    elif _IGNORE_HEAD.encode() not in file.read_bytes():
        for name in ("records", "report_data"):  # Theirs stays as it is, so only whole folders can be kept out.
            write_atomically(run / name / ".gitignore", f"{_IGNORE_HEAD}\n*\n")


def _holds_run(run: Path) -> bool:
    try:
        return {"format_version", "version", "count", "agent"} <= read_json(run / "config.json").keys()
    except InputError:
        return False
