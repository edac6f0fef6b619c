"""`summary.md`: a run in GitHub's Markdown, short enough for a step summary or a comment on a pull request."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from pytest_voiceeval.errors import counted, printable
from pytest_voiceeval.record.result import TrialResult
from pytest_voiceeval.reports.baseline import Baseline
from pytest_voiceeval.reports.failure import failure_message
from pytest_voiceeval.reports.headline import headline, provenance
from pytest_voiceeval.reports.summary import COMPOSITES, grouped
from pytest_voiceeval.reports.terminal import condition_rows, notes, percent, scenario_rows

_MARKS = {"passed": "✅", "failed": "❌", "inconclusive": "⚠️"}
# Characters for each of the eight parts that can grow. A comment on GitHub holds 65,536, and a step summary 1 MiB.
_PART = 7_500
_MAX_CHANGES = 10
_MAX_TEXT = 600
_MAX_MESSAGE = 1_500
# Markup anywhere, what begins a list, and what GitHub turns into a link or an emoji.
_MARKUP = re.compile(r"[\\`*_\[\]<>|&~$#]|^[-+](?=[ -])|(?<=\d)[.)](?= )|:(?=//|[\w+-]+:)|(?<=www)\.")


def summary_markdown(
    results: Sequence[TrialResult], summary: Mapping[str, Any], baseline: Baseline | None = None
) -> str:
    verdict, title, reasons = headline(summary)
    parties = "; ".join(f"{role} {', '.join(summary[role]) or '-'}" for role in ("agent", "caller", "judge"))
    parts = [
        [f"## {_MARKS[verdict]} voiceeval: {title}"],
        [_text(parties)],
        *([f"> {note}"] for note in provenance(summary)),
        _bullets(reasons),
        _changes(results, baseline) if baseline else [],
        _table(_rate_rows(summary)),
        _table(condition_rows(summary)) if summary["conditions"] else [],
        _bullets(notes(summary)),
        _messages("Failures", [r for r in results if r.verdict.outcome == "failed"], summary["k"]),
        _messages("Errors, not the agent's", [r for r in results if r.verdict.outcome == "error"], summary["k"]),
        _folded(f"Scenarios ({len(summary['scenarios'])}), worst first", _table(_worst_first(summary))),
        ["`report.html` in the run's folder has every call, and each score's method and evidence."],
    ]
    return "\n\n".join("\n".join(lines) for lines in parts if lines) + "\n"


def add_to_step_summary(markdown: str) -> None:
    """Where GitHub Actions offers one. The run's own files are written, so a failure here is only worth a warning."""
    if path := os.environ.get("GITHUB_STEP_SUMMARY"):
        try:
            with Path(path).open("a", encoding="utf-8") as file:
                file.write(f"\n{markdown}")
        except OSError as error:
            print(f"voiceeval: cannot add to GITHUB_STEP_SUMMARY: {error.strerror}", file=sys.stderr)


def _changes(results: Sequence[TrialResult], baseline: Baseline) -> list[str]:
    """The gravest changes in calls that still pass, which no gate reports."""
    groups, lines = baseline.passing_changes(results), []
    for title, found in list(groups.items())[:_MAX_CHANGES]:
        (result, change), others = found[0], len(found) - 1
        also = f" and {counted(others, 'more call')}" if others else ""
        lines.append(f"{title}: {result.key}{f' ({change.detail})' if change.detail else ''}{also}")
    if len(groups) > _MAX_CHANGES:
        lines.append(f"and {len(groups) - _MAX_CHANGES} other kinds of change")
    return ["**Changed from main, in calls that still pass**", "", *_bullets(lines)] if lines else []


def _rate_rows(summary: Mapping[str, Any]) -> list[list[str]]:
    k = summary["k"]
    labels = {"pass_at_1": "pass@1"} | ({"pass_at_k": f"pass@{k}", "pass_hat_k": f"pass^{k}"} if k > 1 else {})
    groups = {"verdict": summary} | {COMPOSITES[name]: figures for name, figures in summary["composites"].items()}

    def rate(figures: Mapping[str, Any], name: str) -> str:
        bounds = figures["intervals"].get(name)
        return percent(figures[name]) + (f" ({bounds[0]:.0%} to {bounds[1]:.0%})" if bounds else "")

    rows = [[label, *(rate(figures, name) for name in labels)] for label, figures in groups.items()]
    return [["with 95% intervals", *labels.values()], *rows]


def _worst_first(summary: Mapping[str, Any]) -> list[list[str]]:
    header, *rows = scenario_rows(summary)
    entries = summary["scenarios"]
    return [header, *sorted(rows, key=lambda row: entries[row[0]]["passes"] / (entries[row[0]]["trials"] or 1))]


def _messages(title: str, results: Sequence[TrialResult], count: int) -> list[str]:
    """One message for each scenario, since its trials tend to fail alike."""
    by_key = grouped((result for result in results if not result.confirmation), lambda result: [result.key])
    blocks = []
    for key, (first, *others) in by_key.items():
        also = f", {len(others) + 1} trials; the first:" if others else ":"
        message = _clipped(failure_message(first, count), _MAX_MESSAGE)
        fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", message))])
        blocks.append(f"In {_text(key)}{also}\n{fence}text\n{message}\n{fence}")
    return _folded(f"{title} ({sum(map(len, by_key.values()))})", _bounded(blocks)) if blocks else []


def _folded(title: str, lines: list[str]) -> list[str]:
    return [f"<details><summary>{title}</summary>", "", *lines, "", "</details>"]


def _table(rows: Sequence[Sequence[str]]) -> list[str]:
    header, *body = (f"| {' | '.join(map(_text, row))} |" for row in rows)
    return [header, "|:--" + "|--:" * (len(rows[0]) - 1) + "|", *_bounded(body)]


def _bullets(lines: Iterable[str]) -> list[str]:
    return _bounded([f"- {_text(line)}" for line in lines])


def _bounded(lines: Sequence[str]) -> list[str]:
    def fitting() -> Iterator[str]:
        size = 0
        for index, line in enumerate(lines):
            size += len(line) + 1
            if size > _PART:
                yield f"\nAnd {len(lines) - index} more, in `report.html`."
                return
            yield line

    return list(fitting())


def _text(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", _clipped(" ".join(printable(text).split()), _MAX_TEXT))


def _clipped(text: str, limit: int) -> str:
    return text if len(text) <= limit else f"{text[:limit]}..."
