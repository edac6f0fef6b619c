"""Episodes recorded from tau2-bench's own environment, replayed on our tools."""

import json
import re
from collections import Counter

import pytest

from pytest_voiceeval import Scenario
from pytest_voiceeval.domains import _tau2
from pytest_voiceeval.importers.tau2_files import find_domains
from pytest_voiceeval.tooldb.copy_on_write import Draft
from pytest_voiceeval.tooldb.paths import assign

SIDES = ("agent", "user")
# Ids in the wrong case, order ids without their "#" and phone numbers without their dashes.
FOUND_ONLY_HERE = {
    "tau2_airline": {"get_user_details": 3},
    "tau2_retail": {"get_order_details": 2},
    "tau2_telecom": {"get_customer_by_phone": 2, "get_customer_by_id": 2},
}


@pytest.fixture(scope="module", params=["airline", "retail", "telecom"])
def recorded(request, reference_data):
    """The episodes of a domain, and a database in the state that they start from."""
    name = request.param
    (folder,) = find_domains(reference_data / "tau2" / "domains" / name)
    user_db = folder.database("user_db") if name == "telecom" else {}
    scenario = Scenario(domain=f"tau2_{name}", db=folder.database("db"), user_db=user_db, caller={})
    lines = (reference_data / "tau2" / "traces" / f"{name}.jsonl").read_text(encoding="utf-8").splitlines()
    return [json.loads(line) for line in lines], scenario.open_db()


def changed(state, changes):
    drafts = {side: Draft(state[side]) for side in SIDES}
    for change in changes:
        *above, last = change["path"]
        if change.get("deleted"):
            parent = drafts
            for key in above:
                parent = parent[key]
            del parent[last]
        else:
            assign(drafts, change["path"], change["value"])
    return {side: draft.commit() for side, draft in drafts.items()}


def state_of(db):
    return {side: db.state(side) for side in SIDES}


def wrong_predicates(db, assertions):
    for assertion in assertions or []:
        try:
            met = db.ask(assertion["func"], assertion["args"], assertion["side"]) == assertion["assert_value"]
        except Exception:
            met = "error"
        if met != ("error" if assertion.get("error") else assertion["met"]):
            yield f"{assertion['func']} gave {met}"


def without_wording(value):
    return {key: item for key, item in value.items() if key != "message"} if isinstance(value, dict) else value


def facts(text):
    """The ids and numbers in a message. The status bar and the rest of the wording are our own."""
    words = re.findall(r"\w*\d[\w.]*(?<!\.)", text)
    return {float(word) if re.fullmatch(r"\d+(\.\d+)?", word) else word for word in words}


def first_difference(db, episode, tolerated=None):
    """Given a counter, a look-up that fails only upstream is counted in it and is no difference."""
    state = changed(state_of(db), episode["init_changes"])
    for action in episode["init_actions"]:
        db.set_up(action["func"], action["args"], action["side"])
    if state_of(db) != state:
        return "the set-up left another state"
    for problem in wrong_predicates(db, episode["assertions_before"]):
        return f"before: {problem}"
    for call in episode["calls"]:
        result = db.call(call["tool"], call["args"], call["side"])
        said, response = f"{call['tool']}({call['args']})", call["response"]
        if tolerated is not None and result.ok and call["error"] and call["tool"].startswith("get_"):
            tolerated[call["tool"]] += 1
        elif result.crashed or result.ok == call["error"]:
            return f"{said}: {str(result.value)[:200]}, not {str(response)[:200]}"
        state = changed(state, call["db_changes"])
        if state_of(db) != state:
            return f"{said} left another state"
        if call["error"]:
            continue
        if not isinstance(response, str) or " " not in response or response.startswith("{"):
            if without_wording(result.value) != without_wording(response):
                return f"{said}: {result.value}, not {response}"
        elif lost := facts(re.sub("[¹²³⁴]", "", response)) - facts(result.value):
            return f"{said} does not mention {lost}: {result.value} / {response}"
    return next((f"after: {problem}" for problem in wrong_predicates(db, episode["assertions_after"])), None)


def test_with_exact_ids_every_episode_goes_as_recorded(recorded, monkeypatch):
    monkeypatch.setattr(_tau2, "_sound", str)
    episodes, start = recorded
    problems = [first_difference(start.twin(), episode) for episode in episodes]
    assert episodes
    assert [problem for problem in problems if problem] == []


def test_tolerant_ids_change_only_the_listed_look_ups(recorded):
    episodes, start = recorded
    tolerated = Counter()
    for episode in episodes:
        assert first_difference(start.twin(), episode, tolerated) is None
    assert tolerated == FOUND_ONLY_HERE[start.domain.name]
