"""The airline's tools against the recorded behaviour of EVA's."""

import json

import pytest

from pytest_voiceeval import Scenario
from pytest_voiceeval.importers.eva_dataset import resolve_placeholders
from pytest_voiceeval.tooldb.paths import assign

WORDING = ("message", "valid_at", "estimated_wait")


@pytest.fixture(scope="module")
def seeds(reference_data):
    """Each scenario's `now` and seed, in English."""
    data = reference_data / "eva/2.x/data"
    found = {}
    for record in json.loads((data / "airline_dataset.json").read_text(encoding="utf-8")):
        seed = json.loads((data / f"airline_scenarios/{record['id']}.json").read_text(encoding="utf-8"))
        found[record["id"]] = record["current_date_time"], resolve_placeholders(seed, record)
    return found


def open_db(now, seed):
    return Scenario(domain="airline", now=now, db=[seed], caller={"lines": ["Hello."]}).open_db()


def without_wording(response):
    return {key: "..." if key in WORDING else value for key, value in response.items()}


def test_full_seeds_are_left_as_they_are(seeds):
    assert len(seeds) == 50
    for now, seed in seeds.values():
        assert open_db(now, seed).snapshot() == seed | {"_current_date": now.split()[0]}


def test_every_recorded_call_gives_its_result_and_changes(reference_data, seeds):
    calls, tools = 0, set()
    for line in (reference_data / "eva/traces/airline.jsonl").read_text(encoding="utf-8").splitlines():
        episode = json.loads(line)
        db = open_db(*seeds[episode["scenario_id"]])
        expected = db.snapshot()
        for call in episode["calls"]:
            where = f"{episode['scenario_id']} {call['tool']} {call['args']}"
            result = db.call(call["tool"], call["args"])
            assert without_wording(result.value) == without_wording(call["response"]), where
            assert not result.crashed, where
            for change in call["db_changes"]:
                assign(expected, tuple(change["path"]), change["value"])
            assert db.state() == expected, where
            calls += 1
            tools.add(call["tool"])
    assert calls == 521
    assert tools >= {tool["name"] for tool in db.tools()}
