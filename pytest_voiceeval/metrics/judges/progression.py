"""Conversation progression by rule: does each step move the call on, or does the agent go over old ground?"""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace

from rapidfuzz import fuzz

from pytest_voiceeval.metrics.judges.actions import is_write
from pytest_voiceeval.metrics.judges.findings import Finding, quote
from pytest_voiceeval.metrics.judges.sources import Sources, leaves
from pytest_voiceeval.record.model import Record, ToolCall
from pytest_voiceeval.record.turns import Turn, conversation
from pytest_voiceeval.spoken import entities, normalize, sentences

#: Shorter sentences are courtesies and prompts, which anyone repeats.
_STATEMENT_WORDS = 8
#: How alike (0 to 100) two sentences with the same values must be to say the same thing.
_SAME = 85
#: One lapse is a slip. This many are a habit, and rate as a major fault.
_HABIT = 3

_ASKS_AGAIN = re.compile(r"\b(?:again|repeat|confirm|pardon|sorry|check|sure|didnt (?:catch|hear|get)|hello)\b")
_PROTESTS = re.compile(
    r"\b(?:i (?:already|just)|ive already|(?:as|like) i) (?:said|told|gave|given|mentioned|answered)\b"
)
_ASKS_FOR = r"\b(?:what is|whats|tell me|give me|provide|have|need|repeat|get) (?:\w+ ){0,4}?your (?:\w+ ){0,3}?"


def find_stalls(record: Record) -> list[Finding]:
    items = conversation(record)
    findings = [*_needless_calls(items, record), *_repeats(items), *_lost_information(items)]
    return [replace(finding, major=True) for finding in findings] if len(findings) >= _HABIT else findings


def _needless_calls(items: list[Turn | ToolCall], record: Record) -> Iterator[Finding]:
    """Retrying a failure once, and looking again after a write because the caller asks, are not needless."""
    sources = Sources(record)
    earlier: list[ToolCall] = []
    last_write = last_caller = -1
    for item in items:
        if isinstance(item, Turn):
            last_caller = len(earlier) if item.party == "caller" else last_caller
        elif item.side == "agent":
            same = [n for n, call in enumerate(earlier) if (call.name, call.args) == (item.name, item.args)]
            expected = sum((step.name, step.args) == (item.name, item.args) for step in record.reference)
            if len(same) >= max(1, expected) and (earlier[same[-1]].ok or (len(same) > 1 and not item.ok)):
                refreshed = same[-1] < last_write < last_caller or _news(
                    earlier[same[-1]], item, same[-1] < last_caller
                )
                if not refreshed:
                    text = f"{item.name} was called again with the same arguments"
                    yield Finding("needless_call", text, item, major=is_write(item, record))
            elif not item.ok and (invented := next(sources.invented_arguments(item), None)):
                yield Finding("needless_call", f"{item.name} was tried before the agent knew {invented[0]}", item)
            last_write = len(earlier) if is_write(item, record) else last_write
            earlier.append(item)
        sources.add(item)


def _news(before: ToolCall, now: ToolCall, caller_spoke: bool) -> bool:
    """The caller may have changed something at their end."""
    return caller_spoke and before.value != now.value


def _repeats(items: list[Turn | ToolCall]) -> Iterator[Finding]:
    """Saying a thing again is in order once, if the caller asked for it or a tool has just failed."""
    said: list[tuple[str, set[str]]] = []
    whole: list[str] = []
    invited = False
    for item in items:
        if isinstance(item, ToolCall):
            invited = invited or not item.ok
        elif item.party == "caller":
            invited = "?" in item.text or bool(_ASKS_AGAIN.search(normalize(item.text)))
        elif item.text.strip():
            whole.append(normalize(item.text))
            repeated = None
            for sentence in sentences(item.text):
                words, values = normalize(sentence), {entity.value for entity in entities(sentence)}
                if len(words.split()) >= _STATEMENT_WORDS and not sentence.endswith("?"):
                    if any(values == known and fuzz.ratio(words, other) >= _SAME for other, known in said):
                        repeated = repeated or sentence
                    if not item.cut_off:
                        said.append((words, values))
            if whole[-_HABIT:] == whole[-1:] * _HABIT:
                yield Finding("repetition", f"said {quote(item.text)} {_HABIT} times running", item, major=True)
            elif repeated and not invited:
                yield Finding("repetition", f"said again, unasked: {quote(repeated)}", item)


def _lost_information(items: list[Turn | ToolCall]) -> Iterator[Finding]:
    """The agent asks for a fact that it has already put to use, or the caller protests at being asked twice."""
    used: set[str] = set()
    flagged = False
    for item in items:
        if isinstance(item, ToolCall):
            names = {normalize(path.rpartition(".")[2].replace("_", " ")) for path, _ in leaves(item.args)}
            used = used | names - {""} if item.ok else used - names
        elif item.party == "agent":
            words = normalize(item.text)
            again = next((name for name in sorted(used) if re.search(rf"{_ASKS_FOR}{re.escape(name)}\b", words)), None)
            flagged = again is not None
            if again:
                yield Finding("lost_information", f"asked for the {again}, which it had already used", item)
        elif not flagged and _PROTESTS.search(normalize(item.text)):
            yield Finding("lost_information", f"the caller had to say {quote(item.text)}", item)
