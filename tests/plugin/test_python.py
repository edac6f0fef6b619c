"""Calls from Python tests, a user's own metrics, and the hook."""


def test_python_tests_place_calls_and_assert_on_them(project):
    project.write(
        "test_calls.py",
        """
import pytest, desk

pytestmark = pytest.mark.asyncio

@pytest.mark.scenario("scenarios/book.yaml")
async def test_marked(voice_call, tool_db):
    trial = await voice_call()
    assert trial.passed
    assert tool_db.snapshot() == {"rooms": {"four": "booked"}}

async def test_two(voice_call):
    assert (await voice_call({"caller": {"lines": ["Hello.", "Goodbye."]}})).record.ending.reason == "goodbye"
    assert not (await voice_call("scenarios/book.yaml", agent=desk.Wrong())).passed

async def test_own_assert(voice_call):
    trial = await voice_call("scenarios/book.yaml")
    assert len(trial.record.calls) == 2
""",
    )
    result = project.run("test_calls.py", "--count=2")
    result.assert_outcomes(passed=4, failed=2)
    result.stdout.fnmatch_lines(["*assert 1 == 2*"])
    assert {key: row["passes"] for key, row in project.read("summary.json")["scenarios"].items()} == {
        "test_calls.test_marked": 2,
        "test_calls.test_own_assert": 0,
        "test_calls.test_two": 2,
        "test_calls.test_two+1": 0,
    }


def test_a_users_metric_can_gate_and_a_hook_can_fail_a_trial(project):
    project.scenario("gated", "expect:\n  metrics: {tool_calls: {min: 2}}\n")
    project.scenario("hooked")
    project.scenario("unscored", "expect:\n  metrics: {broken: {min: 0}}\n")
    project.write(
        "conftest.py",
        """
from pytest_voiceeval import metric

@metric
def tool_calls(record):
    return len(record.calls)

@metric
def broken(record):
    return 1 / 0

def pytest_voiceeval_trial(record, scores):
    assert scores["tool_calls"].score == 1
    assert record.scenario.id != "hooked", "not this one"
""",
    )
    result = project.run()
    result.assert_outcomes(passed=1, failed=2, errors=1)
    result.stdout.fnmatch_lines_random(
        [
            "scenarios/gated.yaml:9: tool_calls failed*",
            "  1 is under 2*",
            "*hook failed*",
            "  not this one",
            "  the gate broken has no score: the metric raised ZeroDivisionError*",
        ]
    )
    assert project.read("records/book/1/metrics.json")["broken"]["score"] is None
    assert project.read("records/hooked/1/result.json")["verdict"]["outcome"] == "failed"


def test_async_tests_and_fixtures_need_no_mark(project):
    project.write(
        "conftest.py",
        """
import asyncio, pytest, desk

@pytest.fixture
async def voice_agent():
    agent = desk.Good()
    agent.loop = asyncio.get_running_loop()
    yield agent
""",
    )
    project.write(
        "test_calls.py",
        """
import asyncio

async def test_unmarked(voice_call, voice_agent):
    assert (await voice_call("scenarios/book.yaml")).passed
    assert voice_agent.loop is asyncio.get_running_loop()
""",
    )
    project.run().assert_outcomes(passed=2)


def test_a_fixture_can_neither_show_a_key_nor_share_a_database(project, monkeypatch):
    monkeypatch.setenv("DESK_API_KEY", "made-up-12345")
    project.write(
        "conftest.py",
        """
import os, pytest
from pytest_voiceeval import load_scenario

@pytest.fixture(scope="session")
def tool_db():
    return load_scenario("scenarios/book.yaml").open_db()

@pytest.fixture(autouse=True)
def client():
    yield
    raise RuntimeError(f"refused {os.environ['DESK_API_KEY']}")
""",
    )
    result = project.run("--count=2")
    result.stdout.fnmatch_lines(["*RuntimeError: refused [[]hidden]", "*`tool_db` gave the same database twice*"])
    assert project.read("summary.json")["trials"] == 1
    assert "made-up-12345" not in result.stdout.str() + (project.path / "junit.xml").read_text()
