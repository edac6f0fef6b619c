"""A whole call between the scripted caller and an agent, outside the plugin."""

from pytest_voiceeval.agents.choose import as_agent
from pytest_voiceeval.callers.choose import open_caller
from pytest_voiceeval.callers.scripted.script import Script
from pytest_voiceeval.config import Settings
from pytest_voiceeval.judges import open_judge
from pytest_voiceeval.language.vocabulary import Vocabulary
from pytest_voiceeval.trial.plan import Plan
from pytest_voiceeval.trial.run import run_trial
from tests.support.languages import ENGLISH


async def call(scenario, agent="baseline", *, text=True, seed=0):
    settings = Settings(text=text, seed=seed)
    agent = as_agent(agent, settings)
    caller = open_caller("scripted", settings, scenario, agent.name)
    return await run_trial(Plan(scenario, settings), scenario.open_db(), agent, caller, open_judge("offline", settings))


def script_of(spec, now, chance, vocabulary=None, **options):
    """The scripted caller in English, to be given the agent's turns one by one."""
    return Script(spec, ENGLISH, now, chance, vocabulary or Vocabulary(), **options)
