"""`summary.json`: a run's figures. Errors are counted apart, and are in no rate."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from statistics import fmean, pstdev
from typing import Any

from pytest_voiceeval import stats
from pytest_voiceeval.config import Price
from pytest_voiceeval.record.expectation import REFERENCE_FAILED
from pytest_voiceeval.record.model import FORMAT_VERSION, Usage
from pytest_voiceeval.record.result import TrialResult
from pytest_voiceeval.record.roster import Roster
from pytest_voiceeval.record.usage import total_usage

# The scores that are themselves a pass or a fail, and so have pass@k and pass^k of their own.
COMPOSITES = {
    "eva_a": "accuracy (EVA-A)",
    "eva_x": "experience (EVA-X)",
    "upstream_pass": "the benchmark's own verdict",
}
# Settings that move the figures, and so are named when they differ from a baseline's.
_COMPARED_SETTINGS = ("conditions", "text", "clock", "silence", "unjudged")


def summarize(
    results: Sequence[TrialResult],
    k: int,
    wall_seconds: float,
    prices: Mapping[str, Price] | None = None,
    roster: Roster | None = None,
    config: Mapping[str, Any] | None = None,
) -> dict[str, Any]:
    roster = roster or Roster()
    counts = scenario_entries(results, roster)
    counted = [result for result in results if not result.confirmation]
    scored = [result for result in counted if result.verdict.outcome != "error"]
    by_key = grouped(counted, lambda result: [result.key])
    return {
        "format_version": FORMAT_VERSION,
        "k": k,
        "started": roster.started,
        **{role: sorted({getattr(r, role) for r in counted} - {""}) for role in ("agent", "caller", "judge")},
        "settings": {name: config[name] for name in _COMPARED_SETTINGS if config and name in config},
        **rates([_tally(trials) for trials in by_key.values()], k),
        "left_out": [key for key, trials in by_key.items() if _tally(trials)[0] < k],
        "trials": len(scored),
        "passes": _tally(counted)[1],
        "errors": len(counted) - len(scored),
        "not_run": sum(entry.get("not_run", 0) for entry in counts.values()),
        "stopped": roster.stopped,
        "stopped_early": roster.stopped_early,
        "sequential": roster.sequential,
        "saved": _saved(by_key, counts, prices or {}) if roster.stopped_early else None,
        "skipped": _skipped(roster),
        "confirmations": len(results) - len(counted),
        "retried": sum(result.attempts - 1 for result in counted),
        "waived": dict(Counter(name for result in scored for name in result.waived)),
        "audio_seconds": round(sum(result.audio_seconds for result in results), 2),
        "wall_seconds": round(wall_seconds, 2),
        "composites": {
            name: _composite(name, scored, k) for name in COMPOSITES if any(name in r.scores for r in scored)
        },
        "scores": _mean_scores(scored),
        "latency_ms": latency(scored),
        "causes": dict(Counter(r.verdict.cause.kind for r in scored if r.verdict.cause).most_common()),
        "conditions": {
            preset: group_figures(trials, k)
            for preset, trials in grouped(counted, lambda r: [r.preset] if r.preset else []).items()
        },
        "usage": [_priced(usage, prices or {}) for usage in total_usage(u for r in results for u in r.usage)],
        "scenarios": counts,
    }


def scenario_entries(results: Sequence[TrialResult], roster: Roster) -> dict[str, dict[str, Any]]:
    """Each scenario's counts and scores."""
    by_key = grouped((result for result in results if not result.confirmation), lambda result: [result.key])
    counts = scenario_counts(results, roster)
    return {key: entry | _scenario_scores(by_key.get(key, [])) for key, entry in counts.items()}


def scenario_counts(results: Sequence[TrialResult], roster: Roster) -> dict[str, dict[str, Any]]:
    """Each scenario's `trials`, `passes` and `errors`. The rest is left out where there is nothing to say."""
    by_key = grouped(results, lambda result: [result.key])
    planned = {call.key: call for call in roster.calls.values()}
    xfail = {call.key for call in roster.calls.values() if call.xfail}
    not_run: dict[str, list[int]] = defaultdict(list)
    for call in roster.missing(results):
        not_run[call.key].append(call.trial)
    entries = {}
    for key in sorted({*by_key, *not_run, *(call.key for call in roster.calls.values() if call.lacking)}):
        own = by_key.get(key, [])
        further = [result for result in own if result.confirmation]
        expected = {result.expected.digest: result.expected for result in own if result.expected}
        test = planned.get(roster.test_key(own[0]) if own else key)
        rest = {
            "not_run": len(not_run[key]) or None,
            "outcomes": _outcomes(own, not_run[key]) if roster.sequential else None,
            "min_pass": planned[key].min_pass if key in planned and not planned[key].python else _min_pass(own),
            "confirmations": _counts(further) if further else None,
            "digest": test.digest if test else None,
            "content": test.content if test else None,
            "xfail": True if test and test.key in xfail else None,
            "expected": [found.model_dump(exclude_defaults=True) for found in expected.values()] or None,
            "reference_error": next(filter(None, map(_reference_error, own)), None),
        }
        entries[key] = _counts([result for result in own if not result.confirmation])
        entries[key] |= {name: value for name, value in rest.items() if value is not None}
    return entries


def grouped(
    results: Iterable[TrialResult], names: Callable[[TrialResult], Iterable[str]]
) -> dict[str, list[TrialResult]]:
    groups = defaultdict(list)
    for result in sorted(results, key=lambda result: (result.key, result.trial)):
        for name in names(result):
            groups[name].append(result)
    return dict(sorted(groups.items()))


def rates(tallies: Sequence[tuple[int, int]], k: int) -> dict[str, Any]:
    """pass@1, pass@k and pass^k over scenarios, each given as (scored trials, passes), with their intervals."""
    full = [tally for tally in tallies if tally[0] >= k]
    values = {
        "pass_at_1": [passes / trials for trials, passes in tallies if trials],
        "pass_at_k": [stats.pass_at_k(*tally, k) for tally in full],
        "pass_hat_k": [stats.pass_hat_k(*tally, k) for tally in full],
    }
    observations = {"pass_at_1": sum(trials for trials, _ in tallies)}
    return {
        **{name: fmean(found) if found else None for name, found in values.items()},
        "intervals": {
            name: list(stats.interval(found, observations.get(name))) for name, found in values.items() if found
        },
    }


def group_figures(results: Sequence[TrialResult], k: int) -> dict[str, Any]:
    tallies = [_tally(trials) for trials in grouped(results, lambda result: [result.key]).values()]
    return rates(tallies, k) | {"latency_ms": latency([r for r in results if r.verdict.outcome != "error"])}


def latency(results: Sequence[TrialResult]) -> dict[str, float] | None:
    gaps = [gap for result in results for gap in result.latencies_ms]
    if not gaps:
        return None
    return {"mean": round(fmean(gaps), 1), **{f"p{p}": stats.percentile(gaps, p / 100) for p in (50, 90, 95)}}


def cost(usage: Usage, prices: Mapping[str, Price]) -> float | None:
    """Dollars, if the user gave the service a price."""
    price = prices.get(usage.service)
    if price is None:
        return None
    counted = ("input_tokens", "output_tokens", "input_audio_tokens", "output_audio_tokens", "characters")
    per_million: float = sum(getattr(usage, name) * getattr(price, name) for name in counted)
    if price.cached_tokens is not None:
        per_million -= usage.cached_tokens * (price.input_tokens - price.cached_tokens)
    if price.cached_audio_tokens is not None:
        per_million -= usage.cached_audio_tokens * (price.input_audio_tokens - price.cached_audio_tokens)
    return (
        per_million / 1e6
        + (usage.heard_seconds * price.heard_minutes + usage.spoken_seconds * price.spoken_minutes) / 60
    )


def _outcomes(results: Sequence[TrialResult], owed: Sequence[int]) -> str:
    signs = {"passed": "p", "failed": "f", "error": "-"}
    by_trial = dict.fromkeys(owed, "?") | {r.trial: signs[r.verdict.outcome] for r in results if not r.confirmation}
    return "".join(by_trial.get(trial, "-") for trial in range(1, max(by_trial, default=0) + 1))


def _saved(
    by_key: Mapping[str, Sequence[TrialResult]], counts: Mapping[str, Mapping[str, Any]], prices: Mapping[str, Price]
) -> dict[str, float | None]:
    """What the calls that were left out would have taken, going by their scenario's others, or else by all."""

    def total(of_a_call: Callable[[TrialResult], float]) -> float:
        known = {key: fmean(map(of_a_call, results)) for key, results in by_key.items()}
        usual = fmean(known.values()) if known else 0
        return sum(entry.get("not_run", 0) * known.get(key, usual) for key, entry in counts.items())

    dollars = total(lambda result: sum(cost(usage, prices) or 0 for usage in result.usage))
    return {"minutes": round(total(lambda result: result.wall_seconds) / 60, 2), "dollars": round(dollars, 4) or None}


def _skipped(roster: Roster) -> dict[str, dict[str, Any]]:
    skipped = [call for call in roster.calls.values() if call.skipped]
    reasons = {call.key: call.why_skipped for call in skipped}
    return {key: {"trials": n, "reason": reasons[key]} for key, n in Counter(call.key for call in skipped).items()}


def _reference_error(result: TrialResult) -> str | None:
    _, found, problem = (result.verdict.error or "").partition("\n")[0].partition(REFERENCE_FAILED)
    return f"its call of{problem}".rstrip(".") if found else None


def _tally(trials: Sequence[TrialResult]) -> tuple[int, int]:
    outcomes = Counter(result.verdict.outcome for result in trials)
    return outcomes["passed"] + outcomes["failed"], outcomes["passed"]


def _min_pass(trials: Sequence[TrialResult]) -> float | None:
    """A trial that broke before its call does not know it."""
    return next((result.min_pass for result in trials if result.min_pass is not None), None)


def _counts(trials: Sequence[TrialResult]) -> dict[str, Any]:
    count, passes = _tally(trials)
    return {"trials": count, "passes": passes, "errors": len(trials) - count}


def _scenario_scores(trials: Sequence[TrialResult]) -> dict[str, Any]:
    """Each score's mean. The gate also needs its spread, kept if not 0, and its size, kept if not `trials`."""
    scored = [result for result in trials if result.verdict.outcome != "error"]
    values = defaultdict(list)
    for result in scored:
        for name, value in result.scores.items():
            if value is not None:
                values[name].append(value)
    rest = {
        "spreads": {name: round(pstdev(found), 4) for name, found in values.items() if len(set(found)) > 1},
        "sizes": {name: len(found) for name, found in values.items() if len(found) < len(scored)},
    }
    means = {name: round(fmean(found), 4) for name, found in values.items()}
    return {"scores": means} | {name: entry for name, entry in rest.items() if entry}


def _mean_scores(results: Sequence[TrialResult]) -> dict[str, dict[str, Any]]:
    means = {}
    for name in dict.fromkeys(name for result in results for name in result.scores):
        given = [result.scores[name] for result in results if name in result.scores]
        values = [value for value in given if value is not None]
        mean = round(fmean(values), 4) if values else None
        means[name] = {"mean": mean, "n": len(values), "missing": len(given) - len(values)}
    return means


def _composite(name: str, results: Sequence[TrialResult], k: int) -> dict[str, Any]:
    known = [result for result in results if result.scores.get(name) is not None]
    by_key = grouped(known, lambda result: [result.key]).values()
    return rates([(len(trials), sum(r.scores[name] == 1 for r in trials)) for trials in by_key], k)


def _priced(usage: Usage, prices: Mapping[str, Price]) -> dict[str, Any]:
    amounts = {name: round(value, 2) if isinstance(value, float) else value for name, value in usage}
    return amounts | {"dollars": cost(usage, prices)}
