"""Which baselines are refused, and what pooling keeps."""

import json
import sys

import pytest

from pytest_voiceeval.cli import main
from pytest_voiceeval.gate.figures import Figures
from pytest_voiceeval.gate.pooling import pool


def refusal(suite, *options):
    suite.script(a="p", b="p")
    result = suite.run(*options)
    assert (result.ret, suite.calls()) == (pytest.ExitCode.USAGE_ERROR, {})
    return result.stderr.str()


@pytest.mark.parametrize(
    ("passes", "options", "words"),
    [
        ({"a": 0, "b": 0}, [], "0 of its 6 trials passed"),
        ({"a": 0, "b": 0}, ["--voice-min-pass=0"], "0 of its 6 trials passed"),
        ({"other": 3}, [], "no scenario has scored trials in both runs"),
        ({"other": 3}, ["-n1"], "no scenario has scored trials in both runs"),
        ({"other": 3}, ["--voice-shard=2/2"], "no scenario has scored trials in both runs"),
        ({"a": 3, "b": 3}, ["--voice-conditions=clean,phone"], "no scenario has scored trials in both runs"),
        ({"a": 0, "b": 0, "other": 3}, [], "only 0 of the baseline's 6 trials"),
        ({"a": 3, "b": 0}, ["scenarios/b.yaml"], "only 0 of the baseline's 3 trials"),
        ({"a": 1, "b": 1}, [], "only 2 of the baseline's 6 trials"),
    ],
)
def test_a_baseline_that_could_show_no_regression_is_refused(suite, passes, options, words):
    assert words in refusal(suite, "--count=3", suite.baseline(**passes), *options)


def test_one_that_could_show_a_drop_but_no_break_is_used_also_by_a_shard_that_could_not(suite):
    suite.script(a="p", b="p")
    assert suite.run("--count=3", suite.baseline(a=2, b=2), "--voice-shard=1/2").ret == 0


def test_stored_runs_do_not_pass_against_such_a_baseline(suite, capsys):
    suite.script(a="f", b="f")
    suite.run("--count=3")
    suite.baseline(a=1, b=0)
    assert main(["compare", "main.json", "out"]) == 1
    assert main(["merge", "out", "--baseline=main.json", "--out=whole"]) == 1
    assert capsys.readouterr().out.count("gate inconclusive: Nothing was compared that could show a regression") == 2
    assert main(["report", "whole", "--baseline=out"]) == 0


@pytest.mark.skipif(sys.platform == "win32", reason="makes symbolic links")
def test_a_baseline_that_the_run_would_replace_is_refused(suite):
    suite.script(a="p", b="p")
    suite.run("--voice-out=main")
    summary = (suite.path / "main/summary.json").read_text()
    (suite.path / "link").symlink_to("main")
    (suite.path / "link.json").symlink_to("main/summary.json")
    suite.write("copy.json", summary)
    suite.run("--voice-out=other")
    assert "given twice" in refusal(suite, "--voice-baseline=copy.json", "--voice-baseline=main")
    for options in (
        ["--voice-baseline=main", "--voice-out=main"],
        ["--voice-baseline=main/summary.json", f"--voice-out={suite.path}/scenarios/../main/"],
        ["--voice-baseline=main", "--voice-out=missing/../main"],
        ["--voice-baseline=main", "--voice-out=link"],
        ["--voice-baseline=link.json", "--voice-out=main", "-n1"],
        ["--voice-baseline=other", "--voice-baseline=link", "--voice-out=main"],
        ["-o", "voice_baseline=main", "--voice-out=main"],
        ["--voice-baseline=main", "--voice-out=main", "--voice-resume=main"],
    ):
        assert "would replace its own baseline" in refusal(suite, *options), options
    assert (suite.path / "main/summary.json").read_text() == summary
    assert suite.run("--voice-baseline=copy.json", "--voice-out=main").ret == 0


def test_merge_and_compare_refuse_a_run_as_its_own_baseline(suite, capsys):
    suite.script(a="p", b="p")
    suite.run("--voice-out=main")
    for n in (1, 2):
        suite.run("--voice-baseline=main", f"--voice-shard={n}/2", f"--voice-out=s{n}")
    for command, words in (
        ("merge s1 s2 --out=main", "would replace its own baseline"),
        ("merge s1 s2 --out=missing/../main --baseline=main/summary.json", "would replace its own baseline"),
        ("merge s1 s2 --out=whole --baseline=s1", "is its own baseline"),
        ("compare main s1 s1/summary.json", "is its own baseline"),
    ):
        assert (main(command.split()), words in capsys.readouterr().err) == (2, True), command
    assert not (suite.path / "main/earlier").exists()


def test_shards_merge_although_their_machines_kept_the_baseline_in_different_places(suite):
    suite.script(a="p", b="p")
    suite.baseline(a=3, b=3)
    suite.write("elsewhere.json", (suite.path / "main.json").read_text())
    suite.run("--voice-baseline=main.json", "--voice-shard=1/2", "--voice-out=s1")
    suite.run("--voice-baseline=elsewhere.json", "--voice-shard=2/2", "--voice-out=s2")
    assert main(["merge", "s1", "s2", "--out=whole"]) == 0


def run(started, passes, digest="v1", outcome="x", source="s", xfail=False):
    tally = {"trials": 3, "passes": passes, "digest": digest, "expected": [{"source": source, "digest": outcome}]}
    return Figures(format_version=1, k=3, started=started, scenarios={"a": {**tally, "xfail": xfail}})


MONDAY, TUESDAY, WEDNESDAY = "2026-03-02T23:30:00-05:00", "2026-03-03T05:00:00Z", "2026-03-04T00:00:00Z"


@pytest.mark.parametrize(
    ("runs", "kept"),
    [
        ([run(MONDAY, 1, "v0"), run(TUESDAY, 3), run(WEDNESDAY, 2)], (5, 6, "x")),
        ([run(MONDAY, 1), run(TUESDAY, 2, "v0"), run(WEDNESDAY, 3)], (4, 6, "x")),
        ([run(MONDAY, 1), run(TUESDAY, 3, outcome="y")], (4, 6, "y")),
        ([run(MONDAY, 1, source="another"), run(TUESDAY, 3)], (3, 3, "x")),
        ([run(None, 1, "v0"), run(MONDAY, 3)], (3, 3, "x")),
        ([run(MONDAY, 2), run(TUESDAY, 0), run(WEDNESDAY, 3)], (3, 3, "x")),
        ([run(MONDAY, 0), run(TUESDAY, 2), run(WEDNESDAY, 3)], (5, 9, "x")),
        ([run(MONDAY, 3), run(TUESDAY, 0)], (3, 6, "x")),
    ],
)
def test_pooling_keeps_the_newest_version_and_outcome_in_any_order(runs, kept):
    for order in (runs, runs[::-1]):
        tally = pool(order).scenarios["a"]
        assert (tally.passes, tally.trials, *(found.digest for found in tally.expected)) == kept


def test_runs_under_an_xfail_that_is_gone_are_not_pooled():
    tally = pool([run(MONDAY, 1, xfail=True), run(TUESDAY, 2)]).scenarios["a"]
    assert (tally.passes, tally.trials) == (2, 3)


def test_of_runs_with_no_time_the_last_is_the_newest():
    assert pool([run(None, 1, "v0"), run(None, 2)]).scenarios["a"].passes == 2


def test_an_old_version_of_a_scenario_or_a_python_test_hides_no_break(suite):
    test = (
        "import pytest\n@pytest.mark.asyncio\n"
        "async def test_it(voice_call): await voice_call('scenarios/a.yaml', agent='desk:{}')"
    )
    suite.script(a="p", b="p")
    for name, agent, says in (("monday", "Wrong", "expect: {says: typo}\n"), ("tuesday", "Good", "")):
        suite.write("test_more.py", test.format(agent))
        suite.scenario("b", says)
        suite.run("--count=3", f"--voice-out={name}")
    assert main(["rescore", "monday"]) == 0
    suite.script(a="p", b="f")
    assert suite.run("--count=3", "--voice-baseline=tuesday", "--voice-baseline=monday").ret == 1
    pooled = json.loads((suite.out / "gate.json").read_text())["baseline"]["scenarios"]
    assert {key: (row["passes"], row["trials"]) for key, row in pooled.items()} == {
        "a": (6, 6),
        "b": (3, 3),
        "test_more.test_it": (3, 3),
    }


def test_a_trials_rerun_line_works_although_the_configured_baseline_lacks_its_scenario(suite):
    suite.script(a="p", new="fp")
    suite.baseline(a=3)
    suite.write("pytest.ini", (suite.path / "pytest.ini").read_text() + "voice_baseline = main.json\n")
    assert suite.run().ret == 0
    assert suite.run(*suite.read("records/new/1/result.json")["rerun"]).ret == 0
    assert suite.tallies() == {"new": (1, 1, 0)}
