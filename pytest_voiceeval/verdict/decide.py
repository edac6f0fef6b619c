"""From a record and its scores to a verdict, which says whose fault a bad call was.

An error is placed again, so an agent must never be able to earn one: whatever it did that no better ending could have
mended fails the trial, even if the call then broke.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

from pytest_voiceeval.metrics.judged import followed_a_script
from pytest_voiceeval.record.model import Fault, Record
from pytest_voiceeval.record.result import Failure, Score, Verdict
from pytest_voiceeval.record.turns import turns
from pytest_voiceeval.scenario.expect import Threshold
from pytest_voiceeval.verdict import checks
from pytest_voiceeval.verdict.causes import find_cause
from pytest_voiceeval.verdict.validators import INTELLIGIBLE, as_heard

Scores = Mapping[str, Score]


def decide(record: Record, scores: Scores, more: Sequence[Failure] = ()) -> Verdict:
    """`more` are failures from outside, such as a hook's."""
    spoiled = _spoiled(record, scores)
    if spoiled:
        failures = [*_despite(record, spoiled[1]), *_garble(record, scores)]
    else:
        # A crash or a silence explains the rest, so it comes first.
        failures = [*checks.ending_failures(record), *checks.task_failures(record), *_garble(record, scores)]
        failures += [*_score_failures(record, scores), *more]
    if failures:
        failures[0].problems += checks.unanswered_questions(record)
        return Verdict(outcome="failed", failures=failures, fault="agent", cause=find_cause(record, scores, failures))
    fault, error = spoiled or _unscored(record, scores) or (None, None)
    return Verdict(outcome="error" if fault else "passed", fault=fault, error=error)


def _spoiled(record: Record, scores: Scores) -> tuple[Fault, str] | None:
    """Who kept the call from being a fair test, and how."""
    ending = record.ending
    if ending.fault and ending.fault != "agent":
        return ending.fault, ending.detail
    if _under(scores, "caller_fidelity", 1) and not followed_a_script(record):
        evidence = "; ".join(str(note["text"]) for note in checks.evidence_of(scores["caller_fidelity"])[:2])
        return "caller", "the caller strayed from its goal" + (f": {evidence}" if evidence else "")
    if _under(scores, "caller_intelligibility", INTELLIGIBLE):
        return "caller", "the caller's speech could not be understood"
    return None


def _despite(record: Record, spoiling: str) -> list[Failure]:
    """The agent's failures that stand although the call was spoiled: those that the spoiling cannot excuse."""
    if record.ending.fault not in (None, "agent"):
        return checks.failures_before_error(record)
    # A bad caller may ask for anything and take any time. It cannot make an agent crash, fall silent or hang up, nor
    # do what the scenario forbids.
    walked_out = record.ending.reason in ("error", "agent_silent", "agent_hung_up")
    failures = checks.ending_failures(record) if walked_out else []
    failures += [failure for failure in checks.task_failures(record) if failure.gate == "took_part"]
    failures += checks.prohibitions(record)
    if failures:
        failures[0].problems.append(f"this fails the trial although {spoiling}")
    return failures


def _under(scores: Scores, name: str, least: float) -> bool:
    value = scores[name].score if name in scores else None
    return value is not None and value < least


def _unscored(record: Record, scores: Scores) -> tuple[Fault, str] | None:
    if record.unknown_task:
        return "harness", f"the gate task_completion has no score: {record.unknown_task}"
    for name in _gating_scores(record):
        if name not in scores or scores[name].score is None:
            details = scores[name].details if name in scores else {"missing": "it does not apply to this call"}
            fault: Fault = "provider" if details.get("fault") else "harness"
            return fault, f"the gate {name} has no score: {details['missing']}"
    return None


def _gating_scores(record: Record) -> list[str]:
    expect = record.scenario.expect
    names = dict.fromkeys([*expect.metrics, *(["claims"] if expect.claims else [])])
    return [name for name in names if name not in record.waived]


def _score_failures(record: Record, scores: Scores) -> Iterator[Failure]:
    for name in _gating_scores(record):
        limit = record.scenario.expect.metrics.get(name)
        if name in scores and (problem := _out_of_bounds(scores[name], limit or Threshold(min=1))):
            evidence = [str(note["text"]) for note in checks.evidence_of(scores[name])[:5]]
            line = record.line("expect", "metrics", name) if limit else record.line("expect", name)
            yield Failure(gate=name, problems=[problem, *evidence], line=line)


def _out_of_bounds(score: Score, limit: Threshold) -> str | None:
    if score.score is None:
        return f"there is no score: {score.details['missing']}" if score.details.get("by_agent") else None
    if limit.min is not None and score.score < limit.min - 1e-9:
        return f"{score.score:g} is under {limit.min:g} ({score.details['method']})"
    if limit.max is not None and score.score > limit.max + 1e-9:
        return f"{score.score:g} is over {limit.max:g} ({score.details['method']})"
    return None


def _garble(record: Record, scores: Scores) -> Iterator[Failure]:
    """The agent's own text can meet every gate while its audio is noise."""
    if _under(scores, "speech_speed", 1) and "speech_speed" not in record.scenario.expect.metrics:
        problems = [str(note["text"]) for note in checks.evidence_of(scores["speech_speed"])]
        yield Failure(gate="speech_speed", problems=problems, line=record.line("expect"))
    again = scores.get("speech_fidelity")
    if again and again.score and all(note.get("kind") != "garbled" for note in checks.evidence_of(again)):
        return  # Heard again turn by turn it was speech throughout, so the caller's recogniser had lost it.
    alike = None if record.text_only else as_heard(record, "agent")
    spoke = record.text_only or any(span.party == "agent" for span in record.spans)
    if not spoke and record.sounds and any(turn.said for turn in turns(record, "agent")):
        alike = 0
    if alike is not None and alike < INTELLIGIBLE:
        problem = f"the agent's speech was garbled: what the caller heard is {alike:.0%} like what it meant to say"
        yield Failure(gate="intelligible", problems=[problem], line=record.line("expect"))
