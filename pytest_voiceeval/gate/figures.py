"""What the gate reads of a `summary.json`. Only `format_version`, `k` and each scenario's counts must be there."""

from __future__ import annotations

from pathlib import Path
from typing import Any, Literal, NamedTuple, Self

from pydantic import AwareDatetime, BaseModel, ConfigDict, Field, NonNegativeInt, PositiveInt, model_validator

from pytest_voiceeval.errors import InputError
from pytest_voiceeval.record.expectation import Expectation, expectation_of
from pytest_voiceeval.record.store import load_record, read_model, trial_folder
from pytest_voiceeval.stats import Sample

Verdict = Literal["passed", "failed", "inconclusive"]


class Conclusion(NamedTuple):
    """A sentence, and what it makes of the run. One that only informs has `passed`."""

    verdict: Verdict
    text: str


class Counts(BaseModel):
    """How many trials there were of each outcome."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    trials: NonNegativeInt
    """Scored ones: errors are counted apart."""
    passes: NonNegativeInt
    errors: NonNegativeInt = 0

    @model_validator(mode="after")
    def _possible(self) -> Self:
        if self.passes > self.trials:
            raise ValueError("there are more passes than trials")
        return self


class Tally(Counts):
    """One scenario."""

    not_run: NonNegativeInt = 0
    outcomes: str = ""
    """In a sequential run, by trial number: `p` passed, `f` failed, `?` owed, and `-` for an error or no trial."""
    min_pass: float | None = None
    confirmations: Counts = Counts(trials=0, passes=0)
    digest: str | None = None
    """Its version: a digest of the scenario and every file that it names."""
    content: str | None = None
    """A digest of the scenario alone, without its name."""
    former_name: str | None = None
    """In a baseline that follows a rename: the name that these trials ran under."""
    xfail: bool = False
    expected: list[Expectation] = Field(default_factory=list)
    """What its trials expected: one outcome, unless the tools are erratic."""
    reference_error: str | None = None
    scores: dict[str, float] = Field(default_factory=dict)
    spreads: dict[str, float] = Field(default_factory=dict)
    sizes: dict[str, PositiveInt] = Field(default_factory=dict)

    def sample(self, name: str) -> Sample:
        return Sample(self.sizes.get(name, self.trials), self.scores[name], self.spreads.get(name, 0))

    def in_first(self, rounds: int) -> tuple[int, int]:
        """The scored trials and the passes among its first trials."""
        passes = self.outcomes.count("p", 0, rounds)
        return passes + self.outcomes.count("f", 0, rounds), passes

    def finished_rounds(self, k: int) -> int:
        return self.outcomes.index("?") if "?" in self.outcomes else k

    def if_the_rest(self, *, passed: bool) -> Tally:
        """As it would be had the calls that were not run all passed, or all failed."""
        if not self.not_run:
            return self
        passes = self.passes + self.not_run * passed
        return self.model_copy(update={"trials": self.trials + self.not_run, "passes": passes, "not_run": 0})


class Figures(BaseModel):
    """One run, or several that were pooled."""

    format_version: int = Field(ge=1)
    k: int = Field(ge=1)
    started: AwareDatetime | None = None
    sequential: bool = False
    """Whether it was to stop as soon as its verdict against a baseline was known."""
    stopped_early: bool = False
    scenarios: dict[str, Tally]
    agent: list[str] | str = []
    caller: list[str] | str = []
    judge: list[str] | str = []
    settings: dict[str, Any] = {}

    def names(self, role: str) -> list[str]:
        """Who played `agent`, `caller` or `judge`."""
        names: list[str] | str = getattr(self, role)
        return sorted(names) if isinstance(names, list) else [names]

    def total(self, field: Literal["trials", "passes", "errors", "not_run"]) -> int:
        return sum(getattr(tally, field) for tally in self.scenarios.values())

    def if_the_rest(self, *, passed: bool) -> Figures:
        scenarios = {key: tally.if_the_rest(passed=passed) for key, tally in self.scenarios.items()}
        return self.model_copy(update={"scenarios": scenarios})

    def following_renames(self, run: Figures) -> Figures:
        """This baseline, with its trials also under each name that a later run has for the same scenario.

        Whether the old name is still there does not matter, since a shard could not tell. `xfail` cuts the tie.
        """
        added = {key: new for key, new in run.scenarios.items() if key not in self.scenarios and not new.xfail}
        if not added:
            return self
        most_passes_last = sorted(self.scenarios.items(), key=lambda item: item[1].passes)
        names = {old.content: key for key, old in most_passes_last if old.content and old.trials}
        renamed = {
            key: self.scenarios[names[new.content]].model_copy(update={"former_name": names[new.content]})
            for key, new in added.items()
            if new.content in names
        }
        return self.model_copy(update={"scenarios": self.scenarios | renamed})


def summary_file(path: Path) -> Path:
    """From a run's folder, or the file itself."""
    return path / "summary.json" if path.is_dir() else path


def load_figures(path: Path) -> Figures:
    """From a run's folder or its `summary.json`."""
    file = summary_file(path)
    if not file.is_file():
        raise InputError(file, None, "there is no such file", "name a finished run's folder, or its summary.json")
    figures = read_model(file, Figures)
    for key, tally in figures.scenarios.items():
        tally.expected[:] = [found if found.basis else _migrated(found, file.parent, key) for found in tally.expected]
    return figures


def _migrated(stored: Expectation, run: Path, key: str) -> Expectation:
    """An expectation that was stored with no basis, made again from the run's records if they are there."""
    for file in sorted(trial_folder(run, key, 1).parent.glob("*/record.json")):
        found = expectation_of(load_record(file.parent))
        if found and (found.source, found.digest) == (stored.source, stored.digest):
            return found
    return stored
