"""Stored runs that are hard to come by with real calls, made by editing a real one."""

import json

from pytest_voiceeval.record.result import Failure, TrialResult, Verdict
from pytest_voiceeval.record.store import load_results
from pytest_voiceeval.reports.write import summarize_run, write_reports


def edit(path, change):
    data = json.loads(path.read_text(encoding="utf-8"))
    change(data)
    path.write_text(json.dumps(data), encoding="utf-8")


def rewrite(run, **more):
    """Write the run's reports again, with `more` added to its summary. Returns the page."""
    results = load_results(run)
    write_reports(run, results, summarize_run(run, results, 1) | more)
    return run / "report.html"


def result(key="book", trial=1, problem=None, line=1, **rest):
    failures = [Failure(gate="says", problems=[problem], line=line)] if problem else []
    verdict = Verdict(outcome="failed" if problem else "passed", failures=failures)
    known = {"agent": "desk", "caller": "scripted", "judge": "offline", "ending": "goodbye", "path": "book.yaml"}
    return TrialResult(key=key, scenario=key, trial=trial, verdict=verdict, **known | rest)
