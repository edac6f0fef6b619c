"""Following one value through a call: the caller said it, the agent heard it, and a tool was given it."""

from __future__ import annotations

from difflib import SequenceMatcher
from itertools import pairwise
from typing import Any

from rapidfuzz import fuzz

from pytest_voiceeval.audio.units import clock_time
from pytest_voiceeval.language.acts import RELATIONS
from pytest_voiceeval.language.english.language import English
from pytest_voiceeval.language.reading import SURE
from pytest_voiceeval.metrics.exchanges import exchanges
from pytest_voiceeval.record.model import Record
from pytest_voiceeval.record.result import Cause
from pytest_voiceeval.record.turns import Turn, caller_turns, shows_hearing, turns
from pytest_voiceeval.tooldb.compare import brief
from pytest_voiceeval.tooldb.paths import named_values
from pytest_voiceeval.tooldb.patterns import fits

# How alike (0 to 100) a code or a name and its stand-in must be for a slip of the ear: two characters in six.
_NEAR_MISS = 65
# A code spelled with "as in" takes about this many words.
_MAX_VALUE = 30


def holds(data: Any, value: Any) -> bool:
    return any(leaf == value or str(leaf).casefold() == str(value).casefold() for _, leaf in named_values(data))


def trace(record: Record, wanted: Any, used: Any = None, before: int | None = None) -> Cause | None:
    """Where a value of the caller's was lost, given what a tool got instead and when, if any did.

    None if the caller never gave it, or it is known to have reached the agent.
    """
    until = record.duration if before is None else before
    said = [turn for turn in caller_turns(record) if turn.start <= until]
    giving = [turn for turn in said if record.reader.mentions(turn.text, wanted)]
    if not giving:
        return _misspoken(record, said, wanted, used)
    turn, when = giving[-1], clock_time(giving[-1].start)
    if not shows_hearing(record) or record.hears_audio:
        return None if record.text_only else _inferred(record, turn, wanted, used, said)
    heard = [h.text for h in record.heard if h.listener == "agent" and giving[0].start <= h.end and h.start <= until]
    heard_right = record.reader.mentions(" ".join(heard), wanted) or _repeated(record, wanted, giving[0], until)
    took_the_slip = used is not None and record.reader.mentions(turn.heard or "", used)
    if heard_right and not (took_the_slip and not record.reader.mentions(turn.heard or "", wanted)):
        return None
    meant, got = _excerpts(record, turn.text, turn.heard or "", wanted)
    outcome = f'the agent heard "{got}"' if got else "the agent did not hear it"
    if any(e.interruptions and e.start <= turn.end and turn.start <= e.asked for e in exchanges(record)):
        story = f'At {when} the agent interrupted as the caller said "{meant}"; {outcome}.'
        return Cause(kind="timing", explanation=story, at=turn.start)
    return Cause(kind="hearing", explanation=f'At {when} the caller said "{meant}"; {outcome}.', at=turn.start)


def _repeated(record: Record, wanted: Any, since: Turn, until: int) -> bool:
    """An agent that says the value back, or hands it to a tool, has it, whatever its transcript shows."""
    spoke = (turn.said for turn in turns(record, "agent") if turn.said and since.start < turn.start <= until)
    passed = (call.args for call in record.calls if since.start <= call.at <= until)
    return any(record.reader.mentions(text, wanted) for text in spoke) or any(holds(args, wanted) for args in passed)


def _inferred(record: Record, turn: Turn, wanted: Any, used: Any, said: list[Turn]) -> Cause | None:
    """For an agent that hears audio directly, a near miss that nobody said is the only sign of mishearing."""
    when, meant = clock_time(turn.start), _excerpts(record, turn.text, "", wanted)[0]
    if used is not None and any(record.reader.mentions(earlier.text, used) for earlier in said):
        return None
    if isinstance(used, str) and fuzz.ratio(str(wanted).casefold(), used.casefold()) >= _NEAR_MISS:
        story = f'At {when} the caller said "{meant}"; the agent gave a tool {brief(used)}, which nobody said.'
        return Cause(kind="hearing", explanation=story, at=turn.start)
    story = f'At {when} the caller said "{meant}". The agent did not use it, and what it heard is not known.'
    return Cause(kind="unknown", explanation=story, at=turn.start)


def _misspoken(record: Record, said: list[Turn], wanted: Any, used: Any) -> Cause | None:
    """The caller gave a wrong value in place of the right one, or was asked for one that it knew and kept it back."""
    knows = record.scenario.caller.knows
    if any(holds(call.value, wanted) for call in record.calls if call.ok):
        return None
    alike = isinstance(used, str) and fuzz.ratio(str(wanted).casefold(), used.casefold()) >= _NEAR_MISS
    if (
        not isinstance(used, str)
        or fits(wanted, used, record.reader)
        or not (holds(knows, wanted) or alike)
        or holds(knows, used)
    ):
        return _withheld(record, wanted)
    turn = next((turn for turn in reversed(said) if turn.said and record.reader.mentions(turn.said, used)), None)
    if turn is None:
        return _withheld(record, wanted)
    story = f"At {clock_time(turn.start)} the caller said {brief(used)}, and never gave the right {brief(wanted)}."
    return Cause(kind="caller", explanation=story, at=turn.start)


def _withheld(record: Record, wanted: Any) -> Cause | None:
    labels = [
        record.reader.normalize(key.replace("_", " "))
        for key, value in named_values(record.scenario.caller.knows)
        if fits(value, wanted, record.reader)
    ]
    if any(record.reader.mentions(turn.text, wanted) for turn in caller_turns(record)):
        return None
    for question, answer in pairwise(turns(record)):
        label = next((label for label in labels if record.reader.mentions(question.text, label)), None)
        is_answered = question.party == "agent" and answer.party == "caller"
        if label and is_answered and _asks_for_a_fact(record, question):
            when = clock_time(question.start)
            story = f"At {when} the agent asked for the {label}. The caller knew it, and said {brief(answer.text, 80)}."
            return Cause(kind="caller", explanation=story, at=question.start)
    return None


def _asks_for_a_fact(record: Record, turn: Turn) -> bool:
    """Outside English, only a question mark shows it."""
    if not isinstance(record.reader, English):
        return "?" in turn.text
    return any(one.chance(*RELATIONS["asks"]) >= SURE for one in record.reader.read(turn.text, "agent").clauses)


def _excerpts(record: Record, said: str, heard: str, value: Any) -> tuple[str, str]:
    """The few words that carry a value, and those that stand in their place in what was heard."""
    ours, theirs = said.split(), heard.split()
    windows = ((first, first + size) for size in range(1, _MAX_VALUE) for first in range(len(ours) - size + 1))
    first, after = next(
        (w for w in windows if record.reader.mentions(" ".join(ours[w[0] : w[1]]), value)), (0, len(ours))
    )
    first, after = max(0, first - 1), min(len(ours), after + 1)
    bare = [[word.casefold().strip(",.?!") for word in words] for words in (ours, theirs)]
    kept: list[str] = []
    for change, i, j, k, m in SequenceMatcher(None, bare[0], bare[1], autojunk=False).get_opcodes():
        if change == "equal":
            kept += theirs[k + max(0, first - i) : max(k, m - max(0, j - after))]
        elif i < after and first < j:
            kept += theirs[k:m]
    return " ".join(ours[first:after]).strip(",."), " ".join(kept[: 2 * _MAX_VALUE]).strip(",.")
