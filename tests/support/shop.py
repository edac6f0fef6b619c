"""A tiny domain, and plain parties with tone speech, for the tests of hosted agents and callers."""

import socket

from pytest_voiceeval.agents.base import TextAgent
from pytest_voiceeval.call.playout import Playback
from pytest_voiceeval.callers.base import SpeakingCaller
from pytest_voiceeval.conversation.converse import Reply
from pytest_voiceeval.providers.speech import Ears, Speech, Transcript, Voice
from pytest_voiceeval.tooldb.domain import Domain
from pytest_voiceeval.tooldb.tool import ToolError
from tests.support.openai_server import tool_call

shop = Domain("shop", policy="Cancel an order only when the caller has agreed.")


@shop.tool
def get_order(db, order_id: str) -> dict:
    """Look up an order by its id, which is a letter and a digit."""
    if order_id not in db["orders"]:
        raise ToolError("No such order.")
    return db["orders"][order_id]


@shop.tool
def cancel_order(db, order_id: str) -> dict:
    """Cancel an order."""
    get_order(db, order_id)["status"] = "cancelled"
    return db["orders"][order_id]


@shop.tool(transfer=True)
def transfer_to_person() -> str:
    """Hand the caller to a person."""
    return "Transferred."


@shop.tool(side="user")
def read_receipt() -> str:
    """Read the receipt that you were sent."""
    return "Order A1, one lamp."


SCENARIO = {
    "now": "2026-03-17 10:45 CST",
    "domain": "tests.support.shop:shop",
    "db": {"orders": {"A1": {"status": "open"}, "B2": {"status": "open"}}},
    "caller": {
        "persona": "Curt, in a hurry.",
        "goal": "Have the lamp order cancelled.",
        "knows": {"order_id": "A1"},
        "opening": "Cancel my order.",
    },
    "reference": [{"call": "cancel_order", "args": {"order_id": "A1"}}],
    "time_limit": 60,
}
CANCEL, END_CALL = tool_call("cancel_order", order_id="A1"), tool_call("end_call")


def script(replies):
    """A stand-in's model: the reply whose key starts its last input. "" is for the start of the call alone."""
    return lambda last: next(
        (reply for key, reply in replies.items() if (last.startswith(key) and key) or key == last), []
    )


def said(trial, party):
    return [utterance.text for utterance in trial.record.utterances if utterance.party == party]


def heard_by(trial, party):
    return [heard.text for heard in trial.record.heard if heard.listener == party]


def ending(trial):
    return trial.record.ending.reason, trial.record.ending.fault


def usage_of(trial, role, service):
    return next(usage for usage in trial.record.usage if (usage.role, usage.service) == (role, service))


def dead_url():
    """A port of this machine that was ours a moment ago, and on which nothing listens now."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return f"http://127.0.0.1:{listener.getsockname()[1]}"


class _Tones(Voice, Ears):
    name = "tones"

    def __init__(self, speech):
        self._speech = speech

    async def preflight(self):
        pass

    async def speak(self, text, *, speed=1.0):
        return Speech(self._speech.speak(text), 0.0)

    async def transcribe(self, pcm):
        return Transcript(self._speech.hear(pcm, 16_000), 0.0)


class Lines(SpeakingCaller):
    """Says each line after the agent's turn, and hangs up after the answer to the last.

    A line that starts with "!" is said one second into the agent's turn. With `stays` it never hangs up.
    """

    name = "lines"

    def __init__(self, speech, *lines, stays=False):
        self._tones, self._lines, self._stays = _Tones(speech), lines, stays

    def speech(self):
        return self._tones, self._tones

    async def run(self, phone):
        talk = self.talk(phone, pause=0.5)
        for line in self._lines:
            if line.startswith("!"):
                await phone.until(lambda: phone.speech and phone.time - phone.speech[-1][0] >= 16_000)
                await phone.play(await talk.synthesize(line[1:]), Playback(line[1:], "barge_in"))
                await phone.until(lambda: not phone.playing)
                await phone.until(lambda: phone.speech[-1][0] > phone.last_played)
            else:
                await talk.listen()
                await talk.say(line)
        await talk.listen()
        while self._stays:
            await talk.listen()


class Answers(TextAgent):
    """Gives its answers in order, and then is silent. One that is a pair is a tool call, and then words."""

    greeting = "Hello."
    pause = 0.4

    def __init__(self, speech, *answers):
        self._tones, self._answers = _Tones(speech), iter(answers)

    def speech(self):
        return self._tones, self._tones

    async def respond(self, heard, phone):
        answer = next(self._answers, Reply())
        if isinstance(answer, tuple):
            await phone.call_tool(answer[0], {"order_id": "A1"})
            return answer[1]
        return answer
