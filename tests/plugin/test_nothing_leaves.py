"""A call goes to a service only on request, and a secret to no file."""

import json
import subprocess
import tomllib

import pytest

from pytest_voiceeval.callers.choose import describe_caller
from pytest_voiceeval.config import ModelTable, Profile, Settings
from pytest_voiceeval.judges import choose_judge, open_judge
from pytest_voiceeval.providers import defaults
from tests.support.openai_server import OpenAIServer
from tests.support.project import INI

GOAL = "caller: {goal: Say hello., lines: [Hello., Goodbye.]}\n"
LOCAL = "http://127.0.0.1:1/v1"


@pytest.fixture
def service(monkeypatch):
    def chat(body):
        schema = body.get("response_format", {}).get("json_schema", {}).get("name")
        if "CallerTurn" in json.dumps(body):
            return {"say": "Goodbye.", "consents": False, "gives_information": False, "then": "hang_up"}
        return {"faults": []} if schema else "Hello."

    with OpenAIServer(chat) as server:
        server.set_env(monkeypatch)
        yield server


def parties(project):
    summary = project.read("summary.json")
    return summary["caller"], summary["judge"]


@pytest.mark.parametrize(
    ("profile", "hosted"),
    [
        ({"use": "gpt-realtime-2.1-mini"}, True),
        ({"use": "gpt-4o-mini-realtime-preview-2024-12-17"}, True),
        ({"use": "realtime:my-deployment"}, True),
        ({"use": "gpt-realtime-support"}, False),
        ({"use": "cascade:gpt-5.4-mini"}, True),
        ({"use": "audio-llm", "base_url": "https://api.openai.com/v1/"}, True),
        ({"use": "gpt-realtime-2.1-mini", "base_url": LOCAL}, False),
        ({"use": "cascade:llama3.3", "base_url": LOCAL}, False),
        ({"use": "twilio+ws://127.0.0.1:1/realtime"}, False),
        ({"use": "realtime_bot:Bot"}, False),
        ({"use": "gemini-live:realtime"}, False),
        ({"use": "vapi:a1"}, False),
        ({"use": "baseline"}, False),
    ],
)
def test_auto_takes_a_model_only_for_that_service_s_own_agent(monkeypatch, profile, hosted):
    monkeypatch.setenv("OPENAI_API_KEY", "for-the-bot")
    settings = Settings(agents={"realtime-desk": Profile(**profile)})
    assert choose_judge("auto", settings, "realtime-desk") == ("llm" if hosted else "offline")
    assert describe_caller("auto", "realtime-desk", settings).split()[0] == ("llm" if hosted else "scripted")


@pytest.mark.parametrize(
    ("tables", "models"),
    [
        ({"conciseness": {"model": "llama", "base_url": LOCAL}}, {"llama"}),
        ({"default": {"model": "offline"}, "conciseness": {"model": "llama", "base_url": LOCAL}}, {"llama"}),
        ({"speech_fidelity": {"model": "offline"}}, set()),
        ({"default": {"model": "gpt-4o"}}, {"gpt-4o", defaults.AUDIO_JUDGE_MODEL}),
    ],
)
def test_a_judge_s_table_asks_only_for_what_it_names(monkeypatch, tables, models):
    monkeypatch.setenv("OPENAI_API_KEY", "for-the-bot")
    settings = Settings(judges={metric: ModelTable(**table) for metric, table in tables.items()})
    judge = open_judge(choose_judge("auto", settings, "desk:Good"), settings)
    assert set(judge.billed_services(text_only=False)) == models
    assert set(open_judge(judge.name, settings).billed_services(text_only=False)) == models  # As `rescore` does.


def test_a_fixture_s_own_agent_is_not_hosted_whatever_it_is_called(suite, service):
    suite.write("scenarios/hello.yaml", GOAL)
    suite.write(
        "conftest.py",
        "import desk, pytest\n@pytest.fixture\ndef voice_agent():\n"
        "    agent = desk.Good()\n    agent.name = 'gpt-realtime-2.1-mini'\n    return agent\n",
    )
    suite.write("pytest.ini", f"{INI}voice_agent = realtime\nvoice_text = true\n")
    assert suite.run().ret == 0
    assert suite.read("summary.json")["agent"] == ["gpt-realtime-2.1-mini"]
    assert suite.command("rescore", "out", "--judge=auto").ret == 0
    assert not service.requests
    assert parties(suite) == (["scripted"], ["offline"])


def test_a_fixture_that_names_the_service_s_model_gets_its_caller_and_judge(suite, service):
    suite.write("scenarios/hello.yaml", GOAL)
    suite.write("conftest.py", "import pytest\n@pytest.fixture\ndef voice_agent():\n    return 'cascade:test-model'\n")
    assert suite.run().ret == 0
    assert parties(suite) == (["llm"], ["llm"])


@pytest.mark.parametrize("role", ["caller", "judge"])
def test_a_baseline_s_hosted_party_has_to_be_asked_for_again(suite, service, role):
    suite.write("conftest.py", "")
    suite.write("scenarios/hello.yaml", GOAL)
    assert suite.run(f"--voice-{role}=llm", "--voice-count=3", "--voice-out=main").ret == 0
    service.requests.clear()
    result = suite.run("--voice-baseline=main", "--voice-count=3")
    assert result.ret != 0
    assert f"pass --voice-{role}=llm" in "\n".join(result.outlines + result.errlines)
    assert not service.requests
    assert suite.run("--voice-baseline=main", "--voice-count=3", f"--voice-{role}=llm").ret == 0


def test_rescoring_without_the_run_s_own_judge_sends_nothing_elsewhere(suite, service):
    suite.script(book="p")
    with OpenAIServer(lambda body: {"faults": []}, key="none") as own:
        suite.write("voiceeval.toml", f'[judges.default]\nmodel = "test-model"\nbase_url = "{own.base_url}"\n')
        assert suite.run().ret == 0
        assert own.chats
    (suite.path / "voiceeval.toml").unlink()
    result = suite.command("rescore", "out")
    assert result.ret == 2
    result.stderr.fnmatch_lines(["*judges.default*"])
    assert not service.requests


KEYS = """\
[agents.desk]
use = "desk:Good"
settings = {api_key = "tiger", temperature = 0.3, extra = {entry = "Otter-1"}}

[judges.default]
model = "offline"
settings = {extra_headers = {x-gate = "heron"}, route = "North-1"}
"""


def test_no_file_of_a_run_holds_a_key_and_resuming_still_notices_a_change(suite):
    suite.script(book="p")
    suite.write("voiceeval.toml", KEYS)
    assert suite.run("--agent=desk").ret == 0
    written = b"".join(path.read_bytes() for path in suite.out.rglob("*") if path.is_file())
    assert [word for word in (b"tiger", b"Otter-1", b"heron") if word in written] == []
    assert suite.run("--agent=desk", "--voice-resume=out").ret == 0
    for old, new, shown in (("0.3", "0.7", "'temperature': 0.7"), ("North-1", "North-2", "differ in judges")):
        suite.write("voiceeval.toml", KEYS.replace(old, new))
        refusal = suite.run("--agent=desk", "--voice-resume=out").stderr.str()
        assert shown in refusal
        assert "tiger" not in refusal


def untracked(folder):
    subprocess.run(["git", "init", "-q"], cwd=folder, check=True)
    command = ["git", "ls-files", "--others", "--exclude-standard", "--exclude=__pycache__", "--exclude=calls"]
    return set(subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True).stdout.split())


@pytest.mark.parametrize(("out", "added"), [("out", set()), (".", {".gitignore"})])
def test_a_run_keeps_out_of_git_and_hides_nothing_else(suite, out, added):
    suite.script(book="p")
    suite.write("diagnosis/notes.txt", "mine")
    before = untracked(suite.path)
    for _ in range(2):
        assert suite.run(f"--voice-out={out}").ret == 0
    assert untracked(suite.path) == before | {"junit.xml"} | added


def test_a_gitignore_of_the_user_s_is_left_alone(suite):
    suite.script(book="p")
    suite.write("out/.gitignore", "*.bak\n")
    for _ in range(2):
        assert suite.run().ret == 0
    assert (suite.out / ".gitignore").read_text() == "*.bak\n"
    assert {path.count("/") for path in untracked(suite.path) if path.startswith("out/")} == {1}


def test_a_run_that_stored_its_settings_in_full_is_resumed_and_merged_without_them(suite):
    suite.script(book="p")
    suite.write("voiceeval.toml", KEYS)
    assert suite.run("--agent=desk").ret == 0
    config, tables = suite.read("config.json"), tomllib.loads(KEYS)
    config["agent_profile"]["settings"] = tables["agents"]["desk"]["settings"]
    config["judges"]["default"]["settings"] = tables["judges"]["default"]["settings"]
    suite.write("out/config.json", json.dumps(config))
    assert suite.run("--agent=desk", "--voice-resume=out").ret == 0
    assert suite.command("merge", "out", "--out=merged").ret == 0
    assert "tiger" not in (suite.path / "merged/config.json").read_text()


def test_the_header_names_the_caller_that_a_hosted_profile_gets(suite, service):
    suite.write("conftest.py", "")
    suite.write("scenarios/hello.yaml", GOAL)
    suite.write("voiceeval.toml", '[agents.desk]\nuse = "cascade:test-model"\n')
    suite.run("--agent=desk").stdout.fnmatch_lines(["voiceeval: agent desk, caller llm *, judge llm, *"])


@pytest.mark.parametrize("typo", ["my_realtime_bot", "my-realtime"])
def test_a_mistyped_profile_is_not_taken_for_a_realtime_model(project, service, typo):
    project.write("voiceeval.toml", '[agents.my-realtime-bot]\nuse = "desk:Good"\n')
    result = project.run(f"--agent={typo}")
    assert result.ret != 0
    assert "did you mean 'my-realtime-bot'?" in result.stdout.str() + result.stderr.str()
    assert not service.requests
