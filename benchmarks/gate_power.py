"""How often the gate blocks a pull request, in a seeded simulation that runs the gate's own code.

    python benchmarks/gate_power.py [--runs 2000] [--k 3 5] [--pooled 5] [--alpha 0.01] [--only full|early]

Each pull request has a new suite of scenarios, whose true pass rates are drawn from Beta(1.4, 0.6): most pass nearly
always, and some are very flaky. Main is run once, or as often as runs are pooled, and the pull request once, with the
further calls that the gate asks for. Blocked means any verdict but `passed`, by any check. With no option there are
three tables: all the calls with one run of main at the default alpha; with five at 0.01; and `--voice-early-stop`. The
exit status is 1 if one of the last two misses a target.

- unchanged: the same rates in both runs.
- an N-point drop: every rate is multiplied by one factor, so that the suite's true mean falls by N/100.
- the same on the odds: every scenario's odds are multiplied by one factor instead.
- a break: one reliable scenario's rate becomes 0. Reliable means that it passed every trial on main.
- a break, by true rate: the same, but reliable means a true rate of 0.9 or more, whatever main's run showed. Such a
  scenario sometimes fails too often on main to be a suspect, and then only the overall test can see it.
"""

from __future__ import annotations

import argparse
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np

from pytest_voiceeval.gate.breaks import calls_to_confirm
from pytest_voiceeval.gate.decide import Gate
from pytest_voiceeval.gate.figures import Counts, Figures, Tally
from pytest_voiceeval.gate.pooling import pool
from pytest_voiceeval.gate.rules import DEFAULT_ALPHA, Rules

# From the true rates, whether each scenario passed every trial on main, and chance: the rates after the change.
Change = Callable[[np.ndarray, np.ndarray, np.random.Generator], np.ndarray]


FLAKY = (1.4, 0.6)
# pytest has chosen the next test before a call begins, so the order can change only after these.
_CHOSEN = 2


class Outcome(NamedTuple):
    blocked: float
    calls: float
    further_calls: float


def unchanged(rates, clean, rng):
    return rates


def drop(points: float) -> Change:
    return lambda rates, clean, rng: rates * (1 - points / 100 / rates.mean())


def drop_of_the_odds(points: float) -> Change:
    def change(rates, clean, rng):
        factors = np.geomspace(1e-4, 1, 2000)[:, None]
        dropped = rates * factors / (rates * factors + 1 - rates)
        return dropped[np.abs(rates.mean() - dropped.mean(axis=1) - points / 100).argmin()]

    return change


def break_of_a_clean_scenario(rates, clean, rng):
    return _one_broken(rates, clean, rng)


def break_by_true_rate(rates, clean, rng):
    return _one_broken(rates, rates >= 0.9, rng)


def _one_broken(rates, reliable, rng):
    return np.where(np.arange(len(rates)) == rng.choice(np.flatnonzero(reliable)), 0, rates)


def simulate(
    change: Change,
    runs: int,
    k: int = 3,
    scenarios: int = 50,
    seed: int = 0,
    pooled: int = 1,
    alpha: float = DEFAULT_ALPHA,
    rates_from: tuple[float, float] = FLAKY,
    run: Callable[[Gate, PullRequest], None] | None = None,
) -> Outcome:
    """`run` places a pull request's calls. The default is `all_calls`."""
    rng, totals = np.random.default_rng(seed), np.zeros(3)
    for _ in range(runs):
        rates = rng.beta(*rates_from, scenarios)
        on_main = [rng.binomial(k, rates) for _ in range(pooled)]
        request = PullRequest(change(rates, sum(on_main) == k * pooled, rng), k, rng)
        gate = Gate(Rules(baseline=pool([_figures(one, k) for one in on_main]), false_alarms=alpha))
        (run or all_calls)(gate, request)
        figures = request.figures
        further = sum(tally.confirmations.trials for tally in figures.scenarios.values())
        totals += gate.decide(figures)["verdict"] != "passed", figures.total("trials") + further, further
    return Outcome(*(totals / runs).tolist())


class PullRequest:
    """Keeps each scenario's true rate, and the figures of the calls so far."""

    def __init__(self, rates: np.ndarray, k: int, rng: np.random.Generator) -> None:
        self.rates, self.rng = {f"s{index}": rate for index, rate in enumerate(rates.tolist())}, rng
        self.figures = Figures(format_version=1, k=k, scenarios=dict.fromkeys(self.rates, _tally("?" * k)))

    def call(self, key: str) -> None:
        outcome = "p" if self.rng.random() < self.rates[key] else "f"
        self.figures.scenarios[key] = _tally(self.figures.scenarios[key].outcomes.replace("?", outcome, 1))

    def confirm(self, gate: Gate, key: str) -> None:
        tallies, baseline = self.figures.scenarios, gate.rules.baseline.scenarios
        wanted = gate.further_calls(self.figures, key)
        while wanted and calls_to_confirm(baseline[key], tallies[key], gate.rules.false_alarms):
            so_far, passed = tallies[key].confirmations, self.rng.random() < self.rates[key]
            further = Counts(trials=so_far.trials + 1, passes=so_far.passes + int(passed))
            tallies[key] = tallies[key].model_copy(update={"confirmations": further})


def no_further_calls(gate: Gate, request: PullRequest) -> None:
    """As `voiceeval compare` finds a run that had no baseline."""
    request.figures = _figures(request.rng.binomial(request.figures.k, list(request.rates.values())), request.figures.k)


def all_calls(gate: Gate, request: PullRequest) -> None:
    no_further_calls(gate, request)
    for key in request.rates:
        request.confirm(gate, key)


def early_stop(gate: Gate, request: PullRequest) -> None:
    figures, queue = request.figures, list(request.rates) * request.figures.k
    figures.sequential = True
    while queue and not gate.settled(figures):
        later = gate.order(figures)
        for key in queue[:_CHOSEN]:
            later.remove(key)
        key, *queue = queue[:_CHOSEN] + later
        request.call(key)
        request.confirm(gate, key)
    figures.stopped_early = bool(queue)


@cache
def _tally(outcomes: str) -> Tally:
    passes, owed = outcomes.count("p"), outcomes.count("?")
    return Tally(trials=len(outcomes) - owed, passes=passes, not_run=owed, outcomes=outcomes)


def _figures(passes: np.ndarray, k: int) -> Figures:
    tallies = [Tally(trials=k, passes=count) for count in range(k + 1)]
    scenarios = {f"s{index}": tallies[count] for index, count in enumerate(passes.tolist())}
    return Figures(format_version=1, k=k, scenarios=scenarios)


def table(runs: int, ks: list[int], pooled: int, alpha: float) -> dict[int, dict[str, Outcome]]:
    changes = {
        "unchanged": unchanged,
        **{f"{points}-point drop": drop(points) for points in (5, 10, 15)},
        "break": break_of_a_clean_scenario,
        "break, by true rate": break_by_true_rate,
    }
    print(f"\nRuns of main: {pooled}. Alpha: {alpha:g}.\n")
    print(f"| k | calls | {' | '.join(changes)} | further calls, unchanged |\n{'|--:' * (len(changes) + 3)}|")
    rows = {}
    for k in ks:
        rows[k] = {name: simulate(change, runs, k, pooled=pooled, alpha=alpha) for name, change in changes.items()}
        shares = " | ".join(f"{outcome.blocked:.1%}" for outcome in rows[k].values())
        print(f"| {k} | {50 * k} | {shares} | {rows[k]['unchanged'].further_calls:.1f} |", flush=True)
    compared = simulate(unchanged, runs, ks[len(ks) // 2], pooled=pooled, alpha=alpha, run=no_further_calls)
    print(f"\nAt k={ks[len(ks) // 2]} with no further calls, as in `compare`: {compared.blocked:.1%} of unchanged.")
    return rows


def early_stop_table(runs: int) -> bool:
    """Returns whether every target is met. Each row has a test of the outcome, for one run of main and for five."""
    rows = {
        "unchanged": (unchanged, FLAKY, lambda o, five: o.blocked <= 0.05 and o.calls <= (70 if five else 80)),
        "unchanged, rates from Beta(14, 6)": (unchanged, (14, 6), lambda o, five: o.blocked <= 0.05),
        "unchanged, rates from Beta(9, 0.5)": (unchanged, (9, 0.5), lambda o, five: o.blocked <= 0.05),
        "15-point drop": (drop(15), FLAKY, lambda o, five: o.blocked >= (0.95 if five else 0.9)),
        "15-point drop, on the odds": (
            drop_of_the_odds(15),
            FLAKY,
            lambda o, five: o.blocked >= (0.9 if five else 0.85),
        ),
        "30-point drop": (drop(30), FLAKY, lambda o, five: True),
        "break": (break_of_a_clean_scenario, FLAKY, lambda o, five: o.blocked >= 0.99),
    }
    print("\nWith --voice-early-stop, at k=3.\n")
    print("| | blocked, one run of main | calls | blocked, five pooled | calls |\n|---|--:|--:|--:|--:|")
    met = True
    for name, (change, rates_from, meets) in rows.items():
        one, five = (simulate(change, runs, pooled=n, rates_from=rates_from, run=early_stop) for n in (1, 5))
        print(f"| {name} | {one.blocked:.1%} | {one.calls:.0f} | {five.blocked:.1%} | {five.calls:.0f} |", flush=True)
        met = met and meets(one, False) and meets(five, True)
    return met


def main() -> int:
    parser = argparse.ArgumentParser(description="The gate's false alarms and power, for choosing k.")
    parser.add_argument("--runs", type=int, default=2000, help="simulated pull requests for each figure")
    parser.add_argument("--k", type=int, nargs="+", help="the trials of each scenario")
    parser.add_argument("--pooled", type=int, help="the runs of main in the baseline")
    parser.add_argument("--alpha", type=float, help="the gate's false-alarm rate")
    parser.add_argument("--only", choices=("full", "early"), help="leave the other kind of table out")
    args = parser.parse_args()
    if args.pooled or args.alpha:
        table(args.runs, args.k or [3], args.pooled or 1, args.alpha or DEFAULT_ALPHA)
        return 0
    met = True
    if args.only != "early":
        table(args.runs, args.k or [1, 2, 3, 5, 10], 1, DEFAULT_ALPHA)
        strict = table(args.runs, [3], 5, 0.01)[3]
        met = strict["unchanged"].blocked <= 0.015 and strict["15-point drop"].blocked >= 0.9
    if args.only != "full":
        met = early_stop_table(args.runs) and met
    print(f"\nThe targets are {'met' if met else 'missed'}.")
    return int(not met)


if __name__ == "__main__":
    raise SystemExit(main())
