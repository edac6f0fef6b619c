"""A run's verdict in a few words, as the HTML and Markdown reports open with it."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

from pytest_voiceeval.errors import counted
from pytest_voiceeval.reports.terminal import ORACLE_NOTE

_OFFLINE_NOTE = "Judged scores come from the offline judge, which applies rules and asks no model."


class Headline(NamedTuple):
    """A run's verdict in a few words."""

    verdict: str
    """`passed`, `failed` or `inconclusive`."""
    title: str
    reasons: list[str]


def headline(summary: Mapping[str, Any]) -> Headline:
    if gate := summary.get("gate"):
        return Headline(gate["verdict"], f"Gate {gate['verdict']}", list(gate["lines"]))
    trials, passes = summary["trials"], summary["passes"]
    total = counted(trials, "trial")
    if passes < trials:
        return Headline("failed", f"{trials - passes} of {total} failed", [])
    if not trials:
        return Headline("inconclusive", "No trial was scored", [])
    if unscored := summary["errors"] + summary["not_run"]:
        return Headline("inconclusive", f"{total} passed, {unscored} not scored", [])
    return Headline("passed", f"{passes} of {total} passed", [])


def provenance(summary: Mapping[str, Any]) -> list[str]:
    """What a reader has to know before trusting the figures."""
    notes = []
    if "oracle" in summary["agent"]:
        notes.append(ORACLE_NOTE)
    if "offline" in summary["judge"]:
        notes.append(_OFFLINE_NOTE)
    return notes
