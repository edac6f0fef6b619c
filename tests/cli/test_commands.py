import json

import jsonschema
import pytest

from pytest_voiceeval.cli import main
from pytest_voiceeval.scenario.documents import read_document
from pytest_voiceeval.scenario.sniff import find_scenarios
from tests.support.calls import ROOT

WEATHER = "domain: qa\ndb: {weather: {Oslo: {today: {sky: snow}}}}\ncaller: {lines: [Hi.]}\n"
LOOK_UP = "reference:\n- caller: Weather?\n- call: get_weather\n  args: {city: Oslo}\n- agent: It is snow.\n"


@pytest.fixture
def voiceeval(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def run(*args):
        status = main([str(arg) for arg in args])
        return status, "".join(capsys.readouterr())

    return run


@pytest.mark.parametrize(
    ("text", "status", "words"),
    [
        (WEATHER + LOOK_UP, 0, "1 ok, 0 with errors, 0 with warnings"),
        (WEATHER + LOOK_UP + "expect: {says: rain}\n", 1, "s.yaml:9: the reference fails the gate says"),
        (WEATHER + LOOK_UP.replace("Oslo", "Rome"), 1, "s.yaml:6: the reference's call of get_weather fails"),
        (WEATHER, 0, "warning: s.yaml:1: an agent that only chats passes"),
        (WEATHER + "expect: {took_part: false}\n", 1, "s.yaml:4: an agent that never speaks passes"),
        (WEATHER + "expect: {db: {weather.Oslo: null}}\n", 0, "there is no reference"),
        (WEATHER + "expct: {}\n", 1, "did you mean 'expect'"),
    ],
)
def test_check_finds_what_is_wrong_with_a_scenario(voiceeval, tmp_path, text, status, words):
    (tmp_path / "s.yaml").write_text(text)
    found = voiceeval("check", ".")
    assert found[0] == status
    assert words in found[1]


def test_check_of_nothing_is_no_success(voiceeval):
    assert voiceeval("check", ".")[0] == voiceeval("check", "missing")[0] == 2


def test_list_shows_domains_counts_and_scenarios(voiceeval):
    status, text = voiceeval("list", ROOT / "scenarios")
    assert status == 0
    assert {"customer_service (10)", "restaurant (16)"} <= set(text.splitlines())
    assert "airline (50)" in voiceeval("list", ROOT / "scenarios/airline")[1]
    rows = json.loads(voiceeval("list", ROOT / "scenarios/airline/change-date.yaml", "--json")[1])
    assert [(row["id"], row["domain"], "smoke" in row["tags"]) for row in rows] == [("change-date", "airline", True)]


def test_the_schema_takes_our_scenarios_and_refuses_a_typo(voiceeval):
    schema = json.loads(voiceeval("schema")[1])
    jsonschema.Draft202012Validator.check_schema(schema)
    validator = jsonschema.Draft202012Validator(schema)
    for folder in ("scenarios", "examples", "pytest_voiceeval/cli/starter"):
        for path in find_scenarios(ROOT / folder):
            validator.validate(read_document(path).data)
    assert not validator.is_valid({"caller": {"gaol": "x"}})


def test_what_init_writes_passes_check(project):
    assert project.command("init", ".").ret == 0
    assert project.command("check", "scenarios").ret == 0


def test_init_overwrites_nothing(voiceeval, tmp_path):
    assert voiceeval("init", "demo")[0] == 0
    (tmp_path / "demo/shop.py").write_text("mine")
    assert "already there" in voiceeval("init", "demo", "--catalog")[1]
    assert (tmp_path / "demo/shop.py").read_text() == "mine"
    assert len(list(find_scenarios(tmp_path / "demo/catalog"))) == len(list(find_scenarios(ROOT / "scenarios")))


def test_init_does_not_shadow_a_projects_pytest_configuration(voiceeval, tmp_path):
    (tmp_path / "pyproject.toml").write_text("[tool.pytest.ini_options]\n")
    assert voiceeval("init", ".")[0] == 2
    assert not (tmp_path / "pytest.ini").exists()
