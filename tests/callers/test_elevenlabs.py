"""The faults of the conversation itself are tested with the ElevenLabs agent, which shares it."""

import asyncio

import pytest

from pytest_voiceeval.errors import SetupError
from tests.support.calls import call
from tests.support.convai_server import AGENT, ConvaiServer, SystemTool
from tests.support.shop import SCENARIO, Answers, ending, heard_by, script
from tests.support.socket_server import Close, Long

NAME = f"elevenlabs:{AGENT}"


@pytest.fixture
def server(monkeypatch):
    with ConvaiServer() as server:
        server.hears, server.prompt = "ulaw_8000", "{{prompt}}"
        server.set_env(monkeypatch)
        yield server
    assert server.violations == []


async def test_a_caller_that_hangs_up_on_its_consent_lets_the_agent_act(server):
    server.model = script({"Hello": "Cancel my order.", "Shall I": ["Yes, go ahead.", SystemTool("end_call")]})
    trial = await call(SCENARIO, Answers(server.speech, "Shall I?", ("cancel_order", "Done.")), NAME)

    assert ending(trial) == ("goodbye", None)
    assert trial.db.snapshot()["orders"]["A1"] == {"status": "cancelled"}
    spoken = [(said.text, said.consent) for said in trial.record.utterances if said.party == "caller"]
    assert spoken == [("Cancel my order.", False), ("Yes, go ahead.", True)]
    assert heard_by(trial, "agent") == ["Cancel my order.", "Yes, go ahead."]
    assert heard_by(trial, "caller") == ["Hello.", "Shall I?"]
    start = server.sessions[0].start
    assert (list(start["dynamic_variables"]), start["conversation_config_override"]) == (["prompt"], {})
    prompt = start["dynamic_variables"]["prompt"]
    assert all(SCENARIO["caller"][part] in prompt for part in ("persona", "goal", "opening"))
    assert "cancel_order" not in prompt


async def test_each_way_of_getting_stuck_is_put_down_to_the_right_party(server):
    """The calls run side by side, since each has to wait out a silence."""
    asks = ["Cancel my order.", "Hello?"]
    replies = {
        "Leaves": [*asks, SystemTool("end_call")],
        "Chatters": [*asks, Long("Anyone?", 30)],
        "Drops": Close(),
        "Freezes": [],
    }
    server.model = script(replies)
    agents = [Answers(server.speech) for _ in replies]
    for agent, greeting in zip(agents, replies, strict=True):
        agent.greeting = greeting
    trials = await asyncio.gather(*(call(SCENARIO, agent, NAME, silence=3) for agent in agents))
    silent = ("agent_silent", "agent")
    assert [ending(trial) for trial in trials] == [silent, silent, ("error", "provider"), ("caller_lost", "caller")]
    assert trials[1].record.seconds < 30


async def test_a_wrong_key_stops_the_run(server):
    server.fail(401)
    with pytest.raises(SetupError, match="check ELEVENLABS_API_KEY"):
        await call(SCENARIO, Answers(server.speech), NAME)
