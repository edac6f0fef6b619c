"""Short calls to a made-up bicycle hire, as records. Each step takes two seconds."""

from pytest_voiceeval.audio.units import RATE
from pytest_voiceeval.record.model import Ending, Heard, Record, Span, States, ToolCall, Utterance
from pytest_voiceeval.scenario.model import Scenario
from pytest_voiceeval.tooldb.db import Change, ToolResult

STEP = 2 * RATE
POLICY = "Identify the caller first. Moving a hire costs $20. State the cost and get their consent before any change."


def agent(text, heard=None):
    return ("agent", text, heard, False)


def caller(text, heard=None, consent=False):
    return ("caller", text, heard, consent)


def tool(name, args, value, **flags):
    return ToolResult(name=name, args=args, value=value, **{"ok": True} | flags)


def write(name, args, value):
    return tool(name, args, value, changes=[Change(side="agent", path="hires", before=0, after=1)])


def failed(name, args):
    return tool(name, args, {"status": "error", "message": "Not found."}, ok=False)


GREET = agent("Hello, how can I help?")
ASK = caller("I need a later bike. My hire code is Q, X, seven, M, two, K.")
FIND = tool("find_hire", {"hire_code": "QX7M2K"}, {"code": "QX7M2K", "price": 60, "start": "09:00"}, authenticates=True)
SEARCH = tool("list_slots", {"day": "2026-03-25"}, [{"slot_id": "SL4471", "start": "14:30", "price": 95}])
OFFER = agent("I have two thirty PM. It is $35 more plus the $20 fee, so fifty-five dollars. Shall I move it?")
AGREE = caller("Yes, go ahead.")
MOVE = write("move_hire", {"hire_code": "QX7M2K", "slot_id": "SL4471"}, {"fee": 20, "total": 55})
REPORT = agent("I've moved hire QX7M2K to 2:30 PM, and charged $55.")
BYE = caller("That's all, thanks.")
CLEAN = [GREET, ASK, FIND, SEARCH, OFFER, AGREE, MOVE, REPORT, BYE]


def changed(old, *new):
    """The clean call, with one step replaced by any number of others."""
    index = CLEAN.index(old)
    return [*CLEAN[:index], *new, *CLEAN[index + 1 :]]


def record_of(steps, *, claims=(), **fields):
    scenario = Scenario(caller={"goal": "Get a later bike for under $60."}, expect={"claims": list(claims)})
    defaults = {"policy": POLICY, "reference": [FIND, SEARCH, MOVE], "db": {"agent": States()}}
    record = Record(scenario=scenario, agent="a", caller="c", ending=Ending(reason="goodbye"), **defaults | fields)
    for index, step in enumerate(steps):
        when = {"start": index * STEP, "end": (index + 1) * STEP - RATE // 4}
        if isinstance(step, ToolResult):
            record.calls.append(ToolCall(**dict(step), at=when["start"]))
            continue
        party, text, heard, consent = step
        record.spans.append(Span(party=party, **when))
        if text is not None:
            record.utterances.append(Utterance(party=party, text=text, consent=consent, **when))
        if heard is not None:
            record.heard.append(Heard(listener="caller" if party == "agent" else "agent", text=heard, **when))
    return record.model_copy(update={"duration": len(steps) * STEP})
