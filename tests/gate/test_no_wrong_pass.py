"""Whole runs in which a broken agent, or something that was never measured, must not pass."""

import json
import subprocess
import sys

import pytest

from pytest_voiceeval.cli import main
from pytest_voiceeval.run.folder import hold
from tests.support.project import DESK


def break_the_tool(suite):
    suite.write("desk.py", DESK.replace('= "booked"', '= "demolished"'))


def gate(suite, run="out"):
    found = json.loads((suite.path / run / "summary.json").read_text())["gate"]
    return found["verdict"], " ".join(found["lines"])


def command(suite, *args):
    return subprocess.run(
        [sys.executable, "-m", "pytest_voiceeval.cli", *args], cwd=suite.path, capture_output=True, text=True
    )


def test_a_bug_in_a_tool_fails_against_the_baseline_until_it_is_pinned(suite):
    suite.script(book="p")
    assert suite.run("--voice-out=main").ret == 0
    break_the_tool(suite)
    assert suite.run("--voice-baseline=main").ret == 1
    assert "rooms.four was 'booked', now 'demolished'" in gate(suite)[1]
    assert command(suite, "pin", "scenarios").returncode == 0
    assert suite.run("--voice-baseline=main").ret == 0


def test_a_pin_catches_that_bug_with_no_baseline(suite):
    suite.script(book="p")
    assert "1 pinned" in command(suite, "pin", "scenarios").stdout
    assert json.loads((suite.path / "scenarios/book.pin.json").read_text())["db"] == {"rooms.four": "booked"}
    assert suite.run().ret == 0
    break_the_tool(suite)
    result = suite.run()
    assert result.ret == 1
    result.stdout.fnmatch_lines(["*expected 'booked', found 'demolished'", "*run `voiceeval pin`*"])


def test_a_reference_that_fails_now_is_a_regression(suite):
    suite.script(book="p")
    suite.run("--voice-out=main")
    suite.write("desk.py", DESK.replace('db["rooms"][room] = "booked"', "raise KeyError(room)"))
    assert suite.run("--voice-baseline=main").ret == 1
    assert gate(suite)[0] == "failed"
    assert "worked in the baseline, and fails now" in gate(suite)[1]


def test_a_scenario_skipped_for_want_of_a_judge_is_inconclusive_and_one_the_user_skips_is_not(suite):
    suite.script(book="p", other="p")
    suite.scenario("other", "expect: {claims: [The agent was polite.]}\n")
    assert suite.run("--voice-min-pass=100%").ret == 1
    assert gate(suite)[0] == "inconclusive"
    assert "LLM judge" in suite.read("summary.json")["skipped"]["other"]["reason"]
    suite.scenario("other", "tags: skip\n")
    assert suite.run("--voice-min-pass=100%").ret == 0


def test_a_crash_in_the_agents_fixture_fails_the_trial(suite):
    suite.script(book="pxp")
    assert suite.run("--count=3", "--voice-min-pass=100%").ret == 1
    assert suite.tallies() == {"book": (2, 3, 0)}
    assert suite.read("records/book/2/result.json")["verdict"]["cause"]["kind"] == "crash"


def test_baselines_are_pooled(suite):
    suite.script(book="p")
    for name in "ab":
        suite.run("--count=2", f"--voice-out={name}")
    assert suite.run("--voice-baseline=a", "--voice-baseline=b", "--voice-alpha=0.01").ret == 0
    stored = suite.read("gate.json")
    assert (stored["baseline"]["scenarios"]["book"]["trials"], stored["false_alarms"]) == (4, 0.01)
    assert main(["compare", "a", "b", "out", "--alpha=1%"]) == 0


def test_auto_takes_the_baselines_parties_or_stops(suite, monkeypatch):
    suite.script(book="p")
    suite.run("--voice-out=main")
    monkeypatch.setenv("OPENAI_BASE_URL", "http://127.0.0.1:9/v1")
    assert suite.run("--voice-baseline=main").ret == 0
    assert suite.read("summary.json")["judge"] == ["offline"]
    monkeypatch.delenv("OPENAI_BASE_URL")
    suite.write("llm.json", json.dumps(suite.read("summary.json") | {"judge": ["llm"]}))
    result = suite.run("--voice-baseline=llm.json")
    assert result.ret == pytest.ExitCode.USAGE_ERROR
    result.stderr.fnmatch_lines(["*the baseline's judge was llm*"])


def test_an_ungated_merge_fails_as_its_shards_did(suite):
    suite.script(one="p", two="f")
    assert [suite.run(f"--voice-shard={n}/2", f"--voice-out=s{n}").ret for n in (1, 2)] == [0, 1]
    assert main(["merge", "s1", "s2", "--out=whole", "--junitxml=junit.xml"]) == 1
    assert suite.cases() == {"shards": "failure"}


@pytest.mark.parametrize("file", ["desk.py", "prompt.j2"])
def test_runs_that_read_different_files_are_not_mixed(suite, file, capsys):
    suite.write("prompt.j2", "Be kind.")
    suite.write("desk.py", DESK.replace("        if ", "        open('prompt.j2').close()\n        if "))
    suite.script(one="p", two="p")
    suite.run("--voice-shard=1/2", "--voice-out=s1")
    suite.write(file, (suite.path / file).read_text() + "# edited\n")
    suite.run("--voice-shard=1/2", "--voice-out=s1", "--voice-resume=s1").stderr.fnmatch_lines(
        [f"*changed since: {file}"]
    )
    suite.run("--voice-shard=2/2", "--voice-out=s2")
    assert main(["merge", "s1", "s2", "--out=whole"]) == 2
    assert f"different versions of {file}" in capsys.readouterr().err


def test_a_cap_refuses_a_service_with_no_price_before_asking_it(suite):
    suite.script(book="p")
    suite.write(
        "voiceeval.toml", "[prices.desk-model]\n[judges.default]\nbase_url = 'http://127.0.0.1:9/v1'\nmodel = 'mine'"
    )
    result = suite.run("--voice-max-cost=1", "--voice-judge=llm")
    assert result.ret != 0
    result.stdout.fnmatch_lines(['*no price: add ?tool.voiceeval.prices."*mine"?*'])


def test_a_run_keeps_out_of_a_folder_that_is_in_use_or_not_ours(suite):
    suite.script(book="p")
    with hold(suite.out):
        suite.run().stderr.fnmatch_lines(["*another run is writing here"])
    suite.write("out/config.json", '{"mine": true}')
    suite.run().stderr.fnmatch_lines(["*would replace config.json here*"])
    assert [path.name for path in suite.out.iterdir()] == ["config.json"]
    assert suite.calls() == {}


def test_two_calls_at_once_are_both_kept(project):
    project.write(
        "test_two.py",
        "import asyncio, pytest\n@pytest.mark.scenario('scenarios/book.yaml')\n"
        "async def test_two(voice_call):\n"
        "    assert all(trial.passed for trial in await asyncio.gather(voice_call(), voice_call()))\n",
    )
    assert project.run("test_two.py").ret == 0
    assert len(list(project.out.rglob("record.json"))) == 2


def test_an_agents_output_is_no_ci_command(project, monkeypatch):
    project.write(
        "loud.py",
        "import desk\nclass Loud(desk.Wrong):\n    words = 'No.\\n::error::x ##[error]y'\n"
        "    def __init__(self): print(self.words)",
    )
    project.scenario("book", "expect: {never_says: error}\n")
    output = project.run("--agent=loud:Loud").stdout.str()
    assert "error]y" in output
    assert "\n::error" not in output
    assert "##[error" not in output


@pytest.mark.skipif(sys.platform == "win32", reason="pytest-timeout ends the process there")
def test_pytest_timeout_cuts_a_call_only_by_its_own_marker_and_that_fails(project):
    project.write(
        "slow.py",
        "import asyncio, desk\nclass Slow(desk.Good):\n    async def connect(self, phone): await asyncio.sleep(2.5)",
    )
    project.write(
        "test_own.py",
        "import pytest\n@pytest.mark.timeout(2)\n"
        "async def test_own(voice_call): await voice_call('scenarios/book.yaml')",
    )
    project.run("--agent=slow:Slow", "--timeout=2", "scenarios", "test_own.py")
    counts = {key: (row["passes"], row["trials"]) for key, row in project.read("summary.json")["scenarios"].items()}
    assert counts == {"book": (1, 1), "test_own.test_own": (0, 1)}
