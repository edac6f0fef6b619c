"""From a record and its scores to a verdict, which says whose fault a bad call was.

An error is placed again, so an agent must never be able to earn one: whatever it did that no better ending could have
mended fails the trial, even if the call then broke.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

from pytest_voiceeval.audio.units import clock_time
from pytest_voiceeval.metrics import call_gates, gates
from pytest_voiceeval.metrics.causes import find_cause
from pytest_voiceeval.metrics.validators import INTELLIGIBLE, as_heard
from pytest_voiceeval.record.model import Fault, Record
from pytest_voiceeval.record.result import Failure, Score, Verdict
from pytest_voiceeval.scenario.expect import format_call

Scores = Mapping[str, Score]


def decide(record: Record, scores: Scores, more: Sequence[Failure] = ()) -> Verdict:
    """`more` are failures from outside, such as a hook's."""
    ending = record.ending
    if ending.fault not in (None, "agent"):
        failures = [*gates.prohibitions(record), *_beyond_repair(record), *_garble(record)]
        if not failures:
            return Verdict(outcome="error", fault=ending.fault, error=ending.detail)
    elif invalid := _invalid_call(scores):
        return Verdict(outcome="error", fault="caller", error=invalid)
    else:
        failures = [*gates.task_failures(record), *_garble(record), *_score_failures(record, scores), *more]
        # A crash or a silence explains the rest, so it comes first.
        failures[:0] = gates.ending_failures(record)
    if failures:
        return Verdict(outcome="failed", failures=failures, fault="agent", cause=find_cause(record, scores, failures))
    for name in _gating_scores(record):
        if name not in scores or scores[name].score is None:
            details = scores[name].details if name in scores else {"missing": "it does not apply to this call"}
            fault: Fault = "provider" if details.get("fault") else "harness"
            return Verdict(outcome="error", fault=fault, error=f"the gate {name} has no score: {details['missing']}")
    return Verdict(outcome="passed")


def _gating_scores(record: Record) -> list[str]:
    expect = record.scenario.expect
    return [name for name in (*expect.metrics, *(["claims"] if expect.claims else [])) if name not in record.waived]


def _score_failures(record: Record, scores: Scores) -> Iterator[Failure]:
    for name in _gating_scores(record):
        score = scores.get(name)
        if score is None or score.score is None:
            continue
        limit = record.scenario.expect.metrics.get(name)
        least, most = (limit.min, limit.max) if limit else (1, None)
        if least is not None and score.score < least - 1e-9:
            problem = f"{score.score:g} is under {least:g}"
        elif most is not None and score.score > most + 1e-9:
            problem = f"{score.score:g} is over {most:g}"
        else:
            continue
        evidence = [str(item.get("text")) for item in score.details.get("evidence", [])[:5] if isinstance(item, dict)]
        line = record.line("expect", "metrics", name) if limit else record.line("expect", name)
        yield Failure(gate=name, problems=[f"{problem} ({score.details['method']})", *evidence], line=line)


def _garble(record: Record) -> Iterator[Failure]:
    """The agent's own text can meet every gate while its audio is noise."""
    alike = None if record.text_only else as_heard(record, "agent")
    if alike is not None and alike < INTELLIGIBLE:
        problem = f"the agent's speech was garbled: what the caller heard is {alike:.0%} like what it meant to say"
        yield Failure(gate="intelligible", problems=[problem], line=record.line("expect"))


def _beyond_repair(record: Record) -> Iterator[Failure]:
    scenario = record.scenario
    if scenario.expect.db == "ignore" or not (record.reference or scenario.expect.db in ("reference", "unchanged")):
        return
    stray = call_gates.stray_writes(record)
    if stray and gates.db_differences(record):
        problems = [f"wrote {format_call(call.name, call.args)} at {clock_time(call.at)}" for call in stray]
        problems.append(f"the reference does not, so it does not matter that then {record.ending.detail}")
        yield Failure(gate="task_completion", problems=problems, line=record.line("expect", "db"))


def _invalid_call(scores: Scores) -> str | None:
    for name, least, problem in (
        ("caller_fidelity", 1.0, "the caller strayed from its goal"),
        ("caller_intelligibility", INTELLIGIBLE, "the caller's speech could not be understood"),
    ):
        score = scores.get(name)
        if score and score.score is not None and score.score < least:
            evidence = "; ".join(str(item.get("text")) for item in score.details.get("evidence", [])[:2])
            return f"{problem}: {evidence}" if evidence else problem
    return None
