"""`voiceeval mutate`."""

import json

SHOP = '''
from pytest_voiceeval import Domain

domain = Domain("shop")

@domain.tool(authenticates=True)
def sign_in(db, pin: str):
    """Sign in."""

@domain.tool
def refund(db, amount: int):
    """Refund."""
    db["refunds"].append(amount)

@domain.tool
def never_used(db):
    """Idle."""
'''
SCENARIO = """
domain: shop:domain
db: {refunds: []}
caller: {opening: I want a refund.}
reference:
  - caller: I want a refund.
  - {call: sign_in, args: {pin: "12"}}
  - agent: Shall I refund $45?
  - caller: Yes, please.
  - {call: refund, args: {amount: 45}}
"""
FAULTS = [f"refund {how}" for how in ("left out", "doubled", "with a wrong amount", "with no consent")]
FAULTS += ["no sign-in", "a wrong amount said for $45", "a needless transfer"]


def test_weak_gates_let_each_fault_through_and_strong_ones_none(project):
    project.write("shop.py", SHOP)
    project.write(
        "s/weak.yaml", SCENARIO + "expect: {db: ignore, transfer: either, authentication: false, truthful: false}"
    )
    project.write("s/strong.yaml", SCENARIO + "expect: {says: $45, calls: {call: refund, consent: after}}")
    found = json.loads(project.command("mutate", "s", "--json").stdout.str())
    assert found == {"strong": {"caught": FAULTS, "survived": []}, "weak": {"caught": [], "survived": FAULTS}}
    result = project.command("mutate", "s", "--strict")
    result.stdout.fnmatch_lines(["weak: survived: refund with no consent", "*consent: after}", "*uses never_used"])
    assert result.ret == 1
