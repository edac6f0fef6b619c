"""Gates on one line's answer, on handoffs and on who hangs up."""

import pytest

from pytest_voiceeval import Reply, TextAgent
from pytest_voiceeval.errors import InputError
from tests.support.calls import as_scenario, call


class Tailor(TextAgent):
    reports_tools = reports_handoffs = True
    hangs_up = False

    async def respond(self, heard, phone):
        if "price" in heard:
            phone.report_tool("quote", {"item": "hem"}, 12)
            return "A hem is $12."
        if "fitting" in heard:
            await phone.sleep(3)
            phone.report_handoff("FittingRoom")
            return "Fitting room here."
        return Reply("Goodbye.", hang_up=self.hangs_up)


def ring(first=None, second=None, agent=None, **expect):
    lines = [
        {"text": "What is the price?", "expect": first},
        {"text": "I need a fitting.", "expect": second},
        "Goodbye.",
    ]
    return call({"caller": {"lines": lines}, "expect": expect}, agent or Tailor(), text=True)


@pytest.mark.parametrize(
    ("gate", "value", "holds_for"),
    [
        ("calls", "quote", 0),
        ("never", "quote", 1),
        ("says", "$12", 0),
        ("never_says", "$12", 1),
        ("handoffs", "fitting_room", 1),
        ("handoffs", [], 0),
        ("within", 2, 0),
    ],
)
async def test_a_gate_holds_for_the_answer_to_its_own_line(gate, value, holds_for):
    trials = [await ring({gate: value}), await ring(None, {gate: value})]
    assert trials[holds_for].passed, trials[holds_for]
    [failure] = trials[1 - holds_for].verdict.failures
    assert failure.gate == gate
    assert ["I need a fitting.", "What is the price?"][holds_for] in failure.problems[0]


async def test_a_line_that_is_never_reached_fails():
    class Leaves(Tailor):
        async def respond(self, heard, phone):
            return Reply("Goodbye.", hang_up=True)

    trial = await ring(None, {"never_says": "$12"}, Leaves(), clean_end=False)
    assert [failure.gate for failure in trial.verdict.failures] == ["lines"]


def test_a_failure_points_at_the_line_in_the_file(project):
    project.write("s.yaml", "caller:\n  lines:\n    - Hello.\n    - text: Hi.\n      expect:\n        says: Tuesday\n")
    project.run("s.yaml").stdout.fnmatch_lines(["s.yaml:6: says failed*", '*in answer to "Hi.": the agent never said*'])


def test_only_a_script_of_lines_has_such_gates():
    with pytest.raises(InputError, match="only a script of `lines`"):
        as_scenario({"caller": {"opening": {"text": "Hi.", "expect": {"says": "Hello"}}}})


@pytest.mark.parametrize(
    ("handoffs", "passes"), [("FittingRoom", True), ([], False), (["FittingRoom", "Till"], False), ("Till", False)]
)
async def test_the_handoffs_of_a_call_are_those_listed(handoffs, passes):
    assert (await ring(handoffs=handoffs)).passed is passes


async def test_a_gate_on_handoffs_that_nobody_reports_is_refused():
    agent = Tailor()
    agent.reports_handoffs = False
    with pytest.raises(InputError, match="does not tell of its handoffs"):
        await ring(agent=agent, handoffs=[])


@pytest.mark.parametrize("wanted", [True, False])
@pytest.mark.parametrize("does", [True, False])
async def test_who_hangs_up(wanted, does):
    agent = Tailor()
    agent.hangs_up = does
    assert (await ring(agent=agent, hangs_up=wanted)).passed is (wanted == does)
