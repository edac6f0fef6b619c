"""Reading a baseline, and refusing one that a run must not be held to."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from pytest_voiceeval.errors import InputError
from pytest_voiceeval.gate.figures import Figures, load_figures, summary_file
from pytest_voiceeval.gate.pooling import pool


def load_baseline(paths: Sequence[Path]) -> Figures:
    """Pool the runs. Raises `InputError` for one that never passed, which would hide the others' passes too."""
    runs = []
    for index, path in enumerate(paths):
        runs.append(run := load_figures(path))
        if _same_run(path, paths[:index]) or (run.started and run in runs[:-1]):
            raise InputError(path, None, "this baseline is given twice", "name it once")
        if run.stopped_early or (run.sequential and run.total("not_run")):
            problem = "this run stopped early, and its results chose which calls it placed, so it is no fair baseline"
            raise InputError(
                path, None, problem, "run main without --voice-early-stop, or finish it with --voice-resume"
            )
        if not run.total("trials"):
            raise InputError(path, None, "the baseline has no scored trials", "name a run whose calls were placed")
        if not run.total("passes"):
            agent = f" by {', '.join(run.names('agent'))}" if run.agent else ""
            problem = f"the baseline could show no regression: 0 of its {run.total('trials')} trials{agent} passed"
            raise InputError(path, None, problem, "name a run of your own agent in which scenarios pass")
    return pool(runs)


def refuse_to_replace(baselines: Sequence[str], out: Path, option: str) -> None:
    """Raise `InputError` if a run that is written to `out` would be its own baseline the next time."""
    if _same_run(out, baselines):
        problem = "this run would replace its own baseline, and then pass against itself"
        raise InputError(out, None, problem, f"give {option} another folder, or copy the baseline elsewhere")


def refuse_as_its_own(baselines: Sequence[str], runs: Sequence[Path]) -> None:
    """Raise `InputError` if one of the stored runs under test is among the baselines."""
    for run in runs:
        if _same_run(run, baselines):
            problem = "this run is its own baseline, which could show no regression"
            raise InputError(run, None, problem, "name only runs of main as the baseline")


def _same_run(run: Path, others: Sequence[Path | str]) -> bool:
    """Whether one of the paths leads to the run's summary, by any spelling or link."""
    own, *files = (summary_file(Path(path).resolve()) for path in (run, *others))
    return own.exists() and any(file.exists() and file.samefile(own) for file in files)
