"""`--voice-early-stop` against a baseline, and settling a stored run's suspects."""

import itertools
import shlex
from string import ascii_lowercase

import pytest

from pytest_voiceeval import stats
from pytest_voiceeval.cli import main
from pytest_voiceeval.gate.decide import Gate
from pytest_voiceeval.gate.figures import Figures, Tally
from pytest_voiceeval.gate.rules import Rules, Watch
from pytest_voiceeval.gate.sequential import _weight

NAMES = ascii_lowercase[:8]
EARLY = ("--count=3", "--voice-early-stop")


def prepare(suite, **scripts):
    suite.script(**dict.fromkeys(NAMES, "p") | scripts)
    return suite.baseline(**dict.fromkeys(NAMES, 3))


def test_an_unchanged_agent_passes_after_one_round(suite, capsys):
    suite.write("voiceeval.toml", '[prices."desk-model"]\ninput_tokens = 0.5\n')
    result = suite.run(*EARLY, prepare(suite))
    assert (result.ret, suite.calls()) == (0, dict.fromkeys(NAMES, 1))
    result.stdout.fnmatch_lines(
        [
            "stopped early*16 of 24 calls saved, about * minutes of calling and $8.00",
            "gate passed*",
            "*could see a drop*",
        ]
    )
    assert list(suite.cases().values()).count("skipped") == 16
    assert main(["compare", "main.json", "out"]) == main(["rescore", "out"]) == 0
    assert suite.read("summary.json")["gate"]["verdict"] == "passed"
    assert main(["compare", "out", "main.json"]) == 2
    assert "stopped early" in capsys.readouterr().err


def test_a_suspect_is_called_again_before_the_others_are(suite):
    assert suite.run(*EARLY, prepare(suite, b="fp")).ret == 0
    calls = suite.calls()
    assert (calls["b"] >= 2, min(calls.values()), sum(calls.values()) < 24) == (True, 1, True)


@pytest.mark.parametrize("workers", ["-n0", "-n3"])
def test_a_break_fails_without_the_other_calls(suite, workers):
    result = suite.run(*EARLY, workers, prepare(suite, a="f"))
    result.stdout.fnmatch_lines(["gate failed: a is broken*"])
    assert (result.ret, suite.calls()["a"]) == (1, 12)


def test_workers_stop_on_all_the_calls_that_they_began(suite):
    assert suite.run(*EARLY, "-n3", prepare(suite)).ret == 0
    summary = suite.read("summary.json")
    assert (summary["stopped_early"], len(suite.calls())) == (True, len(NAMES))
    assert summary["trials"] == sum(suite.calls().values()) < 24


def test_a_scenarios_own_minimum_gets_all_its_calls(suite):
    baseline = prepare(suite)
    suite.scenario("c", "min_pass: all\n")
    assert suite.run(*EARLY, baseline).ret == 0
    assert (suite.calls()["c"], sum(suite.calls().values()) < 24) == (3, True)


def test_a_run_that_was_cut_short_is_resumed_and_one_that_stopped_is_finished(suite):
    baseline = prepare(suite, d="i")
    assert suite.run(*EARLY, baseline).ret == pytest.ExitCode.INTERRUPTED
    assert main(["compare", "main.json", "out"]) == 1
    prepare(suite)
    assert suite.run(*EARLY, baseline, "--voice-resume=out").ret == 0
    assert suite.calls() == dict.fromkeys(NAMES[3:], 1)
    assert suite.run("--count=3", "--voice-resume=out").ret == 0
    assert main(["compare", "out", "main.json"]) == 0


def test_a_shard_refuses_it(suite):
    result = suite.run(*EARLY, "--voice-shard=1/2", prepare(suite))
    assert (result.ret, suite.calls()) == (pytest.ExitCode.USAGE_ERROR, {})


@pytest.mark.parametrize(("script", "status", "calls"), [("fp", 0, 2), ("f", 1, 9)])
def test_compare_prints_the_command_that_settles_a_suspect(suite, capsys, script, status, calls):
    prepare(suite, a="f")
    suite.run("--count=3", "scenarios", "-k", "not h.yaml")
    assert main(["compare", "main.json", "out"]) == 1
    _, *arguments = shlex.split(capsys.readouterr().out.splitlines()[-1])
    prepare(suite, a=script)
    assert (suite.run(*arguments).ret, suite.calls()) == (status, {"a": calls})
    assert main(["compare", "main.json", "out"]) == status
    assert "inconclusive" not in capsys.readouterr().out


def test_the_weighted_test_is_exact():
    """Of all the ways to deal each scenario's passes to the two runs, no more than a share p have a p-value of p."""
    ways = [[sum(one[3:]) for one in set(itertools.permutations([1] * n + [0] * (6 - n)))] for n in (5, 5, 4, 2)]
    deals = itertools.product(*ways)
    found = [
        stats.drop_p_value(
            [stats.Stratum(3, n - new, 3, new) for n, new in zip((5, 5, 4, 2), deal, strict=True)], _weight
        )
        for deal in deals
    ]
    for p_value in set(found):
        assert sum(one <= p_value + 1e-12 for one in found) / len(found) == pytest.approx(p_value)


@pytest.mark.parametrize(("slower", "verdict"), [(0, "passed"), (15, "passed"), (35, None), (300, "failed")])
def test_a_watched_score_has_to_be_known_too(slower, verdict):
    def run(trials, shift, **rest):
        scores = [{"response_latency": 1000 + shift + (index % 5 - 2) * 40 * (trials == 1)} for index in range(30)]
        tallies = [Tally(trials=trials, passes=trials, not_run=3 - trials, scores=one, **rest) for one in scores]
        return Figures(
            format_version=1, k=3, sequential=trials < 3, scenarios=dict(zip(map(str, range(30)), tallies, strict=True))
        )

    baseline = run(3, 0, spreads={"response_latency": 60})
    gate = Gate(
        Rules(
            baseline=baseline,
            watch=[Watch(name="response_latency", lower_is_better=True, margin=50 * (slower == 15) + 20)],
        )
    )
    figures = run(1, slower, outcomes="p??").model_copy(update={"stopped_early": True})
    assert gate.settled(figures) is (verdict is not None)
    assert gate.decide(figures)["verdict"] == (verdict or "inconclusive")
