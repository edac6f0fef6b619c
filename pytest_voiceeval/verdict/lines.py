"""The gates that a line of the script has for the agent's answer to it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping

from pytest_voiceeval.record.model import Record
from pytest_voiceeval.record.result import Failure
from pytest_voiceeval.secrets import excerpt
from pytest_voiceeval.verdict import call_checks, flow, said
from pytest_voiceeval.verdict.base import Problem
from pytest_voiceeval.verdict.stretches import Stretch, answers_to_lines

Gate = Callable[[Record, Stretch], Iterable[Problem]]
PROHIBITIONS: dict[str, Gate] = {"never": call_checks.forbidden_calls, "never_says": said.wrongly_said}
GATES: dict[str, Gate] = {
    "calls": call_checks.required_calls,
    "says": said.unsaid,
    **PROHIBITIONS,
    "handoffs": flow.wrong_handoffs,
    "within": flow.late_answer,
}


def line_failures(record: Record, gates: Mapping[str, Gate]) -> Iterator[Failure]:
    """With all the gates, a line that was never said fails too, since they had nothing to look at."""
    for stretch in answers_to_lines(record):
        line = f'"{excerpt(stretch.line, 60)}"'
        if stretch.asked is None and gates is GATES:
            problem = f"the call ended before {line}, so its gates could not hold"
            yield Failure(gate="lines", problems=[problem], line=record.line(*stretch.address))
        for name, find in gates.items() if stretch.asked is not None else ():
            if problems := list(find(record, stretch)):
                yield Failure(
                    gate=name,
                    problems=[f"in answer to {line}: {problem.text}" for problem in problems],
                    line=record.line(*stretch.address, name),
                    at=next((problem.at for problem in problems if problem.at is not None), stretch.start),
                )
