"""The quick version of benchmarks/gate_power.py, which defines the terms."""

from benchmarks.gate_power import break_of_a_clean_scenario, drop, early_stop, simulate, unchanged


def test_few_unchanged_pull_requests_are_blocked_and_confirming_costs_little():
    outcome = simulate(unchanged, 2000)
    assert 0.02 < outcome.blocked <= 0.05
    assert 0 < outcome.further_calls < 2


def test_a_drop_of_15_points_is_caught():
    assert simulate(drop(15), 400).blocked >= 0.85


def test_the_outright_break_of_one_reliable_scenario_is_caught():
    assert simulate(break_of_a_clean_scenario, 200).blocked >= 0.95


def test_an_early_stop_halves_the_calls_of_an_unchanged_pull_request():
    outcome = simulate(unchanged, 150, run=early_stop)
    assert outcome.blocked <= 0.06
    assert 50 < outcome.calls <= 80


def test_an_early_stop_still_catches_a_drop_and_a_break():
    assert simulate(drop(15), 50, run=early_stop).blocked >= 0.85
    assert simulate(break_of_a_clean_scenario, 30, run=early_stop).blocked == 1


def test_a_large_drop_fails_after_one_round():
    outcome = simulate(drop(45), 20, run=early_stop)
    assert (outcome.blocked, outcome.calls < 90) == (1, True)
