"""What a gate is made of: a `Check`, and the `Problem`s that it finds."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from pytest_voiceeval.record.model import Record
from pytest_voiceeval.record.result import Failure


@dataclass(frozen=True)
class Problem:
    """One line of a failure's message."""

    text: str
    at: int | None = None
    """The moment of the call at which it shows, if there is one."""
    entry: int | None = None
    """For a gate that is a list in the scenario: the index of the entry that is not met."""


@dataclass(frozen=True)
class Check:
    """One gate on a trial."""

    name: str
    find: Callable[[Record], Iterable[Problem]]
    why_skipped: Callable[[Record], str | None] = lambda record: None
    """For a gate that is on by default: the reason, if it has nothing to look at in a call."""
    key: str | None = None
    """Its key under `expect`, if that is not its name."""

    def run(self, record: Record) -> Failure | None:
        problems = [] if self.why_skipped(record) else list(self.find(record))
        if not problems:
            return None
        entry = () if problems[0].entry is None else (problems[0].entry,)
        return Failure(
            gate=self.name,
            problems=[problem.text for problem in problems],
            line=record.line("expect", self.key or self.name, *entry),
            at=next((problem.at for problem in problems if problem.at is not None), None),
        )
