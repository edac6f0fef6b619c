"""`roster.json`: the calls that a run set out to place. It tells what was not run, and which runs belong together."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cached_property
from pathlib import Path

from pydantic import BaseModel

from pytest_voiceeval.record.identity import TrialId
from pytest_voiceeval.record.model import FORMAT_VERSION
from pytest_voiceeval.record.result import TrialResult
from pytest_voiceeval.record.store import read_model, write_json

ROSTER = "roster.json"


class Planned(BaseModel):
    """One test that places a call."""

    key: str
    preset: str | None = None
    trial: int
    digest: str
    """Of the scenario and the files that it names, or of a Python test's file and the one in its marker."""
    content: str | None = None
    """Of the scenario alone, without its name, and of the preset. It finds a renamed scenario in a baseline."""
    min_pass: float | None = None
    python: bool = False
    skipped: bool = False
    """The test ran and placed no call, so none is owed."""
    why_skipped: str | None = None
    lacking: bool = False
    """It was skipped for want of something, such as a judge, and not by the user's choice."""
    xfail: bool = False
    """pytest expected the test to fail."""

    @property
    def id(self) -> TrialId:
        return TrialId.from_key(self.key, self.preset, self.trial)


class Roster(BaseModel):
    """The tests of a run that place calls, and what must match before two runs are joined."""

    format_version: int = FORMAT_VERSION
    started: str | None = None
    """When the run began, in ISO 8601. It puts pooled runs in order."""
    shard: tuple[int, int] | None = None
    suite: str = ""
    """A digest of all that was selected, before a shard took its part."""
    parties: dict[str, str] = {}
    """What the caller and the judge turned out to be, since `auto` depends on the environment."""
    stopped: str | None = None
    """Why calls were left out on purpose."""
    stopped_early: bool = False
    """The reason is that the verdict was known."""
    sequential: bool = False
    """It had a baseline, and was to stop early."""
    arguments: list[str] = []
    """pytest's arguments, from its root folder, that select the same calls under the same settings."""
    inputs: dict[str, str] = {}
    """A digest of each prompt file, profile and module of the project that the run read. Paths start at its root."""
    failed: list[str] | None = None
    """The node ids of the tests that failed the run; None in a run that did not keep them."""
    calls: dict[str, Planned] = {}
    """By pytest's node id."""
    other_shards: dict[str, Planned] = {}
    """The calls that were selected, and dealt to other shards. They are not stored."""

    def test_key(self, result: TrialResult) -> str:
        """The key of the test that placed a result. It differs from the result's for a Python test's later calls."""
        first = result.id.first_call().key
        return first if first in self._python_keys else result.key

    @cached_property
    def _python_keys(self) -> set[str]:
        return {call.key for call in self.calls.values() if call.python}

    def missing(self, results: Iterable[TrialResult]) -> list[Planned]:
        finished = {(result.key, result.trial) for result in results}
        return [call for call in self.calls.values() if not call.skipped and (call.key, call.trial) not in finished]

    def save(self, run: Path) -> None:
        write_json(run / ROSTER, self.model_dump(mode="json", exclude={"other_shards"}))


def load_roster(run: Path) -> Roster:
    """An empty one for a run that pytest did not place, such as an imported one."""
    return read_model(run / ROSTER, Roster) if (run / ROSTER).exists() else Roster()
