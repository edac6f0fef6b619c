"""From a failure to that one call: the rerun line, the agent's log, --voice-live, --pdb and --voice-replay."""

import re
import shlex
import sys

import pytest

NOISY = """
import logging
import desk

@desk.domain.tool
def look(db):
    \"\"\"Look.\"\"\"
    logging.getLogger("desk").warning("looked")

class Talkative(desk.Wrong):
    async def respond(self, heard, phone):
        logging.getLogger("desk").warning("stale cache in %s", phone.call_id)
        print("printed too")
        return await super().respond(heard, phone)
"""


def test_a_rerun_line_places_the_same_trial(project):
    first = project.run("--agent=desk:Wrong", "--count=3", "--voice-seed=7", "--voice-conditions=clean,hard", "-n", "2")
    before = project.read("records/book@hard/3/record.json")
    line = re.search(r"rerun: pytest (.*hard-3.*)", first.stdout.str())[1]
    project.run(*shlex.split(line), "--voice-out=again").assert_outcomes(failed=1)
    project.out = project.path / "again"
    assert project.read("records/book@hard/3/record.json")["seed"] == before["seed"]


def test_a_node_id_needs_no_count(project):
    project.run("scenarios/book.yaml::book[4]").assert_outcomes(passed=1)
    assert project.read("records/book/4/record.json")["trial"] == 4


def test_a_tolerated_trial_keeps_its_own_log_without_the_reference_s(project):
    project.write("noisy.py", NOISY)
    project.write("conftest.py", "import noisy")
    project.scenario("book", "  - call: look\n")
    project.run("--agent=noisy:Talkative", "--count=2", "--voice-min-pass=0%")
    log, record = (project.out / "records/book/2/agent.log").read_text(), project.read("records/book/2/record.json")
    assert set(log.splitlines()) == {f"WARNING desk: stale cache in {record['call_id']}", "printed too"}


@pytest.mark.parametrize("workers", ["0", "1"])
def test_live_shows_the_dialogue_and_the_tools_in_order(project, workers):
    result = project.run("--voice-live", "-n", workers)
    shown = result.stdout if workers == "0" else result.stderr
    shown.fnmatch_lines(["*caller: Book room four.", "*tool: book(room='four')*", "*agent: It is booked."])


def test_pdb_has_the_trial(project):
    command = (sys.executable, "-m", "pytest", "--agent=desk:Wrong", "--pdb")
    result = project.pytester.run(*command, stdin=b"p trial.record.calls[0].args\nc\n")
    result.stdout.fnmatch_lines(["*{'room': 'five'}*"])


@pytest.mark.speech
def test_a_replay_plays_the_very_audio_and_says_where_the_agent_departs(project):
    spoken = ("-o", "voice_text=false", "--voice-conditions=phone")
    project.scenario("other")
    project.run(*spoken, "-k", "book")
    replay = (*spoken, "--voice-replay=out/records/book/1")
    same = project.run(*replay, "--voice-out=same")
    same.assert_outcomes(passed=1, deselected=1)
    same.stdout.fnmatch_lines(["*replay: the agent said and did the same*"])
    changed = project.run(*replay, "--agent=desk:Wrong", "--voice-out=changed")
    changed.stdout.fnmatch_lines(["*departs at 0:0?: it called book(room='five'); in the stored call it called*four*"])
