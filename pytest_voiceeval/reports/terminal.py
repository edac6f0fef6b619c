"""The summary as lines of text."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from pytest_voiceeval.errors import listed, printable
from pytest_voiceeval.reports.summary import COMPOSITES

ORACLE_NOTE = "These are the oracle's results. It follows each reference, so they check the scenarios and no agent."
_SCORE_COLUMNS = {
    "faithfulness": "faithful",
    "speech_fidelity": "speech",
    "conciseness": "concise",
    "conversation_progression": "progress",
    "turn_taking": "turns",
}


def summary_lines(summary: Mapping[str, Any]) -> Iterator[str]:
    k = summary["k"]
    yield printable("; ".join(f"{role} {', '.join(summary[role]) or '-'}" for role in ("agent", "caller", "judge")))
    if "oracle" in summary["agent"]:
        yield ORACLE_NOTE
    yield ""
    yield from table(scenario_rows(summary))
    yield ""
    yield rates_line(summary, k)
    for name, figures in summary["composites"].items():
        if figures["pass_at_1"] is not None:
            yield f"  {COMPOSITES[name]}: {rates_line(figures, k, intervals=False)}"
    if summary["conditions"]:
        yield ""
        yield from table(condition_rows(summary))
        yield ""
    yield from map(printable, notes(summary))
    if "gate" in summary:
        yield ""
        yield from gate_lines(summary["gate"])


def gate_lines(gate: Mapping[str, Any]) -> Iterator[str]:
    """The verdict with its first reason, and then the others."""
    first, *rest = (printable(line.replace("\n", "\\n")) for line in gate["lines"])
    yield f"gate {gate['verdict']}: {first}"
    yield from (f"  {line}" for line in rest)


def rates_line(figures: Mapping[str, Any], k: int, *, intervals: bool = True) -> str:
    labels = {"pass_at_1": "pass@1"} | ({"pass_at_k": f"pass@{k}"} if k > 1 else {}) | {"pass_hat_k": f"pass^{k}"}
    parts = []
    for name, label in labels.items():
        bounds = figures["intervals"].get(name) if intervals else None
        parts.append(f"{label} {percent(figures[name])}" + (f" [{bounds[0]:.0%}, {bounds[1]:.0%}]" if bounds else ""))
    return "   ".join(parts) + ("   (95% intervals)" if intervals and figures["intervals"] else "")


def percent(rate: float | None) -> str:
    return "n/a" if rate is None else f"{rate:.1%}"


def table(rows: Sequence[Sequence[str]]) -> Iterator[str]:
    """The first column to the left, and the others to the right."""
    cells = [[printable(cell.replace("\n", "\\n")) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for first, *rest in cells:
        yield "  ".join([first.ljust(widths[0]), *map(str.rjust, rest, widths[1:])]).rstrip()


def scenario_rows(summary: Mapping[str, Any]) -> list[list[str]]:
    rows = [["scenario", "passed", "errors", *_SCORE_COLUMNS.values(), "latency"]]
    for key, entry in summary["scenarios"].items():
        scores = entry["scores"]
        rows.append(
            [
                key,
                f"{entry['passes']}/{entry['trials']}",
                str(entry["errors"] or "-"),
                *(f"{scores[name]:.2f}" if name in scores else "-" for name in _SCORE_COLUMNS),
                f"{scores['response_latency']:.0f} ms" if "response_latency" in scores else "-",
            ]
        )
    return rows


def condition_rows(summary: Mapping[str, Any]) -> list[list[str]]:
    """Each preset's cost is against `clean`, or else against the one that the agent does best under."""
    presets = summary["conditions"]
    best = "clean" if "clean" in presets else max(presets, key=lambda name: presets[name]["pass_at_1"] or 0)

    def figures(name: str) -> tuple[float | None, float | None]:
        return presets[name]["pass_at_1"], (presets[name]["latency_ms"] or {}).get("p50")

    rows = [["conditions", "pass@1", f"against {best}", "latency p50", f"against {best}"]]
    base_rate, base_latency = figures(best)
    for name in sorted(presets, key=lambda name: (name != best, -(presets[name]["pass_at_1"] or 0))):
        rate, latency = figures(name)
        rows.append(
            [
                name,
                percent(rate),
                "-" if name == best or rate is None or base_rate is None else f"{(rate - base_rate) * 100:+.1f} points",
                "n/a" if latency is None else f"{latency:.0f} ms",
                "-" if name == best or latency is None or base_latency is None else f"{latency - base_latency:+.0f} ms",
            ]
        )
    return rows


def caveats(summary: Mapping[str, Any]) -> Iterator[str]:
    """What the figures leave out."""
    if summary["errors"]:
        yield f"trials that ended in an error, and are in no rate: {summary['errors']}"
    if summary["not_run"]:
        short = [f"{key} ({entry['not_run']})" for key, entry in summary["scenarios"].items() if "not_run" in entry]
        why = summary["stopped"] or "the run was cut short"
        yield f"calls not run, as {why}: {summary['not_run']}, of {listed(short, 10)}"
    if saved := summary.get("saved"):
        planned = summary["not_run"] + summary["trials"] + summary["errors"]
        dollars = f" and ${saved['dollars']:,.2f}" if saved["dollars"] else ""
        minutes = f"{saved['minutes']:,.1f} minutes of calling{dollars}"
        yield f"stopped early: {summary['not_run']} of {planned} calls saved, about {minutes}"
        yield "the rates are only of the calls that were placed, and this run cannot be a baseline"
    lacking = {key: found for key, found in summary.get("skipped", {}).items() if key in summary["scenarios"]}
    for reason, count in Counter(found["reason"] for found in lacking.values()).items():
        yield f"scenarios skipped, as {reason}: {count}"
    if summary["confirmations"]:
        yield f"further calls placed to confirm a break, which are in no rate: {summary['confirmations']}"
    if summary["retried"]:
        yield f"calls placed again after an error: {summary['retried']}"
    if summary["left_out"] and summary["k"] > 1:
        k = summary["k"]
        yield f"left out of pass@{k} and pass^{k}, with fewer than {k} scored trials: {listed(summary['left_out'])}"
    for name, count in summary["waived"].items():
        yield f"not checked: the gate on {name}, in {count} trials"


def notes(summary: Mapping[str, Any]) -> Iterator[str]:
    yield from caveats(summary)
    if summary["causes"]:
        yield f"failures by likely cause: {', '.join(f'{kind} {n}' for kind, n in summary['causes'].items())}"
    if gaps := summary["latency_ms"]:
        yield f"response latency: p50 {gaps['p50']:.0f} ms, p90 {gaps['p90']:.0f} ms, p95 {gaps['p95']:.0f} ms"
    for usage in summary["usage"]:
        if not usage["service"].startswith("local"):
            yield f"usage of the {usage['role']}, {usage['service']}: {usage_text(usage)}"


def usage_text(usage: Mapping[str, Any]) -> str:
    units = {
        "input_tokens": "tokens in",
        "output_tokens": "tokens out",
        "input_audio_tokens": "audio tokens in",
        "output_audio_tokens": "audio tokens out",
        "heard_seconds": "s heard",
        "spoken_seconds": "s spoken",
    }
    parts = [f"{usage[name]:,.0f} {unit}" for name, unit in units.items() if usage[name]]
    return ", ".join(parts + ([] if usage["dollars"] is None else [f"${usage['dollars']:,.2f}"])) or "nothing"
