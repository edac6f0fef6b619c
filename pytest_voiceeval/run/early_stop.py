"""Stopping a run once its verdict is known, and the order of calls that gets there soonest."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Sequence

from pytest_voiceeval.gate.decide import Gate
from pytest_voiceeval.gate.figures import Figures
from pytest_voiceeval.record.result import TrialResult
from pytest_voiceeval.record.roster import Roster

# A look takes time in proportion to the run, so a large run gets fewer than one a call.
_LOOKS_TIMES_CALLS, _MIN_LOOKS = 25_000, 40


class EarlyStop:
    """Keeps the tests that are under way, and what the last look at the results found.

    Args:
        figures: Gives those of the results so far.
        reorder: Is given the tests that are owed, in the order in which to run them.
    """

    def __init__(self, gate: Gate, figures: Callable[[], Figures], reorder: Callable[[list[str]], None]) -> None:
        self.under_way: set[str] = set()
        self._gate, self._figures, self._reorder = gate, figures, reorder
        self._next_look, self._is_settled = 0, False

    @property
    def must_wait(self) -> bool:
        """Whether the verdict looks known, and a call under way may yet unsettle it.

        Failures may end sooner than passes, or later, so a run stops only on all the calls that it has begun.
        """
        return self._is_settled and bool(self.under_way)

    def look(self, roster: Roster, results: Sequence[TrialResult]) -> None:
        """Mark the roster as stopped if the verdict is known."""
        if self.must_wait or (len(results) < self._next_look and not self._is_settled):
            return
        calls, figures = len(roster.calls), self._figures()
        self._next_look = len(results) + max(1, calls // max(_MIN_LOOKS, _LOOKS_TIMES_CALLS // calls))
        self._is_settled = self._gate.settled(figures)
        if self._is_settled and not self.under_way and figures.total("not_run"):
            roster.stopped_early = True
            roster.stopped = (
                f"the verdict {'was known' if roster.sequential else 'on the minimum could no longer change'}"
            )
        elif roster.sequential:
            self._reorder(_owed(roster, results, self._gate.order(figures)))


def _owed(roster: Roster, results: Sequence[TrialResult], keys: list[str]) -> list[str]:
    """A test for each of the keys: that scenario's lowest trial that is still owed."""
    missing, tests = set(map(id, roster.missing(results))), defaultdict(list)
    for node, call in sorted(roster.calls.items(), key=lambda item: -item[1].trial):
        if id(call) in missing:
            tests[call.key].append(node)
    return [tests[key].pop() for key in keys]
