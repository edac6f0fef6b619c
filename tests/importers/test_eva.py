"""Importing EVA: a small made-up checkout for the layouts and for bad input, and the real one where it is at hand."""

import json

import pytest

from pytest_voiceeval import load_scenario
from pytest_voiceeval.cli import main
from pytest_voiceeval.errors import InputError
from pytest_voiceeval.importers.eva import convert, resolve_placeholders

NAMES = {
    "culture_overrides": {
        "en": {"first_name": "Ada", "last_name": "Stone", "phone": "+1-555-0100"},
        "ko": {"first_name": "수민", "last_name": "송", "phone": "+82 10", "companion": {"first_name": "민준"}},
    },
    "romanized_culture_overrides": {"ko": {"first_name": "Sumin", "last_name": "Song"}},
}


def seed(last_name):
    passenger = {"passenger_id": "PAX001", "last_name": last_name}
    return {"reservations": {"AB12CD": {"passengers": [passenger], "bookings": []}}, "journeys": {}}


def record(**changes):
    def call(code):
        params = {"confirmation_number": code, "last_name": "<LAST_NAME_ROMANIZED>"}
        return {"event_type": "tool_call", "tool_name": "get_reservation", "params": params}

    trace = [
        {"event_type": "user_utterance", "utterance": "This is <LAST_NAME>."},
        {"event_type": "agent_utterance", "utterance": 'get_reservation({"last_name": "x"})'},
        {"event_type": "user_utterance", "utterance": "Hello?"},
        call("ZZZZZZ"),
        call("AB12CD"),
        {"event_type": "agent_utterance", "utterance": "Found it."},
    ]
    return {
        "id": "1.10",
        "current_date_time": "2026-03-17 10:45 CST",
        "user_goal": {
            "high_level_user_goal": "You want the agent to tell you your gate.",
            "information_required": {"code": "AB12CD"},
        },
        "user_config": {"name": "<FIRST_NAME> <LAST_NAME>"},
        "ground_truth": {"expected_scenario_db": seed("<LAST_NAME_ROMANIZED>"), "expected_trace": {"trace": trace}},
        "starting_utterances": {"en": "Which gate?", "ko": "게이트가 어디예요?"},
        **NAMES,
        **changes,
    }


@pytest.fixture
def checkout(tmp_path):
    root = tmp_path / "eva"
    files = {
        "data/airline_dataset.json": json.dumps([record()]),
        "data/airline_scenarios/1.10.json": json.dumps(seed("<LAST_NAME_ROMANIZED>")),
        "data/itsm_dataset.json": "[]",
        "configs/agents/airline_agent.yaml": "role: You work for an airline.\ninstructions: Be brief.",
        "LICENSE": "MIT",
    }
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(content, encoding="utf-8")
    return root


def test_the_command_writes_a_scenario_and_says_what_it_left_out(checkout, tmp_path, capsys):
    assert main(["import", "eva", str(checkout), "--out", str(tmp_path / "out")]) == 0
    assert "Left out itsm" in capsys.readouterr().out
    assert (tmp_path / "out/eva_airline/LICENSE").read_text() == "MIT"

    scenario = load_scenario(tmp_path / "out/eva_airline/1_10.yaml")
    assert (scenario.id, scenario.source.benchmark, scenario.source.id) == ("eva_airline__1_10", "eva", "1.10")
    assert scenario.open_db().policy == "You work for an airline.\n\nBe brief.\n"
    assert scenario.caller.knows == {"first_name": "Ada", "last_name": "Stone", "code": "AB12CD"}
    assert scenario.caller.details == "I want you to tell me my gate."
    steps = [(step.caller or step.agent or step.call, step.fails) for step in scenario.reference]
    assert steps == [
        ("This is Stone. Hello?", False),
        ("get_reservation", True),
        ("get_reservation", False),
        ("Found it.", False),
    ]


def test_another_language_has_its_own_names_and_no_dialogue(checkout, tmp_path):
    scenario = load_scenario(*convert(checkout, tmp_path, "ko"))
    assert (scenario.caller.opening, scenario.caller.knows["last_name"]) == ("게이트가 어디예요?", "송")
    assert [step.args.get("last_name") for step in scenario.reference] == ["song", "song"]


def test_placeholders_are_filled_in_values_only():
    data = {"<PHONE>": ["<FIRST_NAME_ROMANIZED>@x.org", "<COMPANION_FIRST_NAME>", 3]}
    assert resolve_placeholders(data, NAMES, "ko") == {"<PHONE>": ["sumin@x.org", "민준", 3]}
    assert resolve_placeholders("<LAST_NAME_ROMANIZED>", NAMES) == "stone"
    with pytest.raises(ValueError, match="COMPANION"):
        resolve_placeholders(data, NAMES, "en")


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("data/airline_dataset.json", None, "found no data/airline_dataset"),
        ("data/airline_dataset.json", "[{", "airline_dataset.json:1: not valid JSON"),
        ("data/airline_dataset.json", "{}", "not a list of records"),
        ("data/airline_dataset.json", "[]", "no records"),
        ("data/airline_dataset.json", "[3]", "record 1"),
        ("data/airline_dataset.json", json.dumps([record(user_goal={})]), "user_goal.high_level_user_goal"),
        ("data/airline_dataset.json", json.dumps([record(id="../1.10")]), "record 1: id"),
        ("data/airline_dataset.json", json.dumps([record(), record()]), "two records have the id 1.10"),
        ("data/airline_dataset.json", json.dumps([record(culture_overrides={})]), "no value for <"),
        ("data/airline_scenarios/1.10.json", None, "1.10.json: cannot read"),
        ("data/airline_scenarios/1.10.json", "{}", "not in EVA's airline format"),
        ("configs/agents/airline_agent.yaml", "role: x", "no `instructions`"),
    ],
    ids=lambda value: str(value)[-25:],
)
def test_bad_input_is_named_and_nothing_is_written(checkout, tmp_path, name, content, message):
    if content is None:
        (checkout / name).unlink()
    else:
        (checkout / name).write_text(content, encoding="utf-8")
    with pytest.raises(InputError, match=message):
        convert(checkout, tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_an_unknown_language_lists_the_known_ones(checkout, tmp_path):
    with pytest.raises(InputError, match=r"no language 'xx'[\s\S]*en, ko"):
        convert(checkout, tmp_path, "xx")


@pytest.mark.parametrize(("version", "language"), [("0.1.3", "en"), ("2.x", "en"), ("2.x", "hi")])
def test_the_real_checkouts(reference_data, tmp_path, version, language):
    scenarios = [load_scenario(path) for path in convert(reference_data / "eva" / version, tmp_path, language)]
    assert len({scenario.id for scenario in scenarios}) == 50
    assert [s.source.id for s in scenarios if s.expect.transfer != "either"] == ["5.2.5", "6.3.1", "7.2.8"]
    assert {bool(scenario.reference) for scenario in scenarios} == {version == "2.x"}
    assert scenarios[0].caller.wants.date == ["2026-03-25"]
    assert "ServiceNow" in (tmp_path / "eva_airline/LICENSE").read_text(encoding="utf-8")
    assert not any("_NAME" in path.read_text(encoding="utf-8") for path in tmp_path.rglob("*.*"))
