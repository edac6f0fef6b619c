"""The part of a call that some gates hold for: all of it, or the agent's answer to one line."""

from __future__ import annotations

import math
from dataclasses import dataclass

from rapidfuzz import fuzz, utils

from pytest_voiceeval.record.model import Record, Utterance
from pytest_voiceeval.scenario.directions import direction_of
from pytest_voiceeval.scenario.expect import Conduct
from pytest_voiceeval.tooldb.paths import Address

# How alike (0 to 100) an utterance must be to a line. A caller may add fillers, or say a line in parts.
_SAME_LINE = 70


@dataclass(frozen=True)
class Stretch:
    """Some gates, and the moments between which they hold."""

    gates: Conduct
    start: int = 0
    end: float = math.inf
    address: Address = ("expect",)
    line: str = ""
    """The caller's line that it answers."""
    asked: int | None = None
    """When that line was over. None if it was never said."""

    def holds(self, moment: int) -> bool:
        return self.start <= moment < self.end


def whole_call(record: Record) -> Stretch:
    return Stretch(record.scenario.expect)


def answers_to_lines(record: Record) -> list[Stretch]:
    """One for each line that has gates."""
    gated = {id(line): (address, gates) for address, line, gates in record.scenario.line_gates()}
    lines = [line for line in record.scenario.caller.in_order if gated and direction_of(line).kind == "turn"]
    said = iter([u for u in record.utterances if u.party == "caller" and u.kind not in ("backchannel", "aside")])
    found = [next((utterance for utterance in said if _is(line, utterance)), None) for line in lines]
    stretches = []
    for line, own, following in zip(lines, found, [*found[1:], None], strict=False):
        if id(line) in gated:
            address, gates = gated[id(line)]
            start, asked = (own.start, own.end) if own else (record.duration + 1, None)
            stretches.append(Stretch(gates, start, following.start if following else math.inf, address, line, asked))
    return stretches


def _is(line: str, utterance: Utterance) -> bool:
    words = f"{utterance.text} {utterance.unplayed}"
    return line in words or fuzz.partial_ratio(line, words, processor=utils.default_process) >= _SAME_LINE
