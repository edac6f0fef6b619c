"""A team's project from `voiceeval init` on: the agent that answers, pins, and a database after a run."""

import json
import os
import sys
import time

import pytest

from pytest_voiceeval.cli import main
from pytest_voiceeval.config import pytest_options
from pytest_voiceeval.files import cache_dir
from tests.backends.bots import execute

BOT = """
import os, sqlite3
from pytest_voiceeval import Reply, TextAgent

class Bot(TextAgent):
    async def respond(self, heard, phone):
        with sqlite3.connect("shop_test.db") as db:
            db.executescript(os.environ.get("BOT_SQL", ""))
        if os.environ.get("BOT_DIES"):
            os.kill(os.getpid(), 9)
        return Reply("Bicycle shop. It is done. Goodbye.", hang_up=True)
"""
ORDER = "INSERT INTO orders (status, made) VALUES ('open', strftime('%s', 'now'))"
INIT = ["init", "--agent", "bot:Bot", "--backend", "sqlite:///shop_test.db"]


class Shop:
    def __init__(self, pytester, monkeypatch):
        self.pytester, self.monkeypatch = pytester, monkeypatch
        self.url, self.scenario = f"sqlite:///{pytester.path}/shop_test.db", pytester.path / "scenarios/first-call.yaml"
        self.pin = self.scenario.with_suffix(".pin.json")
        pytester.makepyfile(bot=BOT)
        execute(
            self.url,
            "CREATE TABLE orders (id {key}, status TEXT, made INTEGER)",
            "CREATE TABLE flyway_schema_history AS SELECT 'V1' AS version",
        )
        assert main(INIT) == 0
        self.add("voiceeval.toml", "backend_wait = 0.02\n")

    def add(self, name, text):
        with (self.pytester.path / name).open("a") as file:
            file.write(text)

    def run(self, sql="", *args):
        self.monkeypatch.setenv("BOT_SQL", sql)
        return self.pytester.runpytest_subprocess("--voice-text", "--voice-out=run", "-p", "no:hypothesispytest", *args)

    def command(self, *args):
        return self.pytester.run(sys.executable, "-m", "pytest_voiceeval.cli", *args)

    def orders(self):
        return execute(self.url, "SELECT status FROM orders")


@pytest.fixture
def shop(pytester, monkeypatch):
    return Shop(pytester, monkeypatch)


def test_the_first_scenario_calls_the_bot_and_watches_every_table(shop):
    text = shop.scenario.read_text()
    assert "keep them: [flyway_schema_history]\n# db:\n#   orders:\n#     - {id: 1, status: text, made: 1}" in text
    result = shop.run(ORDER, "--count=2", "-n", "2")
    result.assert_outcomes(failed=2)
    result.stdout.fnmatch_lines(["*agent bot*one backend, so calls take turns", "*orders.1: expected None*"])
    assert "orders.2" not in result.stdout.str()
    assert (shop.orders(), execute(shop.url, "SELECT * FROM flyway_schema_history")) == ([], [("V1",)])
    assert list((cache_dir() / "backends").iterdir()) == []


def test_with_profiles_and_none_chosen_the_run_stops(shop):
    (shop.pytester.path / "pytest.ini").write_text("[pytest]\n")
    result = shop.run()
    assert result.ret == pytest.ExitCode.INTERRUPTED
    result.stdout.fnmatch_lines(["*the profiles bot, and no agent is chosen: pass --agent=bot*"])
    shop.pytester.makeconftest("import pytest\n\n@pytest.fixture\ndef voice_agent():\n    return 'bot'\n")
    shop.run().assert_outcomes(passed=1)


def test_the_command_line_wins_over_a_fixture_that_passes_it_over(shop):
    shop.pytester.makeconftest("import pytest\n\n@pytest.fixture\ndef voice_agent():\n    return 'baseline'\n")
    shop.run(ORDER).assert_outcomes(passed=1)
    shop.run(ORDER, "--agent=bot").stdout.fnmatch_lines(["*orders.1: expected None*"])


def test_init_stops_at_a_fixture_that_would_answer(pytester, capsys):
    pytester.makeconftest("import pytest\n\n@pytest.fixture\ndef voice_agent():\n    return 'baseline'\n")
    assert main(INIT[:3]) == 2
    assert "fixture would answer in place of the new profile" in capsys.readouterr().err


def test_profiles_below_pytests_root_are_not_passed_over(pytester):
    assert main(["init", "voice", "--agent", "bot:Bot"]) == 0
    pytester.runpytest_subprocess("--voice-text").stdout.fnmatch_lines(
        ["*pytest's root is not voice, which has profiles*"]
    )


def test_profiles_above_pytests_root_are_not_passed_over(shop):
    (shop.scenario.parent / "pytest.ini").write_text("[pytest]\n")
    shop.run("", "scenarios").stdout.fnmatch_lines(["*pytest's root is not ., which has profiles*"])


def test_init_stops_at_an_agent_in_addopts(pytester, capsys):
    pytester.makeini("[pytest]\naddopts = --agent=baseline")
    assert main(INIT[:3]) == 2
    assert "`addopts` chooses another agent" in capsys.readouterr().err


def test_only_the_copied_catalog_is_left_out_of_the_demo(pytester):
    assert main(["init", ".", "--catalog"]) == 0
    pytester.makefile(".yaml", **{"scenarios/catalog/browse": "caller: {opening: Hello.}"})
    result = pytester.runpytest_subprocess("--collect-only", "-q")
    result.stdout.fnmatch_lines(["*browse.yaml::browse", "4 tests collected*"])


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("pytest.ini", "[pytest]\r\n  addopts = -q\r\n"),
        ("pytest.ini", "[pytest]\nvoice_agent = baseline\naddopts = -q\n"),
        ("pyproject.toml", '[project]\nname = "x"\n[tool.pytest.ini_options]  # ours\naddopts = "-q"\n[tool.other]\n'),
        ("setup.cfg", "[metadata]\nname = x\n\n[tool:pytest]\naddopts = -q"),
        ("tox.ini", "[pytest]\naddopts = -q\n"),
    ],
)
def test_init_selects_its_profile_in_the_projects_own_configuration(pytester, name, text):
    (pytester.path / name).write_bytes(text.encode())
    assert main(INIT[:3]) == 0
    assert pytest_options(pytester.path) == {"voice_agent": "bot", "addopts": "-q"}
    assert (pytester.path / name).read_bytes().count(b"\r\n") == text.count("\r\n") + ("\r" in text)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("pytest.ini", "[pytest]\ntestpaths =\n    tests\n"),
        ("pyproject.toml", '[tool.pytest.ini_options]\ntestpaths = [\n  "tests",\n]\n'),
        ("pyproject.toml", '[tool.pytest.ini_options]\ntestpaths = "tests"\n'),
    ],
)
def test_init_adds_its_folder_to_testpaths(pytester, name, text):
    (pytester.path / name).write_text(text)
    pytester.makepyfile(**{"tests/test_unit": "def test_unit(): pass"})
    assert main(INIT[:3]) == 0
    pytester.runpytest_subprocess("--collect-only", "-q").stdout.fnmatch_lines(["*first-call*", "*test_unit"])


def test_an_id_that_several_calls_share_is_pinned_as_it_is(shop):
    sql = "INSERT INTO orders (status, made) VALUES ('price_1MoBy5LkdIwHu7ix', hex(randomblob(16)) || 'x')"
    shop.run(sql, "--count=2")
    shop.command("pin", "scenarios", "--from", "run").stdout.fnmatch_lines(
        ["first-call: any id will pass in place of *x"]
    )
    assert json.loads(shop.pin.read_text())["db"] == {
        "orders.new": {"status": "price_1MoBy5LkdIwHu7ix", "made": "<id>"}
    }


@pytest.mark.parametrize("form", ["postgres:Zq8x#K2/mPw9@{place}", "postgres@{place}?password=Zq8xK2mPw9"])
def test_init_keeps_a_password_out_of_the_profile(pytester, postgresql, form, capsys):
    assert main([*INIT[:4], "postgresql://" + form.format(place=postgresql.partition("@")[2])]) == 0
    profile = (pytester.path / "voiceeval.toml").read_text()
    assert "${BOT_DB_PASSWORD}" in profile
    assert "mPw9" not in profile + capsys.readouterr().out


def test_a_pin_of_a_call_is_used_and_is_never_lost_in_silence(shop):
    shop.run(ORDER, "--count=2")
    assert main(["pin", "scenarios", "--from", "run"]) == 0
    content = shop.pin.read_text()
    assert json.loads(content)["db"] == {"orders.new": {"status": "open", "made": "<now>"}}
    shop.run(ORDER).assert_outcomes(passed=1)
    shop.run().assert_outcomes(failed=1)

    shop.command("pin", "scenarios", "--from", "run").stdout.fnmatch_lines(["*would expect no change at all*"])
    shop.add(shop.scenario, "tools: {look: {returns: 1}}\nreference: [{call: look}]\n")
    shop.command("pin", "scenarios").stdout.fnmatch_lines(["*kept the pin of a call that you accepted*"])
    assert shop.pin.read_text() == content

    shop.add(shop.scenario, "expect: {db: unchanged, used_tools: false}\n")
    result = shop.run()
    result.assert_outcomes(errors=1)
    result.stdout.fnmatch_lines(["*first-call.yaml:*`expect.db` and first-call.pin.json disagree on orders.new"])
    shop.command("pin", "scenarios", "--from", "run").stdout.fnmatch_lines(["*remove `expect.db`, and pin again"])
    shop.scenario.write_text(shop.scenario.read_text().replace("db: unchanged", "db: ignore"))
    shop.run().stdout.fnmatch_lines(["*`db: ignore` leaves the end state in first-call.pin.json unchecked"])
    shop.scenario.write_text(shop.scenario.read_text().replace("db: ignore", "compare: {ignore: [orders.**]}"))
    shop.run().stdout.fnmatch_lines(["*`compare.ignore` leaves a change in first-call.pin.json unchecked"])


@pytest.mark.parametrize(
    ("name", "args"),
    [
        ("scenarios/order.yaml", ["scenarios/order.yaml"]),
        ("first-call.yaml", []),
        ("first-call.yaml", ["first-call.yaml"]),
    ],
)
def test_a_pin_that_was_left_behind_fails_the_run(shop, name, args):
    shop.pin.write_text('{"db": {"orders.new": {"status": "open"}}}')
    shop.scenario.rename(name)
    result = shop.run("", *args)
    assert result.ret != 0
    result.stdout.fnmatch_lines(["*first-call.pin.json: this pin has no scenario first-call.yaml beside it*"])


def test_the_projects_other_tests_find_the_database_as_it_was(shop):
    shop.add(shop.scenario, "db: {orders: [{status: seeded}]}\n")
    query = "sqlite3.connect('shop_test.db').execute('SELECT * FROM orders').fetchall()"
    shop.pytester.makepyfile(test_after=f"import sqlite3\n\ndef test_empty():\n    assert {query} == []\n")
    shop.run("", "scenarios", "test_after.py").assert_outcomes(passed=2)


@pytest.mark.skipif(os.name != "posix", reason="kills by a signal")
@pytest.mark.parametrize(("options", "left"), [([], []), (["--keep"], [("open",), ("mine",)])])
def test_restore_settles_what_was_written_after_a_kill(shop, options, left):
    with shop.monkeypatch.context() as patch:
        patch.setenv("BOT_DIES", "1")
        assert shop.run(ORDER).ret == -9
    time.sleep(1)  # For the witness.
    execute(shop.url, "INSERT INTO orders (status) VALUES ('mine')")
    shop.run().stdout.fnmatch_lines(["*a run was killed during trial 1 of first-call*orders (2 changed rows)*"])
    assert shop.command("restore", *options).ret == 0
    assert shop.orders() == left
    saved = [file.read_text() for file in shop.pytester.path.glob("voiceeval-runs/removed-*/rows.json")]
    assert ["mine" in text for text in saved] == [True] * (not options)
    assert len(list(shop.pytester.path.glob("voiceeval-runs/kept-*/copy/copy.db"))) == len(options)
    shop.run().assert_outcomes(passed=1)
