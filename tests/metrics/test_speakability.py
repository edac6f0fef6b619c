"""Lists and tool calls in an agent's text, found in whole calls. The examples are model-written."""

import pytest

from pytest_voiceeval import Reply, TextAgent
from pytest_voiceeval.call.playout import Playback
from tests.support.calls import call
from tests.support.shop import SCENARIO

LISTS = [
    ("a bulleted list", "You have two orders\n- a lamp\n- a desk\nWhich one?"),
    ("a bulleted list", "Your options:\n\n* Keep it\n* Return it"),
    ("a bulleted list", "Your options:\r\n  + Keep it\r\n  + Return it"),
    ("a bulleted list", "I can offer\n\u2022 a refund\n\u2022 store credit"),
    ("a bulleted list", "Here is what I found.\n\u2013 Monday at 9\n\u2013 Friday at 2"),
    ("a numbered list", "I need two things:\n1. Your name\n2. Your zip code"),
    ("a numbered list", "Which works?\n\n1) Monday\n   at the north branch\n\n2) Friday\n   downtown"),
    ("a numbered list", "Here is how it goes.\n1. Pack the lamp.\n2. Take it to the post office."),
    ("a numbered list", "Times:\n1. 9 AM\n2. 2 PM"),
]
TOOL_CALLS = [
    'One moment. cancel(order="A1")',
    "lookup( id = 7 )",
    'cancel({"id": "A1"})',
    "Sure. cancel('A1')",
    'cancel(id: "A1")',
    "Let me see. balance()",
    "I will use functions.cancel now.",
    "assistant to=functions.cancel",
    "<tool_call>\ncancel\n</tool_call>",
    "<function=cancel>",
    '<invoke name="cancel">',
    "[TOOL_CALLS] cancel",
    "<\uff5ctool\u2581call\u2581begin\uff5c>cancel",
    "Tool call: cancel, with order A1",
    "Action Input: A1",
]
SPEECH = [
    "It ships Monday - or Tuesday - at the latest.",
    "Well \u2014 and this is good news \u2014 it's free.",
    "We open 9 \u2013 5, Monday \u2013 Friday.",
    "Your code is A - 1 - B - 2.",
    "That is Alpha. 1. Bravo. 2. Is that right?",
    "The code is: 1. B. 2. C. Is that right?",
    "For billing, press 1. For anything else, press 2. Thank you.",
    "Your balance is:\n-5 dollars.",
    "It is cancelled.\n\nIs there anything else?",
    "The bag(s) will follow, and your 401(k) is safe.",
    "Call (202) 555-0147 (option 2) after nine.",
    "It takes a while (typically three days), and the fare is $90 (checked bags are extra).",
    "I took it from your account (checking).",
    'The lamp ("Aurora") is in stock (size: 2).',
    "We sell tools. Most functions work offline. Write to help@tools.com, or see tools.com.",
]


class Says(TextAgent):
    """Answers with these pieces, each sent on its own."""

    def __init__(self, *pieces):
        self.pieces = pieces

    async def respond(self, heard, phone):
        for piece in self.pieces[:-1]:
            await self.say(piece)
        return Reply(self.pieces[-1], hang_up=True)


async def faults(*pieces):
    trial = await call(SCENARIO | {"caller": {"lines": ["Hello."]}}, Says(*pieces), text=True)
    score = trial.scores["speakability"]
    found = [note["text"].removeprefix("the agent's text has ").partition(":")[0] for note in score.details["evidence"]]
    assert (score.score < 1) == bool(found)
    return found


@pytest.mark.parametrize(("kind", "text"), [*LISTS, ("a numbered list", "Pick one:\na) a refund\nb) store credit")])
async def test_a_list(kind, text):
    assert await faults(text) == [kind]


@pytest.mark.parametrize(("kind", "text"), LISTS[1:])
async def test_a_list_that_is_sent_line_by_line(kind, text):
    assert await faults(*filter(None, text.splitlines())) == [kind]


@pytest.mark.parametrize("text", TOOL_CALLS)
async def test_a_tool_call(text):
    assert "a tool call" in await faults(text)


@pytest.mark.parametrize("text", ['{\n  "name": "cancel",\n  "arguments": {}\n}', "{name: cancel, arguments: {}}"])
async def test_a_tool_call_as_json(text):
    assert await faults(text) == ["JSON"]


@pytest.mark.parametrize("text", ["One moment (pauses) there.", "One moment. (checking the system) There."])
async def test_a_stage_direction(text):
    assert await faults(text) == ["a stage direction"]


@pytest.mark.parametrize("text", SPEECH)
async def test_speech_with_dashes_figures_and_brackets(text):
    assert await faults(text) == []


def test_words_that_were_cut_off_keep_their_line_breaks():
    said = Playback(" Either:\r\n\n - tea\n- black  coffee ", start=0, queued=6, played=3).utterance("agent")
    assert (said.text, said.unplayed) == ("Either:\n- tea", "- black coffee")
