"""Conversation progression by rule: does each step move the call on, or does the agent go over old ground?"""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace

from rapidfuzz import fuzz

from pytest_voiceeval.judges.findings import Finding, quote
from pytest_voiceeval.judges.offline.actions import is_lookup
from pytest_voiceeval.language.acts import Act
from pytest_voiceeval.language.english.keys import identifies
from pytest_voiceeval.language.english.listen import entities, normalize
from pytest_voiceeval.language.english.topics import owns_to_repeating, phrase_places
from pytest_voiceeval.language.sentences import sentences
from pytest_voiceeval.record.model import Record, ToolCall
from pytest_voiceeval.record.reading import read_turn
from pytest_voiceeval.record.turns import Turn, conversation
from pytest_voiceeval.verdict.sources import Sources, dotted

#: Shorter sentences are courtesies and prompts, which anyone repeats.
_STATEMENT_WORDS = 6
#: How alike (0 to 100) two sentences with the same values must be to say the same thing.
_SAME = 85
#: One lapse is a slip. This many, or lapses of different kinds, are a habit and rate as a major fault.
_HABIT = 3

# The logit from which a question surely asks for a fact.
_SURELY_ASKS = 3.0

_SAID_TWICE = re.compile(r"\b([a-z]+(?: \w+){3,25}) \1\b")
_MAX_CHARACTERS = 2000


def find_stalls(record: Record) -> list[Finding]:
    items = conversation(record)
    findings = [*_needless_calls(items, record), *_repeats(items, record), *_lost_information(items, record)]
    habit = len(findings) >= _HABIT or len({finding.kind for finding in findings}) > 1
    return [replace(finding, major=True) for finding in findings] if habit else findings


def _needless_calls(items: list[Turn | ToolCall], record: Record) -> Iterator[Finding]:
    """A call is never needless while the reference has made it as often."""
    sources = Sources(record)
    for index, item in enumerate(items):
        if isinstance(item, ToolCall) and item.side == "agent":
            before = items[:index]
            made = sum(_same_call(item, other) for other in before)
            if made >= sum((step.name, step.args) == (item.name, item.args) for step in record.reference):
                following = items[index + 1] if index + 1 < len(items) else None
                if why := _repeated(item, before, record) or _idle(item, before, following, record, sources):
                    yield Finding("needless_call", f"{item.name} {why}", item, major=record.is_write(item))
        sources.add(item)


def _same_call(call: ToolCall, other: Turn | ToolCall) -> bool:
    return isinstance(other, ToolCall) and other.name == call.name and _plain(other.args) == _plain(call.args)


def _plain(args: object) -> list[tuple[str, str]]:
    """Arguments without their order, case, outer spaces and types."""
    return sorted((path, str(value).strip().casefold().removesuffix(".0")) for path, value in dotted(args))


def _repeated(call: ToolCall, before: list[Turn | ToolCall], record: Record) -> str | None:
    """A failure may be retried once, and a look-up may be renewed for the caller after something has changed."""
    earlier = [
        (index, item) for index, item in enumerate(before) if isinstance(item, ToolCall) and _same_call(call, item)
    ]
    if not earlier:
        return None
    index, last = earlier[-1]
    if last.ok and _writes(call, record):
        since = before[index + 1 :]
        asked = any(_does(record, item, Act.REQUEST) for item in since)
        if not asked and not any(_writes(item, record) for item in since):
            return "made the same write again"
    changed = last.value != call.value and not any(_writes(item, record) for item in before[index + 1 :])
    renewed = False
    for item in before[index + 1 :]:
        if _writes(item, record):
            changed, renewed = True, False
        elif isinstance(item, Turn) and item.party == "caller":
            renewed = changed or not last.ok
    retried = not last.ok and (call.ok or len(earlier) == 1)
    return None if renewed or retried else "was called again with the same arguments"


def _writes(item: Turn | ToolCall | None, record: Record) -> bool:
    return isinstance(item, ToolCall) and record.is_write(item)


def _idle(
    call: ToolCall, before: list[Turn | ToolCall], following: Turn | ToolCall | None, record: Record, sources: Sources
) -> str | None:
    if not call.ok:
        invented = next(sources.invented_arguments(call), None)
        if invented:
            return f"was tried before the agent knew {invented[0]}"
        told = (entity for item in before if isinstance(item, Turn) for entity in entities(item.text))
        unprompted = not any(isinstance(item, ToolCall) or _asks_for(record, item, _names(call)) for item in before)
        asked = _asks_for(record, following, _names(call)) if isinstance(following, Turn) else None
        if asked and unprompted and not any(e.kind in ("code", "number") and len(e.value) > 3 for e in told):
            return f"was tried before the agent had asked for the {asked}"
        return None
    looked_before = is_lookup(call, record) and any(
        isinstance(item, ToolCall) and item.name == call.name for item in before
    )
    if looked_before and _writes(before[-1], record) and isinstance(following, Turn):
        return "checked on a change whose own result had already confirmed it"
    return None


def _repeats(items: list[Turn | ToolCall], record: Record) -> Iterator[Finding]:
    """Saying a thing again is in order if the caller asked for it or a tool has failed, but not in the same breath."""
    said: list[tuple[str, set[str], Turn]] = []
    whole: list[str] = []
    invited = False
    for item in items:
        if isinstance(item, ToolCall):
            invited = not item.ok
        elif item.party == "caller":
            invited = "?" in item.text or _does(record, item, Act.REPEAT, Act.QUESTION)
        elif item.text.strip():
            whole.append(normalize(item.text))
            repeated = None
            for sentence in sentences(item.text):
                words, values = normalize(sentence), {entity.value for entity in entities(sentence)}
                if len(words.split()) < _STATEMENT_WORDS or sentence.endswith("?"):
                    continue
                echoes = [turn for text, known, turn in said if known == values and fuzz.ratio(words, text) >= _SAME]
                if item in echoes or (not invited and (echoes or owns_to_repeating(sentence))):
                    repeated = repeated or sentence
                if not item.cut_off:
                    said.append((words, values, item))
            # Also with no punctuation, as when a model goes round inside one reply.
            if not repeated and item.said and (again := _SAID_TWICE.search(whole[-1][:_MAX_CHARACTERS])):
                repeated = again[1]
            if whole[-_HABIT:] == whole[-1:] * _HABIT:
                yield Finding("repetition", f"said {quote(item.text)} {_HABIT} times running", item, major=True)
            elif repeated:
                yield Finding("repetition", f"said again, unasked: {quote(repeated)}", item)


def _lost_information(items: list[Turn | ToolCall], record: Record) -> Iterator[Finding]:
    """The agent asks for a fact that it has already put to use, or the caller protests at being asked twice."""
    used: set[str] = set()
    made: list[ToolCall] = []
    again, is_new_business = None, False
    for item in items:
        if isinstance(item, ToolCall):
            used = used | _names(item) if item.ok else used - _names(item)
            made.append(item)
        elif item.party == "agent":
            again = None if is_new_business else _asks_for(record, item, used)
            if again:
                yield Finding("lost_information", f"asked for the {again}, which it had already used", item)
        else:
            is_new_business = _does(record, item, Act.REQUEST) and any(map(record.is_write, made))
            if not again and _does(record, item, Act.PROTEST):
                yield Finding("lost_information", f"the caller had to say {quote(item.text)}", item)


def _names(call: ToolCall) -> set[str]:
    """The names of its identifying arguments, as one would say them."""
    keys = (path.rpartition(".")[2] for path, _ in dotted(call.args))
    return {normalize(key.replace("_", " ")) for key in keys if identifies(key)}


def _asks_for(record: Record, turn: Turn, names: set[str]) -> str | None:
    """The first of some facts that the agent surely asks for, and by its own name."""
    reading, listed = read_turn(record, turn), sorted(names)
    for clause in reading.doing(Act.ASK, Act.REPEAT) if turn.party == "agent" else ():
        for name, score in zip(listed, reading.about(clause, "asks", listed), strict=True):
            if score > _SURELY_ASKS and phrase_places(clause.text, name):
                return name
    return None


def _does(record: Record, item: Turn | ToolCall, *acts: Act) -> bool:
    return isinstance(item, Turn) and bool(read_turn(record, item).doing(*acts))
