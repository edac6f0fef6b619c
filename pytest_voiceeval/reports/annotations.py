"""GitHub's workflow commands, which pin a message to a line of a file in a pull request."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from pytest_voiceeval.errors import printable
from pytest_voiceeval.record.result import TrialResult
from pytest_voiceeval.reports.failure import failure_message
from pytest_voiceeval.reports.terminal import gate_lines

# GitHub shows no more than this of a message.
_MAX_MESSAGE = 4_000
_IN_MESSAGE = {"%": "%25", "\r": "%0D", "\n": "%0A"}
_IN_PROPERTY = _IN_MESSAGE | {":": "%3A", ",": "%2C"}


class Annotation(NamedTuple):
    """A trial that did not pass, and where to say so."""

    result: TrialResult
    file: str
    """From the repository's root."""
    line: int
    tolerated: bool


def workflow_commands(
    findings: Iterable[Annotation], gate: Mapping[str, Any] | None, count: int, report: str
) -> Iterator[str]:
    """GitHub keeps a step's first ten errors and ten warnings, so the gate leads, and then what failed most often."""
    if gate and gate["verdict"] != "passed":
        yield _command("error", "\n".join(gate_lines(gate)), title=f"voiceeval: gate {gate['verdict']}")
    alike = defaultdict(list)
    for result, file, line, tolerated in sorted(findings, key=lambda found: (found.result.key, found.result.trial)):
        alike[result.key, result.verdict.outcome, file, line, tolerated].append(result)
    for (key, outcome, file, line, tolerated), results in sorted(alike.items(), key=lambda group: -len(group[1])):
        what = "failed" if outcome == "failed" else "ended in an error"
        title = f"{key}: {len(results)} of {count} trials {what}" + (" (tolerated)" if tolerated else "")
        message = failure_message(results[0], count, report)
        yield _command("warning" if tolerated else "error", message, file=file, line=str(line), title=title)


def _command(level: str, message: str, **properties: str) -> str:
    listed = ",".join(f"{name}={_escaped(value, _IN_PROPERTY)}" for name, value in properties.items())
    return f"::{level} {listed}::{_escaped(message, _IN_MESSAGE)}"


def _escaped(text: str, codes: dict[str, str]) -> str:
    return printable(text)[:_MAX_MESSAGE].translate(str.maketrans(codes))
