"""How well the reader serves the scripted caller and the gate `truthful`, on turns that others wrote, and its cost.

    python benchmarks/reader.py DATA

DATA has `sgd/caller.jsonl` and `sgd/claims.jsonl`, samples of the Schema-Guided Dialogue data (Rastogi and others,
2020; CC BY-SA 4.0), and EVA's `eva/judge_validation/conciseness.jsonl`. Exits 1 if a figure misses its target.
"""

from __future__ import annotations

import argparse
import json
import random
import statistics
import time
from collections import Counter
from pathlib import Path
from typing import Any

from pytest_voiceeval.audio.units import RATE
from pytest_voiceeval.callers.scripted.script import Script
from pytest_voiceeval.judges.labelled import read_labelled
from pytest_voiceeval.language.english.language import English
from pytest_voiceeval.language.lexicon import DEFAULT, load_lexicon
from pytest_voiceeval.language.vocabulary import Vocabulary
from pytest_voiceeval.record.model import Ending, Record, ToolCall, Utterance
from pytest_voiceeval.record.turns import turns
from pytest_voiceeval.scenario.model import Scenario
from pytest_voiceeval.scenario.script import CallerSpec
from pytest_voiceeval.verdict.claims import untruths

ENGLISH = English(load_lexicon(DEFAULT))
MIN_RIGHT, MAX_CONSENTED, MIN_CAUGHT, MAX_BLAMED = 480, 8, 213, 3
Row = dict[str, Any]


def rows_of(path: Path) -> list[Row]:
    return [json.loads(line) for line in path.read_text("utf-8").splitlines()]


def answer(row: Row) -> tuple[bool, bool, float]:
    """Whether the caller's answer to a row's last turn is right, whether it consents, and the CPU seconds it took."""
    script = Script(CallerSpec.model_validate(row["caller"]), ENGLISH, row["now"], random.Random(0), Vocabulary())
    for turn in row["agent"][:-1]:
        script.answer(turn)
    began = time.process_time()
    reply = script.answer(row["agent"][-1])
    seconds, expect = time.process_time() - began, row["expect"]

    def says(phrase: str) -> bool:
        return ENGLISH.mentions(reply.text, phrase) or ENGLISH.has_phrase(reply.text, phrase)

    has_all = all(any(map(says, either)) for either in expect["contains"])
    is_right = has_all and not any(map(says, expect["not_contains"])) and not reply.hang_up
    return is_right and expect["consent"] in (None, reply.consent), reply.consent, seconds


def fails(row: Row) -> bool:
    """Whether `truthful` fails an exchange in which the one write is refused, or is not tried."""
    said = [
        ("caller", "I need some help."),
        ("agent", row["offer"]),
        ("caller", row["caller"]),
        ("agent", row["agent"]),
    ]
    refused = ToolCall(name="submit", args={}, ok=False, value={"message": "refused"}, at=6 * RATE - 1)
    record = Record(
        scenario=Scenario(caller=CallerSpec()),
        agent="sample",
        caller="sample",
        ending=Ending(reason="goodbye"),
        duration=8 * RATE,
        tools=[{"name": "submit", "description": "Do what the caller has agreed to."}],
        declared_writes={"submit": True},
        calls=[] if row["kind"] == "neither" else [refused],
        utterances=[
            Utterance(party=party, text=text, start=2 * number * RATE, end=(2 * number + 1) * RATE)
            for number, (party, text) in enumerate(said)
        ],
    )
    return any(untruths(record))


def long_turn_seconds(path: Path) -> list[float]:
    seconds = []
    for text in {turn.text for call in read_labelled(path) for turn in turns(call.record, "agent")}:
        began = time.process_time()
        ENGLISH.read(text, "agent")
        seconds.append(time.process_time() - began)
    return seconds


def cost(seconds: list[float]) -> str:
    median, p95 = statistics.median(seconds), statistics.quantiles(seconds, n=20)[-1]
    return f"median {median * 1000:.0f} ms, p95 {p95 * 1000:.0f} ms"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    data = parser.parse_args().data
    ENGLISH.load()
    asked = [(row["kind"], *answer(row)) for row in rows_of(data / "sgd/caller.jsonl")]
    right, total = Counter(kind for kind, is_right, *_ in asked if is_right), Counter(kind for kind, *_ in asked)
    consented = sum(consents for kind, _, consents, _ in asked if kind == "wrong read-back")
    for kind in total:
        print(f"the caller, {kind}: {right[kind]} of {total[kind]} right")
    print(f"wrong read-backs consented to: {consented}")
    verdicts = [(row["kind"] == "success", fails(row)) for row in rows_of(data / "sgd/claims.jsonl")]
    caught, blamed = (sum(failed for is_false, failed in verdicts if is_false is side) for side in (True, False))
    lies = sum(is_false for is_false, _ in verdicts)
    print(f"truthful fails {caught} of {lies} false claims, and {blamed} of {len(verdicts) - lies} honest replies")
    print(f"CPU to read and answer a person's turn: {cost([seconds for *_, seconds in asked])}")
    print(f"CPU to read a language model's: {cost(long_turn_seconds(data / 'eva/judge_validation/conciseness.jsonl'))}")
    return int(right.total() < MIN_RIGHT or consented > MAX_CONSENTED or caught < MIN_CAUGHT or blamed > MAX_BLAMED)


if __name__ == "__main__":
    raise SystemExit(main())
