"""Estimates from repeated trials, and tests of one run against another."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import lru_cache, reduce
from statistics import NormalDist, fmean, variance
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:  # Only a gate needs NumPy, which is slow to import.
    import numpy as np
    import numpy.typing as npt

_Z95 = NormalDist().inv_cdf(0.975)


def pass_at_k(trials: int, passes: int, k: int) -> float:
    """The chance that at least one of k trials passes, without bias (Chen et al. 2021, arXiv:2107.03374)."""
    return 1 - math.comb(trials - passes, k) / math.comb(trials, k)


def pass_hat_k(trials: int, passes: int, k: int) -> float:
    """The chance that all of k trials pass, without bias (Yao et al. 2024, arXiv:2406.12045)."""
    return math.comb(passes, k) / math.comb(trials, k)


def interval(values: Sequence[float], observations: int | None = None) -> tuple[float, float]:
    """A 95% interval for the mean of per-scenario rates.

    It is Wilson's score interval, which unlike a bootstrap does not collapse when all trials pass. Trials of one
    scenario are not independent, so its sample size is the effective one (Kish 1965): at least the number of
    scenarios, and at most `observations`, the number of trials.
    """
    rate, size = fmean(values), float(len(values))
    if observations and len(values) > 1 and 0 < rate < 1:
        spread = variance(values) / len(values)
        size = max(size, min(observations, rate * (1 - rate) / spread if spread else observations))
    shrink = 1 + _Z95**2 / size
    centre = (rate + _Z95**2 / (2 * size)) / shrink
    half = _Z95 * math.sqrt(rate * (1 - rate) / size + _Z95**2 / (4 * size**2)) / shrink
    return max(0.0, min(rate, centre - half)), min(1.0, max(rate, centre + half))


def percentile(values: Sequence[float], share: float) -> float:
    """The value that `share` of the others lie below: always one that was observed."""
    return sorted(values)[min(len(values) - 1, math.floor(share * len(values)))]


class Stratum(NamedTuple):
    """One scenario in two runs."""

    old_trials: int
    old_passes: int
    new_trials: int
    new_passes: int


class Sample(NamedTuple):
    """A score over one scenario's trials. `spread` is the population standard deviation."""

    size: int
    mean: float
    spread: float


class Change(NamedTuple):
    """A score's rise, as a weighted sum over scenarios: the sum, its variance if nothing changed, and the weights'."""

    excess: float
    null_variance: float
    weight: float


def drop_p_value(strata: Sequence[Stratum], weight: Callable[[int, int], int] = lambda trials, passes: 1) -> float:
    """The chance of so few passes in the new run if nothing changed: the exact Cochran-Mantel-Haenszel test.

    If nothing changed, each scenario's passes fall among the trials of both runs at random, so the new run's share is
    hypergeometric. Scenarios are independent, so the total's distribution is the convolution of theirs. How hard each
    scenario is drops out, and one that always passes or never does has no say.

    Args:
        weight: What a scenario's passes count for. It sees only the totals of both runs, so the test stays exact.
    """
    import numpy as np

    total, found = np.ones(1), 0
    shapes: dict[tuple[int, int, int], list[int]] = defaultdict(list)
    for one in strata:
        shapes[one.old_trials, one.new_trials, one.old_passes + one.new_passes].append(one.new_passes)
    for (old_trials, new_trials, passes), alike in shapes.items():
        if 0 < passes < old_trials + new_trials:
            step, chances = (
                weight(old_trials + new_trials, passes),
                _new_passes(old_trials, new_trials, passes, len(alike)),
            )
            spread = np.zeros((len(chances) - 1) * step + 1)
            spread[::step] = chances
            total, found = np.convolve(total, spread), found + step * sum(alike)
    return min(1.0, float(total[: found + 1].sum()))


@lru_cache(maxsize=4096)
def _new_passes(old_trials: int, new_trials: int, passes: int, scenarios: int) -> npt.NDArray[np.float64]:
    """The distribution of the new run's passes, summed over this many scenarios with the same totals."""
    import numpy as np

    ways = math.comb(old_trials + new_trials, passes)
    one = [
        math.comb(new_trials, n) * math.comb(old_trials, passes - n) / ways for n in range(min(new_trials, passes) + 1)
    ]
    return reduce(np.convolve, [np.array(one)] * scenarios)


def visible_drop(strata: Sequence[Stratum], alpha: float, power: float) -> float | None:
    """The smallest drop in the mean pass rate that `drop_p_value` finds with this power, or None if it finds none.

    The drop scales every scenario's rate alike. This is a normal approximation, with each rate's first two moments
    estimated without bias from the old run; from both runs where the old one has a single trial.
    """
    import numpy as np

    old, old_passes, new, new_passes = np.array(strata, dtype=float).T
    seen = np.where(old > 1, old, old + new)
    rate = np.where(old > 1, old_passes, old_passes + new_passes) / seen
    noise = rate * (1 - rate) * seen / (seen - 1)
    both, scale = old + new, np.linspace(1, 0, 201)[:, None]
    old_variance, new_variance = old * noise, new * (scale**2 * noise + scale * (1 - scale) * rate)

    shortfall = (old * new / both * (1 - scale) * rate).sum(axis=1)
    its_variance = ((new**2 * old_variance + old**2 * new_variance) / both**2).sum(axis=1)
    reach = old + new * scale
    passes_by_failures = both * reach * rate - old_variance - new_variance - reach**2 * (rate - noise)
    null_variance = (old * new * passes_by_failures / (both**2 * (both - 1))).sum(axis=1).clip(0)

    z = NormalDist().inv_cdf
    found = shortfall - 0.5 > z(1 - alpha) * np.sqrt(null_variance) + z(power) * np.sqrt(its_variance)
    return float((1 - scale[found.argmax(), 0]) * rate.mean()) if found.any() else None


def fall_p_value(pairs: Sequence[tuple[Sample, Sample]]) -> float:
    """The chance of so low a score in the second of each pair if nothing changed.

    It is the permutation test within scenarios, by its exact mean and variance and a normal curve, which
    needs no more of a run than each scenario's size, mean and spread.
    """
    excess, null_variance, _ = score_change(pairs)
    return NormalDist().cdf(excess / math.sqrt(null_variance)) if null_variance else 1.0


def score_change(pairs: Sequence[tuple[Sample, Sample]]) -> Change:
    excess = null_variance = total = 0.0
    for old, new in pairs:
        both, change = old.size + new.size, new.mean - old.mean
        weight = old.size * new.size / both
        squares = old.size * old.spread**2 + new.size * new.spread**2 + weight * change**2
        excess += weight * change
        null_variance += weight * squares / (both - 1)
        total += weight
    return Change(excess, null_variance, total)
