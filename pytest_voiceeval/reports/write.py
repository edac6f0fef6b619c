"""Writing a run's summary and reports into its folder."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pytest_voiceeval.config import Price
from pytest_voiceeval.files import write_atomically
from pytest_voiceeval.gate.decide import Gate
from pytest_voiceeval.record.result import TrialResult
from pytest_voiceeval.record.roster import load_roster
from pytest_voiceeval.record.store import read_json, write_json
from pytest_voiceeval.reports.baseline import Baseline
from pytest_voiceeval.reports.csv import results_csv
from pytest_voiceeval.reports.markdown import add_to_step_summary, summary_markdown
from pytest_voiceeval.reports.summary import summarize


def summarize_run(run: Path, results: Sequence[TrialResult], wall_seconds: float) -> dict[str, Any]:
    config = read_json(run / "config.json")
    prices = {name: Price.model_validate(price) for name, price in config.get("prices", {}).items()}
    return summarize(results, config["count"], wall_seconds, prices, load_roster(run), config)


def write_reports(run: Path, results: Sequence[TrialResult], summary: dict[str, Any]) -> None:
    from pytest_voiceeval.reports.html import StoredRun, write_html  # It loads the checks and the offline judge.

    write_json(run / "summary.json", summary)
    write_atomically(run / "results.csv", results_csv(results))
    gate = Gate.load(run)
    baseline = Baseline.beside(run, results, gate.rules if gate else None)
    write_atomically(run / "summary.md", markdown := summary_markdown(results, summary, baseline))
    write_html(run / "report.html", [StoredRun(run, results, summary, baseline)])
    add_to_step_summary(markdown)
