"""Dates that go by the day of the run."""

import datetime
import json

import pytest

from pytest_voiceeval import load_scenario
from pytest_voiceeval.errors import InputError
from pytest_voiceeval.scenario.dates import BadDate, filled, floated

WEDNESDAY = datetime.date(2026, 3, 18)
DESK = '''
import datetime, os, re
from pytest_voiceeval import Domain, TextAgent

domain = Domain("inn")

@domain.tool
def book(db, day: str):
    """Book a room."""
    nights = datetime.timedelta(int(os.environ.get("NIGHTS", 2)))
    db["days"][day] = {"until": str(datetime.date.fromisoformat(day) + nights), "built": "1931-05-02"}

class Good(TextAgent):
    async def respond(self, heard, phone):
        for day in re.findall(r"[\\d-]{10}", heard):
            await phone.call_tool("book", {"day": day})
        return "Very well."
'''
SCENARIO = """
domain: desk:domain
db: seed.yaml
caller: {lines: [Book <next monday>., Goodbye.]}
reference: [{call: book, args: {day: <next monday>}}]
"""
ON_ANOTHER_DAY = """
import datetime, os

class Day(datetime.date):
    @classmethod
    def today(cls):
        return real.fromisoformat(os.environ["DAY"])

from pytest_voiceeval.scenario import load
real, load.datetime = datetime.date, type("datetime", (), {"date": Day, "time": datetime.time})
"""


@pytest.mark.parametrize(
    ("text", "day"),
    [
        ("<today>", "2026-03-18"),
        ("<today+14> 15:30", "2026-04-01 15:30"),
        ("since <Today - 1>", "since 2026-03-17"),
        ("<next monday>", "2026-03-23"),
        ("<next Wednesday>", "2026-03-25"),
        ("<next monday+1>", "2026-03-24"),
        ("<next step>", "<next step>"),
    ],
)
def test_a_placeholder_is_a_date_in_keys_and_values(text, day):
    assert filled({text: [text]}, WEDNESDAY) == {day: [day]}


def test_it_goes_by_now_or_else_by_the_real_day(tmp_path):
    (tmp_path / "seed.json").write_text('{"free": ["<today+1>"]}')
    for now, today in (("now: 2026-03-18 09:00", WEDNESDAY), ("", datetime.date.today())):
        (tmp_path / "s.yaml").write_text(f"{now}\ndb: seed.json\ncaller: {{opening: Hi., wants: {{date: <today>}}}}")
        scenario = load_scenario(tmp_path / "s.yaml")
        assert (scenario.caller.wants.date, scenario.floats) == ([str(today)], not now)
        assert scenario.load_seed() == {"free": [str(today + datetime.timedelta(1))]}


@pytest.mark.parametrize("bad", ["<next mondy>", "<today+3 days>", "<next week>"])
def test_one_that_names_no_day_is_refused_with_its_line(tmp_path, bad):
    (tmp_path / "s.yaml").write_text(f"caller:\n  opening: Is {bad} free?\n")
    with pytest.raises(InputError, match=r"s.yaml:2: .* is no date"):
        load_scenario(tmp_path / "s.yaml")


def test_a_pin_does_not_guess_between_two_placeholders_for_one_day():
    assert floated("2026-03-23", ["<next monday>", "<today+5>"], WEDNESDAY) == "<next monday>"
    with pytest.raises(ValueError, match="may be"):
        floated("2026-03-23", ["<next monday> <today+5>"], WEDNESDAY)


def test_a_pin_and_a_baseline_hold_on_another_day(project, monkeypatch):
    project.write("desk.py", DESK)
    project.write("scenarios/seed.yaml", "days: {<today>: {built: 1931-05-02}}")
    project.write("scenarios/book.yaml", SCENARIO)
    project.write("conftest.py", ON_ANOTHER_DAY)
    monkeypatch.setenv("DAY", "2026-03-18")
    project.run("--voice-out=main").assert_outcomes(passed=1)
    monkeypatch.setenv("DAY", "2026-04-04")
    assert project.run("--voice-baseline=main").ret == 0
    with monkeypatch.context() as patch:  # A bug in the tool moves the reference with the call.
        patch.setenv("NIGHTS", "3")
        assert project.run("--voice-baseline=main").ret == 1

    assert project.command("pin", "scenarios/book.yaml").ret == 0
    assert json.loads((project.path / "scenarios/book.pin.json").read_text())["db"] == {
        "days.<next monday>": {"until": "<next monday+2>", "built": "1931-05-02"}
    }
    project.run().assert_outcomes(passed=1)
    monkeypatch.setenv("NIGHTS", "3")
    project.run().assert_outcomes(failed=1)


def test_a_pin_counts_only_the_dates_that_go_by_the_day():
    saturday, written = datetime.date(2027, 1, 2), ["from <next monday>, or on March 20", "a row at <today+7>"]
    pinned = floated("1984-06-21 2027-03-20 2027-01-07", written, saturday)
    assert pinned == "1984-06-21 2027-03-20 <next monday+3>"
    with pytest.raises(ValueError, match="may be counted from <next monday> or <today>"):
        floated("2027-01-07", [" ".join(written)], saturday)


def test_two_keys_that_are_one_date_once_a_week_are_refused_on_any_day():
    with pytest.raises(BadDate, match=r"<next monday> is the same key as <today\+2> on a Saturday"):
        filled({"<today+2>": 1, "<next monday>": 0}, datetime.date(2027, 1, 1))


@pytest.mark.parametrize(
    ("said", "day", "pinned"),
    [
        ("On Monday.", "2026-03-23", "<next monday>"),
        ("Tomorrow.", "2026-03-19", "<today+1>"),
        ("Soon.", "2026-03-19", "<today+1>"),
    ],
)
def test_a_pin_counts_from_the_day_that_the_caller_named(said, day, pinned):
    seed = "<next tuesday>" if said == "Tomorrow." else "<today+3>"
    assert floated(day, [said, seed], WEDNESDAY) == pinned
