"""`results.csv`: a row for each call, for spreadsheets and data frames."""

from __future__ import annotations

import csv
import io
from collections.abc import Sequence
from functools import cache

from pytest_voiceeval.errors import printable
from pytest_voiceeval.record.result import TrialResult

_COLUMNS = (
    *("scenario", "conditions", "trial", "outcome", "failed_gates", "cause", "fault", "message", "ending", "attempts"),
    *("confirmation", "agent", "caller", "judge", "domain", "tags", "path", "audio_seconds", "wall_seconds", "missing"),
)
# Excel holds 32,767 characters in a cell, and spills the rest into the next row.
_MAX_CELL = 32_000


def results_csv(results: Sequence[TrialResult]) -> bytes:
    """UTF-8 with a byte order mark, without which Excel reads the machine's own code page."""
    names = list(dict.fromkeys(name for result in results for name in result.scores))
    rows: list[list[object]] = [[*_COLUMNS, *(f"score_{name}" if name in _COLUMNS else name for name in names)]]
    for result in sorted(results, key=lambda result: (result.key, result.trial)):
        rows.append([*_row(result), *map(result.scores.get, names)])
    text, inert = io.StringIO(), cache(_inert)  # Most cells repeat.
    csv.writer(text).writerows([inert(cell) if isinstance(cell, str) else cell for cell in row] for row in rows)
    return text.getvalue().encode("utf-8-sig")


def _row(result: TrialResult) -> list[object]:
    verdict = result.verdict
    computed = {
        "conditions": result.preset,
        "outcome": verdict.outcome,
        "failed_gates": " ".join(failure.gate for failure in verdict.failures),
        "cause": verdict.cause and verdict.cause.kind,
        "fault": verdict.fault,
        "message": verdict.error or " | ".join(text for failure in verdict.failures for text in failure.problems),
        "tags": " ".join(result.tags),
        "audio_seconds": round(result.audio_seconds, 2),
        "missing": " ".join(name for name, score in result.scores.items() if score is None),
    }
    return [computed[name] if name in computed else getattr(result, name) for name in _COLUMNS]


def _inert(text: str) -> str:
    """One line, which a spreadsheet will not take for a formula."""
    line = printable(text).replace("\n", "\\n").replace("\t", "\\t")[:_MAX_CELL]
    return f"'{line}" if line.lstrip().startswith(("=", "+", "-", "@")) else line
