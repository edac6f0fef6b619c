"""An edit excuses a moved expected outcome only if it could have moved it."""

import sys

import pytest

from pytest_voiceeval.cli import main

TOOLS = '''
import copy
from pytest_voiceeval import Domain
from pytest_voiceeval.tooldb.copy_on_write import peek

domain = Domain("desk", "Help.", OPTIONS)

@domain.tool
def search(db, guest: str):
    """Find a guest."""
    return [row for row in db["guests"].values() if row["name"] == guest]

@domain.tool(effects={"charged": "price"})
def book(db, ctx, room: str, note: str = ""):
    """Book a room."""
    row = FIND
    row["status"] = "booked"
    row["price"] = PRICE
    return {"price": row["price"] + 0}
'''
SEED = """\
rooms:
  four: {number: four, status: free, nights: 2}
  five: {number: five, status: free, nights: 1}
rates: {weekday: 50, weekend: 70}
guests: {g1: {name: Ada}}
suites: [{number: six, status: free}, {number: four, status: free, nights: 2}]
tax: 3
"""
SCENARIO = """\
domain: desk:domain
db: ../seed.yaml
now: 2026-03-02
caller: {lines: [Book room four., Goodbye.]}
reference:
  - {call: search, args: {guest: Ada}}
  - {call: book, args: {room: four}}
expect: {compare: {}}
"""
BY_KEY, BY_SEARCH = 'db["rooms"][room]', 'next(r for r in db["rooms"].values() if r["number"] == room)'
IN_A_LIST = 'next(r for r in db["suites"] if r["number"] == room)'
RATE = 'db["rates"]["weekday"] * row["nights"]'
OWN_DATABASE = "connect=lambda seed: seed, snapshot=copy.deepcopy"
A, S = "scenarios/a.yaml", "seed.yaml"
BUG = ("desk.py", '"booked"', '"demolished"')


@pytest.fixture
def judge(project, capsys, monkeypatch):
    """Runs main and a pull request with the oracle, and gives the gate's first line."""
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def run(name):
        options = ("--voice-agent=oracle", f"--voice-out={name}", "-pno:hypothesispytest", "-pno:anyio")
        with monkeypatch.context() as patch:
            patch.setattr(sys, "path", list(sys.path))
            status = pytest.main(list(options))
        sys.modules.pop("desk", None)
        assert status == 0

    def judge(*edits, find=BY_KEY, price=RATE, options="", scenario=SCENARIO):
        (project.path / "scenarios/book.yaml").unlink()
        project.write("desk.py", TOOLS.replace("FIND", find).replace("PRICE", price).replace("OPTIONS", options))
        project.write(S, SEED)
        project.write(A, scenario)
        run("main")
        for name, old, new in edits:
            path = project.path / name
            if old is None:
                path.rename(project.path / new)
            else:
                assert old in path.read_text()
                path.write_text(path.read_text().replace(old, new))
        run("out")
        (before,), (now,) = (project.read(f"../{name}/summary.json")["scenarios"].values() for name in ("main", "out"))
        assert before["expected"][0]["digest"] != now["expected"][0]["digest"]
        capsys.readouterr()
        main(["compare", "main", "out"])
        return capsys.readouterr().out.splitlines()[0]

    return judge


ANOTHER_ROOM = (S, "rates:", "  nine: {number: nine, status: free}\nrates:")


@pytest.mark.parametrize(
    ("edit", "project_has"),
    [
        ((S, "rooms:", "# Rooms.\nrooms:"), {}),
        ((S, "{number: four, status: free, nights: 2}\n", "{nights: 2, status: 'free', number: four}\n"), {}),
        ((S, "nights: 1", "nights: 9"), {}),
        ((S, "{number: four, status: free, nights: 2}\n", "{number: vier, status: free, nights: 2, view: sea}\n"), {}),
        ((S, "weekend: 70", "weekend: 80"), {}),
        ((S, "name: Ada}", "name: Ada}, g2: {name: Bo}"), {}),
        ((S, "tax: 3", "tax: 4\nspa: {}"), {}),
        (ANOTHER_ROOM, {}),
        (ANOTHER_ROOM, {"find": BY_SEARCH}),
        (ANOTHER_ROOM, {"options": OWN_DATABASE}),
        ((S, "weekend: 70", "weekend: 80"), {"options": OWN_DATABASE}),
        ((S, "six", "seven"), {"find": IN_A_LIST}),
        ((A, "../seed.yaml", "[../seed.yaml, {spa: {}}]"), {}),
        ((A, "Goodbye.", "Thanks. Goodbye."), {}),
        ((A, "compare: {}", "never_says: refund"), {}),
        ((A, "compare: {}", "compare: {ignore: [guests]}"), {}),
        ((A, "compare: {}", "effects: false"), {}),
        ((A, "2026-03-02", "2026-03-03"), {}),
        ((A, "guest: Ada", "guest: Bo"), {}),
        ((A, "reference:", "time_limit: 90\nreference:\n  - {call: search, args: {guest: Bo}}"), {}),
        ((A, None, "scenarios/renamed.yaml"), {}),
    ],
)
def test_an_edit_that_could_not_move_the_outcome_hides_no_bug(judge, edit, project_has):
    line = judge(BUG, edit, **project_has)
    assert line.startswith("gate failed")
    assert "status was 'booked', now 'demolished'" in line


def test_a_write_that_no_longer_writes_is_never_excused_by_the_seed(judge):
    idle = ("desk.py", '    row["status"] = "booked"\n    row["price"] = ', '    row = {"price": 0}\n    _ = 0 and ')
    assert judge(idle, (S, "nights: 2}\n", "nights: 3}\n"), find=BY_SEARCH).startswith("gate failed")


def test_a_rename_with_an_edit_hides_no_bug(judge):
    assert "now 'demolished'" in judge(BUG, (A, "Goodbye.", "Thanks. Goodbye."), (A, None, "scenarios/renamed.yaml"))


def test_a_bug_that_reads_another_row_earns_no_excuse_by_that(judge):
    assert "price was 100, now 140" in judge(("desk.py", "weekday", "weekend"), ANOTHER_ROOM)


@pytest.mark.parametrize("edit", [("compare: {}", "db: ignore"), ("compare: {}", "compare: {ignore: ['**.status']}")])
def test_an_edit_to_the_expected_state_hides_no_bug_in_an_effect(judge, edit):
    assert "effect charged was 100, now 101" in judge(("desk.py", "+ 0", "+ 1"), (A, *edit))


@pytest.mark.parametrize(
    ("edit", "project_has"),
    [
        ((S, "nights: 2}\n", "nights: 3}\n"), {}),
        ((S, "nights: 2}\n", "nights: 3}\n"), {"find": BY_SEARCH}),
        ((S, "nights: 2}\n", "nights: 3}\n"), {"options": OWN_DATABASE}),
        ((S, "nights: 2}]", "nights: 3}]"), {"find": IN_A_LIST}),
        ((S, "{number: four, status: free, nights: 2}\n", "{number: four, status: booked, nights: 2}\n"), {}),
        ((S, "rooms:\n", "rooms:\n  first: {number: four, nights: 2}\n"), {"find": BY_SEARCH}),
        ((S, "weekday: 50", "weekday: 55"), {}),
        ((S, "nights: 2}\n", "nights: 3}\n"), {"price": '{**row}["nights"]'}),
        ((S, "nights: 2}\n", "nights: 2, view: sea}\n"), {"price": "len(row)"}),
        ((S, "weekend: 70", "weekend: 80"), {"price": 'max(db["rates"].values())'}),
        ((S, "weekend: 70", "weekend: 80"), {"price": 'max(peek(db["rates"]).values())'}),
        ((S, "weekend: 70", "weekend: 80"), {"price": 'max(copy.deepcopy(db)["rates"].values())'}),
        ((S, "weekend: 70", "weekend: 80"), {"price": 'max(db["rates"].copy().values())'}),
        ((S, "weekend: 70", "weekend: 70, fair: 5"), {"price": 'len(db["rates"])'}),
        ((S, "weekend: 70", "weekend: 70, fair: 5"), {"price": 'db["rates"].get("fair", 1)'}),
        ((S, "tax: 3", "tax: 4"), {"price": 'db["tax"]'}),
        ((S, "tax: 3", "offers: {four: 9}"), {"price": 'db.get("offers", {}).get(room, 1)'}),
        ((A, "2026-03-02", "2026-03-03"), {"price": "int(ctx.now[-2:])"}),
        ((A, "room: four", "room: five"), {}),
        ((A, "expect:", "  - {call: book, args: {room: five}}\nexpect:"), {}),
        ((A, "expect:", "setup: [{call: book, args: {room: four}}]\nexpect:"), {}),
        ((A, "compare: {}", "compare: {ignore: ['**.status']}"), {}),
        ((A, "compare: {}", "db: ignore"), {}),
        ((A, "compare: {}", "effects: false"), {}),
    ],
)
def test_an_edit_that_moved_the_outcome_passes(judge, edit, project_has):
    assert judge(edit, **project_has).startswith("gate passed")


def test_the_oracle_is_no_baseline_for_an_agent(project):
    project.run("--agent=oracle", "--count=3", "--voice-out=main").assert_outcomes(passed=3)
    project.run("--count=3", "--voice-baseline=main").stderr.fnmatch_lines(["*a run of the oracle, which is no agent"])
