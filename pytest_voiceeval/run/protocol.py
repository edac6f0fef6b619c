"""What a worker asks the controller about the tests that place calls, and the answers that it can get."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Protocol

from pytest_voiceeval.record.result import TrialResult
from pytest_voiceeval.record.roster import Roster
from pytest_voiceeval.record.store import Files


@dataclass(frozen=True)
class Duties:
    """What a worker must do besides placing calls. A plain run asks for nothing, and costs no round trip."""

    ask_first: bool = False
    """Ask `before_trial` before each test."""
    tolerate: bool = False
    """Leave failed trials to the gate."""
    confirm: bool = False
    """Ask `after_trial` after each test."""
    capped: bool = False
    """Refuse a hosted service that has no price."""
    auto_caller: str | None = None
    auto_judge: str | None = None
    """What `auto` stands for, where the baseline decides that."""


@dataclass(frozen=True)
class Place:
    """Run the test. In a resumed run, `previous_attempt` is the last one that ended in an error."""

    previous_attempt: TrialResult | None


@dataclass(frozen=True)
class Reuse:
    """Report these results, which a resumed run already has, in the order in which the test placed them."""

    results: list[TrialResult]
    xfail: bool = False
    """pytest expected the test to fail then, for a reason other than a tag, which may have been removed since."""


@dataclass(frozen=True)
class Skip:
    """Place no call, because the run has stopped."""

    reason: str


@dataclass(frozen=True)
class Wait:
    """Ask again after a while: the run may stop, once the calls under way have ended."""

    seconds: float = 0.05


Order = Place | Reuse | Skip | Wait


class Coordination(Protocol):
    """The controller as a worker sees it. `node` is a test's node id."""

    def enrol(self, roster: Roster) -> Duties:
        """Announce the collected calls. Every worker announces the same ones."""

    def note_inputs(self, inputs: dict[str, str]) -> None:
        """Tell the digests of the project's files that this worker has newly read."""

    def before_trial(self, node: str) -> Order:
        """Say what to do with a test."""

    def after_trial(self, node: str, trials: list[Files]) -> int | None:
        """Return the trial number of a further call to confirm a break, if one is wanted.

        A further call has no report to travel in, so its files are the `trials` of the next question.
        """
