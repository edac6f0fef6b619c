"""`pytest scenarios/ --agent=gpt-realtime-mini -n 2` with one key, and without local speech."""

import json
import xml.etree.ElementTree as ElementTree

import pytest
import yaml

from pytest_voiceeval.providers import defaults
from tests.support.calls import ROOT
from tests.support.openai_server import KEY, tool_call
from tests.support.realtime_server import RealtimeServer
from tests.support.shop import CANCEL, END_CALL, SCENARIO, script
from tests.support.socket_server import Long

COMMAND = ("scenarios/", "--agent=gpt-realtime-mini", "-n", "2", "--count=2", "--junitxml=junit.xml", "--voice-out=run")
GREETING = "Hello, this is the lamp shop, where we take all the time in the world to tell you about our lamps."
AGENT = {
    "": Long(GREETING, 30, halting=True),
    "Cancel": tool_call("get_order", order_id="A1"),
    "get_order": "Shall I cancel the lamp?",
    "Yes": CANCEL,
    "cancel_order": "It is cancelled.",
    "Goodbye": ["Goodbye.", END_CALL],
}


def caller_or_judge(body):
    if "gives_information" not in json.dumps(body):
        return {"faults": []}
    asked = "Shall I" in body["messages"][-1]["content"]
    words = {"say": "Yes, please.", "then": "listen"} if asked else {"say": "Goodbye.", "then": "hang_up"}
    return {**words, "consents": asked, "gives_information": False}


@pytest.fixture
def server(pytester, monkeypatch):
    pytester.makeconftest("import sys\nsys.modules['piper'] = sys.modules['ctranslate2'] = None")
    pytester.makefile(".yaml", **{"scenarios/cancel": yaml.safe_dump(SCENARIO)})
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    with RealtimeServer(script(AGENT), caller_or_judge) as server:
        server.set_env(monkeypatch)
        yield server
    assert server.violations == []


def test_whole_spoken_calls_with_tools_and_a_barge_in(pytester, server):
    result = pytester.runpytest_subprocess(*COMMAND, timeout=300)
    result.assert_outcomes(passed=2)

    run = pytester.path / "run"
    assert json.loads((run / "summary.json").read_text())["pass_hat_k"] == 1
    cases = ElementTree.parse(pytester.path / "junit.xml").findall(".//testcase")
    assert [case.find(".//property[@name='voiceeval.task_completion']").get("value") for case in cases] == ["1.0"] * 2
    for trial in ("1", "2"):
        folder = run / "records" / "cancel" / trial
        record = json.loads((folder / "record.json").read_text())
        assert (record["agent"], record["caller"], record["clock"]) == ("gpt-realtime-mini", "llm", "real")
        assert [made["name"] for made in record["calls"]] == ["get_order", "cancel_order"]
        assert record["utterances"][0]["unplayed"].endswith("about our lamps.")
        heard = [heard["text"] for heard in record["heard"] if heard["listener"] == "agent"]
        assert heard == ["Cancel my order.", "Yes, please.", "Goodbye."]
        services = {usage["service"] for usage in record["usage"] if usage["role"] == "caller"}
        assert services >= {defaults.CALLER_MODEL, f"openai:{defaults.OPENAI_EARS}"}
        scores = json.loads((folder / "metrics.json").read_text())
        assert scores["faithfulness"]["details"]["method"] == f"llm: {defaults.JUDGE_MODEL}"
        latency = scores["response_latency"]["details"]
        assert len(latency["turns_ms"]) + latency["untimed"] == 3  # A busy machine's slip withholds a turn.
    assert sum(GREETING in session.truncations for session in server.sessions) >= 2
    assert not any(KEY.encode() in path.read_bytes() for path in run.rglob("*") if path.is_file())
    assert KEY not in result.stdout.str()


def test_an_entry_tier_key_after_the_speech_endpoint_has_gone(pytester, server):
    scenario = SCENARIO | {"policy": "Be kind to every caller. " * 640}  # As many tokens as the airline's.
    pytester.makefile(".yaml", **{"scenarios/cancel": yaml.safe_dump(scenario)})
    server.model = script(AGENT | {"": "Hello."})
    server.has_speech_endpoint, server.tokens_a_minute, server.minute = False, 40_000, 10
    server.shutdown_dates["gpt-realtime-mini"] = "2027-01-20"
    command = ("scenarios/", "--agent=gpt-realtime-mini", "--count=3", "-n", "5", "--voice-out=run")
    result = pytester.runpytest_subprocess(*command, timeout=300)

    result.assert_outcomes(passed=3)
    result.stdout.fnmatch_lines(["*gpt-realtime-mini will be shut down on 2027-01-20*"])
    summary = json.loads((pytester.path / "run/summary.json").read_text())
    assert server.rate_limits and summary["retried"] == 0
    scores = [json.loads(path.read_text()) for path in pytester.path.glob("run/records/*/*/metrics.json")]
    assert "rate limit" in str([score["response_latency"]["details"] for score in scores])
