"""`check` and `mutate` on scenarios for a bot's own tools and backend."""

import json

import pytest

PROFILE = '[agents.bot]\nuse = "desk:Good"\nbackend = "sqlite:///never_test.db"\nreports_tools = true\n'
SCENARIO = "db: {visits: {'1': {day: Monday, room: 4}, '2': {day: Friday, room: 5}}}\ncaller: {opening: Move it.}\n"


@pytest.fixture
def own(project):
    project.write("pytest.ini", "[pytest]\npythonpath = .\nvoice_agent = bot\n")
    project.write("voiceeval.toml", f'{PROFILE}own_tools = ["move"]\n')
    return project


def test_check_knows_the_bots_own_tools(own):
    own.write("s.yaml", SCENARIO + "expect: {calls: move, db: {visits.1.day: Tuesday}}")
    assert own.command("check", "s.yaml", "--strict").ret == 0
    own.write("s.yaml", SCENARIO + "expect: {calls: mve}")
    own.command("check", "s.yaml").stdout.fnmatch_lines(["error: s.yaml:3: the bot has no tool 'mve'*"])
    assert not (own.path / "never_test.db").exists()


def test_mutate_alters_the_expected_writes(own):
    own.write("s/strong.yaml", SCENARIO + "expect: {calls: move, db: {visits.1.day: Tuesday}}")
    own.write("s/weak.yaml", SCENARIO + "expect: {state: {path: visits.1.day, equals: Tuesday}}")
    writes = ["the write to visits.1.day left out", "a wrong visits.1.day"]
    assert json.loads(own.command("mutate", "s", "--json").stdout.str()) == {
        "strong": {"caught": [*writes, "visits.2 deleted", "move left out"], "survived": []},
        "weak": {"caught": writes, "survived": ["visits.2 deleted"]},
    }


def test_trying_no_fault_is_no_success(own):
    own.write("s.yaml", "caller: {opening: Hello.}")
    result = own.command("mutate", "s.yaml")
    assert (result.ret, "no fault was tried" in result.stderr.str()) == (1, True)
