"""What a judge finds, and how findings become a score.

Both kinds of judge only report findings. The rating follows from those here, so that it means the same for each and
every lost point has evidence: 3 is clean, 2 has minor faults and 1 a major one. A score is the rating scaled to 0..1.
"""

from __future__ import annotations

from dataclasses import dataclass
from statistics import fmean
from typing import Any

from pytest_voiceeval.metrics.base import Missing
from pytest_voiceeval.record.model import Record, ToolCall
from pytest_voiceeval.record.result import Score
from pytest_voiceeval.record.turns import Turn, turns
from pytest_voiceeval.secrets import excerpt


@dataclass(frozen=True)
class Finding:
    """One fault, at the turn or tool call that shows it."""

    kind: str
    text: str
    where: Turn | ToolCall | None
    major: bool = False
    unless_prompted: bool = False
    """It is no fault if the agent's instructions have it."""

    def evidence(self) -> dict[str, Any]:
        return {
            "text": self.text,
            "kind": self.kind,
            "severity": "major" if self.major else "minor",
            **place(self.where),
        }


def place(where: Turn | ToolCall | None) -> dict[str, int]:
    """The `turn` and `at` of a piece of evidence."""
    if isinstance(where, Turn):
        return {"turn": where.number, "at": where.start}
    return {"at": where.at} if where else {}


def quote(text: str) -> str:
    return f'"{excerpt(text, 100)}"'


def agent_turns(record: Record) -> list[Turn]:
    """The agent's turns that have words. A call without any cannot be rated, and must not be rated clean."""
    spoken = [turn for turn in turns(record, "agent") if turn.text.strip()]
    if not spoken:
        raise Missing("the record has no words of the agent's", by_agent=True)
    return spoken


def call_score(findings: list[Finding], method: str, *, minors_add_up: bool = False) -> Score:
    """One rating for the call. With `minors_add_up`, minor faults of three kinds are as bad as a major one."""
    rating = 1 if minors_add_up and len({finding.kind for finding in findings}) >= 3 else _rating(findings)
    return Score(score=(rating - 1) / 2, details=_details(findings, method, rating=rating))


def turn_score(rated: list[Turn], findings: list[Finding], method: str, *, binary: bool = False) -> Score:
    """The mean of a rating for each turn: 1 to 3, or with `binary` 0 for any finding and else 1."""
    rows = []
    for turn in rated:
        own = [finding for finding in findings if finding.where == turn]
        rows.append({**place(turn), "rating": int(not own) if binary else _rating(own)})
    mean = fmean(row["rating"] for row in rows)
    details = _details(findings, method, rating=round(mean, 3), turns=rows)
    return Score(score=round(mean if binary else (mean - 1) / 2, 3), details=details)


def _rating(findings: list[Finding]) -> int:
    return 1 if any(finding.major for finding in findings) else 2 if findings else 3


def _details(findings: list[Finding], method: str, **rest: Any) -> dict[str, Any]:
    ordered = sorted(findings, key=lambda finding: (not finding.major, place(finding.where).get("at", 0)))
    return {"method": method, **rest, "evidence": [finding.evidence() for finding in ordered]}
