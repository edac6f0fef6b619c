"""Holding reported latencies against the delays that a Twilio-style agent really took, by its own clock."""

import itertools
from dataclasses import dataclass

from tests.support.tone_caller import dial, hear_out, say
from tests.support.twilio_agent import Turn

VARIANTS = [
    dict(zip(("burst", "silence", "marks"), on, strict=True)) for on in itertools.product([False, True], repeat=3)
]
_labels = itertools.count()


@dataclass
class Measured:
    variant: dict
    errors_ms: list
    """Reported less real, for each turn. Empty if a slip withheld any turn."""
    slip_ms: float
    """How late the harness or the agent was, at worst."""


async def measure(server, variant, delays):
    """One call to a `TwilioServer` or a `TwilioProcess`, with a turn for each delay."""

    async def script(phone):
        await hear_out(phone, 0.3)
        for number in range(len(delays)):
            await say(phone, 0.2 + 0.007 * number)  # So that turns end at different places in a frame.
            await hear_out(phone, 0.3)

    label = str(next(_labels))
    trial = await dial(server.use_with(delays=delays, greeting=0.2, turns=[Turn(0.2)], label=label, **variant), script)
    assert trial.record.ending.fault is None, trial.record.ending
    seen = await server.finished(label)
    score = trial.scores["response_latency"]
    withheld = score.score is None or score.details["untimed"]
    pairs = [] if withheld else zip(score.details["turns_ms"], seen.delays, strict=True)
    errors = [reported - 1000 * real for reported, real in pairs]
    return Measured(variant, errors, max(trial.record.slip_ms, 1000 * seen.slip))
