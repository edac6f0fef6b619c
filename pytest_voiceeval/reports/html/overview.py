"""What the page shows of a whole run: its summary, and the figures that only the page needs."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from pytest_voiceeval.record.result import TrialResult
from pytest_voiceeval.reports.failure import anchor
from pytest_voiceeval.reports.headline import headline, provenance
from pytest_voiceeval.reports.summary import group_figures, grouped, rates
from pytest_voiceeval.reports.terminal import caveats, condition_rows, usage_text

# Enough of a problem to recognise it in a list.
_LONGEST_GIST = 240


def overview_data(
    results: Sequence[TrialResult], summary: Mapping[str, Any], calls: Sequence[Mapping[str, Any]]
) -> dict[str, Any]:
    """`calls` holds each result's `call_data`."""
    k = summary["k"]
    counted = [result for result in results if not result.confirmation]
    scored = [(r, call) for r, call in zip(results, calls, strict=True) if _is_scored(r)]
    tallies = [(entry["trials"], entry["passes"]) for entry in summary["scenarios"].values()]
    return {
        "summary": summary,
        "headline": headline(summary)._asdict(),
        "oracle": "oracle" in summary["agent"],
        "provenance": provenance(summary),
        "caveats": list(caveats(summary)),
        "curve": [rates(tallies, tries) for tries in range(1, k + 1)],
        "latencies": [round(gap) for result, _ in scored for gap in result.latencies_ms],
        "tags": [_tag(tag, trials, k) for tag, trials in grouped(counted, lambda result: result.tags).items()],
        "conditions": condition_rows(summary) if summary["conditions"] else None,
        "usage": [[usage["role"], usage["service"], usage_text(usage)] for usage in summary["usage"]],
        "scoring": _scoring([call for _, call in scored]),
        "calls": [_entry(result) for result in results],
    }


def _is_scored(result: TrialResult) -> bool:
    return not result.confirmation and result.verdict.outcome != "error"


def _tag(tag: str, trials: Sequence[TrialResult], k: int) -> dict[str, Any]:
    return {"tag": tag, "scenarios": len({result.key for result in trials})} | group_figures(trials, k)


def _scoring(calls: Sequence[Mapping[str, Any]]) -> dict[str, dict[str, list[str]]]:
    """For each score: the methods that made it and the reasons that it is missing, the commonest first."""
    found: dict[str, dict[str, Counter[str]]] = defaultdict(lambda: {"methods": Counter(), "reasons": Counter()})
    for score in (score for call in calls for score in call.get("scores", ())):
        kind, text = ("reasons", score["missing"]) if score["score"] is None else ("methods", score["method"])
        found[score["name"]][kind][text] += 1
    return {
        name: {kind: [text for text, _ in texts.most_common()] for kind, texts in kinds.items()}
        for name, kinds in found.items()
    }


def _entry(result: TrialResult) -> dict[str, Any]:
    verdict = result.verdict
    problems = (problem for failure in verdict.failures for problem in failure.problems)
    return {
        **result.model_dump(include={"key", "trial", "tags", "confirmation", "attempts"}),
        "anchor": anchor(result.key, result.trial),
        "outcome": verdict.outcome,
        "cause": verdict.cause.kind if verdict.cause else "unknown",
        "fault": verdict.fault,
        "gist": (verdict.error or next(problems, ""))[:_LONGEST_GIST],
    }
