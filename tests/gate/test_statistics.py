import itertools
from fractions import Fraction
from statistics import NormalDist, fmean, pstdev

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pytest_voiceeval import stats
from pytest_voiceeval.stats import Sample, Stratum

seeded = settings(derandomize=True, max_examples=60, deadline=None, database=None)


def tallies(most):
    return st.integers(1, most).flatmap(lambda trials: st.tuples(st.just(trials), st.integers(0, trials)))


def strata(most_trials, most_scenarios):
    one = st.builds(lambda old, new: Stratum(*old, *new), tallies(most_trials), tallies(most_trials))
    return st.lists(one, min_size=1, max_size=most_scenarios)


def outcomes(trials, passes):
    return [1] * passes + [0] * (trials - passes)


def dealt_totals(pairs):
    """The second run's total, for every way of dealing each scenario's values between the runs."""
    deals = [[sum(hand) for hand in itertools.combinations(old + new, len(new))] for old, new in pairs]
    return [sum(deal) for deal in itertools.product(*deals)]


@seeded
@given(strata(3, 3))
def test_the_p_value_is_that_of_dealing_out_the_trials_in_every_way(given_strata):
    totals = dealt_totals([(outcomes(*stratum[:2]), outcomes(*stratum[2:])) for stratum in given_strata])
    seen = sum(stratum.new_passes for stratum in given_strata)
    exact = Fraction(sum(total <= seen for total in totals), len(totals))
    assert stats.drop_p_value(given_strata) == pytest.approx(float(exact))


@seeded
@given(strata(10, 30))
def test_order_and_steady_scenarios_have_no_say_and_one_more_pass_never_hurts(given_strata):
    p_value = stats.drop_p_value(given_strata)
    assert 0 < p_value <= 1
    assert stats.drop_p_value([Stratum(5, 5, 3, 3), *given_strata[::-1], Stratum(2, 0, 4, 0)]) == pytest.approx(p_value)
    first, *rest = given_strata
    better = first._replace(new_passes=min(first.new_trials, first.new_passes + 1))
    assert stats.drop_p_value([better, *rest]) >= p_value - 1e-12


def test_a_large_run_neither_overflows_nor_loses_a_small_drop():
    assert stats.drop_p_value([Stratum(2000, 1800, 2000, 1700)]) < 1e-5
    assert stats.drop_p_value([Stratum(3, 2, 3, 1), Stratum(3, 1, 3, 2)] * 1000) == pytest.approx(0.5, abs=0.02)


values = st.lists(st.integers(0, 9), min_size=1, max_size=3)


@seeded
@given(st.lists(st.tuples(values, values), min_size=1, max_size=3))
def test_a_score_is_tested_by_the_exact_mean_and_variance_of_its_permutations(pairs):
    totals, seen = dealt_totals(pairs), sum(sum(new) for _, new in pairs)
    expected = NormalDist(fmean(totals), pstdev(totals)).cdf(seen) if pstdev(totals) else 1
    samples = [tuple(Sample(len(side), fmean(side), pstdev(side)) for side in pair) for pair in pairs]
    assert stats.fall_p_value(samples) == pytest.approx(expected)


def test_skewed_latencies_that_did_not_change_raise_few_alarms():
    rng, alarms = np.random.default_rng(0), 0
    for _ in range(1000):
        draws = rng.lognormal(rng.normal(7, 0.3, (20, 1, 1)), 0.5, (20, 2, 3))
        sides = zip(draws.mean(axis=2).tolist(), draws.std(axis=2).tolist(), strict=True)
        pairs = [(Sample(3, means[0], spreads[0]), Sample(3, means[1], spreads[1])) for means, spreads in sides]
        alarms += stats.fall_p_value(pairs) < 0.025
    assert 10 <= alarms <= 35


@pytest.mark.parametrize(("scenarios", "k"), [(50, 1), (50, 3), (15, 5)])
def test_the_drop_that_a_run_says_it_could_see_is_seen_about_that_often(scenarios, k):
    rng, caught = np.random.default_rng(1), 0

    def runs(rates, scale):
        passes = zip(rng.binomial(k, rates).tolist(), rng.binomial(k, rates * scale).tolist(), strict=True)
        return [Stratum(k, old, k, new) for old, new in passes]

    for _ in range(300):
        rates = rng.beta(1.4, 0.6, scenarios)
        claimed = stats.visible_drop(runs(rates, 1), 0.05, 0.8)
        caught += stats.drop_p_value(runs(rates, 1 - claimed / rates.mean())) < 0.05
    assert 0.72 <= caught / 300 <= 0.88


def test_a_tiny_run_can_see_no_drop():
    assert stats.visible_drop([Stratum(3, 3, 3, 3)], 0.05, 0.8) is None
    assert stats.visible_drop([Stratum(3, 0, 3, 0)] * 50, 0.05, 0.8) is None


@seeded
@given(tallies(7), st.data())
def test_pass_at_k_and_pass_hat_k_average_over_every_choice_of_k_trials(tally, data):
    k = data.draw(st.integers(1, tally[0]))
    choices = list(itertools.combinations(outcomes(*tally), k))
    assert stats.pass_at_k(*tally, k) == pytest.approx(fmean(map(any, choices)))
    assert stats.pass_hat_k(*tally, k) == pytest.approx(fmean(map(all, choices)))


@seeded
@given(st.lists(tallies(5), min_size=1, max_size=30))
def test_an_interval_holds_its_estimate_and_never_collapses(given_tallies):
    rates = [passes / trials for trials, passes in given_tallies]
    low, high = stats.interval(rates, sum(trials for trials, _ in given_tallies))
    assert 0 <= low <= fmean(rates) <= high <= 1
    assert low < high
