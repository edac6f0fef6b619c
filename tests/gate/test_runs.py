"""The gate in real pytest runs: the exit status, the terminal and JUnit must agree."""

import json

import pytest

from pytest_voiceeval.cli import main


def test_a_good_agent_passes_and_a_regressed_one_fails_on_two_workers(suite):
    options = ("--count=3", "-n2", "-x", suite.baseline(a=3, b=3, c=2, d=3))
    suite.script(a="p", b="pfp", c="ppf", d="p")
    good = suite.run(*options)
    assert good.ret == 0
    good.stdout.fnmatch_lines(
        ["*tolerated*", "scenarios/b.yaml:*task_completion failed*", "gate passed: *", "*10 passed, 2 tolerated*"]
    )
    junit = suite.junit()
    assert (junit.tests, junit.failures, junit.errors, junit.skipped) == (12, 0, 0, 2)
    assert all("rooms.four" in case.result[0].message for case in junit if case.result)
    assert {p.name: p.value for p in junit.properties()}["voiceeval.gate"] == "passed"

    suite.script(a="fpf", b="ffp", c="f", d="pff")
    regressed = suite.run(*options)
    assert regressed.ret == 1
    regressed.stdout.fnmatch_lines(["gate failed: The pass rate went from 91.7% to 25.0%*", "*1 failed, 3 passed*"])
    junit = suite.junit()
    assert (junit.tests, junit.failures, junit.errors, junit.skipped) == (13, 1, 0, 9)
    (failed,) = (case for case in junit if case.name == "gate")
    assert "a significant drop" in failed.result[0].message
    assert suite.read("summary.json")["gate"]["verdict"] == "failed"
    assert suite.calls() == dict.fromkeys("abcd", 3)


def test_a_break_is_confirmed_although_its_trials_ran_on_different_workers(suite, capsys):
    suite.script(a="f")
    result = suite.run("--count=3", "-n2", "-v", suite.baseline(a=3))
    assert result.ret == 1
    assert {line[:5] for line in result.outlines if "TOLERATED" in line} == {"[gw0]", "[gw1]"}
    result.stdout.fnmatch_lines(["gate failed: a is broken: *12 calls in a row, 9 of them placed to confirm it."])
    assert suite.calls() == {"a": 12}
    assert suite.cases() == {"a[1]": "skipped", "a[2]": "skipped", "a[3]": "skipped", "gate": "failure"}
    assert suite.tallies() == {"a": (0, 3, 0)}
    assert suite.read("records/a/12/result.json")["confirmation"]
    assert main(["compare", "main.json", "out"]) == 1
    assert "a is broken" in capsys.readouterr().out


def test_confirming_ends_at_the_first_pass_and_once_the_gate_has_failed(suite):
    suite.script(a="ffffp", b="f", c="f", d="p", e="p", f="p")
    result = suite.run("--count=3", suite.baseline(a=3, b=3, c=3, d=0, e=0, f=0))
    assert result.ret == 1
    assert suite.calls() == {"a": 5, "b": 12, "c": 3, "d": 3, "e": 3, "f": 3}
    result.stdout.fnmatch_lines(["gate failed: b is broken*", "*unconfirmed as broken: c *", "*a is flaky*"])


def test_a_suspect_that_errors_keep_from_being_confirmed_is_no_pass(suite):
    suite.script(a="fffe")
    result = suite.run("--count=3", "--voice-attempts=1", suite.baseline(a=3))
    assert result.ret == 1
    result.stdout.fnmatch_lines(["gate inconclusive: *unconfirmed as broken: a *"])
    assert suite.calls() == {"a": 14}


def test_a_few_errors_are_tolerated_and_many_are_inconclusive(suite):
    options = ("--count=5", "--voice-attempts=1", "--voice-min-pass=80%")
    suite.script(a="ep", b="p")
    assert suite.run(*options).ret == 0
    assert (suite.junit().errors, suite.cases()["a[1]"]) == (0, "skipped")
    suite.script(a="eep", b="p")
    result = suite.run(*options)
    assert (result.ret, suite.cases()["gate"]) == (1, "failure")
    result.stdout.fnmatch_lines(["gate inconclusive: 2 of 10 trials ended in an error*"])


PYTHON_TESTS = """
import pytest
pytestmark = pytest.mark.scenario("scenarios/a.yaml")

def test_ordinary():
    assert 1 == 2

@pytest.mark.asyncio
async def test_asserts(voice_call):
    assert not (await voice_call()).passed

@pytest.mark.asyncio
async def test_has_a_bug(voice_call):
    (await voice_call()).no_such_thing
"""


def test_ordinary_failures_and_collection_errors_still_fail_a_gated_run(suite):
    suite.script(a="p")
    suite.write("test_more.py", PYTHON_TESTS)
    suite.write("scenarios/bad.yaml", "caller: {lines: [Hi]}\nexpekt: {}\nreference: []\n")
    result = suite.run("--voice-min-pass=0.5", "--voice-max-errors=0.5", "--continue-on-collection-errors")
    assert result.ret == 1
    result.stdout.fnmatch_lines(["*1 of 2 trials passed (50.0%), which meets*"])
    cases = suite.cases()
    assert [cases[name] for name in ("test_ordinary", "test_asserts", "test_has_a_bug", "scenarios.bad.yaml")] == [
        "failure",
        "skipped",
        "error",
        "error",
    ]


def test_a_scenario_can_demand_all_its_trials_and_last_failed_finds_the_one(suite):
    suite.scenario("a", "min_pass: all\n")
    suite.script(a="pfp", b="p")
    result = suite.run("--count=3", "--voice-min-pass=0.5")
    assert result.ret == 1
    result.stdout.fnmatch_lines(["gate failed: Scenarios under their minimum: a (2/3, needs 100%)."])
    assert (suite.path / ".pytest_cache/v/cache/lastfailed").read_text().count("::") == 1
    assert suite.run("--count=3", "--lf").ret == 0
    assert suite.cases() == {"a[2]": "passed"}


def test_a_gate_with_nothing_scored_fails_unless_it_is_only_in_the_configuration(suite):
    suite.script(a="p")
    suite.write("test_unit.py", "def test_unit():\n    assert True\n")
    result = suite.run("test_unit.py", "--voice-min-pass=0.5")
    assert (result.ret, suite.cases()) == (1, {"test_unit": "passed", "gate": "failure"})
    result.stdout.fnmatch_lines(["gate inconclusive: No trial was scored."])
    assert suite.run("-k", "unit", "-o", "voice_min_pass=0.5").ret == 0


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--voice-baseline=gone.json", "-n1", "-o", "voice_min_pass=0.5"], "gone.json: there is no such file"),
        (["--voice-early-stop"], "or --voice-min-pass too"),
        (["--voice-max-cost=5"], "needs prices"),
        (["--voice-shard=3/2"], "I from 1 to N"),
        (["--voice-resume=out"], "no run is here"),
    ],
)
def test_bad_options_are_usage_errors_before_any_call(suite, options, words):
    suite.script(a="p")
    result = suite.run(*options)
    assert (result.ret, suite.calls()) == (pytest.ExitCode.USAGE_ERROR, {})
    assert words in result.stderr.str()


@pytest.mark.parametrize(("script", "minimum", "status", "placed"), [("f", "0.8", 1, 2), ("p", "0.5", 0, 3)])
def test_an_early_stop_places_no_call_that_cannot_matter(suite, script, minimum, status, placed):
    suite.script(a=script, b=script)
    result = suite.run("--count=3", f"--voice-min-pass={minimum}", "--voice-early-stop")
    assert (result.ret, suite.calls()) == (status, {"a": placed})
    result.stdout.fnmatch_lines([f"calls not run, as the verdict * could no longer change: {6 - placed}, of *b (3)"])
    assert suite.read("summary.json")["scenarios"]["b"]["not_run"] == 3
    assert suite.cases()["b[1]"] == "skipped"


def test_a_spending_cap_stops_the_calls_and_a_higher_one_resumes_them(suite):
    suite.script(a="p", b="p")
    suite.write("voiceeval.toml", "[prices.desk-model]\ninput_tokens = 1\n")
    result = suite.run("--count=3", "--voice-max-cost=2")
    assert (result.ret, suite.calls(), suite.cases()["spending cap"]) == (1, {"a": 2}, "failure")
    result.stdout.fnmatch_lines(["calls not run, as $2.00 was spent, and the cap is $2.00: 4, of a (1), b (3)"])
    result = suite.run("--count=3", "--voice-max-cost=4", "--voice-resume=out", "--voice-min-pass=0.9")
    assert (result.ret, suite.calls()) == (1, {"a": 3, "b": 1})
    result.stdout.fnmatch_lines(["gate inconclusive: Calls not run: 2.*"])


def test_after_ctrl_c_the_figures_say_what_was_not_run(suite):
    suite.script(a="ppi", b="p")
    suite.scenario("a0", "tags: [skip]\n")
    result = suite.run("--count=3", "--voice-min-pass=0.5", "scenarios/a0.yaml", "scenarios/a.yaml", "scenarios/b.yaml")
    assert (result.ret, suite.cases()["gate"]) == (pytest.ExitCode.INTERRUPTED, "failure")
    result.stdout.fnmatch_lines(["calls not run, as the run was cut short: 4, of a (1), b (3)", "gate inconclusive*"])


def test_rescoring_decides_the_gate_again(suite):
    suite.script(a="p", b="f")
    assert suite.run("--voice-min-pass=0.5").ret == 0
    decided = suite.read("summary.json")["gate"]
    assert main(["rescore", "out"]) == 0
    assert suite.read("summary.json")["gate"] == decided

    record = suite.read("records/a/1/record.json")
    record["scenario"]["expect"]["never_says"] = ["booked"]
    suite.write("out/records/a/1/record.json", json.dumps(record))
    assert main(["rescore", "out"]) == 0
    assert suite.read("summary.json")["gate"]["verdict"] == "failed"

    suite.run("--voice-resume=out")
    assert main(["rescore", "out"]) == 0
    assert "gate" not in suite.read("summary.json")
