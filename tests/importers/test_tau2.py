import json

import pytest

from pytest_voiceeval import load_scenario
from pytest_voiceeval.errors import InputError
from pytest_voiceeval.importers.tau2 import import_tau2
from pytest_voiceeval.tooldb.compare import differences
from tests.support.languages import ENGLISH
from tests.support.tau2_data import AIRLINE, UPGRADE, change, task, write_airline


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def imported(tmp_path, out):
    def scenario_of(one_task):
        import_tau2(write_airline(tmp_path / "airline", [one_task]), out)
        (path,) = (out / "tau2_airline").glob("*.yaml")
        return load_scenario(path)

    return scenario_of


@pytest.mark.parametrize("stop", ["", "data", "data/tau2", "data/tau2/domains", "data/tau2/domains/airline"])
def test_any_folder_of_a_checkout_will_do(tmp_path, out, stop):
    write_airline(tmp_path / "bench/data/tau2/domains/airline")
    (tmp_path / "bench/LICENSE").write_text("Copyright Sierra Research")
    assert "tau2_airline: wrote 1 " in import_tau2(tmp_path / "bench" / stop, out)
    assert (out / "tau2_airline/data/LICENSE").read_text() == "Copyright Sierra Research"


def test_shards_are_joined_and_another_projects_licence_is_not_taken(tmp_path, out):
    write_airline(tmp_path / "nemo/nemo_voice_agent/evaluation/data/tau2_airline", sharded=True)
    (tmp_path / "nemo/LICENSE").write_text("Apache")
    assert "found no licence" in import_tau2(tmp_path / "nemo", out)
    assert json.loads((out / "tau2_airline/data/db.json").read_text()) == AIRLINE
    assert sorted(path.name for path in (out / "tau2_airline/data").iterdir()) == ["NOTICE", "db.json", "policy.md"]


def test_a_renamed_folder_is_known_by_its_tasks(tmp_path, out):
    assert "tau2_airline: wrote 1 " in import_tau2(write_airline(tmp_path / "mine"), out)


def test_a_task_becomes_a_scenario_for_the_llm_caller(imported):
    scenario = imported(UPGRADE)
    assert (scenario.id, scenario.source.benchmark, scenario.source.id) == ("tau2_airline__0", "tau2", "0")
    assert scenario.open_db().policy == "Be kind."
    assert "later flight" in scenario.caller.goal["reason_for_call"]
    assert not scenario.caller.has_script
    assert [step.fails for step in scenario.reference if step.call] == [True, False]
    assert "I am Ada Quill." in [step.caller for step in scenario.reference]
    assert (scenario.expect.says, scenario.expect.claims, scenario.expect.transfer) == ([["350"]], [], "either")


def test_only_the_reward_basis_gates(imported):
    criteria = UPGRADE["evaluation_criteria"] | {"reward_basis": ["NL_ASSERTION", "ACTION"]}
    criteria["actions"] = [
        {"name": "transfer_to_human_agents", "arguments": {"summary": "Help."}, "compare_args": []},
        {"name": "send_certificate", "arguments": {"user_id": "ada_quill_1", "amount": 5}, "compare_args": ["amount"]},
    ]
    scenario = imported(task("0", **criteria))
    expect = scenario.expect
    assert (expect.db, expect.says, expect.claims, expect.transfer) == ("ignore", [], ["The agent is polite."], True)
    assert [str(call) for call in expect.calls] == ["send_certificate(amount=5)"]
    assert scenario.reference[-1].call == "transfer_to_human_agents"


@pytest.mark.parametrize(("first_pays", "passes"), [("credit_card_1", True), ("gift_card_2", False)])
def test_two_changes_may_add_up_to_the_golds_one(imported, first_pays, passes):
    scenario = imported(UPGRADE)
    gold, call = scenario.open_db(), scenario.open_db()
    seed = gold.state()
    gold.call("update_reservation_flights", change("HAT902", "business"))
    call.call("update_reservation_flights", change("HAT901", "business", first_pays))
    call.call("update_reservation_flights", change("HAT902", "business"))
    (check,) = scenario.expect.state
    assert (call.ask(check.predicate, check.args) == check.equals) is passes
    assert (
        not differences(gold.state(), call.state(), gold.domain.compare | scenario.expect.compare, seed, ENGLISH)
    ) is passes


def test_initial_data_is_merged_into_the_seed(imported):
    data = {"agent_data": {"reservations": {"ZK3FFW": {"total_baggages": 3}}}, "user_data": None}
    scenario = imported(task("0") | {"initial_state": {"initialization_data": data}})
    reservation = scenario.open_db().state()["reservations"]["ZK3FFW"]
    assert (reservation["total_baggages"], reservation["cabin"]) == (3, "economy")


def test_an_unsafe_id_stays_out_of_the_path(imported, out):
    scenario = imported(task("../../a|b[PERSONA:None]"))
    assert scenario.path.parent == out / "tau2_airline"
    assert scenario.id.isidentifier()
    assert scenario.source.id == "../../a|b[PERSONA:None]"


def test_a_split_selects_and_what_is_left_out_is_told(tmp_path, out):
    begun = task("2") | {"initial_state": {"message_history": [{"role": "user", "content": "Hi"}]}}
    splits = {"base": ["0"], "test": ["1", "2", "9"], "small": ["9"]}
    folder = write_airline(tmp_path / "airline", [task("0"), task("1"), begun], splits)
    report = import_tau2(folder, out, "test")
    assert [path.name for path in (out / "tau2_airline").glob("*.yaml")] == ["1.yaml"]
    assert "that tasks.json does not have" in report
    assert "in the middle of a conversation" in report
    with pytest.raises(InputError, match="did you mean 'test'"):
        import_tau2(folder, out, "tests")
    with pytest.raises(InputError, match="none of the tasks"):
        import_tau2(folder, out, "small")


NO_SUCH_SETUP = {"initial_state": {"initialization_actions": [{"env_type": "assistant", "func_name": "explode"}]}}


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("tasks.json", None, "found no tau2-bench domain"),
        ("tasks.json", "[{", "tasks.json:1"),
        ("tasks.json", '[{"id": "0"}]', r"tasks.json: \[0\].user_scenario: Field required"),
        ("tasks.json", json.dumps([task("7") | NO_SUCH_SETUP]), "tasks.json: task '7': unknown tool 'explode'"),
        ("db.json", None, "there is no db.json"),
        ("db.json", "[]", "db.json: the file"),
        ("policy.md", None, "policy.md: cannot read"),
    ],
    ids=range(7),
)
def test_bad_input_is_named(tmp_path, out, name, content, message):
    path = write_airline(tmp_path / "airline") / name
    path.write_text(content) if content else path.unlink()
    with pytest.raises(InputError, match=message):
        import_tau2(path.parent, out)
