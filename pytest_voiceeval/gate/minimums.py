"""The share of trials that must pass: overall, in each scenario, and in a scenario that has a `min_pass` of its own.

Calls that were not run are given the benefit of the doubt, so a minimum fails only if it could no longer be met.
"""

from __future__ import annotations

from collections.abc import Iterator

from pytest_voiceeval.errors import listed
from pytest_voiceeval.gate.figures import Conclusion, Figures, Tally
from pytest_voiceeval.gate.rules import Rules


def overall_minimum(figures: Figures, rules: Rules) -> Iterator[Conclusion]:
    whole = Tally(trials=figures.total("trials"), passes=figures.total("passes"), not_run=figures.total("not_run"))
    if rules.overall is None or not whole.trials:
        return
    share = f"{whole.passes} of {whole.trials} trials passed ({whole.passes / whole.trials:.1%})"
    least = f"the minimum of {_percent(rules.overall)}"
    if _short(whole, rules.overall):
        yield Conclusion("failed", f"{share}, under {least}.")
    else:
        yield Conclusion("passed", f"{share}, {'against' if whole.not_run else 'which meets'} {least}.")


def scenario_minimums(figures: Figures, rules: Rules) -> Iterator[Conclusion]:
    short, bound = [], 0
    for key, tally in figures.scenarios.items():
        least = rules.each if tally.min_pass is None else tally.min_pass
        if not least or not (tally.trials or tally.not_run):
            continue
        bound += 1
        if _short(tally, least):
            short.append(f"{key} ({tally.passes}/{tally.trials}, needs {_percent(least)})")
    if short:
        yield Conclusion("failed", f"Scenarios under their minimum: {listed(short)}.")
    elif bound:
        yield Conclusion("passed", f"No scenario is under its minimum (of {bound} with one).")


def is_in_doubt(tally: Tally, rules: Rules) -> bool:
    """Whether a scenario would be under its minimum if the calls that were not run all failed."""
    least = rules.each if tally.min_pass is None else tally.min_pass
    return bool(least and _short(tally.if_the_rest(passed=False), least))


def _short(tally: Tally, least: float) -> bool:
    best = tally.if_the_rest(passed=True)
    return best.passes < least * best.trials - 1e-9


def _percent(share: float) -> str:
    return f"{share * 100:g}%"
