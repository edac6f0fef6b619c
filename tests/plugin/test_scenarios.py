"""Scenarios as tests, run as a user runs them."""

import pytest
import soundfile
from junitparser import Error, Failure, Properties

from tests.support.project import DESK, SCENARIO

FLAKY = """
import pytest, desk

@pytest.fixture
def voice_agent(request):
    return desk.Wrong() if request.node.name == "flaky[2]" else desk.Good()
"""


def properties(element):
    return {entry.name: entry.value for entry in element.child(Properties)}


@pytest.mark.parametrize("workers", ["0", "2"])
def test_repeats_give_the_same_figures_with_and_without_xdist(project, workers):
    project.scenario("flaky")
    project.write("conftest.py", FLAKY)
    project.write("scenarios/seed.yaml", "rooms: {}\n")
    result = project.run("--count=3", "-n", workers, "--strict-markers", "-W", "error")
    result.assert_outcomes(passed=5, failed=1)
    result.stdout.fnmatch_lines(
        [
            "voiceeval: agent desk:Good, caller scripted, judge offline, 3 trials each*",
            "scenarios/flaky.yaml:5: task_completion failed (trial 2 of 3)",
            "  rooms.four: expected 'booked', found 'free'",
            "  read: out/report.html#flaky-2",
            "book *3/3*",
            "flaky *2/3*",
            "pass@1 83.3% [[]*%, *%]   pass@3 100.0% *   pass^3 50.0% *",
        ]
    )
    summary = project.read("summary.json")
    assert {key: [row[n] for n in ("trials", "passes", "errors")] for key, row in summary["scenarios"].items()} == {
        "book": [3, 3, 0],
        "flaky": [3, 2, 0],
    }
    suite = project.junit()
    assert (suite.tests, suite.failures, suite.errors) == (6, 1, 0)
    assert [float(properties(suite)[f"voiceeval.pass{k}"]) for k in ("@1", "@3", "^3")] == pytest.approx(
        [5 / 6, 1, 0.5]
    )
    failed = next(case for case in suite if case.result)
    assert isinstance(failed.result[0], Failure)
    assert properties(failed)["voiceeval.task_completion"] == "0.0"
    seeds = [project.read(f"records/book/{trial}/record.json")["seed"] for trial in (1, 2, 3)]
    assert len(set(seeds)) == 3
    assert all("method" in score["details"] for score in project.read("records/book/1/metrics.json").values())


def test_a_spoken_call_leaves_its_record_and_a_stereo_recording(project):
    project.write("pytest.ini", "[pytest]\nvoice_modules = tests.support.tones\nvoice_agent = a\nvoice_caller = c\n")
    profile = '\nvoice = "tones"\nears = "tones"\n'
    project.write("voiceeval.toml", f'[agents.a]\nuse = "desk:Good"{profile}[callers.c]\nuse = "scripted"{profile}')
    project.run().assert_outcomes(passed=1)
    trial = project.out / "records/book/1"
    assert {"record.json", "metrics.json", "transcript.jsonl", "audio.flac"} <= {file.name for file in trial.iterdir()}
    info = soundfile.info(trial / "audio.flac")
    assert (info.channels, info.frames) == (2, project.read("records/book/1/record.json")["duration"])
    assert project.read("summary.json")["audio_seconds"] == pytest.approx(info.duration, abs=0.01)
    assert len(project.read("records/book/1/metrics.json")["response_latency"]["details"]["turns_ms"]) == 2


def test_markers_keywords_domains_and_last_failed_select_scenarios(project):
    project.scenario(
        "tagged", "source: {benchmark: own, id: 4.1.2}\ntags: [smoke, slow day]\nexpect: {says: welcome}\n"
    )
    project.write("scenarios/other.yaml", "caller: {lines: [Hello., Goodbye.]}\n")

    def collected(*args):
        lines = project.run("--collect-only", "-q", "--strict-markers", *args).outlines
        return [line.partition("::")[2] for line in lines if "::" in line]

    assert collected("-m", "smoke and slow_day", "-k", "4.1.2") == ["tagged"]
    assert collected("--voice-domain=desk", "-k", "not tagged", "--voice-count", "2") == ["book[1]", "book[2]"]
    assert not project.out.exists()
    project.run().assert_outcomes(passed=2, failed=1)
    project.run("--lf").assert_outcomes(failed=1)
    assert list(project.read("summary.json")["scenarios"]) == ["tagged"]
    assert len(list(project.out.glob("earlier/*/records/*"))) == 3


def test_broken_scenarios_are_collection_errors(project):
    project.write("scenarios/tab.yaml", "caller:\n\tgoal: x\n")
    project.scenario("twin", "id: Book\n")
    project.scenario("unknown", "expect:\n  metrics: {turn_takin: {min: 1}}\n")
    result = project.run()
    assert result.ret == pytest.ExitCode.INTERRUPTED
    result.stdout.fnmatch_lines(
        [
            "scenarios/tab.yaml:2: *tab*",
            "  fix: indent with spaces",
            "scenarios/twin.yaml:8: the id 'Book' is also used by scenarios/book.yaml",
            "scenarios/unknown.yaml:9: unknown metric 'turn_takin'",
            "  fix: did you mean 'turn_taking'?",
        ]
    )
    result.stdout.no_fnmatch_line("*Traceback*")


def test_an_error_is_placed_again_with_fresh_fixtures_and_a_failure_is_not(project, monkeypatch):
    monkeypatch.setenv("DESK_API_KEY", "hunter2hunter2")
    for name in ("down", "wrong"):
        project.scenario(name)
    project.write(
        "conftest.py",
        """
import collections, pytest, desk
made = collections.Counter()

@pytest.fixture
def voice_agent(scenario, tool_db):
    assert tool_db.snapshot() == {"rooms": {"four": "free"}}
    made[scenario.id] += 1
    if scenario.id == "book":
        return desk.Down() if made["book"] == 1 else desk.Good()
    return desk.Down() if scenario.id == "down" else desk.Wrong()

def pytest_unconfigure():
    print(dict(made))
""",
    )
    result = project.run()
    result.assert_outcomes(passed=1, failed=1, errors=1)
    result.stdout.fnmatch_lines(
        [
            "scenarios/down.yaml: error of the provider, not the agent (trial 1 of 1, after 3 attempts)",
            "pass@1 50.0%*",
            "{'book': 2, 'down': 3, 'wrong': 1}",
        ]
    )
    summary = project.read("summary.json")
    assert (summary["scenarios"]["down"]["trials"], summary["errors"], summary["left_out"]) == (0, 1, ["down"])
    assert project.read("records/book/1/attempts/1/result.json")["verdict"]["outcome"] == "error"
    suite = project.junit()
    assert [type(case.result[0]) if case.result else None for case in suite] == [None, Error, Failure]
    written = [path.read_bytes() for path in (*project.out.rglob("*"), project.path / "junit.xml") if path.is_file()]
    assert not any(b"hunter2" in data for data in (*written, result.stdout.str().encode()))


def test_a_bad_reference_or_fixture_is_an_error_that_is_counted(project):
    project.scenario("bad", "  - {call: book, args: {}}\n")
    project.scenario("fixture")
    project.write(
        "conftest.py",
        "import pytest\n@pytest.fixture\ndef tool_db(scenario, tool_db):\n"
        "    assert scenario.id != 'fixture'\n    return tool_db\n",
    )
    result = project.run()
    result.assert_outcomes(passed=1, errors=2)
    result.stdout.fnmatch_lines(["scenarios/bad.yaml:8: the reference's call of book fails: *room: Field required"])
    assert project.read("summary.json")["errors"] == 2


@pytest.mark.parametrize("workers", ["0", "2"])
def test_a_setup_problem_stops_the_run_with_one_message(project, workers):
    result = project.run("--agent=baselin", "--count=20", "-n", workers)
    assert result.ret not in (0, 1)
    assert (result.stdout.str() + result.stderr.str()).count("did you mean 'baseline'") == 1


def test_a_gate_that_needs_a_judge_skips_unless_told_to_run(project):
    project.scenario("book", "expect: {claims: The agent was polite.}\n")
    result = project.run("-rs")
    result.assert_outcomes(skipped=1)
    result.stdout.fnmatch_lines(["*need an LLM judge*"])
    result = project.run("--voice-unjudged=run")
    result.assert_outcomes(passed=1)
    result.stdout.fnmatch_lines(["not checked: the gate on claims, in 1 trial*"])


def test_an_expected_failure_still_counts_as_not_passed(project):
    project.write("conftest.py", "def pytest_itemcollected(item):\n    item.add_marker('xfail')\n")
    result = project.run("--agent=desk:Wrong")
    result.assert_outcomes(xfailed=1)
    assert (result.ret, project.read("summary.json")["pass_at_1"]) == (0, 0)


def test_the_oracles_results_are_marked_as_such(project):
    result = project.run("--agent=oracle")
    result.assert_outcomes(passed=1)
    result.stdout.fnmatch_lines(["These are the oracle's results*"])
    assert properties(project.junit())["voiceeval.agent"] == "oracle"


def test_an_agents_words_stay_text(project):
    project.scenario("book", "id: ../../<b>up</b>\nexpect: {never_says: rude}\n")
    project.write("rude.py", "import desk\nclass Rude(desk.Good):\n    words = 'rude \\x1b[2J\\x00 ]]> \\ud800'\n")
    result = project.run("--agent=rude:Rude")
    result.assert_outcomes(failed=1)
    assert "\x1b" not in result.stdout.str()
    assert "rude" in next(iter(project.junit())).result[0].text
    assert [path.parents[2] for path in project.path.parent.glob(f"{project.path.name}/**/record.json")] == [
        project.out / "records"
    ]


def test_a_bad_setting_is_named_when_a_scenario_file_is(project):
    result = project.run("scenarios/book.yaml", "--count=0")
    assert result.ret == pytest.ExitCode.USAGE_ERROR
    result.stderr.fnmatch_lines(["*--voice-count cannot be '0'*"])


def test_a_domain_is_found_beside_its_scenario_and_never_mistaken_for_another(project):
    for folder in ("one", "two"):
        project.write(f"{folder}/annex.py", DESK)
        project.write(f"{folder}/{folder}.yaml", SCENARIO.replace("desk:", "annex:"))
    result = project.run("one", "two", "--continue-on-collection-errors")
    result.assert_outcomes(passed=1, errors=1)
    result.stdout.fnmatch_lines(["two/two.yaml:1: another module annex was imported from one;*"])


def test_an_xfail_marker_hides_no_error(project):
    project.write("conftest.py", "def pytest_itemcollected(item):\n    item.add_marker('xfail')\n")
    result = project.run("--agent=desk:Down")
    assert (result.ret, project.junit().errors) == (pytest.ExitCode.TESTS_FAILED, 1)
