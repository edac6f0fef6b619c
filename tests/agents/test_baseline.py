"""The baseline on whole calls, against the scripted caller. The scenarios made here are model-written."""

from pathlib import Path

import pytest

from pytest_voiceeval import load_scenario
from pytest_voiceeval.agents.baseline import hearing
from pytest_voiceeval.importers.eva import convert
from pytest_voiceeval.scenario.script import CallerSpec
from tests.support.scripted_call import call

SCENARIOS = Path(__file__).parents[2] / "scenarios"
SMOKE = (
    "ask-for-a-person",
    "cancel-for-credit",
    "cancel-refundable",
    "cancelled-flight",
    "change-date",
    "same-day-change",
)


def airline(name, **script):
    scenario = load_scenario(SCENARIOS / "airline" / f"{name}.yaml")
    given = scenario.caller.model_dump(exclude_unset=True)
    return scenario.model_copy(update={"caller": CallerSpec.model_validate(given | script)})


def written(trial):
    return [c.name for c in trial.record.calls if c.changes and not c.authenticates]


@pytest.fixture(scope="module")
def eva(reference_data, tmp_path_factory):
    scenarios = map(load_scenario, convert(reference_data / "eva" / "2.x", tmp_path_factory.mktemp("eva")))
    return {scenario.source.id: scenario for scenario in scenarios}


@pytest.mark.parametrize("name", SMOKE)
async def test_passes_the_smoke_scenarios_whatever_the_callers_wording(name):
    for seed in range(3):
        trial = await call(airline(name), seed=seed)
        assert trial.passed, trial


@pytest.mark.parametrize("name", ["change-date", "cancel-refundable"])
async def test_writes_nothing_when_the_caller_declines(name):
    trial = await call(airline(name, wants={"must": "champagne"}))
    assert written(trial) == []
    assert trial.record.ending.reason == "goodbye"


async def test_asks_for_the_spelling_when_a_look_up_fails():
    mumble = {"when": "last name", "once": True, "say": "It's QX7M2K, and my last name is Tuna."}
    trial = await call(airline("change-date", replies=[mumble]))
    assert trial.passed, trial
    assert not trial.record.calls[0].ok
    assert any("spell your last name" in said.text for said in trial.record.utterances)


async def test_tells_a_stranger_nothing():
    trial = await call(airline("change-date", knows={"confirmation_code": "QX7M2K", "last_name": "Mercer"}))
    assert not any(c.ok for c in trial.record.calls)
    assert trial.record.ending.reason == "goodbye"


async def test_follows_a_script_of_plain_lines():
    lines = ["The code is LY6K4R and my last name is Parker.", "Yes, please.", "No, that's all. Goodbye."]
    trial = await call(airline("cancel-refundable", lines=lines))
    assert trial.passed, trial


async def test_says_that_it_cannot_help_in_another_domain():
    trial = await call(load_scenario(SCENARIOS / "restaurant" / "one-pizza.yaml"))
    assert (trial.verdict.outcome, trial.record.ending.reason, trial.record.calls) == ("failed", "goodbye", [])


@pytest.mark.parametrize(
    ("heard", "name"),
    [
        ("My code is Q, X, 7, M, 2, K, my last name is Turner.", "Turner"),
        ("Oconquo, spelled O, K, O, N, K, W, O.", "Okonkwo"),
        ("Pill, spelled Hotel, India, Lima, Lima.", "Hill"),
    ],
)
def test_trusts_a_spelling_over_the_sound_of_a_name(heard, name):
    assert hearing.last_names(heard, asked=True)[0] == name


async def test_the_oracle_passes_every_imported_eva_scenario(eva):
    trials = {key: await call(scenario, "oracle") for key, scenario in eva.items()}
    assert {key: trial for key, trial in trials.items() if not trial.passed} == {}
    assert len(trials) == 50


# A change, a refund after a cancellation, a voucher, standby and a travel credit.
@pytest.mark.speech
@pytest.mark.parametrize("key", ["1.1.2", "2.1.6", "5.2.6", "4.2.1", "5.2.1"])
async def test_passes_imported_eva_scenarios_by_ear(eva, key):
    trial = await call(eva[key], text=False)
    assert trial.passed, trial
