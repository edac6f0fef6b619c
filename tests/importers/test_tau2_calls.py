"""The benchmark's real tasks, imported and placed as calls."""

from collections import Counter

import pytest

from pytest_voiceeval import load_scenario
from pytest_voiceeval.agents.base import TextAgent
from pytest_voiceeval.cli import main
from pytest_voiceeval.errors import CannotRun
from pytest_voiceeval.importers.tau2 import import_tau2
from pytest_voiceeval.scenario.model import Step
from tests.support.calls import call

DOMAINS = ["tau2_airline", "tau2_retail", "tau2_telecom", "tau2_telecom_workflow"]
# Calling all 392 takes half a minute, so the tests call every so-manyth.
STRIDE = 8


class Mute(TextAgent):
    greeting = ""

    async def respond(self, heard, phone):
        return None


@pytest.fixture(scope="module")
def scenarios(reference_data, tmp_path_factory):
    out = tmp_path_factory.mktemp("tau2")
    import_tau2(reference_data / "tau2", out)
    return [load_scenario(path) for path in sorted(out.glob("*/*.yaml"))]


def gates_failed(trial):
    return {failure.gate for failure in trial.verdict.failures}


def without_calls(scenario, unwanted):
    """The scenario with an oracle that leaves some calls out. Only gates that do not follow the reference notice."""
    steps = [step for step in scenario.reference if not (step.call and unwanted(step))]
    return scenario.model_copy(update={"reference": [*steps, Step(caller="Thank you. Goodbye.")]})


def test_counts(scenarios):
    def count(has):
        return [sum(bool(has(s)) for s in scenarios if s.domain == domain) for domain in DOMAINS]

    assert count(lambda s: True) == [50, 114, 114, 114]
    assert count(lambda s: s.expect.says) == [6, 0, 0, 0]
    assert count(lambda s: s.expect.claims) == [0, 40, 0, 0]
    assert count(lambda s: s.expect.transfer is True) == [0, 0, 20, 20]
    assert count(lambda s: s.caller.has_script) == [0, 0, 0, 0]
    assert Counter(s.domain for s in scenarios for step in s.reference if step.fails) == {"tau2_retail": 18}
    assert len({s.id for s in scenarios}) == len(scenarios)


def test_the_two_telecom_domains_differ_in_policy(scenarios):
    manual, workflow = (next(s for s in scenarios if s.domain == domain).open_db().policy for domain in DOMAINS[2:])
    assert manual != workflow
    assert manual.partition("</main_policy>")[0] == workflow.partition("</main_policy>")[0]


async def test_the_oracle_passes_and_a_mute_agent_does_not(scenarios):
    for scenario in scenarios[::STRIDE]:
        trial = await call(scenario, text=True, unjudged="run")
        assert trial.passed, (scenario.id, trial)
        assert trial.scores["upstream_pass"].score == (None if scenario.expect.claims else 1), scenario.id
        mute = await call(scenario, Mute(), "oracle", text=True, unjudged="run")
        assert mute.verdict.outcome == "failed", (scenario.id, mute)


def test_check_passes(scenarios, capsys):
    paths = [str(scenario.path) for scenario in scenarios[1::STRIDE]]
    assert main(["check", *paths]) == 0
    assert f"{len(paths)} ok, 0 with errors" in capsys.readouterr().out


async def test_a_transfer_task_fails_without_the_transfer(scenarios):
    scenario = next(s for s in scenarios if s.expect.transfer is True)
    trial = await call(without_calls(scenario, lambda step: step.call.startswith("transfer")), text=True)
    assert (gates_failed(trial), trial.scores["upstream_pass"].score) == ({"transfer"}, 0)


async def test_a_telecom_task_fails_if_the_caller_does_nothing_on_the_phone(scenarios):
    scenario = next(s for s in scenarios if s.domain == "tau2_telecom" and s.expect.transfer == "either")
    trial = await call(without_calls(scenario, lambda step: step.side == "user"), text=True)
    assert (gates_failed(trial), trial.scores["upstream_pass"].score) == ({"state"}, 0)


async def test_without_an_llm_a_task_is_skipped_with_the_reason(scenarios):
    with pytest.raises(CannotRun, match="LLM"):
        await call(scenarios[0], Mute(), text=True)
    with pytest.raises(CannotRun, match="judge"):
        await call(next(s for s in scenarios if s.expect.claims), text=True)


@pytest.mark.speech
@pytest.mark.parametrize("domain", DOMAINS)
async def test_a_spoken_call(scenarios, domain):
    def does_work(scenario):
        steps = [step for step in scenario.reference if step.call]
        return any(step.side == "user" or step.call.startswith("cancel") for step in steps)

    def length(scenario):
        return sum(len(step.agent or step.caller or "") for step in scenario.reference)

    scenario = min((s for s in scenarios if s.domain == domain and does_work(s) and not s.expect.claims), key=length)
    trial = await call(scenario)
    assert trial.passed, trial
    assert trial.audio.any()
    assert any(made.changes for made in trial.record.calls)
    assert trial.scores["upstream_pass"].score == 1
