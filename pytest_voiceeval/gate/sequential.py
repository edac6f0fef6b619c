"""The comparison of a run that stops as soon as its verdict is known.

Only an exact test can fail the pass rate, and it is made only on trials that were fixed beforehand: the first of every
scenario, the first two, and so on. The order of the calls, which follows the results, therefore has no say in a false
alarm. Nor has an early pass, which can only prevent one.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from functools import cached_property, lru_cache
from statistics import NormalDist

from pytest_voiceeval import stats
from pytest_voiceeval.gate.breaks import is_suspect
from pytest_voiceeval.gate.comparison import POWER, RunComparison
from pytest_voiceeval.gate.figures import Conclusion, Figures, Tally
from pytest_voiceeval.gate.minimums import is_in_doubt
from pytest_voiceeval.gate.rules import Rules, Watch

# The shares of a test's alpha that are spent before the last call, and at the end. The rest is left for false breaks.
_EARLY, _FINAL = 0.1, 0.8
# A run passes early once it has ruled out the drop that all of its calls would catch this often against one like run,
_DESIGN_POWER = 0.9
# by making it this much less likely than no change.
_RULED_OUT = math.log(1 / 10)
# Standard errors by which a score must be inside or outside its margin.
_CLEAR = 2
# How much less a scenario's next call tells than the one before, in points of its pass rate.
_WEARS_OFF = 0.04


class SequentialComparison(RunComparison):
    """While calls are owed, a check that they could still change is inconclusive."""

    def __init__(self, baseline: Figures, figures: Figures, alpha: float) -> None:
        super().__init__(baseline, figures, alpha * _FINAL)
        self._early_alpha, self._is_partial = alpha * _EARLY, bool(figures.total("not_run"))

    def pass_rate(self) -> Iterator[Conclusion]:
        if not self._pairs:
            return
        text = self._rate_text()
        for rounds in self._finished_rounds():
            limit = self._early_alpha / (self._figures.k - 1)
            strata = (stats.Stratum(a.trials, a.passes, *b.in_first(rounds)) for a, b in self._pairs.values())
            if (p_value := _p_value(tuple(sorted(strata)))) < limit:
                evidence = f"p = {p_value:.2g}, limit {limit:.2g}"
                yield Conclusion("failed", f"{text}: a significant drop by round {rounds} ({evidence}).")
                return
        if not self._is_partial:
            yield self._tested(text, _p_value(tuple(sorted(self._strata))), "drop")
        elif self._evidence < _RULED_OUT and self._all_called:
            odds = min(math.exp(min(-self._evidence, 10)), 1000)
            drop = f"a drop of {self._drop * 100:.0f} points" if self._visible_drop else "the loss of every pass"
            yield Conclusion("passed", f"{text}: {odds:.0f} to 1 against {drop}.")
        elif self._evidence > 0 and self._significant(p_value := _p_value(self._if_the_rest_pass())):
            evidence = f"p = {p_value:.2g}, limit {self._alpha:.2g}"
            yield Conclusion("failed", f"{text}: a significant drop even if all other calls pass ({evidence}).")
        else:
            yield Conclusion("inconclusive", f"{text}: too few calls were placed to rule a drop out.")

    def sensitivity(self) -> Iterator[str]:
        if self._strata and self._visible_drop is not None:
            points = self._visible_drop * 100
            yield f"This run could see a drop of about {points:.0f} points or more, at least {POWER:.0%} of the time."
        else:
            yield from super().sensitivity()

    def order(self, rules: Rules) -> list[str]:
        """The scenario of each call that is owed, the most telling first.

        Suspects come first, then every scenario's first call, then those that a minimum waits for. The rest go where a
        pass is surest, since a failure tells most there; but in rounds if a drop looks likely, to reach a test.
        """
        in_rounds = bool(self._strata) and self._all_called and self._evidence > 0
        ranked = []
        for key, new in self._figures.scenarios.items():
            old = self._baseline.scenarios.get(key)
            trials, passes = new.trials + (old.trials if old else 0), new.passes + (old.passes if old else 0)
            first = 0 if is_suspect(old, new) else 1 if not new.trials else None
            rest = 2 if new.not_run and is_in_doubt(new, rules) else 3
            for later in range(new.not_run):
                placed = new.trials + new.errors + later
                worth = (passes + 1) / (trials + 1.5) - _WEARS_OFF * placed if old else -1
                ranked.append((rest if later or first is None else first, placed if in_rounds else -worth, key))
        return [key for *_, key in sorted(ranked)]

    def _score_change(self, watch: Watch, pairs: dict[str, tuple[stats.Sample, stats.Sample]]) -> Conclusion:
        """Before the last call, by the likelihood ratio of the change that all the calls would catch."""
        if not self._is_partial:
            return super()._score_change(watch, pairs)
        text, worsening, margin = self._score_text(watch, pairs)
        excess, null_variance, weight = stats.score_change(list(pairs.values()))
        planned = [(a, b._replace(size=b.size + self._pairs[key][1].not_run)) for key, (a, b) in pairs.items()]
        known, error = weight / stats.score_change(planned).weight, math.sqrt(null_variance)
        z = (excess if watch.lower_is_better else -excess) / error if error else 0
        drift = NormalDist().inv_cdf(1 - self._alpha) + NormalDist().inv_cdf(_DESIGN_POWER)
        evidence, doubt = drift * z * math.sqrt(known) - drift**2 * known / 2, _CLEAR * error / weight
        if self._all_called and (evidence < _RULED_OUT or worsening + doubt <= margin):
            return Conclusion("passed", f"{text}: {'no worse' if worsening <= 0 else 'too little to wait for'}.")
        if self._all_called and evidence > -math.log(self._early_alpha) and worsening - doubt > margin:
            return Conclusion("failed", f"{text}: a significant {'rise' if watch.lower_is_better else 'drop'}.")
        return Conclusion("inconclusive", f"{text}: too few calls were placed to tell.")

    def _finished_rounds(self) -> range:
        """Before the last: each number of trials that every scenario has had."""
        finished = min(tally.finished_rounds(self._figures.k) for tally in self._figures.scenarios.values())
        return range(1, min(finished + 1, self._figures.k))

    def _if_the_rest_pass(self) -> tuple[stats.Stratum, ...]:
        pairs = ((self._baseline.scenarios.get(key), new) for key, new in self._figures.scenarios.items())
        return tuple(sorted(_at_best(old, new) for old, new in pairs if old and old.trials))

    @cached_property
    def _all_called(self) -> bool:
        return all(tally.trials or not tally.not_run for tally in self._figures.scenarios.values())

    @cached_property
    def _visible_drop(self) -> float | None:
        """By all the calls that were planned. Only beside a single trial of main's do this run's passes count."""
        planned = (
            (old.trials, old.passes, size, size * new.passes // new.trials if old.trials == 1 else 0)
            for old, new in self._pairs.values()
            for size in [new.trials + new.not_run]
        )
        return _visible_drop(tuple(sorted(planned)), self._alpha)

    @property
    def _drop(self) -> float:
        """A run that could see no drop has only to rule out the loss of every pass."""
        passes, trials = self.baseline_record()
        return round(self._visible_drop or passes / trials, 2)

    @cached_property
    def _evidence(self) -> float:
        from pytest_voiceeval.gate.evidence import odds_of_a_drop

        return odds_of_a_drop(self._strata, self._drop) if self._all_called else 0


def _at_best(old: Tally, new: Tally) -> stats.Stratum:
    return stats.Stratum(old.trials, old.passes, new.trials + new.not_run, new.passes + new.not_run)


@lru_cache(maxsize=16)
def _visible_drop(planned: tuple[tuple[int, int, int, int], ...], alpha: float) -> float | None:
    """Against a baseline of no more trials than the run, so that a longer one saves calls."""
    strata = [stats.Stratum(*counts) for counts in planned]
    drop = stats.visible_drop(strata, alpha, _DESIGN_POWER)
    share = sum(one.new_trials for one in strata) / sum(one.old_trials for one in strata)
    return drop and min(1, drop * math.sqrt(2 / (1 + min(1, share))))


@lru_cache(maxsize=16)
def _p_value(strata: tuple[stats.Stratum, ...]) -> float:
    return stats.drop_p_value(strata, _weight)


def _weight(trials: int, passes: int) -> int:
    """What a failure counts for, given a scenario's totals over both runs.

    It is the fall in the log odds when a rate loses a fifth, which is greatest for a reliable scenario, plus a constant
    for a drop that takes the same from all odds.
    """
    rate = (passes + 1) / (trials + 1.5)
    return round(2 + 4 * math.log((1 - 0.8 * rate) / (0.8 - 0.8 * rate)))
